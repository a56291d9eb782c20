package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

const rowsOnly = "canal.instance.filter.query.ddl=true"

// A drift is a table that changes while nobody reads the binlog.
type drift struct {
	before, meanwhile string
	want              []string
	// unprovable is set where only a history can say what the first row's columns were.
	unprovable bool
}

const createT = "CREATE TABLE t (id INT PRIMARY KEY, a CHAR(2), b CHAR(2))"

var drifts = map[string]drift{
	"no DDL": {before: createT, meanwhile: "INSERT INTO t VALUES (1,'a','b')", want: []string{"INSERT d.t id=1 a=a b=b"}},
	"created in range": {
		meanwhile: createT + "; INSERT INTO t VALUES (1,'a','b'); ALTER TABLE t DROP a; INSERT INTO t VALUES (2,'b'); DROP TABLE t",
		want:      []string{"INSERT d.t id=1 a=a b=b", "INSERT d.t id=2 b=b"},
	},
	"column added": {
		before: createT, meanwhile: "INSERT INTO t VALUES (1,'a','b'); ALTER TABLE t ADD c CHAR(2) AFTER id; INSERT INTO t VALUES (2,'c','a','b')",
		want: []string{"INSERT d.t id=1 a=a b=b", "INSERT d.t id=2 c=c a=a b=b"},
	},
	"tables swapped": {
		before:    createT + "; CREATE TABLE u (id INT PRIMARY KEY, b CHAR(2), a CHAR(2))",
		meanwhile: "INSERT INTO t VALUES (1,'a','b'); RENAME TABLE t TO x, u TO t, x TO u; INSERT INTO t VALUES (2,'b','a')",
		want:      []string{"INSERT d.t id=1 a=a b=b", "INSERT d.t id=2 b=b a=a"},
	},
	"online schema change": {
		before: createT,
		meanwhile: `INSERT INTO t VALUES (1,'a','b'); CREATE /* shadow */ TABLE _t_gho LIKE t; ALTER TABLE _t_gho ADD c INT AFTER id;
			INSERT INTO _t_gho (id,a,b) SELECT * FROM t; RENAME /* swap */ TABLE t TO _t_del, _t_gho TO t; DROP TABLE _t_del; INSERT INTO t VALUES (2,3,'a','b')`,
		want: []string{"INSERT d.t id=1 a=a b=b", "INSERT d.t id=2 c=3 a=a b=b"}, unprovable: true,
	},
	"same shape, other names": {
		before: createT, meanwhile: "INSERT INTO t VALUES (1,'a','b'); ALTER TABLE t DROP a, ADD c CHAR(2); INSERT INTO t VALUES (2,'b','c')",
		want: []string{"INSERT d.t id=1 a=a b=b", "INSERT d.t id=2 b=b c=c"}, unprovable: true,
	},
	"column moved, table dropped": {
		before: createT, meanwhile: "INSERT INTO t VALUES (1,'a','b'); ALTER TABLE t MODIFY b CHAR(2) AFTER id; INSERT INTO t VALUES (2,'b','a'); DROP TABLE t",
		want: []string{"INSERT d.t id=1 a=a b=b", "INSERT d.t id=2 b=b a=a"}, unprovable: true,
	},
}

func (d drift) prepare(t *testing.T, flags ...string) (*mysqld.Server, []string) {
	db := database(t, mysqld.Options{Flags: flags})
	must(t, db.Exec("CREATE DATABASE d; USE d; "+d.before))
	return db, append(startAt(binlogEnd(t, db)), rowsOnly, `canal.instance.filter.regex=d\\.t`)
}

func forEachDrift(t *testing.T, test func(*testing.T, drift)) {
	for name, d := range drifts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, d)
		})
	}
}

func TestHistoryOutlivesACrash(t *testing.T) {
	forEachDrift(t, func(t *testing.T, d drift) {
		db, settings := d.prepare(t)
		server := rig.ForTest(t, rig.Example(db, settings...))
		subscribe(t, server, "")
		server.Kill()
		must(t, db.Exec("USE d; "+d.meanwhile))
		must(t, server.Start())
		expect(t, subscribe(t, server, ""), d.want...)
	})
}

var definitionWanted = regexp.MustCompile(`halted: table d.t at mysql-bin.000001:\d+: .*later statement "(ALTER|DROP) TABLE .* had then in (\S+),`)

func TestWithoutHistoryColumnsAreProvedOrAskedFor(t *testing.T) {
	forEachDrift(t, func(t *testing.T, d drift) {
		db, settings := d.prepare(t)
		must(t, db.Exec("USE d; "+d.meanwhile))
		server := rig.ForTest(t, rig.Example(db, settings...))
		if d.unprovable {
			must(t, server.AwaitLog(definitionWanted))
			expectNothing(t, subscribe(t, server, ""))
			path := definitionWanted.FindStringSubmatch(server.Log())[2]
			placeFile(t, path, createT+";\r\n")
			must(t, server.Restart())
		}
		expect(t, subscribe(t, server, ""), d.want...)
	})
}

func TestWithoutHistoryLoggedNamesAreProof(t *testing.T) {
	if mysqld.Default() == mysqld.MySQL57 {
		t.Skip("MySQL 5.7 logs no column names")
	}
	forEachDrift(t, func(t *testing.T, d drift) {
		db, settings := d.prepare(t, "--binlog-row-metadata=FULL")
		must(t, db.Exec("USE d; "+d.meanwhile))
		expect(t, subscribe(t, rig.ForTest(t, rig.Example(db, settings...)), ""), d.want...)
	})
}

func TestDDLThatWasNotLoggedIsNoticed(t *testing.T) {
	t.Parallel()
	db := shop(t)
	client := subscribe(t, rig.ForTest(t, rig.Example(db)), "")
	must(t, db.Exec("SET sql_log_bin=0; ALTER TABLE shop.t ADD n BIGINT; SET sql_log_bin=1; INSERT INTO shop.t VALUES (1, 2)"))
	expect(t, client, "INSERT shop.t id=1 n=2")
}

func TestFullMetadataShowsUnloggedDDLThatKeepsTheTypes(t *testing.T) {
	if mysqld.Default() == mysqld.MySQL57 {
		t.Skip("MySQL 5.7 logs no column names")
	}
	t.Parallel()
	db := database(t, mysqld.Options{Flags: []string{"--binlog-row-metadata=FULL"}})
	must(t, db.Exec("CREATE DATABASE d; USE d; CREATE TABLE labels (e ENUM('a','b')); CREATE TABLE rekeyed (a INT PRIMARY KEY, b INT NOT NULL); CREATE TABLE grown (a INT)"))
	server := rig.ForTest(t, rig.Example(db, rowsOnly))
	subscribe(t, server, "")
	must(t, server.Stop())
	must(t, db.Exec("USE d;"+unlogged("ALTER TABLE labels MODIFY e ENUM('b','a'); ALTER TABLE rekeyed DROP PRIMARY KEY, ADD PRIMARY KEY (b); ALTER TABLE grown ADD n BIGINT")+
		"INSERT INTO labels VALUES ('a'); INSERT INTO rekeyed VALUES (1, 2); INSERT INTO grown VALUES (3, 4); DROP TABLE grown"))
	must(t, server.Start())

	entries, err := subscribe(t, server, "").Collect(func(entries []rig.Entry) bool { return len(rowsIn(entries)) == 3 })
	must(t, err)
	var got []string
	for _, e := range entries {
		for _, row := range e.Change.GetRowDatas() {
			last := row.AfterColumns[len(row.AfterColumns)-1]
			got = append(got, fmt.Sprint(last.GetName(), " ", strings.Split(last.GetMysqlType(), "(1")[0], " ", last.GetIsKey()))
		}
	}
	sameRows(t, got, "e enum('b','a') false", "b int true", "n bigint false")
}

// On MariaDB the hidden column of a long unique key has its table looked up, and with it all others.
func TestALookUpSpoilsNoOtherTable(t *testing.T) {
	if mysqld.Default() != mysqld.MariaDB {
		t.Skip("needs MariaDB's long unique keys")
	}
	t.Parallel()
	db := database(t, mysqld.Options{})
	server := rig.ForTest(t, rig.Example(db, rowsOnly))
	must(t, server.Stop())
	must(t, db.Exec(`CREATE DATABASE d; USE d; CREATE TABLE t (s TEXT, UNIQUE (s)); INSERT INTO t VALUES ('a'); ALTER TABLE t ADD z INT;
		CREATE TABLE IF NOT EXISTS u (a INT); INSERT INTO u VALUES (1); DROP TABLE u`))
	must(t, server.Start())
	expect(t, subscribe(t, server, ""), "INSERT d.t s=a", "INSERT d.u a=1")
}

func TestNamesFoldAsOnTheServer(t *testing.T) {
	t.Parallel()
	db := database(t, mysqld.Options{Flags: []string{"--lower-case-table-names=1"}})
	server := rig.ForTest(t, rig.Example(db, rowsOnly))
	client := subscribe(t, server, "")
	must(t, db.Exec("CREATE DATABASE D; CREATE TABLE d.T (id INT PRIMARY KEY); ALTER TABLE D.t ADD a INT FIRST; INSERT INTO D.T VALUES (1,2); DROP TABLE d.t"))
	expect(t, client, "INSERT d.t a=1 id=2")
	if strings.Contains(server.Log(), "looking it up") {
		t.Error("the history lost track of the table")
	}
}

func TestACursorMovedBackByHandKeepsItsHistory(t *testing.T) {
	t.Parallel()
	d := drifts["same shape, other names"]
	db, settings := d.prepare(t)
	server := rig.ForTest(t, rig.Example(db, settings...))
	client := subscribe(t, server, "")
	offset := regexp.MustCompile(`"position":\d+`)
	first := offset.FindString(readFile(t, metaPath(server)))
	must(t, db.Exec("USE d; "+d.meanwhile))
	expect(t, client, d.want...)
	expectNothing(t, client)
	must(t, server.Stop())

	must(t, os.WriteFile(metaPath(server), []byte(offset.ReplaceAllString(readFile(t, metaPath(server)), first)), 0o600))
	must(t, server.Start())
	expect(t, subscribe(t, server, ""), d.want...)
}
