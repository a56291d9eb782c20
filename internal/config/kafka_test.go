package config

import (
	"crypto/tls"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/canal-server/canal-server/test/certs"
)

// loadKafka reads settings, separated by |, in a conf directory that also has some files.
func loadKafka(t *testing.T, settings string, more files) (kafka Kafka, dir string, err error) {
	dir = more.writeTo(t, confWith(t, "canal.serverMode=kafka\n"+strings.ReplaceAll(settings, "|", "\n"), ""))
	all, err := loadAll(dir)
	if err != nil {
		return kafka, dir, err
	}
	return all.Instances[0].MQ.Kafka, dir, nil
}

func TestKafkaLogins(t *testing.T) {
	const (
		plain    = "kafka.security.protocol=SASL_PLAINTEXT|kafka.sasl.mechanism=PLAIN|"
		inline   = plain + "kafka.sasl.jaas.config=a.Module required "
		kerberos = "kafka.kerberos.enable=true"
	)
	for _, c := range []struct{ name, settings, file, want, fault string }{
		{name: "no SASL", settings: `kafka.sasl.jaas.config=a.Module required username="u";`, want: "|||||"},
		{name: "Canal's sample", settings: inline + `\\n username=\"u\" \\npassword="p\";`, want: "PLAIN|u|p|kafka||"},
		{name: "bare words", settings: inline + `username = u\\npassword=p-1;`, want: "PLAIN|u|p-1|kafka||"},
		{name: "marks in quotes", settings: inline + `password='a;b="c" //}' username="d\\"\\\\\\te";`, want: "PLAIN|d\"\\\te|a;b=\"c\" //}|kafka||"},
		{name: "comment", settings: inline + `username="u" password="p" /* password="old" */;`, want: "PLAIN|u|p|kafka||"},
		{name: "no user", settings: inline + `password="hunter2";`, fault: "kafka.sasl.jaas.config: names no user"},
		{
			name: "file", settings: plain, want: "PLAIN|u|p}//|kafka||",
			file: `Client { a.Module required username="KafkaClient {"; };
				// KafkaClient { a.Module required username="old"; };
				KafkaClient { a.Module required username="u" // it's ours
					password='p}//'; b.Module optional username="second"; };`,
		},
		{name: "no section", settings: plain, file: `Client { a.Module required password="hunter2"; };`, fault: "has no KafkaClient section"},
		{
			name: "key table", settings: kerberos, want: "GSSAPI|canal@R||bus|canal.keytab|",
			file: `KafkaClient { a.Module required useKeyTab=true keyTab="../conf/canal.keytab" principal="canal@R" serviceName=bus; };`,
		},
		{
			name: "tickets", settings: kerberos, want: "GSSAPI|canal@R||kafka||/run/tickets",
			file: `KafkaClient { a.Module required useKeyTab=false keyTab="/unused" principal="canal@R" useTicketCache=TRUE ticketCache="/run/tickets"; };`,
		},
		{name: "no keys", settings: kerberos, file: `KafkaClient { a.Module required principal="canal@R"; };`, fault: "needs principal and keyTab"},
	} {
		t.Run(c.name, func(t *testing.T) {
			kafka, dir, err := loadKafka(t, c.settings, files{"kerberos/jaas.conf": c.file})
			if c.fault != "" || err != nil {
				if c.fault == "" || !strings.Contains(fmt.Sprint(err), c.fault) || strings.Contains(err.Error(), "hunter2") {
					t.Errorf("got %v, want %q", err, c.fault)
				}
				return
			}
			l := kafka.Login
			keyTab := strings.TrimPrefix(l.KeyTab, dir+string(filepath.Separator))
			assertEqual(t, strings.Join([]string{l.Mechanism, l.User, l.Password, l.Service, keyTab, l.TicketCache}, "|"), c.want)
		})
	}
}

// FuzzJAAS reads any text without a panic, and gets any text back that was quoted as a password.
func FuzzJAAS(f *testing.F) {
	for _, seed := range []string{`a.Module required \n username="u" password='p';`, `KafkaClient { /* a="b */ c= ; // "`, "a=\"\\\n"} {
		f.Add(seed)
	}
	quoting := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	f.Fuzz(func(t *testing.T, text string) {
		jaasOptions(jaasTokens(text))
		if utf8.ValidString(text) {
			options := jaasOptions(jaasTokens(`a.Module required password="` + quoting.Replace(text) + `" username=u;`))
			assertEqual(t, options, map[string]string{"password": text, "username": "u"})
		}
	})
}

func TestKafkaTLS(t *testing.T) {
	ca := certs.Issue(t, "ca", nil)
	client := certs.Issue(t, "client", ca)
	right, misnamed := certs.Issue(t, "broker", ca), certs.Issue(t, "other", ca)
	untrusted := certs.Issue(t, "broker", certs.Issue(t, "stranger", nil))
	const stores = "kafka.security.protocol=SSL|kafka.ssl.truststore.location=../conf/trust|kafka.ssl.keystore.location=../conf/key|" +
		"kafka.ssl.truststore.password=" + certs.Password + "|kafka.ssl.keystore.password=" + certs.Password + "|"
	for _, format := range certs.Formats {
		content := files{"trust": string(certs.TrustStore(t, format, ca)), "key": string(certs.KeyStore(t, format, client))}
		for hostCheck, accepts := range map[string]map[*tls.Certificate]bool{
			"": {right: true, misnamed: false, untrusted: false},
			"kafka.ssl.endpoint.identification.algorithm=": {right: true, misnamed: true, untrusted: false},
		} {
			kafka, _, err := loadKafka(t, stores+hostCheck, content)
			config := must(kafka.TLS, err)(t)
			config.ServerName = "broker" // as the client sets it for each connection
			for cert, want := range accepts {
				state, err := handshake(t, config, cert)
				if want != (err == nil) || want && !state.PeerCertificates[0].Equal(client.Leaf) {
					t.Errorf("%s %s: %s from %s: got %v", format, hostCheck, cert.Leaf.Subject, cert.Leaf.Issuer, err)
				}
			}
		}
	}

	for settings, key := range map[string]string{
		"kafka.ssl.truststore.password=hunter2":    keyKafkaTrustStore,
		"kafka.ssl.key.password=hunter2":           keyKafkaKeyStore,
		"kafka.ssl.truststore.certificates=no PEM": keyKafkaTrusted,
		"kafka.ssl.keystore.key=hunter2":           keyKafkaKey,
	} {
		_, _, err := loadKafka(t, stores+settings, files{"trust": string(certs.TrustStore(t, "JKS", ca)), "key": string(certs.KeyStore(t, "JKS", client))})
		if text := fmt.Sprint(err); !strings.Contains(text, key+":") || strings.Contains(text, "hunter2") {
			t.Errorf("%s: got %v", settings, err)
		}
	}
}
