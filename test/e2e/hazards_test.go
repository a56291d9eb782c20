package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

const (
	createPrices = "CREATE DATABASE d; CREATE TABLE d.t (id INT PRIMARY KEY, price INT, qty INT)"
	swapPrices   = "ALTER TABLE d.t CHANGE price qty INT, CHANGE qty price INT"
	insertPrice  = "INSERT INTO d.t (id, price, qty) VALUES (1, 100, 7)"
)

func TestFirstStartWaitsForDDLThatIsLoggedButNotCommitted(t *testing.T) {
	if v := mysqld.Default(); v == mysqld.MariaDB || v == mysqld.MySQL57 {
		t.Skip("its DDL takes effect before it is logged")
	}
	t.Parallel()
	db := mysqld.ForTest(t, mysqld.Options{})
	must(t, db.Exec(createPrices+"; SET GLOBAL sync_binlog = 1, GLOBAL binlog_group_commit_sync_delay = 1000000"))
	before, altered := binlogEnd(t, db), make(chan error)
	go func() { altered <- db.Exec(swapPrices) }()
	eventually(t, "the DDL is in the binlog", func() bool { return binlogEnd(t, db) != before })
	server := rig.ForTest(t, rig.Example(db, rowsOnly))
	must(t, <-altered)
	must(t, db.Exec("SET GLOBAL binlog_group_commit_sync_delay = 0;"+insertPrice))
	expect(t, subscribe(t, server, ""), "INSERT d.t id=1 qty=7 price=100")
}

func TestAlteringATemporaryTableLeavesItsNamesakeAlone(t *testing.T) {
	t.Parallel()
	db := database(t, mysqld.Options{})
	must(t, db.Exec(createPrices))
	client := subscribe(t, rig.ForTest(t, rig.Example(db, rowsOnly)), "")
	must(t, db.Exec("SET binlog_format = STATEMENT; CREATE TEMPORARY TABLE d.t (id INT, price INT, qty INT);"+swapPrices+"; DROP TEMPORARY TABLE d.t"))
	must(t, db.Exec(insertPrice))
	expect(t, client, "INSERT d.t id=1 price=100 qty=7")
}

func TestALargeTransactionThatIsLoggedAndRolledBackNeverArrives(t *testing.T) {
	t.Parallel()
	db := shop(t)
	must(t, db.Exec("CREATE TABLE shop.big (v LONGTEXT)"))
	client := subscribe(t, rig.ForTest(t, rig.Example(db, rowsOnly)), "")
	must(t, db.Exec("USE shop; BEGIN; INSERT INTO big VALUES (REPEAT('x', 300000)), (REPEAT('y', 300000)); CREATE TEMPORARY TABLE z (a INT); ROLLBACK"))
	insert(t, db, "t", 1)
	expect(t, client, inserted("t", 1)...)
}

func TestEditingTheFilterKeepsAClientsBacklog(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db, `canal.instance.filter.regex=shop\\.t`))
	subscribe(t, server, `shop\.u`)
	must(t, server.Stop())
	insert(t, db, "u", 1)
	must(t, server.WriteDestination(rig.Destination{Name: "example", Source: db.Addr, Settings: []string{`canal.instance.filter.regex=shop\\.t,crm\\..*`}}))
	must(t, server.Start())
	time.Sleep(300 * time.Millisecond) // for a reader, if there were one, to pass the row by
	client := subscribe(t, server, `shop\.u`)
	expect(t, client, inserted("u", 1)...)
}

func TestAClientThatClosesBehindAWaitingGetGivesItsBatchesBack(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db))
	client := subscribe(t, server, "")
	insert(t, db, "t", 1)
	_, err := client.Get(0, rig.WaitForever)
	must(t, err)
	must(t, client.SendGet(1000, rig.WaitForever))
	must(t, client.Rollback(0))
	must(t, client.Close())
	expect(t, subscribe(t, server, ""), inserted("t", 1)...)
}

func TestAReconnectNeedsNoDisk(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db))
	client := subscribe(t, server, "")
	must(t, os.Mkdir(metaPath(server)+".next", 0o700))
	insert(t, db, "t", 1)
	expect(t, client, inserted("t", 1)...)
	must(t, db.DisconnectUser())
	insert(t, db, "t", 2)
	expect(t, client, inserted("t", 2)...)
}

func TestStatementTextShowsNothingOfAHiddenTable(t *testing.T) {
	t.Parallel()
	db := shop(t)
	must(t, db.Exec("CREATE TABLE shop.secret (id INT, ssn TEXT); INSERT INTO shop.secret VALUES (7, '123-45')"))
	client := subscribe(t, rig.ForTest(t, rig.Example(db, `canal.instance.filter.black.regex=shop\\.secret`)), "")
	if db.Version != mysqld.MariaDB {
		must(t, db.Exec("SET GLOBAL binlog_rows_query_log_events = ON"))
		defer func() { must(t, db.Exec("SET GLOBAL binlog_rows_query_log_events = OFF")) }()
	}
	must(t, db.Exec("USE shop; INSERT INTO t SELECT id FROM `shop` . `secret` WHERE ssn = '123-45'; UPDATE t JOIN secret USING (id) SET t.id = 8 WHERE ssn = '123-45';"+
		"INSERT INTO u SELECT id FROM t"))
	entries, err := client.Collect(func(entries []rig.Entry) bool { return len(changes(entries)) == 3 })
	if must(t, err); strings.Contains(fmt.Sprint(rig.Lines(entries...)), "123-45") || !strings.Contains(fmt.Sprint(rig.Lines(entries...)), "SELECT id FROM t") {
		t.Errorf("got %q", rig.Lines(entries...))
	}
}

func TestAHiddenColumnIsHiddenInACopyAndAfterARename(t *testing.T) {
	t.Parallel()
	db := database(t, mysqld.Options{})
	must(t, db.Exec(createPrices+";"+insertPrice))
	server := rig.ForTest(t, rig.Example(db, rowsOnly, "canal.instance.filter.black.field=d.t:price"))
	must(t, db.Exec("USE d; CREATE TABLE _t_new LIKE t; INSERT INTO _t_new SELECT * FROM t"))
	client := subscribe(t, server, "")
	expect(t, client, "INSERT d._t_new id=1 qty=7")
	expectNothing(t, client)
	must(t, db.Exec("USE d; ALTER TABLE t CHANGE price cost INT; DELETE FROM t"))
	awaitLog(t, server, "halted: .* replaces column price of d.t, .* with cost")
	must(t, server.WriteDestination(rig.Example(db, rowsOnly, "canal.instance.filter.black.field=d.t:price/cost").Destinations[0]))
	must(t, server.Restart())
	expect(t, subscribe(t, server, ""), "DELETE d.t id=1 qty=7")
	awaitLog(t, server, "black.field names price, which table d.t lacks")
}

func TestARuleHoldsThroughASchemaChange(t *testing.T) {
	t.Parallel()
	db := shop(t)
	client := subscribe(t, rig.ForTest(t, rig.Example(db, rowsOnly, "canal.instance.filter.rules=exclude: shop.t.id=1")), "")
	must(t, db.Exec("USE shop; CREATE TABLE _t_gho LIKE t; INSERT INTO _t_gho VALUES (1), (2); RENAME TABLE t TO _t_del, _t_gho TO t; DELETE FROM t"))
	expect(t, client, "INSERT shop._t_gho id=2", "DELETE shop.t id=2")
}

func TestARenamedTableDoesNotEscapeItsFilters(t *testing.T) {
	t.Parallel()
	for filter, remedy := range map[string]string{
		"canal.instance.filter.black.field=d.t:price":                ",d.u:price",
		`canal.instance.filter.where=d\\.t: qty > 7`:                 `; d\\.u: qty > 7`,
		`canal.instance.filter.where=d\\.t: qty > 7; d\\.u: qty > 0`: `; d\\.u: qty > 7`,
	} {
		t.Run(filter, func(t *testing.T) {
			t.Parallel()
			db := database(t, mysqld.Options{})
			must(t, db.Exec(createPrices))
			server := rig.ForTest(t, rig.Example(db, rowsOnly, filter, "canal.instance.filter.black.columns=password"))
			client := subscribe(t, server, "")
			must(t, db.Exec("USE d; CREATE TABLE other (id INT); RENAME TABLE t TO passing, passing TO t; CREATE TABLE _t_gho LIKE t;"+
				"RENAME TABLE t TO _t_del, _t_gho TO t; INSERT INTO other VALUES (1)"))
			expect(t, client, "INSERT d.other id=1")
			must(t, db.Exec(insertPrice+"; USE d; RENAME TABLE t TO u; DELETE FROM u; INSERT INTO other VALUES (2)"))
			awaitLog(t, server, "halted: .* renames d.t, .* to d.u")
			must(t, server.WriteDestination(rig.Example(db, rowsOnly, filter+remedy).Destinations[0]))
			must(t, server.Restart())
			entries, err := subscribe(t, server, "").Collect(func(entries []rig.Entry) bool { return strings.Contains(fmt.Sprint(rig.Lines(entries...)), "id=2") })
			if must(t, err); strings.Contains(fmt.Sprint(rig.Lines(entries...)), "price") {
				t.Errorf("got %q", rig.Lines(entries...))
			}
		})
	}
}

func TestASelectiveBinlogIsNoticed(t *testing.T) {
	t.Parallel()
	awaitLog(t, rig.ForTest(t, rig.Example(database(t, mysqld.Options{Flags: []string{"--binlog-ignore-db=scratch"}}))), "binlog-ignore-db.*misnamed")
}
