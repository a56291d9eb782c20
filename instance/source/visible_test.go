package source

import (
	"testing"
	"time"

	"github.com/canal-server/canal-server/test/mysqld"
)

// Otherwise a first start would wait in CommittedEnd, and a snapshot would never begin.
func TestAllOfAnIdleBinlogIsVisible(t *testing.T) {
	for _, version := range mysqld.Versions() {
		t.Run(string(version), func(t *testing.T) {
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			db := mysqld.ForTest(t, mysqld.Options{Version: version})
			server, err := Identify(t.Context(), Options{Address: db.Addr, User: mysqld.User, Password: mysqld.Password, Timeout: time.Minute})
			check(err)
			selector, err := server.NewSelector(t.Context())
			check(err)
			defer selector.Close()
			for _, script := range []string{
				"DO 0", "CREATE DATABASE d", "CREATE TABLE d.t (n INT)", "INSERT INTO d.t VALUES (1)", "FLUSH LOGS", "ALTER TABLE d.t ADD m INT", "FLUSH PRIVILEGES",
				"XA START 'x'; INSERT INTO d.t VALUES (1, 2); XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x'",
				"CREATE TABLE d.plain (n INT) ENGINE = MyISAM; INSERT INTO d.plain VALUES (1)", "FLUSH LOGS; FLUSH LOGS",
			} {
				check(db.Exec(script))
				end, err := selector.End()
				check(err)
				visible, err := selector.Sees(t.Context(), end)
				if check(err); visible.Compare(end) < 0 {
					t.Errorf("after %s, the binlog ends at %s and is visible up to %q", script, end, visible)
				}
			}
		})
	}
}
