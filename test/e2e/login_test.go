package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/canal-server/canal-server/test/certs"
	"github.com/canal-server/canal-server/test/mysqld"
)

// Each login is the first of its account, so from MySQL 8.0 on it finds the cache of caching_sha2_password cold.
func TestSourceLogin(t *testing.T) {
	t.Parallel()
	dir, authority := t.TempDir(), certs.Issue(t, "authority", nil)
	for name, content := range map[string][]byte{
		"ca":     certs.TrustStore(t, "PEM", authority),
		"other":  certs.TrustStore(t, "PEM", certs.Issue(t, "other", nil)),
		"server": certs.KeyStore(t, "PEM", certs.Issue(t, "localhost", authority)),
		"client": certs.KeyStore(t, "PEM", certs.Issue(t, "client", authority)),
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	// The TLS library in MySQL 5.7.20 has neither elliptic curves nor TLS 1.2.
	onServers(t, sinceMySQL8+" mariadb", func(t *testing.T, version mysqld.Version) {
		db := mysqld.ForTest(t, mysqld.Options{Version: version, Flags: []string{"--ssl-ca=" + dir + "/ca", "--ssl-cert=" + dir + "/server", "--ssl-key=" + dir + "/server"}})
		must(t, db.Exec("CREATE DATABASE d; CREATE TABLE d.fence (n INT)"))
		for i, c := range loginCases {
			t.Run(c.name, func(t *testing.T) { c.run(t, db, fmt.Sprint("user", i), dir) })
		}
	})
}

func TestSourceWithoutTLS(t *testing.T) {
	t.Parallel()
	off := "--tls-version="
	if version := mysqld.Default(); version == mysqld.MySQL57 || version == mysqld.MariaDB {
		off = "--skip-ssl"
	}
	db := mysqld.ForTest(t, mysqld.Options{Flags: []string{off}})
	must(t, db.Exec("CREATE DATABASE d; CREATE TABLE d.fence (n INT)"))
	for _, c := range []loginCase{
		{"preferred", "NONE", "127.0.0.1", "sslMode=PREFERRED", ""},
		{"required", "NONE", "127.0.0.1", "sslMode=REQUIRED", "does not support TLS"},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(t, db, c.name, "") })
	}
}
