package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

func TestStatus(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db))
	client := subscribe(t, server, `shop\.t`)
	insert(t, db, "t", 1)
	expect(t, client, inserted("t", 1)...)
	expectNothing(t, client)
	says(t, server, fmt.Sprintf(`example +1001 +streaming +mysql-bin.000001:%d +0s +0`, binlogEnd(t, db).offset), "status")
	says(t, server, `1001 +subscribed +streaming .* shop\\\.t`, "subscriptions", "example")

	var statuses map[string]struct {
		Subscriptions []struct{ Traffic struct{ AckedRows int } }
	}
	must(t, json.Unmarshal([]byte(says(t, server, "lagSeconds", "status", "--json", "example")), &statuses))
	if statuses["example"].Subscriptions[0].Traffic.AckedRows != 1 {
		t.Errorf("got %+v", statuses)
	}
	fails(t, server, `no destination "exmple", only \["example"\]`, "status", "exmple")
	must(t, server.Stop())
	fails(t, server, "no server is running", "status")
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	server, err := rig.New(rig.Options{Destinations: []rig.Destination{{Name: "orders", Source: "127.0.0.1:1"}}})
	must(t, err)
	defer server.Close()
	for _, command := range []string{"check", "status", "tail", "rewind", "skip", "pause", "resume", "subscriptions", "snapshot"} {
		cmd := server.Command("__complete", command)
		cmd.Args = append(cmd.Args, "")
		if output, err := cmd.Output(); err != nil || !strings.Contains(string(output), "orders\n") {
			t.Errorf("%s completes to %q, %v", command, output, err)
		}
	}
}

func TestRewind(t *testing.T) {
	t.Parallel()
	d := drifts["same shape, other names"]
	db, settings := d.prepare(t)
	start := binlogEnd(t, db)
	server := rig.ForTest(t, rig.Example(db, settings...))
	must(t, db.Exec("USE d; "+d.meanwhile))
	expect(t, subscribe(t, server, ""), d.want...)

	says(t, server, "goes from .*Done", "rewind", "example", "--to", fmt.Sprint(start.file, ":", start.offset))
	server.Kill()
	must(t, server.Start())
	runs(t, server, false, "n\n", "never be delivered:\n  d.t: 2 transactions\n  1 statement,.*nothing was changed", "rewind", "example", "--to", "latest")
	expect(t, subscribe(t, server, ""), d.want...)

	says(t, server, "", "pause", "example")
	must(t, db.Exec("INSERT INTO d.t VALUES (3, 'b', 'c')"))
	runs(t, server, true, "y\n", "d.t: 1 transaction\n.*Done", "rewind", "example", "--to", "latest")
	says(t, server, "", "resume", "example")
	must(t, db.Exec("INSERT INTO d.t VALUES (4, 'b', 'c')"))
	expect(t, subscribe(t, server, ""), "INSERT d.t id=4 b=b c=c")
	fails(t, server, "write latest, earliest", "rewind", "example", "--to", "yesterday")
}

func TestRewindPastTheHistorysStartKeepsIt(t *testing.T) {
	t.Parallel()
	d := drifts["same shape, other names"]
	db, settings := d.prepare(t)
	server := rig.ForTest(t, rig.Example(db, settings...))
	must(t, db.Exec("USE d; "+d.meanwhile))
	expect(t, subscribe(t, server, ""), d.want...)
	must(t, server.Stop())
	must(t, db.Exec("DROP DATABASE d"))
	says(t, server, "Done", "rewind", "example", "--to", "earliest")
	must(t, server.Start())
	expect(t, subscribe(t, server, ""), d.want...)
}

// A history that began at a GTID set knows no position before which it is void.
func TestRewindPastAGTIDStartDoesNotUseLaterColumns(t *testing.T) {
	t.Parallel()
	db := gtidDatabase(t)
	must(t, db.Exec(createPrices))
	early := binlogEnd(t, db)
	must(t, db.Exec(insertPrice+";"+swapPrices))
	server := rig.ForTest(t, rig.Example(db, rowsOnly, "canal.instance.gtidon=true", "canal.instance.master.gtid="+executedSet(t, db)))
	must(t, db.Exec("DELETE FROM d.t"))
	client := subscribe(t, server, "")
	expect(t, client, "DELETE d.t id=1 qty=100 price=7")
	expectNothing(t, client)
	says(t, server, "Done", "rewind", "example", "--to", fmt.Sprint(early.file, ":", early.offset))
	eventually(t, "it halts or has the row", func() bool {
		batch, err := subscribe(t, server, "").Get(1000, 100*time.Millisecond)
		must(t, err)
		if got := changes(batch.Entries); len(got) > 0 && got[0] != "INSERT d.t id=1 price=100 qty=7" {
			t.Fatalf("got %q", got)
		}
		return len(batch.Entries) > 0 || strings.Contains(server.Log(), "cannot be proved")
	})
}

func TestRewindByTimeAndGTIDBeatsKafkasCursor(t *testing.T) {
	t.Parallel()
	db, kafka := gtidDatabase(t), newKafka(t)
	must(t, db.Exec(createShop))
	server := kafka.serve(t, db, "canal.mq.exactlyOnce=true", "canal.instance.gtidon=true", rowsOnly)
	insert(t, db, "t", 1)
	set := executedSet(t, db)
	insert(t, db, "t", 2)
	kafka.expectIDs(t, 2, "1 2")
	says(t, server, "Done", "rewind", "example", "--yes", "--to", set)
	insert(t, db, "t", 3)
	kafka.expectIDs(t, 3, "1 2 2 3")
	says(t, server, "Done", "rewind", "example", "--to", "1h")
	insert(t, db, "t", 4)
	kafka.expectIDs(t, 4, "1 2 2 3 1 2 3 4")
}

func TestPauseOutlivesARestart(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db))
	says(t, server, "", "pause", "example")
	insert(t, db, "t", 1)
	must(t, server.Restart())
	client := subscribe(t, server, "")
	expectNothing(t, client)
	says(t, server, "1001 +paused", "status")
	says(t, server, "", "resume", "example")
	expect(t, client, inserted("t", 1)...)
}

func TestRemoveSubscription(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db))
	client := subscribe(t, server, "")
	client.ID = "7"
	must(t, client.Subscribe(""))
	insert(t, db, "t", 1)
	fails(t, server, "choose one with --client", "rewind", "example", "--to", "latest")
	fails(t, server, "no longer be kept.*nothing was changed", "subscriptions", "remove", "example", "7")
	says(t, server, "", "subscriptions", "remove", "--yes", "example", "7")
	says(t, server, `^CLIENT[^\n]*\n1001 [^\n]*\n$`, "subscriptions", "example")
	expect(t, subscribe(t, server, ""), inserted("t", 1)...)
}

func TestEachHaltIsClearedByCommands(t *testing.T) {
	damage := func(pattern string) func(*testing.T, *mysqld.Server, *rig.Server) {
		return func(t *testing.T, _ *mysqld.Server, server *rig.Server) {
			paths, _ := filepath.Glob(filepath.Join(server.ConfDir, "example", pattern))
			must(t, os.WriteFile(paths[0], []byte("damaged\n"), 0o600))
		}
	}
	for name, c := range map[string]struct {
		fault        func(*testing.T, *mysqld.Server, *rig.Server)
		cause, cure  string
		announcement string
		want         []string
	}{
		"purged binlog": {
			func(t *testing.T, db *mysqld.Server, _ *rig.Server) { purgeAll(t, db) },
			"binlog that is needed is gone", "rewind example --yes --to earliest", "cannot be listed", inserted("t", 2),
		},
		"damaged cursor":  {damage("meta.dat"), "meta.dat cannot be read", "rewind example --yes --to earliest", "from no cursor", inserted("t", 1, 2)},
		"damaged history": {damage("schema-*"), "is damaged", "rewind example --to cursor", "Done", inserted("t", 1, 2)},
		"corrupt binlog": {
			func(t *testing.T, db *mysqld.Server, _ *rig.Server) {
				end := binlogEnd(t, db)
				must(t, db.Exec("FLUSH BINARY LOGS"))
				must(t, os.Truncate(filepath.Join(db.DataDir(), end.file), end.offset-9))
			},
			"that file is damaged", "rewind example --yes --to mysql-bin.000002", "cannot be listed", inserted("t", 2),
		},
		"unknown table in XA": {
			func(t *testing.T, db *mysqld.Server, _ *rig.Server) {
				must(t, db.Exec("USE shop;"+unlogged("CREATE TABLE x (a INT)")+
					"XA START 'x'; INSERT INTO u VALUES (9); INSERT INTO x VALUES (9); XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x';"+unlogged("DROP TABLE x")))
			},
			"table shop.x", "skip example --yes", "halted because: table shop.x.*shop.u: 1 transaction\n", inserted("t", 1, 2),
		},
		"unknown table": {
			func(t *testing.T, db *mysqld.Server, _ *rig.Server) {
				must(t, db.Exec("USE shop;"+unlogged("CREATE TABLE x (a INT)")+"BEGIN; INSERT INTO u VALUES (9); INSERT INTO x VALUES (9); COMMIT;"+unlogged("DROP TABLE x")))
			},
			"table shop.x .*canal-server skip example", "skip example --yes", "shop.u: 1 transaction\n  shop.x: 1", inserted("t", 1, 2),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := shop(t)
			server := rig.ForTest(t, rig.Example(db, rowsOnly))
			must(t, server.Stop())
			insert(t, db, "t", 1)
			c.fault(t, db, server)
			insert(t, db, "t", 2)
			must(t, server.Start())
			subscribe(t, server, "")
			awaitLog(t, server, "halted: |will reconnect: ")
			says(t, server, "example is (halted|retrying): .*"+c.cause, "status")
			says(t, server, c.announcement, strings.Fields(c.cure)...)
			expect(t, subscribe(t, server, ""), c.want...)
			says(t, server, "1001 +streaming", "status")
		})
	}
}

func TestSkipARowThatKafkaCannotTake(t *testing.T) {
	t.Parallel()
	db, kafka := shop(t), newKafka(t)
	must(t, db.Exec("CREATE TABLE shop.big (id INT PRIMARY KEY, v TEXT)"))
	server := kafka.serve(t, db, "kafka.max.request.size=4000")
	fails(t, server, "no one transaction has halted", "skip", "example")
	must(t, db.Exec("INSERT INTO shop.t VALUES (1); INSERT INTO shop.big VALUES (2, REPEAT('x', 9000)); INSERT INTO shop.t VALUES (3)"))
	awaitLog(t, server, "halted: ")
	fails(t, server, "halted again", "resume", "example")
	fails(t, server, "broker's own subscription", "subscriptions", "remove", "-y", "example", "1001")
	says(t, server, "shop.big: 1 transaction\n", "skip", "example", "-y")
	kafka.expectIDs(t, 3, "1 3")
}

func TestTail(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db, "canal.instance.filter.query.dml=true", "canal.instance.mysql.slaveId=9"))
	must(t, db.Exec(`USE shop; ALTER TABLE t ADD s TEXT; INSERT INTO t VALUES (1, CONCAT('a b', CHAR(27))); INSERT INTO u VALUES (7);
		UPDATE t SET s = NULL; ALTER TABLE t DROP s`))
	says(t, server, `ALTER  shop.t ALTER TABLE t ADD s TEXT\n[-: \d]+ mysql-bin.000001:\d+ INSERT shop.t id=1 s="a b\\x1b"\n.* UPDATE shop.t id=1 s="a b\\x1b"→NULL\n$`,
		"tail", "example", "--from", "cursor", "--filter", "shop.t*", "-n", "3")
	says(t, server, `^\{"data":\[\{"id":"7"\}\]`, "tail", "example", "--from", "cursor", "--filter", "*.u", "--json", "-n", "1")
	says(t, server, `^\{"database":"shop","table":"u","type":"insert","ts":\d+,"xid":\d+,"commit":true,"data":\{"id":7\}\}\n$`,
		"tail", "example", "--from", "cursor", "--filter", "*.u", "--format", "maxwell", "-n", "1")

	live := server.Command("tail", "example")
	output, err := live.StdoutPipe()
	must(t, err)
	must(t, live.Start())
	lines := make(chan string, 1)
	go func() { line, _ := bufio.NewReader(output).ReadString('\n'); lines <- line }()
	for id := 100; len(lines) == 0; id++ {
		insert(t, db, "u", id)
		time.Sleep(50 * time.Millisecond)
	}
	must(t, live.Process.Signal(os.Interrupt))
	if line := <-lines; !strings.Contains(line, "INSERT shop.u id=1") || live.Wait() != nil {
		t.Errorf("got %q and %v", line, live.ProcessState)
	}
	if got := drain(t, subscribe(t, server, ""), 1); !strings.HasPrefix(got[0], "ALTER") || strings.Contains(server.Log(), "WARN") {
		t.Errorf("tail disturbed the server, whose client got %q", got)
	}
}

func TestTailFiles(t *testing.T) {
	t.Parallel()
	db := shop(t)
	must(t, db.Exec("FLUSH BINARY LOGS; INSERT INTO shop.t VALUES (1); FLUSH BINARY LOGS"))
	server, err := rig.New(rig.Options{})
	must(t, err)
	defer server.Close()
	first, second := filepath.Join(db.DataDir(), "mysql-bin.000001"), filepath.Join(db.DataDir(), "mysql-bin.000002")
	says(t, server, "CREATE TABLE shop.t.*mysql-bin.000002:\\d+ INSERT shop.t id=1\n$", "tail", "--file", second, first)
	says(t, server, "columns are numbered.*INSERT shop.t @1=1\n$", "tail", "--file", second)
	says(t, server, `"type":"table-create".*"xid":\d+,"commit":true,"data":\{"id":1\}\}\n$`, "tail", "--file", "--format", "maxwell", first, second)

	script, cut := filepath.Join(t.TempDir(), "schema.sql"), filepath.Join(t.TempDir(), "cut.000001")
	must(t, os.WriteFile(script, []byte("USE shop; CREATE TABLE t (given INT)"), 0o600))
	says(t, server, "INSERT shop.t given=1\n$", "tail", "--file", "--definitions", script, second)
	whole := readFile(t, second)
	must(t, os.WriteFile(cut, []byte(whole[:len(whole)-9]), 0o600))
	fails(t, server, "INSERT shop.t.*incomplete copy", "tail", "--file", cut)
	fails(t, server, "does not come straight after", "tail", "--file", first, filepath.Join(db.DataDir(), "mysql-bin.000003"))
	fails(t, server, "is not a binlog file", "tail", "--file", script)
}

func TestCheck(t *testing.T) {
	t.Parallel()
	db, kafka := mysqld.ForTest(t, mysqld.Options{}), newKafka(t)
	must(t, db.Exec(createShop+"; CREATE USER weak IDENTIFIED BY 'hunter2'; GRANT SELECT, REPLICATION CLIENT ON *.* TO weak"))
	start := binlogEnd(t, db)
	must(t, db.Exec("ALTER TABLE shop.t ADD n INT; INSERT INTO shop.t VALUES (1, 1); ALTER TABLE shop.u ADD n INT"))
	late := binlogEnd(t, db)
	must(t, db.Exec("INSERT INTO shop.u VALUES (1, 1); ALTER TABLE shop.u DROP n"))
	server, err := rig.New(rig.Options{Destinations: []rig.Destination{
		{Name: "good", Source: db.Addr, Settings: append(startAt(start), `canal.instance.filter.regex=shop\\.t,crm\\..*`)},
		{Name: "broker", Source: db.Addr, Settings: kafka.settings(`canal.mq.dynamicTopic=shop\\.*`)},
		{Name: "backlog", Source: db.Addr, Settings: startAt(late)},
		{Name: "gone", Source: db.Addr, Settings: startAt(position{"mysql-bin.000099", 4})},
		{Name: "weak", Source: db.Addr, Settings: []string{"canal.instance.dbUsername=weak", "canal.instance.dbPassword=hunter2"}},
		{Name: "typo", Source: db.Addr, Settings: []string{"canal.instance.gtidon=maybe"}},
	}})
	must(t, err)
	defer server.Close()
	says(t, server, `ok +good source: .* is version .*1 of the 2 tables.*warning +good filter: crm\\\.\.\* matches no table.*can be read from there to its end`, "check", "good")
	says(t, server, `warning +broker routing: .*each table.*ok +broker broker: kafka answers`, "check", "broker")
	fails(t, server, `failure +backlog cursor 1001: table shop.u .* cannot be proved`, "check", "backlog")
	fails(t, server, `failure +gone cursor 1001: .*is gone`, "check", "gone")
	fails(t, server, `failure +weak source: .*GRANT SELECT, REPLICATION SLAVE`, "check", "weak")
	fails(t, server, `"destination": "typo",\s+"subject": "settings",\s+"level": "failure",.*write true or false`, "check", "--json", "typo")
	must(t, db.Exec("SET GLOBAL binlog_format = STATEMENT"))
	fails(t, server, `failure +broker source: binlog_format is STATEMENT.*SET GLOBAL`, "check", "broker")
	if state, _ := filepath.Glob(filepath.Join(server.ConfDir, "*", "[^i]*")); state != nil {
		t.Errorf("check left %q", state)
	}
}
