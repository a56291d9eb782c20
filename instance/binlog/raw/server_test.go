package raw

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/go-cmp/cmp"

	"github.com/canal-server/canal-server/internal/change/charset"
	"github.com/canal-server/canal-server/test/mysqld"
)

// Each case gives its transactions in brackets, with what describe says of their events.
var transactionCases = []struct{ only, sql, want string }{
	{"", "CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, s TEXT)", "[ CREATE TABLE t ( ]"},
	{"", "INSERT INTO t VALUES (1, 'a'); UPDATE t SET s = 'b'; DELETE FROM t", "[ d.t insert of 10 ] [ d.t update of 19 ] [ d.t delete of 10 ]"},
	{"", "BEGIN; INSERT INTO t VALUES (2, ''); SAVEPOINT a; DELETE FROM t; COMMIT", "[ d.t insert of 9 SAVEPOINT `a` d.t delete of 9 ]"},
	{"", "CREATE TABLE m (n INT) ENGINE = MyISAM; INSERT INTO m VALUES (1)", "[ CREATE TABLE m ( ] [ d.m insert of 7 ]"},
	{"", "XA START 'x'; INSERT INTO t VALUES (3, ''); XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x'", "[ d.t insert of 9 XA END X'78',X'' prepare false ] [ XA COMMIT X'78', ]"},
	{"mysql", "XA START 'x'; DELETE FROM t; XA END 'x'; XA COMMIT 'x' ONE PHASE", "[ d.t delete of 9 XA END X'78',X'' prepare true ]"},
	{"mysql", "SET binlog_rows_query_log_events = ON; DELETE FROM m", "[ DELETE FROM m d.m delete of 7 ]"},
	{"mariadb", "SET binlog_annotate_row_events = ON; DELETE FROM m", "[ DELETE FROM m d.m delete of 7 ]"},
	{
		"", "SET binlog_format = STATEMENT, insert_id = 9, @s = _latin1 x'e927', @d = -1.5, @u = ~0, @`a b` = NULL, @r = 25e-1; INSERT INTO t (s) VALUES (LENGTH(CONCAT_WS('', @s, @d, @u, @`a b`, @r)))",
		"[ SET INSERT_ID = 9 SET @s := 'é\\'' SET @d := -1.5 SET @u := 18446744073709551615 SET @`a b` := NULL SET @r := 2.5E+00 INSERT INTO t (s ]",
	},
	{"mysql8", "SET binlog_transaction_compression = ON; INSERT INTO t VALUES (4, REPEAT('z', 900)); DELETE FROM t WHERE id = 4", "[ d.t insert of 909 ] [ d.t delete of 909 ]"},
	{"mysql84", "SET gtid_next = 'AUTOMATIC:tag'; TRUNCATE m; TRUNCATE t", "[ TRUNCATE m ] [ TRUNCATE t ]"},
	{"mariadb", "SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10; INSERT INTO t VALUES (4, REPEAT('z', 900)); TRUNCATE TABLE t", "[ d.t insert of 909 ] [ TRUNCATE TABLE t ]"},
	{"mariadb", "SET gtid_domain_id = 10; TRUNCATE m; SET gtid_domain_id = 2, server_id = 7; TRUNCATE t", "[ TRUNCATE m ] [ TRUNCATE t ]"},
	{"", "SET GLOBAL binlog_checksum = NONE", ""},
	{"", "INSERT INTO m VALUES (1)", "[ d.m insert of 7 ]"},
}

func TestAgainstServer(t *testing.T) {
	for _, version := range mysqld.Versions() {
		t.Run(string(version), func(t *testing.T) {
			flags := []string{"--gtid-mode=ON", "--enforce-gtid-consistency=ON"}
			if version == mysqld.MariaDB {
				flags = []string{"--binlog-annotate-row-events=OFF"}
			}
			s := server{mysqld.ForTest(t, mysqld.Options{Version: version, Flags: flags})}
			if err := s.ResetBinlog(); err != nil {
				t.Fatal(err)
			}
			s.query(t, "CREATE DATABASE d")
			t.Run("transactions", s.checkTransactions)
			t.Run("session", s.checkSession)
			if version != mysqld.MySQL57 {
				t.Run("metadata", s.checkMetadata)
			}
		})
	}
}

type server struct{ *mysqld.Server }

func (s server) query(t *testing.T, sql string) [][]string {
	t.Helper()
	rows, err := s.Query(sql)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// logged runs a script in a new binlog file, and reads that.
func (s server) logged(t *testing.T, script string) []Event {
	t.Helper()
	s.query(t, "FLUSH BINARY LOGS")
	name, _, err := s.BinlogEnd()
	if err == nil {
		err = s.Exec("USE d;" + script)
	}
	if err != nil {
		t.Fatal(err)
	}
	s.query(t, "FLUSH BINARY LOGS")
	file, err := os.ReadFile(filepath.Join(s.DataDir(), name))
	if err != nil {
		t.Fatal(err)
	}
	frames := frameList{rotateTo(name, FirstOffset)}
	for rest := file[FirstOffset:]; len(rest) > 0; rest = rest[eventSize(rest):] {
		frames = append(frames, rest[:eventSize(rest)])
	}
	events, err := readAll(frames)
	if err != nil {
		t.Fatal(err)
	}
	s.checkPlaces(t, name, events)
	return events
}

func (s server) checkPlaces(t *testing.T, file string, events []Event) {
	var got, want []string
	for _, e := range events {
		got = append(got, fmt.Sprintf("%s %d %d", e.Log.Name, e.Offset, e.End().Offset))
	}
	for _, row := range s.query(t, "SHOW BINLOG EVENTS IN '"+file+"'") {
		if row[2] != "Rotate" && row[1] != row[4] { // events inside a compressed one have no length
			want = append(want, row[0]+" "+row[1]+" "+row[4])
		}
	}
	if diff := cmp.Diff(slices.Compact(want), slices.Compact(got)); diff != "" {
		t.Errorf("places (-want +got):\n%s", diff)
	}
}

func (s server) checkTransactions(t *testing.T) {
	for _, c := range transactionCases {
		if !strings.HasPrefix(string(s.Version), c.only) {
			continue
		}
		var got []string
		executed, open := NewExecuted(""), false
		for _, e := range s.logged(t, c.sql) {
			text, err := describe(&e, executed)
			if err != nil {
				t.Fatal(err)
			}
			if e.Opens {
				got, open = append(got, "["), true
			}
			if got = append(got, strings.Fields(text)...); open && e.Closes {
				got, open = append(got, "]"), false
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.sql, strings.Join(got, " "), c.want)
		}
		flavor, variable := mysql.MySQLFlavor, "gtid_executed"
		if s.Version == mysqld.MariaDB {
			flavor, variable = mysql.MariaDBFlavor, "gtid_binlog_pos"
		}
		if want, err := mysql.ParseGTIDSet(flavor, s.query(t, "SELECT @@global."+variable)[0][0]); err != nil || executed.String() != want.String() {
			t.Errorf("%s: executed %s, want %s, %v", c.sql, executed, want, err)
		}
	}
}

func lastOfType(t *testing.T, events []Event, kind Type) *Event {
	t.Helper()
	for _, e := range slices.Backward(events) {
		if e.Type == kind {
			return &e
		}
	}
	t.Fatalf("no event has type %d", kind)
	return nil
}

func (s server) checkSession(t *testing.T) {
	const ansiQuotes, gbk, latin1 = 4, 28, 8
	for _, explicit := range []bool{true, false} {
		events := s.logged(t, fmt.Sprintf(`SET NAMES gbk, collation_server = latin1_swedish_ci, sql_mode = 'ANSI_QUOTES', auto_increment_increment = 2,
			time_zone = '+01:00', explicit_defaults_for_timestamp = %t;
			CREATE TABLE s%[1]t (at TIMESTAMP(3) DEFAULT '2020-01-01 00:00:00')`, explicit))
		query, err := lastOfType(t, events, TypeQuery).Query()
		want := Session{SQLMode: ansiQuotes, ClientCollation: gbk, ServerCollation: latin1, ExplicitTimestampDefaults: explicit}
		if got := query.Session(); err != nil || got != want || string(query.Schema) != "d" {
			t.Errorf("got %+v in %s, %v, want %+v", got, query.Schema, err, want)
		}
	}
}

// Most optional metadata counts only the columns of some types, so a type that is miscounted shifts those after it.
func (s server) checkMetadata(t *testing.T) {
	columns := []struct{ only, declared, want string }{
		{"", "YEAR", "{13 0 0}"},
		{"", "BIT(9)", "{16 9 0}"},
		{"", "INT UNSIGNED PRIMARY KEY DEFAULT 1", "{3 0 0} unsigned key"},
		{"", "DECIMAL(9,2)", "{246 9 2}"},
		{"", "DOUBLE UNSIGNED", "{5 0 0} unsigned"},
		{"", "TIME(3)", "{19 0 3}"},
		{"mysql", "POINT", "{255 4 0} geometry 1"},
		{"mysql", "JSON", "{245 4 0}"},
		{"mysql9", "VECTOR(2)", "{242 4 0} binary"},
		{"mariadb", "POINT", "{255 4 0} binary geometry 1"},
		{"mariadb", "UUID", "{254 16 0} binary"},
		{"mariadb", "VARCHAR(9) COMPRESSED CHARSET big5", "{141 19 0} big5"},
		{"mariadb", "TEXT COMPRESSED CHARSET sjis", "{140 2 0} sjis"},
		{"", "ENUM('a', 'é') CHARSET latin1", `{247 1 0} latin1 ["a" "\xe9"]`},
		{"", "SET('x') CHARSET gbk", `{248 1 0} gbk ["x"]`},
		{"", "CHAR(255) CHARSET utf8mb4", "{254 1020 0} utf8mb4"},
		{"", "MEDIUMBLOB", "{252 3 0} binary"},
		{"", "VARCHAR(300) CHARSET gbk", "{15 600 0} gbk"},
		{"", "TINYINT UNSIGNED", "{1 0 0} unsigned"},
	}
	var declared, want, got []string
	for i, c := range columns {
		if strings.HasPrefix(string(s.Version), c.only) {
			declared, want = append(declared, fmt.Sprintf("c%d %s", i, c.declared)), append(want, fmt.Sprintf("c%d %s", i, c.want))
		}
	}
	s.query(t, "SET GLOBAL binlog_row_metadata = FULL")
	events := s.logged(t, "CREATE TABLE wide ("+strings.Join(declared, ",")+"); INSERT INTO wide VALUES ()")
	m, err := lastOfType(t, events, TypeTableMap).TableMap()
	if err != nil || !m.HasNames || !m.HasSigns {
		t.Fatalf("got %+v, %v", m, err)
	}
	for _, c := range m.Columns {
		got = append(got, describeColumn(c))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("columns (-want +got):\n%s", diff)
	}
}

func describeColumn(c Column) string {
	text := fmt.Sprint(c.Name, " ", c.Layout)
	if set, ok := charset.OfCollation(c.Collation); ok {
		text += " " + set.Name
	}
	if c.Unsigned {
		text += " unsigned"
	}
	if c.Key {
		text += " key"
	}
	if c.Geometry != 0 {
		text += fmt.Sprint(" geometry ", c.Geometry)
	}
	if c.Members != nil {
		text += fmt.Sprintf(" %q", c.Members)
	}
	return text
}
