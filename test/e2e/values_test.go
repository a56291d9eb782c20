package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

// A rowCase is SQL in database d, and all the rows that it must give. Canal's recordings cover the rest.
type rowCase struct {
	name string
	// only lists prefixes of the servers that have the feature. Empty is all.
	only     string
	settings []string
	// setup runs before the first start, and sql while canal-server is stopped.
	setup, sql string
	want       string // a line for each row
}

const (
	zoneTable = "CREATE TABLE t (ts TIMESTAMP(3) NULL, dt DATETIME)"
	// New York's clocks skip that DATETIME, and do so between the first two instants.
	zoneRows = `SET time_zone = '+08:00', sql_mode = '';
		INSERT INTO t VALUES ('2024-03-10 14:59:59.050', '2024-03-10 02:30:00'), ('2024-03-10 15:00:00', NULL), (0, '2024-00-00')`
	zeroTimes = "INSERT d.t ts=0000-00-00 00:00:00.000 dt=2024-00-00 00:00:00"
)

var valueCases = []rowCase{
	{name: "the process's zone", setup: zoneTable, sql: zoneRows, want: `
		INSERT d.t ts=2024-03-10 06:59:59.050 dt=2024-03-10 02:30:00
		INSERT d.t ts=2024-03-10 07:00:00.000 dt=NULL
		` + zeroTimes},
	{name: "a fixed zone", settings: []string{"canal.instance.timezone=+08:00"}, setup: zoneTable, sql: zoneRows, want: `
		INSERT d.t ts=2024-03-10 14:59:59.050 dt=2024-03-10 02:30:00
		INSERT d.t ts=2024-03-10 15:00:00.000 dt=NULL
		` + zeroTimes},
	{name: "a named zone", settings: []string{"canal.instance.timezone=America/New_York"}, setup: zoneTable, sql: zoneRows, want: `
		INSERT d.t ts=2024-03-10 01:59:59.050 dt=2024-03-10 02:30:00
		INSERT d.t ts=2024-03-10 03:00:00.000 dt=NULL
		` + zeroTimes},
	{
		name:  "character sets, padding and limits",
		setup: "CREATE TABLE t (g VARCHAR(4) CHARSET gbk, l TEXT CHARSET latin1, u CHAR(4) CHARSET utf16, f BINARY(3), m MEDIUMINT UNSIGNED, e ENUM('1', '0'), b BIT(64))",
		sql:   "INSERT IGNORE INTO t VALUES ('河流', 'é€', '🌊', X'FF00', 16777215, 'bad', ~0)",
		want:  "INSERT d.t g=河流 l=é€ u=🌊 f=ÿ\x00\x00 m=16777215 e=0 b=18446744073709551615",
	},
	{
		name: "compressed columns", only: "mariadb",
		setup: "CREATE TABLE a (s VARCHAR(255) COMPRESSED CHARSET latin1, b BLOB COMPRESSED)",
		sql: `CREATE TABLE b (s VARCHAR(255) COMPRESSED CHARSET latin1, b TINYTEXT COMPRESSED CHARSET gbk);
			INSERT INTO a VALUES (REPEAT('é', 200), 'x'); INSERT INTO b VALUES ('', REPEAT('河', 100))`,
		want: "INSERT d.a s=" + strings.Repeat("é", 200) + " b=x\nINSERT d.b s= b=" + strings.Repeat("河", 100),
	},
	{
		name: "old time formats", only: "mariadb",
		setup: `SET GLOBAL mysql56_temporal_format = OFF; CREATE TABLE a (t TIME(2), d DATETIME(4), s TIMESTAMP(1) NULL, n DATETIME);
			SET GLOBAL mysql56_temporal_format = ON`,
		sql:  "INSERT INTO a VALUES ('-1:02:03.04', '2024-02-29 01:02:03.0004', '2024-02-29 01:02:03.5', '9999-12-31')",
		want: "INSERT d.a t=-01:02:03.04 d=2024-02-29 01:02:03.0004 s=2024-02-29 01:02:03.5 n=9999-12-31 00:00:00",
	},
}

func TestValues(t *testing.T) { runRowCases(t, valueCases) }

func runRowCases(t *testing.T, cases []rowCase) {
	t.Parallel()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { onServers(t, c.only, c.run) })
	}
}

// onServers runs a test on each chosen server whose name starts with a word of only, or on each if that is empty.
func onServers(t *testing.T, only string, test func(*testing.T, mysqld.Version)) {
	for _, version := range mysqld.Versions() {
		t.Run(string(version), func(t *testing.T) {
			if only != "" && !slices.ContainsFunc(strings.Fields(only), func(s string) bool { return strings.HasPrefix(string(version), s) }) {
				t.Skipf("needs %s: run make interop, or set CANAL_TEST_SERVER", only)
			}
			test(t, version)
		})
	}
}

// serveDatabaseD starts canal-server on a database d, once setup has run in it.
func serveDatabaseD(t *testing.T, db *mysqld.Server, setup string, settings ...string) (*rig.Server, *rig.Client) {
	t.Helper()
	must(t, db.Exec("CREATE DATABASE d; USE d; CREATE TABLE fence (n INT);"+setup))
	server := rig.ForTest(t, rig.Example(db, settings...))
	return server, subscribe(t, server, "")
}

// expectRows checks all the rows up to now. It writes one more, to know that no other is coming.
func expectRows(t *testing.T, db *mysqld.Server, client *rig.Client, lines string) {
	t.Helper()
	must(t, db.Exec("INSERT INTO d.fence VALUES (0)"))
	isFence := func(e rig.Entry) bool { return e.Table() == "d.fence" && len(e.Change.GetRowDatas()) > 0 }
	entries, err := client.Collect(func(entries []rig.Entry) bool {
		return slices.ContainsFunc(entries, isFence) && entries[len(entries)-1].End != nil
	})
	got := rig.Lines(slices.DeleteFunc(entries, func(e rig.Entry) bool { return isFence(e) || len(e.Change.GetRowDatas()) == 0 })...)
	var want []string
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		want = append(want, strings.TrimSpace(line))
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Fatalf("%v; rows (-want +got):\n%s", err, diff)
	}
}

func (c rowCase) run(t *testing.T, version mysqld.Version) {
	db := database(t, mysqld.Options{Version: version})
	server, _ := serveDatabaseD(t, db, c.setup, c.settings...)
	must(t, server.Stop())
	must(t, db.Exec("USE d;"+c.sql))
	must(t, server.Start())
	expectRows(t, db, subscribe(t, server, ""), c.want)
}
