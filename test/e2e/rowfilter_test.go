package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

const (
	createOrders = "CREATE TABLE t (id INT PRIMARY KEY, status VARCHAR(9), n INT);"
	wherePaid    = "canal.instance.filter.where=d.t: status IN ('paid', 'sent')"
)

func TestAConditionShowsATableOfTheMatchingRows(t *testing.T) {
	t.Parallel()
	db := database(t, mysqld.Options{})
	server, _ := serveDatabaseD(t, db, createOrders, wherePaid)
	client := subscribe(t, server, `.*`)
	must(t, db.Exec(`USE d; INSERT INTO t VALUES (1, 'new', 0), (2, 'PAID', 0), (3, 'paid', 0), (4, NULL, 0), (5, 'new', 0);
		UPDATE t SET status = ELT(id, 'paid', 'void', 'sent', 'new', 'sent');
		CREATE TABLE _t_gho LIKE t; INSERT INTO _t_gho SELECT * FROM t WHERE id < 3; DELETE FROM t WHERE id < 3`))
	expectRows(t, db, client, `
		INSERT d.t id=2 status=PAID n=0
		INSERT d.t id=3 status=paid n=0
		INSERT d.t id=1 status=paid n=0
		DELETE d.t id=2 status=PAID n=0
		UPDATE d.t id=3 status=paid n=0 -> id=3 status=sent n=0
		INSERT d.t id=5 status=sent n=0
		INSERT d._t_gho id=1 status=paid n=0
		DELETE d.t id=1 status=paid n=0`)
}

func TestUpdatesMustChangeAWatchedColumnOrTheKey(t *testing.T) {
	t.Parallel()
	db := database(t, mysqld.Options{})
	_, client := serveDatabaseD(t, db, createOrders+"CREATE TABLE u LIKE t; INSERT INTO t VALUES (1, 'a', 0); INSERT INTO u VALUES (1, 'a', 0)",
		"canal.instance.filter.changed=d.t:Status, d.u:status", "canal.instance.filter.where=d.u: n < 2")
	must(t, db.Exec(`USE d; UPDATE t SET n = 1; UPDATE t SET status = NULL; UPDATE t SET id = 2; UPDATE u SET n = 1; UPDATE u SET n = 2;
		SET binlog_row_image = MINIMAL; UPDATE t SET n = 2; UPDATE t SET status = 'b'; DELETE FROM t`))
	expectRows(t, db, client, `
		UPDATE d.t id=1 status=a n=1 -> id=1 status=NULL n=1
		UPDATE d.t id=1 status=NULL n=1 -> id=2 status=NULL n=1
		DELETE d.u id=1 status=a n=1
		UPDATE d.t id=2 -> status=b
		DELETE d.t id=2`)
}

func TestAnImageNeedsOnlyTheColumnsThatDecide(t *testing.T) {
	t.Parallel()
	db := database(t, mysqld.Options{})
	_, client := serveDatabaseD(t, db, "CREATE TABLE t (id INT PRIMARY KEY, n INT, note TEXT); INSERT INTO t VALUES (1, 0, 'a'), (2, 0, 'a')",
		"canal.instance.filter.where=d.t: n = 1 OR note = 'a' AND id > 2", "canal.instance.filter.black.field=d.t:note")
	must(t, db.Exec("SET binlog_row_image = NOBLOB; UPDATE d.t SET n = id; UPDATE d.t SET n = 3"))
	expectRows(t, db, client, "INSERT d.t id=1 n=1\nDELETE d.t id=1 n=1")
}

func TestDroppedRowsLeaveNoEntriesAndTheCursorMoves(t *testing.T) {
	t.Parallel()
	db := database(t, mysqld.Options{})
	server, client := serveDatabaseD(t, db, createOrders+"CREATE TABLE u LIKE t; INSERT INTO u VALUES (1, 'a', 0)", wherePaid, "canal.instance.filter.changed=d.u:status")
	logText := "USE d; SET binlog_rows_query_log_events = ON;"
	if db.Version == mysqld.MariaDB {
		logText = "USE d;"
	}
	must(t, db.Exec(logText+"INSERT INTO t VALUES (1, 'secret', 0); UPDATE u SET n = 1"))
	end := fmt.Sprint(binlogEnd(t, db).offset)
	eventually(t, "the cursor is at the end", func() bool {
		expectNothing(t, client)
		return strings.Contains(readFile(t, metaPath(server)), end)
	})
	must(t, db.Exec(logText+"INSERT INTO t VALUES (2, 'secret', 0), (3, 'paid', 0); UPDATE u SET status = 'b'"))
	entries, err := client.Collect(func(entries []rig.Entry) bool { return len(changes(entries)) == 2 })
	if got := fmt.Sprint(rig.Lines(entries...)); err != nil || strings.Contains(got, "secret") || !strings.Contains(got, "UPDATE u SET status") {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestARowFilterHaltsWhereItCannotDecide(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ setting, sql, report string }{
		{wherePaid, "ALTER TABLE t CHANGE status state VARCHAR(9); DELETE FROM t", "no column status"},
		{"canal.instance.filter.changed=d.t:n/total", "DELETE FROM t", "no column total"},
		{"canal.instance.filter.where=d.t: n = 'x'", "DELETE FROM t", "write a decimal number"},
		{wherePaid, "SET binlog_row_image = MINIMAL; UPDATE t SET n = 1", "column status: the binlog leaves it out"},
		{"canal.instance.filter.where=d.t: id > 1", "SET binlog_row_image = MINIMAL; UPDATE t SET id = 2", "binlog_row_image=FULL"},
	} {
		t.Run(c.report, func(t *testing.T) {
			db := database(t, mysqld.Options{})
			server, client := serveDatabaseD(t, db, createOrders+"INSERT INTO t VALUES (1, 'paid', 0)", c.setting)
			must(t, db.Exec("USE d;"+c.sql))
			entries, err := client.Collect(func([]rig.Entry) bool { return strings.Contains(server.Log(), c.report) })
			if got := rowsIn(entries); err != nil || len(got) > 0 {
				t.Fatalf("got %q, %v", got, err)
			}
			expectReport(t, server, http.StatusServiceUnavailable, c.report)
		})
	}
}

func TestAPartialJSONUpdateMovesAWholeRow(t *testing.T) {
	t.Parallel()
	onServers(t, sinceMySQL8, func(t *testing.T, version mysqld.Version) {
		db := database(t, mysqld.Options{Version: version})
		_, client := serveDatabaseD(t, db, `CREATE TABLE t (id INT PRIMARY KEY, j JSON, k JSON, n INT); INSERT INTO t VALUES (1, '[1, "pppppppppppppppppppppppppppppp"]', '[0.5]', 0)`,
			"canal.instance.filter.where=d.t: n = 1 AND j IS NOT NULL", "canal.instance.filter.changed=d.t:j")
		must(t, db.Exec(`USE d; SET binlog_row_value_options = PARTIAL_JSON; UPDATE t SET j = JSON_SET(j, '$[0]', 2), n = 1;
			UPDATE t SET j = JSON_SET(j, '$[0]', 2), k = NULL; UPDATE t SET j = JSON_SET(j, '$[0]', 3); UPDATE t SET j = JSON_SET(j, '$[0]', 4), n = 0`))
		expectRows(t, db, client, strings.ReplaceAll(`
			INSERT d.t id=1 j=[2, P] k=[0.5] n=1
			UPDATE d.t id=1 j=[2, P] k=NULL n=1 -> id=1 j=[3, P] k=NULL n=1
			DELETE d.t id=1 j=[3, P] k=NULL n=1`, "P]", `"pppppppppppppppppppppppppppppp"]`))
	})
}

func TestAConditionHoldsForKafkaAndTail(t *testing.T) {
	t.Parallel()
	db, kafka := shop(t), newKafka(t)
	start := binlogEnd(t, db)
	server := kafka.serve(t, db, append(startAt(start), "canal.instance.filter.where=shop.t: id NOT BETWEEN 2 AND 3; crm.t: id = 1")...)
	insert(t, db, "t", 1, 2, 3, 4)
	kafka.expectIDs(t, 4, "1 4")
	says(t, server, "INSERT shop.t id=1\n[^\n]*INSERT shop.t id=4\n$", "tail", "example", "--from", fmt.Sprint(start.file, ":", start.offset), "-n", "2")
	says(t, server, "crm.t matches no table", "check")
}

func TestMaxwellNumbersTheRowsThatAnUpdateMoves(t *testing.T) {
	t.Parallel()
	db := database(t, mysqld.Options{})
	must(t, db.Exec("CREATE DATABASE d; USE d;"+createOrders+"INSERT INTO t VALUES (1, 'new', 0), (2, 'paid', 0), (3, 'new', 0)"))
	records := serveMaxwellFormat(t, db, wherePaid)
	must(t, db.Exec("UPDATE d.t SET status = ELT(id, 'paid', 'void', 'void')"))
	got := strings.Join(records.next(2), "")
	for _, want := range []string{`"type":"insert"`, `"xoffset":0,"data":{"id":1,"status":"paid"`, `"type":"delete"`, `"commit":true,"data":{"id":2,"status":"paid"`} {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
}

func TestAnUpdateThatIsSplitArrivesOnceAcrossACrash(t *testing.T) {
	t.Parallel()
	const rows = 4096
	db, kafka := shop(t), newKafka(t)
	must(t, db.Exec(numbered("shop.big", "id INT PRIMARY KEY, odd INT, v TEXT", rows)+"UPDATE shop.big SET odd = id % 2, v = REPEAT('x', 1500)"))
	server := kafka.serve(t, db, "canal.mq.format=maxwell", "canal.mq.exactlyOnce=true", "canal.instance.filter.where=shop.big: odd")
	must(t, db.Exec("UPDATE shop.big SET odd = 1 - odd; INSERT INTO shop.t VALUES (0)"))
	must(t, kafka.published.Count(1))
	server.Kill()
	must(t, server.Start())
	must(t, kafka.published.Count(rows+1))
	for i, record := range kafka.published.Records[:rows] {
		if kind := []string{`"type":"delete"`, `"type":"insert"`}[i%2]; maxwellOf(t, record.Value).Data.ID != i+1 || !strings.Contains(string(record.Value), kind) {
			t.Fatalf("record %d is %.150s", i, record.Value)
		}
	}
}
