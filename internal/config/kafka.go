package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/internal/keystore"
)

// KafkaLogin is a SASL identity. Its Mechanism is empty where there is none.
type KafkaLogin struct {
	Mechanism      string
	User, Password string

	KerberosConfig, Service string
	KeyTab, TicketCache     string
}

type kafkaDraft struct {
	protocol, jaasText, jaasFile string
	kerberos                     bool

	stores
	hostCheck string
	// PEM text, which beats the stores.
	trusted, chain, key string
}

const (
	keyJAASText        = "kafka.sasl.jaas.config"
	keyJAASFile        = "kafka.kerberos.jaas.file"
	keyKafkaTrustStore = "kafka.ssl.truststore.location"
	keyKafkaKeyStore   = "kafka.ssl.keystore.location"
	keyKafkaTrusted    = "kafka.ssl.truststore.certificates"
	keyKafkaKey        = "kafka.ssl.keystore.key"
)

func (d *draft) kafkaSecuritySettings() []setting {
	k, login := &d.kafka, &d.instance.MQ.Kafka.Login
	hostCheck := text(&k.hostCheck)
	hostCheck.emptyCounts = true
	return []setting{
		kafkaSetting("security.protocol", "protocol", "PLAINTEXT", choice(&k.protocol, "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"),
			"`PLAINTEXT`, `SSL`, `SASL_PLAINTEXT` or `SASL_SSL`."),
		kafkaSetting("sasl.mechanism", "sasl.mechanism", "GSSAPI", choice(&login.Mechanism, "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "GSSAPI"),
			"`PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512` or `GSSAPI`."),
		kafkaSetting("sasl.jaas.config", "sasl.jaas", "", password(&k.jaasText), "JAAS options: `username` and `password`, or `principal` and `keyTab`."),
		kafkaSetting("sasl.kerberos.service.name", "kerberos.service", "kafka", text(&login.Service), "The brokers' Kerberos service."),
		{
			key: "kafka.kerberos.enable", aliases: []string{"canal.mq.kafka.kerberos.enable"}, toml: "kafka.kerberos.enabled", fallback: "false", value: boolean(&k.kerberos),
			doc: "Short for SASL with `GSSAPI`.",
		},
		{
			key: "kafka.kerberos.krb5.file", aliases: []string{"canal.mq.kafka.kerberos.krb5.file", "canal.mq.kafka.kerberos.krb5FilePath"}, toml: "kafka.kerberos.krb5_file",
			fallback: "/etc/krb5.conf", value: d.path(&login.KerberosConfig), doc: "Kerberos's own configuration.",
		},
		{
			key: keyJAASFile, aliases: []string{"canal.mq.kafka.kerberos.jaas.file", "canal.mq.kafka.kerberos.jaasFilePath"}, toml: "kafka.sasl.jaas_file",
			fallback: "../conf/kerberos/jaas.conf", value: d.path(&k.jaasFile), doc: "File whose `KafkaClient` section holds the JAAS options, if they are not given above.",
		},

		kafkaSetting("ssl.truststore.location", "tls.trust_store", "", d.path(&k.trustStore), "Authorities to trust in place of the system's: a JKS, PKCS12 or PEM file."),
		kafkaSetting("ssl.truststore.password", "tls.trust_store_password", "", password(&k.trustPassword), "Its password."),
		kafkaSetting("ssl.truststore.certificates", "tls.authorities", "", text(&k.trusted), "Those authorities as PEM text."),
		kafkaSetting("ssl.keystore.location", "tls.key_store", "", d.path(&k.keyStore), "The client's certificate and private key, in one such file."),
		kafkaSetting("ssl.keystore.password", "tls.key_store_password", "", password(&k.keyStorePassword), "Its password."),
		kafkaSetting("ssl.key.password", "tls.key_password", "", password(&k.keyPassword), "The key's password in a JKS file, if it differs."),
		kafkaSetting("ssl.keystore.certificate.chain", "tls.certificate", "", text(&k.chain), "The client's certificate as PEM text."),
		kafkaSetting("ssl.keystore.key", "tls.key", "", password(&k.key), "Its private key as PEM text, not encrypted."),
		kafkaSetting("ssl.endpoint.identification.algorithm", "tls.host_check", "https", hostCheck, "Empty turns off the check of a broker's host name."),

		{key: "kafka.interceptor.classes", refused: true, doc: "Java code that alters records."},
	}
}

var illegalInTopic = regexp.MustCompile(`[^\w.-]`)

func hexOf(text string) string { return fmt.Sprintf("%x", text) }

func (r *resolver) finishKafkaSecurity() (err error) {
	k, kafka := r.kafka, &r.instance.MQ.Kafka
	if strings.HasSuffix(k.protocol, "SSL") {
		if kafka.TLS, err = r.kafkaTLS(); err != nil {
			return err
		}
	}
	switch {
	case k.kerberos:
		kafka.Login.Mechanism = "GSSAPI"
	case !strings.HasPrefix(k.protocol, "SASL"):
		kafka.Login = KafkaLogin{}
		return nil
	}
	return r.readJAAS(&kafka.Login)
}

func (r *resolver) kafkaTLS() (_ *tls.Config, err error) {
	k, config := r.kafka, new(tls.Config)
	if k.trusted == "" {
		config.RootCAs, err = r.roots(k.stores, keyKafkaTrustStore)
	} else if config.RootCAs, err = keystore.RootsFromPEM(k.trusted); err != nil {
		err = r.entry(keyKafkaTrusted).fail(err)
	}
	if err != nil {
		return nil, err
	}
	if k.key != "" {
		identity, err := keystore.IdentityFromPEM(k.chain, k.key)
		if err != nil {
			return nil, r.entry(keyKafkaKey).fail(err)
		}
		config.Certificates = []tls.Certificate{identity}
	} else if config.Certificates, err = r.identity(k.stores, keyKafkaKeyStore); err != nil {
		return nil, err
	}
	if k.hostCheck == "" {
		verifyOnlyChain(config)
	}
	return config, nil
}

// jaasToken matches a comment, quoted text, a word or a mark. Canal's sample has a literal \n between its options.
var jaasToken = regexp.MustCompile(`//.*|/\*(?s:.*?)\*/|\\n|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s"'\\={};]+|[={};]`)

func jaasTokens(text string) []string {
	return slices.DeleteFunc(jaasToken.FindAllString(text, -1), func(token string) bool {
		return token == `\n` || strings.HasPrefix(token, "//") || strings.HasPrefix(token, "/*")
	})
}

// jaasOptions reads the options of the first login module.
func jaasOptions(tokens []string) map[string]string {
	options := map[string]string{}
	for ; len(tokens) >= 3 && tokens[0] != ";" && tokens[0] != "}"; tokens = tokens[1:] {
		if tokens[1] == "=" && tokens[2] != ";" {
			options[tokens[0]] = jaasValue(tokens[2])
		}
	}
	return options
}

var jaasEscape = regexp.MustCompile(`\\.`)

func jaasValue(token string) string {
	if token[0] != '"' && token[0] != '\'' {
		return token
	}
	return jaasEscape.ReplaceAllStringFunc(token[1:len(token)-1], func(escape string) string {
		if control := strings.IndexByte("abfnrtv", escape[1]); control >= 0 {
			return "\a\b\f\n\r\t\v"[control : control+1]
		}
		return escape[1:]
	})
}

func (r *resolver) readJAAS(login *KafkaLogin) error {
	tokens, source := jaasTokens(r.kafka.jaasText), r.entry(keyJAASText)
	if r.kafka.jaasText == "" {
		var err error
		if tokens, source, err = r.jaasFromFile(); err != nil {
			return err
		}
	}
	options := jaasOptions(tokens)
	if login.Mechanism != "GSSAPI" {
		if login.User, login.Password = options["username"], options["password"]; login.User == "" {
			return source.fail(errors.New(`names no user; write ... required username="name" password="secret";`))
		}
		return nil
	}
	login.User, login.TicketCache, login.Service = options["principal"], options["ticketCache"], cmp.Or(options["serviceName"], login.Service)
	switch {
	case options["keyTab"] != "" && login.User != "" && !strings.EqualFold(options["useKeyTab"], "false"):
		login.KeyTab = r.server.path(options["keyTab"])
	case !strings.EqualFold(options["useTicketCache"], "true"):
		return source.fail(errors.New("Kerberos needs principal and keyTab, or useTicketCache=true; for a password, set kafka.sasl.mechanism")) //nolint:staticcheck // a name
	}
	if java := r.entry("java.security.krb5.conf").text; java != "" && !r.kafka.kerberos {
		login.KerberosConfig = r.server.path(java)
	}
	return nil
}

// jaasFromFile prefers the file that Java was given, unless Canal's Kerberos switch would have replaced it.
func (r *resolver) jaasFromFile() (section []string, source entry, err error) {
	path, source := r.kafka.jaasFile, r.entry(keyJAASFile)
	if java := r.entry("java.security.auth.login.config"); java.text != "" && !r.kafka.kerberos {
		path, source = r.server.path(java.text), java
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, source, source.fail(fmt.Errorf("SASL needs a login: %w; name a JAAS file, or set %s", err, keyJAASText))
	}
	for tokens := jaasTokens(string(content)); len(tokens) > 1; tokens = tokens[1:] {
		if tokens[0] == "KafkaClient" && tokens[1] == "{" {
			return tokens[2:], source, nil
		}
	}
	return nil, source, source.fail(fmt.Errorf("%s has no KafkaClient section; add one", path))
}
