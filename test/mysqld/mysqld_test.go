package mysqld

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/canal-server/canal-server/test/verify"
)

func TestSplit(t *testing.T) {
	for script, want := range map[string][]string{
		"a;\nb":                                 {"a", "b"},
		`a 'x;\';''' "y;" ` + "`;`; b;":         {`a 'x;\';''' "y;" ` + "`;`", "b"},
		"/* c; */ a; -- it's\nb # d;\n":         {"/* c; */ a", "-- it's\nb # d;"},
		"a;; -- end\n/**/":                      {"a"},
		"a 1--1; /*!80000 b */;":                {"a 1--1", "/*!80000 b */"},
		"DELIMITER //\na; b//\ndelimiter ;\nc;": {"a; b", "c"},
	} {
		if got := Split(script); !slices.Equal(got, want) {
			t.Errorf("Split(%q) = %q, want %q", script, got, want)
		}
	}
}

func TestServer(t *testing.T) {
	for _, version := range Versions() {
		t.Run(string(version), func(t *testing.T) {
			s := ForTest(t, Options{Version: version})
			must(t, s.Exec("CREATE DATABASE d CHARACTER SET utf8mb4; CREATE TABLE d.t (v TEXT, n INT); INSERT INTO d.t VALUES ('😀;', NULL)"))
			s.Kill()
			must(t, s.Restart())
			wantRow(t, s, "SELECT *, @@log_bin, @@binlog_format, @@time_zone FROM d.t", "😀; NULL 1 ROW +00:00")

			conn, err := client.Connect(s.Addr, User, Password, "d")
			must(t, err)
			defer conn.Close()
			if _, err := conn.Execute("DELETE FROM t"); err == nil {
				t.Errorf("the %s account can write", User)
			}

			must(t, s.Reset())
			wantRow(t, s, "SELECT COUNT(*) FROM information_schema.schemata WHERE schema_name = 'd'", "0")
			if file, offset, err := s.BinlogEnd(); file != "mysql-bin.000001" || offset > 400 {
				t.Errorf("after Reset the binlog ends at %s:%d (%v)", file, offset, err)
			}
		})
	}
}

func wantRow(t *testing.T, s *Server, sql, want string) {
	t.Helper()
	rows, err := s.Query(sql)
	must(t, err)
	if len(rows) != 1 || strings.Join(rows[0], " ") != want {
		t.Errorf("%s = %q, want %q", sql, rows, want)
	}
}

var must = verify.NoError
