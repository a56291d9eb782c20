//go:build interop

package interop

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/canal-server/canal-server/test/certs"
	"github.com/canal-server/canal-server/test/child"
	"github.com/canal-server/canal-server/test/kafkad"
)

// A login is settings for one of the broker's listeners, and the fault that health should show, if any.
type login struct {
	name, protocol string
	settings       []string
	fault          string
}

const wrongPassword = "not-the-password"

func (p pipeline) testLogins(t *testing.T, logins []login) {
	for _, l := range logins {
		t.Run(l.name, func(t *testing.T) {
			f := p.feed(t, append([]string{"kafka.security.protocol=" + l.protocol, "kafka.bootstrap.servers=" + p.broker.Addrs[l.protocol]}, l.settings...)...)
			if f.insert(1); l.fault == "" {
				f.expect("1")
			}
			if awaitHealth(t, f.server, l.fault); strings.Contains(f.server.Log(), wrongPassword) {
				t.Error("the log shows the password")
			}
		})
	}
}

func TestKafkaTLSAndPasswords(t *testing.T) {
	const password = certs.Password
	ca := certs.Issue(t, "ca", nil)
	caPEM, client := certs.TrustStore(t, "PEM", ca), certs.Issue(t, "client", ca)
	caFile := writeFile(t, "ca.pem", caPEM)
	p := newPipeline(t, kafkad.Options{Protocols: []string{"SSL", "SASL_PLAINTEXT", "SASL_SSL"}, Settings: []string{
		"ssl.keystore.type=PKCS12", "ssl.keystore.password=" + password,
		"ssl.keystore.location=" + writeFile(t, "broker.p12", certs.KeyStore(t, "PKCS12", certs.Issue(t, "127.0.0.1", ca))),
		"ssl.truststore.type=PEM", "ssl.truststore.location=" + caFile, "listener.name.ssl.ssl.client.auth=required",
		"listener.name.sasl_plaintext.sasl.enabled.mechanisms=PLAIN",
		`listener.name.sasl_plaintext.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_alice="a b;c";`,
		"listener.name.sasl_ssl.sasl.enabled.mechanisms=SCRAM-SHA-256,SCRAM-SHA-512",
		"listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;",
		"listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;",
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS;User:CN=client",
	}})
	// Alice has no more rights than the manual asks for, and may not read a topic's settings.
	admin := kadm.NewClient(p.read(t, "none").Client)
	for _, grant := range []*kadm.ACLBuilder{
		kadm.NewACLs().Topics("*").TransactionalIDs("*").Operations(kadm.OpWrite),
		kadm.NewACLs().Topics("*").Operations(kadm.OpCreate),
		kadm.NewACLs().Topics("_canal-server.least_rights.cursor").Operations(kadm.OpRead),
	} {
		_, err := admin.CreateACLs(t.Context(), grant.Allow("User:alice").ResourcePatternType(kadm.ACLPatternLiteral))
		must(t, err)
	}
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		altered, err := admin.AlterUserSCRAMs(t.Context(), nil,
			[]kadm.UpsertSCRAM{{User: "alice", Mechanism: mechanism, Iterations: 4096, Password: "a b;c"}})
		must(t, errors.Join(err, altered.Error()))
	}

	// Java's own tool writes the stores, and the key store holds the authority too, as Kafka's manual has it.
	clientP12 := writeFile(t, "client.p12", certs.KeyStore(t, "PKCS12", client))
	stores := func(format, keyPassword string) []string {
		trust, key := filepath.Join(t.TempDir(), "trust"), filepath.Join(t.TempDir(), "key")
		for _, store := range []string{trust, key} {
			run(t, "keytool", "-importcert", "-noprompt", "-alias", "ca", "-file", caFile, "-keystore", store, "-storetype", format, "-storepass", password)
		}
		run(t, "keytool", "-importkeystore", "-srckeystore", clientP12, "-srcstorepass", password, "-srcalias", "1", "-destalias", "client",
			"-destkeystore", key, "-deststoretype", format, "-deststorepass", password, "-destkeypass", keyPassword)
		return []string{
			"kafka.ssl.truststore.type=" + format, "kafka.ssl.truststore.location=" + trust, "kafka.ssl.truststore.password=" + password,
			"kafka.ssl.keystore.type=" + format, "kafka.ssl.keystore.location=" + key, "kafka.ssl.keystore.password=" + password, "kafka.ssl.key.password=" + keyPassword,
		}
	}
	jks := stores("JKS", "another")
	trustCA, identity := "kafka.ssl.truststore.location="+caFile, "kafka.ssl.keystore.location="+writeFile(t, "client.pem", certs.KeyStore(t, "PEM", client))
	chain, key, _ := strings.Cut(strings.ReplaceAll(string(certs.KeyStore(t, "PEM", client)), "\n", " "), "-----BEGIN PRIVATE")
	stranger := writeFile(t, "stranger.pem", certs.TrustStore(t, "PEM", certs.Issue(t, "stranger", nil)))
	sasl := func(mechanism, password string) []string {
		return []string{trustCA, "kafka.sasl.mechanism=" + mechanism, `kafka.sasl.jaas.config=a.LoginModule required \\n username=\"alice\" \\npassword="` + password + `\";`}
	}
	p.testLogins(t, []login{
		{"JKS", "SSL", jks, ""},
		{"JKS without trust password", "SSL", append(slices.Clone(jks), "kafka.ssl.truststore.password="), ""},
		{"PKCS12", "SSL", stores("PKCS12", password), ""},
		{"PEM files", "SSL", []string{trustCA, identity}, ""},
		{"PEM text", "SSL", []string{
			"kafka.ssl.truststore.certificates=" + strings.ReplaceAll(string(caPEM), "\n", " "),
			"kafka.ssl.keystore.certificate.chain=" + chain, "kafka.ssl.keystore.key=-----BEGIN PRIVATE" + key,
		}, ""},
		{"no client certificate", "SSL", []string{trustCA}, "reach Kafka"},
		{"untrusted broker", "SSL", []string{"kafka.ssl.truststore.location=" + stranger, identity}, "unknown authority"},
		{"PLAIN", "SASL_PLAINTEXT", sasl("PLAIN", "a b;c"), ""},
		{"SCRAM 256", "SASL_SSL", sasl("SCRAM-SHA-256", "a b;c"), ""},
		{"SCRAM 512", "SASL_SSL", sasl("SCRAM-SHA-512", "a b;c"), ""},
		{"least rights", "SASL_SSL", append(sasl("SCRAM-SHA-512", "a b;c"), "canal.mq.exactlyOnce=true"), ""},
		{"PLAIN refused", "SASL_PLAINTEXT", sasl("PLAIN", wrongPassword), "SASL_AUTHENTICATION_FAILED"},
		{"SCRAM refused", "SASL_SSL", sasl("SCRAM-SHA-512", wrongPassword), "SASL_AUTHENTICATION_FAILED"},
	})
}

// startKDC serves the realm SHOP.TEST. Its directory holds krb5.conf, key tables for kafka and canal, and canal's tickets.
func startKDC(t *testing.T) (dir string) {
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin")
	for _, program := range []string{"krb5kdc", "kadmin.local", "kinit"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("needs Debian's krb5-kdc and krb5-admin-server: %v", err)
		}
	}
	ports, err := child.FreePorts(1)
	must(t, err)
	conf := writeFile(t, "krb5.conf", nil)
	dir = filepath.Dir(conf)
	// The v4 block is obsolete, but many files still have one.
	must(t, os.WriteFile(conf, fmt.Appendf(nil, `[libdefaults]
		default_realm = SHOP.TEST
		dns_lookup_kdc = false
		dns_lookup_realm = false
	[kdcdefaults]
		kdc_listen = 127.0.0.1:%[1]d
		kdc_tcp_listen = 127.0.0.1:%[1]d
	[realms]
		SHOP.TEST = {
			kdc = 127.0.0.1:%[1]d
			database_name = %[2]s/principals
			key_stash_file = %[2]s/stash
			v4_instance_convert = {
				mail = mail.shop.test
			}
		}
	`, ports[0], dir), 0o600))
	t.Setenv("KRB5_CONFIG", conf)
	t.Setenv("KRB5_KDC_PROFILE", conf)
	run(t, "kdb5_util", "create", "-s", "-P", "master")
	for file, principal := range map[string]string{"kafka.keytab": "kafka/127.0.0.1", "canal.keytab": "canal"} {
		run(t, "kadmin.local", "add_principal", "-randkey", "+requires_preauth", principal)
		run(t, "kadmin.local", "ktadd", "-k", filepath.Join(dir, file), principal)
	}
	must(t, start(t, []string{"krb5kdc", "-n"}).process.Await(func() error {
		return exec.CommandContext(t.Context(), "kinit", "-k", "-t", dir+"/canal.keytab", "-c", dir+"/tickets", "canal").Run()
	}))
	return dir
}

func TestKafkaKerberos(t *testing.T) {
	const module = "com.sun.security.auth.module.Krb5LoginModule required "
	dir := startKDC(t)
	p := newPipeline(t, kafkad.Options{
		Protocols: []string{"SASL_PLAINTEXT"}, JavaFlags: []string{"-Djava.security.krb5.conf=" + dir + "/krb5.conf"},
		Settings: []string{
			"sasl.enabled.mechanisms=GSSAPI", "sasl.kerberos.service.name=kafka", "listener.name.sasl_plaintext.gssapi.sasl.jaas.config=" + module +
				`useKeyTab=true storeKey=true isInitiator=false keyTab="` + dir + `/kafka.keytab" principal="kafka/127.0.0.1@SHOP.TEST";`,
		},
	})
	realms := "kafka.kerberos.krb5.file=" + dir + "/krb5.conf"
	keyTab := module + `useKeyTab=true keyTab="` + dir + `/canal.keytab" principal="canal@SHOP.TEST";`
	p.testLogins(t, []login{
		{"Canal switch", "SASL_PLAINTEXT", []string{
			realms, "kafka.security.protocol=", "kafka.kerberos.enable=true",
			"kafka.kerberos.jaas.file=" + writeFile(t, "jaas.conf", []byte("KafkaClient {\n"+keyTab+"\n};\n")),
		}, ""},
		{"key table", "SASL_PLAINTEXT", []string{realms, "kafka.sasl.jaas.config=" + keyTab}, ""},
		{"ticket cache", "SASL_PLAINTEXT", []string{realms, "kafka.sasl.jaas.config=" + module + `useTicketCache=true ticketCache="` + dir + `/tickets";`}, ""},
		{"unknown principal", "SASL_PLAINTEXT", []string{realms, "kafka.sasl.jaas.config=" + strings.Replace(keyTab, "canal@", "nobody@", 1)}, "PRINCIPAL_UNKNOWN"},
	})
}
