package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

// TestPolling uses a source that has no binlog, and an account that has only SELECT.
func TestPolling(t *testing.T) {
	t.Parallel()
	db := mysqld.ForTest(t, mysqld.Options{Version: mysqld.Default(), Flags: []string{"--skip-log-bin"}})
	must(t, db.Exec("CREATE USER reader IDENTIFIED BY 'reader'"))
	for name, test := range map[string]func(*polled){
		"sources": pollsTablesViewsAndQueries, "late": pollsLateCommits, "ties": pollsTiesAndSparseIDs, "joined": pollsJoins,
		"upsets": pollsThroughUpsets, "commands": pollsUnderCommands, "writers": pollsConcurrentWriters,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			must(t, db.Exec(fmt.Sprintf("CREATE DATABASE %s CHARSET utf8mb4; GRANT SELECT ON %[1]s.* TO reader", name)))
			test(&polled{T: t, db: db, schema: name})
		})
	}
}

// polled is one test's schema and destination. In its settings, @ stands for the schema.
type polled struct {
	*testing.T
	db     *mysqld.Server
	schema string
	server *rig.Server
	client *rig.Client
}

func (p *polled) exec(script string) {
	p.Helper()
	must(p.T, p.db.Exec("USE "+p.schema+";"+script))
}

// hold runs statements in a transaction, and returns what commits it.
func (p *polled) hold(statements ...string) (commit func()) {
	conn, err := p.db.Connect()
	must(p.T, err)
	p.Cleanup(func() { conn.Close() })
	for _, statement := range append([]string{"USE " + p.schema, "BEGIN"}, statements...) {
		_, err := conn.Execute(statement)
		must(p.T, err)
	}
	return func() { must(p.T, conn.Commit()) }
}

// start also restarts, with other settings.
func (p *polled) start(settings ...string) {
	lines := []string{"canal.instance.dbUsername=reader", "canal.instance.dbPassword=reader", "canal.instance.poll.interval.ms=30", "canal.file.flush.period=20"}
	for _, setting := range settings {
		lines = append(lines, "canal.instance."+strings.ReplaceAll(setting, "@", p.schema))
	}
	options := rig.Example(p.db, lines...)
	if p.server == nil {
		p.server = rig.ForTest(p.T, options)
		p.client = subscribe(p.T, p.server, "")
		return
	}
	must(p.T, p.server.WriteDestination(options.Destinations[0]))
	p.restart()
}

func (p *polled) restart() {
	_, _ = p.client.Get(1, rig.NoWait) // its reply shows that the last ack has arrived
	must(p.T, p.server.Restart())
	p.client = subscribe(p.T, p.server, "")
}

// expect takes rows, such as "t id=1", in any order.
func (p *polled) expect(want ...string) {
	p.Helper()
	entries, err := p.client.Collect(func(entries []rig.Entry) bool {
		rows := 0
		for _, e := range entries {
			rows += len(e.Change.GetRowDatas())
		}
		return rows >= len(want)
	})
	got := changes(entries)
	for i := range got {
		got[i] = strings.TrimPrefix(got[i], "INSERT "+p.schema+".")
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" || err != nil {
		p.Fatalf("%v; rows (-want +got):\n%.3000s", err, diff)
	}
}

func (p *polled) awaitNotice(text string) {
	p.Helper()
	awaitLog(p.T, p.server, text)
	p.run(true, text, "status", "--json")
}

func (p *polled) run(succeeds bool, says string, args ...string) {
	p.Helper()
	runs(p.T, p.server, succeeds, "", "(?-s)"+says, args...)
}

func pollsTablesViewsAndQueries(p *polled) {
	p.exec(`CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(9) CHARSET latin1, secret INT);
		CREATE TABLE u (k CHAR(1) PRIMARY KEY, n INT, at DATETIME NOT NULL);
		CREATE VIEW v AS SELECT id, UPPER(name) loud FROM t WHERE id > 1;
		INSERT INTO t VALUES (1, 'é', 7), (2, 'b', 7), (3, 'no', 7); INSERT INTO u VALUES ('a', 1, '2020-01-01')`)
	p.start("poll.tables=@.t, @.u, @.v", "poll.queries=@.q: SELECT id, CONCAT(name, ';') c, id / 4 part, NULL nothing FROM t WHERE id <> 2 -- no ; here",
		"poll.incrementing.column.name=id, @.u:", "poll.timestamp.column.name=@.u:at", "filter.black.field=@.t:secret", "filter.where=@.t: name <> 'no'")
	p.expect("t id=1 name=é", "t id=2 name=b", "u k=a n=1 at=2020-01-01 00:00:00", "v id=2 loud=B", "v id=3 loud=NO",
		"q id=1 c=é; part=0.2500 nothing=NULL", "q id=3 c=no; part=0.7500 nothing=NULL")
	p.exec("ALTER TABLE t ADD more BIT(3) FIRST; INSERT INTO t VALUES (5, 4, 'd', 7); UPDATE u SET n = 2, at = '2020-01-02'")
	p.expect("t more=5 id=4 name=d", "v id=4 loud=D", "q id=4 c=d; part=1.0 nothing=NULL", "u k=a n=2 at=2020-01-02 00:00:00")
}

func pollsLateCommits(p *polled) {
	p.exec(`CREATE TABLE ids (id INT AUTO_INCREMENT PRIMARY KEY); CREATE VIEW v AS SELECT * FROM ids;
		CREATE TABLE times (n INT, at TIMESTAMP NULL); CREATE TABLE two (id INT AUTO_INCREMENT PRIMARY KEY, at DATETIME)`)
	insert := func(n int) []string {
		return []string{fmt.Sprintf("INSERT INTO ids VALUES (%d)", n), fmt.Sprintf("INSERT INTO times VALUES (%d, '2020-01-0%[1]d')", n), fmt.Sprintf("INSERT INTO two VALUES (%d, '2020-01-0%[1]d')", n)}
	}
	rows := func(n int) []string {
		at := fmt.Sprintf("%d at=2020-01-0%[1]d 00:00:00", n)
		return []string{fmt.Sprint("ids id=", n), fmt.Sprint("v id=", n), "times n=" + at, "two id=" + at}
	}
	p.hold(insert(1)...)()
	commit := p.hold(insert(2)...)
	p.hold(insert(3)...)()
	p.start("poll.tables=@.ids, @.v, @.times, @.two", "poll.incrementing.column.name=@.v:id", "poll.timestamp.column.name=@.times:at, @.two:at", "poll.grace.ms=50")
	p.expect(append(rows(1), rows(3)...)...)
	time.Sleep(300 * time.Millisecond) // far beyond the grace, so only the look at uncommitted rows can save them
	p.restart()
	p.hold(insert(4)...)()
	p.expect(rows(4)...)
	commit()
	p.expect(rows(2)...)
	p.hold(insert(6)...)()
	p.expect(rows(6)...)
	p.awaitNotice("late.ids: unused values of id are given up")
}

// pollsTiesAndSparseIDs has more rows with one time than a page holds, and more gaps than an offset does.
func pollsTiesAndSparseIDs(p *polled) {
	const rows = 5000
	var values, want []string
	pad := strings.Repeat("x", 1000)
	for n := range rows {
		values = append(values, fmt.Sprintf("(%d)", 2*n+2))
		want = append(want, fmt.Sprint("sparse id=", 2*n+2), fmt.Sprintf("tied n=%d at=2020-01-01 00:00:00 pad=%s", 2*n+2, pad))
	}
	p.exec(`CREATE TABLE sparse (id INT AUTO_INCREMENT PRIMARY KEY); INSERT INTO sparse VALUES ` + strings.Join(values, ",") + `;
		CREATE TABLE tied (n INT, at DATETIME, pad TEXT); INSERT INTO tied SELECT id, '2020-01-01', REPEAT('x', 1000) FROM sparse`)
	commit := p.hold("INSERT INTO sparse VALUES (9001)")
	p.start("poll.tables=@.sparse, @.tied", "poll.timestamp.column.name=@.tied:at", "poll.grace.ms=500")
	p.expect(want...)
	p.awaitNotice("further rows wait")
	commit()
	p.expect("sparse id=9001")
}

func pollsJoins(p *polled) {
	p.exec(`CREATE TABLE emp (id INT AUTO_INCREMENT PRIMARY KEY, name TEXT); CREATE TABLE salary (id INT, emp INT, money INT);
		INSERT INTO emp VALUES (1, 'a'), (2, 'b'); INSERT INTO salary VALUES (1, 1, 10)`)
	p.start("poll.tables=@.emp", "poll.queries=@.pay: SELECT id, emp, money * 2 money FROM salary", "poll.incrementing.column.name=id", "filter.regex=@.paid",
		"joins=CREATE STREAM paid AS SELECT e.name, p.money FROM emp e JOIN pay p WITHIN 1 HOUR ON e.id = p.emp")
	p.expect("PAID NAME=a MONEY=20")
	p.restart()
	p.exec("INSERT INTO salary VALUES (2, 2, 30)")
	p.expect("PAID NAME=b MONEY=60")

	p.start("poll.tables=@.emp") // a join that is taken away and comes back starts afresh
	p.exec("INSERT INTO emp VALUES (3, 'c')")
	p.expect("emp id=3 name=c")
	p.start("poll.tables=@.emp", "filter.regex=@.twins", "joins=CREATE STREAM twins AS SELECT a.name FROM emp a JOIN emp b WITHIN 1 HOUR ON a.id = b.id")
	p.exec("INSERT INTO emp VALUES (4, 'd')")
	p.expect("TWINS A_NAME=d")
}

func pollsThroughUpsets(p *polled) {
	p.exec("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT); INSERT INTO t (n) VALUES (1), (2), (3)")
	p.start("poll.tables=@.t")
	p.expect("t id=1 n=1", "t id=2 n=2", "t id=3 n=3")
	p.exec("DELETE FROM t WHERE id = 3")
	time.Sleep(100 * time.Millisecond) // a poll sees the highest id gone, and must repeat nothing
	p.exec("INSERT INTO t (n) VALUES (4)")
	p.expect("t id=4 n=4")
	p.exec("TRUNCATE t; INSERT INTO t (n) VALUES (5), (6)")
	p.expect("t id=1 n=5", "t id=2 n=6")
	p.awaitNotice("AUTO_INCREMENT has gone back")

	time.Sleep(100 * time.Millisecond) // a poll sees both rows
	p.run(true, "paused", "pause", "example")
	p.exec("TRUNCATE t; INSERT INTO t (n) VALUES (7), (NULL), (9)")
	p.run(true, "", "resume", "example")
	p.expect("t id=3 n=9")
	p.awaitNotice("emptied and filled again")

	p.start("poll.tables=@.t", "poll.incrementing.column.name=n")
	p.expect("t id=1 n=7", "t id=3 n=9")
	p.awaitNotice("have changed, so it is read again")
	p.awaitNotice("rows whose n is NULL")
}

func pollsUnderCommands(p *polled) {
	p.exec("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY); INSERT INTO t VALUES (1)")
	p.start("poll.tables=@.t")
	p.expect("t id=1")
	p.run(true, "polled tables can be read", "check")
	p.run(true, `streaming.*poll:\d+`, "status")
	p.run(true, "commands.t.*id=1", "tail", "example", "--from", "earliest", "-n", "1")
	p.run(false, "no transactions to skip", "skip", "example")
	p.run(false, "--to earliest", "snapshot", "example", "commands.t")
	p.run(false, "name earliest, latest or cursor", "rewind", "example", "--to", "2h")
	p.run(true, "delivered again", "rewind", "example", "--to", "earliest", "--yes")
	p.client = subscribe(p.T, p.server, "")
	p.expect("t id=1")

	p.run(true, "paused", "pause", "example")
	p.exec("INSERT INTO t VALUES (2)")
	p.run(true, "never be delivered", "rewind", "example", "--to", "latest", "--yes")
	p.exec("RENAME TABLE t TO gone")
	p.run(false, "commands.t.*canal-server resume", "check")
	p.run(false, "halted", "resume", "example")
	p.exec("RENAME TABLE gone TO t; INSERT INTO t VALUES (3)")
	p.run(true, "", "resume", "example")
	p.client = subscribe(p.T, p.server, "")
	p.expect("t id=3")
}

// pollsConcurrentWriters holds some transactions for longer than the grace, while the server is killed again and again.
func pollsConcurrentWriters(p *polled) {
	const seed, writers, transactions, kills = 1, 6, 12, 3
	p.exec(`CREATE TABLE ids (id INT AUTO_INCREMENT PRIMARY KEY, tag INT, at TIMESTAMP(3) NOT NULL DEFAULT NOW(3), KEY (at));
		CREATE VIEW two AS SELECT * FROM ids; CREATE VIEW times AS SELECT tag, CAST(at AS DATETIME) at FROM ids`)
	p.start("poll.tables=@.ids, @.two, @.times", "poll.queries=@.twice: SELECT id, tag * sign tag FROM ids, (SELECT 1 sign UNION SELECT -1) s",
		"poll.incrementing.column.name=id, @.times:", "poll.timestamp.column.name=@.two:at, @.times:at", "poll.grace.ms=400")
	var mu sync.Mutex
	var writing sync.WaitGroup
	committed := map[string]bool{}
	for w := range writers {
		conn, err := p.db.Connect()
		must(p.T, err)
		defer conn.Close()
		writing.Go(func() {
			random := rand.New(rand.NewPCG(seed, uint64(w)))
			for n := range transactions {
				tag, hold, end := 1+w*transactions+n, random.IntN(150), []string{"ROLLBACK", "COMMIT", "COMMIT", "COMMIT"}[random.IntN(4)]
				if random.IntN(8) == 0 {
					hold += 1600
				}
				for i, statement := range []string{fmt.Sprint("SET auto_increment_increment = ", 1+w%3), "BEGIN", fmt.Sprintf("INSERT INTO writers.ids (tag) VALUES (%d)", tag), end} {
					if _, err := conn.Execute(statement); err != nil {
						p.Error(err)
					} else if i == 2 {
						time.Sleep(time.Duration(hold) * time.Millisecond)
					}
				}
				mu.Lock()
				for _, row := range []string{"ids ", "two ", "times ", "twice ", "twice -"} {
					if end == "COMMIT" {
						committed[fmt.Sprint(row, tag)] = true
					}
				}
				mu.Unlock()
			}
		})
	}
	defer writing.Wait()
	arrived, tagged := map[string]bool{}, regexp.MustCompile(`\.(\w+) .*tag=(-?\d+)`)
	consume := func(patience time.Duration, enough func() bool) {
		for began := time.Now(); time.Since(began) < patience && !enough(); {
			batch, err := p.client.Get(100, 20*time.Millisecond)
			must(p.T, err)
			for _, line := range changes(batch.Entries) {
				arrived[strings.Join(tagged.FindStringSubmatch(line)[1:], " ")] = true
			}
			if batch.ID != rig.EmptyBatch {
				must(p.T, p.client.Ack(batch.ID))
			}
		}
	}
	for range kills {
		consume(900*time.Millisecond, func() bool { return false })
		p.server.Kill()
		p.restart()
	}
	writing.Wait()
	consume(10*time.Second, func() bool { return maps.Equal(arrived, committed) })
	if diff := cmp.Diff(slices.Sorted(maps.Keys(committed)), slices.Sorted(maps.Keys(arrived))); diff != "" {
		p.Errorf("rows (-committed +arrived):\n%s", diff)
	}
}

func TestPolledGapsTravelInKafkasCursor(t *testing.T) {
	t.Parallel()
	db, kafka := shop(t), newKafka(t)
	serve := func() *rig.Server { // each with no state of its own
		return rig.ForTest(t, rig.Options{Destinations: []rig.Destination{kafka.destination(db, "canal.mq.exactlyOnce=true",
			"canal.instance.poll.tables=shop.t", "canal.instance.poll.incrementing.column.name=id", "canal.instance.poll.interval.ms=30")}})
	}
	must(t, db.Exec("INSERT INTO shop.t VALUES (1), (3)"))
	server := serve()
	kafka.expectIDs(t, 3, "1 3")
	server.Kill()
	must(t, db.Exec("INSERT INTO shop.t VALUES (2), (4)"))
	serve()
	kafka.expectIDs(t, 4, "1 3 2 4")
}

func TestPolledGapsTravelInZooKeeper(t *testing.T) {
	t.Parallel()
	e, db := newEnsemble(t), shop(t)
	opts := rig.Example(db, "canal.instance.poll.tables=shop.t", "canal.instance.poll.incrementing.column.name=id", "canal.instance.poll.interval.ms=30")
	must(t, db.Exec("INSERT INTO shop.t VALUES (1), (3)"))
	first := e.join(opts)
	client := subscribe(t, first, "")
	expectQueried(t, client, "INSERT shop.t id=1", "INSERT shop.t id=3")
	expectNothing(t, client)
	must(t, first.Stop())
	must(t, db.Exec("INSERT INTO shop.t VALUES (2), (4)"))
	expectQueried(t, awaitActive(t, e.join(opts)), "INSERT shop.t id=2", "INSERT shop.t id=4")
}

func TestPolledRowsInMaxwellsFormat(t *testing.T) {
	t.Parallel()
	db := shop(t)
	must(t, db.Exec("INSERT INTO shop.t VALUES (1)"))
	file := serveMaxwellFormat(t, db, "canal.instance.poll.tables=shop.t", "canal.instance.poll.incrementing.column.name=id")
	mustMention(t, file.next(1)[0], `"table":"t","type":"insert"`, `"data":{"id":1}`)
}

func TestPolledRowsInAvro(t *testing.T) {
	t.Parallel()
	db, kafka, registry := shop(t), newKafka(t), newRegistry(t)
	must(t, db.Exec("INSERT INTO shop.t VALUES (1)"))
	rig.ForTest(t, rig.Options{Destinations: []rig.Destination{kafka.destination(db, registry.setting(), "canal.mq.format=avro",
		"canal.instance.poll.queries=shop.q: SELECT id, id * 2 twice, CONCAT('n', id) name FROM t", "canal.instance.poll.incrementing.column.name=id")}})
	must(t, kafka.published.Count(1))
	mustMention(t, registry.show(t, kafka.published.Records[0].Value), `"id":1`, `"twice":2`, `"name":"n1"`)
}
