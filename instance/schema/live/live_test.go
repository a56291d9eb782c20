package live_test

import (
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/canal-server/canal-server/instance/schema/live"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/test/mysqld"
)

// The oracle test of package ddl covers what an account with every privilege sees.
func TestReadWithFewPrivileges(t *testing.T) {
	for _, version := range mysqld.Versions() {
		t.Run(string(version), func(t *testing.T) {
			db := mysqld.ForTest(t, mysqld.Options{Version: version})
			check(t, db.Exec(`CREATE DATABASE d; USE d;
				CREATE TABLE hidden (a INT PRIMARY KEY, b INT); CREATE TABLE part LIKE hidden;
				CREATE TABLE whole (a INT PRIMARY KEY, b INT, FOREIGN KEY (b) REFERENCES hidden (a) ON DELETE SET NULL ON UPDATE NO ACTION);
				CREATE USER few@'127.0.0.1'; GRANT SELECT ON whole TO few@'127.0.0.1'; GRANT SELECT (b) ON part TO few@'127.0.0.1'`))
			conn, err := client.Connect(db.Addr, "few", "", "")
			check(t, err)
			defer conn.Close()
			server, err := live.Describe(conn)
			check(t, err)
			got, err := live.Read(conn, server)
			check(t, err)

			if d := got[model.Name{Schema: "d", Table: "whole"}]; d == nil || len(d.Columns) != 2 || !d.Columns[0].Key || !d.Cascades {
				t.Errorf("a table that the account may read is %+v", d)
			}
			if d := got[model.Name{Schema: "d", Table: "part"}]; d == nil || !strings.Contains(d.Unknown, "grant SELECT") {
				t.Errorf("a table with a hidden column is %+v", d)
			}
			if d := got[model.Name{Schema: "d", Table: "hidden"}]; d != nil {
				t.Errorf("a hidden table is %+v", d)
			}
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
