package config

import (
	"crypto/tls"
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
