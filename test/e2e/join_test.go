package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

const (
	staffTables = `CREATE DATABASE hr; USE hr; CREATE TABLE employee (id INT, dept_id INT, name VARCHAR(20));
		CREATE TABLE dept (id INT, name VARCHAR(20)); CREATE TABLE salary (id INT, emp_id INT, money DOUBLE);`
	payJoin    = "create stream pay as select emp.id, emp.name, salary.money from employee emp inner join salary within 60 minutes on salary.emp_id = emp.id emit changes;"
	rosterJoin = "create stream roster as select emp.id, emp.name, emp.dept_id, salary.money, dept.name from employee emp " +
		"left join salary within 60 minutes on salary.emp_id = emp.id left join dept within 60 minutes on emp.dept_id = dept.id emit changes;"
	onlyResults = "canal.instance.filter.regex=hr.PAY"
)

func staff(t *testing.T, script string) *mysqld.Server {
	db := database(t, mysqld.Options{})
	must(t, db.Exec(staffTables+script))
	return db
}

// expectQueried is expect for changes that may come without the end of a transaction.
func expectQueried(t *testing.T, client *rig.Client, want ...string) {
	t.Helper()
	entries, err := client.Collect(func(entries []rig.Entry) bool { return len(changes(entries)) >= len(want) })
	if diff := cmp.Diff(want, changes(entries)); diff != "" || err != nil {
		t.Fatalf("%v; changes (-want +got):\n%s", err, diff)
	}
}

func TestJoinsOfExistingAndLiveRows(t *testing.T) {
	t.Parallel()
	db := staff(t, "INSERT INTO dept VALUES (1, 'tea'); INSERT INTO employee VALUES (1, 1, 'a'), (2, 9, 'b'); INSERT INTO salary VALUES (1, 1, 10.5), (2, 1, 20)")
	server := rig.ForTest(t, rig.Example(db, "canal.instance.snapshot=initial", onlyResults, "canal.instance.joins="+payJoin+rosterJoin))
	client := subscribe(t, server, "")
	expectQueried(t, client,
		"INSERT hr.ROSTER DEPT_ID=1 EMP_ID=1 EMP_NAME=a MONEY=NULL DEPT_NAME=tea",
		"INSERT hr.ROSTER DEPT_ID=9 EMP_ID=2 EMP_NAME=b MONEY=NULL DEPT_NAME=NULL",
		"INSERT hr.PAY EMP_ID=1 NAME=a MONEY=10.5",
		"INSERT hr.PAY EMP_ID=1 NAME=a MONEY=20.0",
		"INSERT hr.ROSTER DEPT_ID=1 EMP_ID=1 EMP_NAME=a MONEY=10.5 DEPT_NAME=tea",
		"INSERT hr.ROSTER DEPT_ID=1 EMP_ID=1 EMP_NAME=a MONEY=20.0 DEPT_NAME=tea")
	awaitLog(t, server, "the snapshot has been read")
	expectNothing(t, client)

	must(t, server.Restart())
	client = subscribe(t, server, "hr.pay,hr.salary")
	must(t, db.Exec(`USE hr; DELETE FROM employee; ALTER TABLE employee ADD first INT FIRST, MODIFY name TEXT CHARACTER SET gbk;
		INSERT INTO employee VALUES (0, 2, 1, '茶'); INSERT INTO salary VALUES (3, 2, 30); UPDATE salary SET money = 11 WHERE id = 1`))
	expect(t, client,
		"INSERT hr.salary id=3 emp_id=2 money=30.0", "INSERT hr.PAY EMP_ID=2 NAME=b MONEY=30.0", "INSERT hr.PAY EMP_ID=2 NAME=茶 MONEY=30.0",
		"UPDATE hr.salary id=1 emp_id=1 money=10.5 -> id=1 emp_id=1 money=11.0", "INSERT hr.PAY EMP_ID=1 NAME=a MONEY=11.0")

	expectNothing(t, client)
	must(t, server.Restart())
	must(t, db.Exec("INSERT INTO hr.salary VALUES (4, 1, 40)"))
	output, _ := server.Run("", "tail", "example", "--filter", "hr.pay", "--limit", "1")
	mustMention(t, output, "hr.PAY", "NAME=a", "MONEY=40")
	output, err := server.Run("", "tail", "example", "--from", "earliest", "--filter", "hr.pay", "--limit", "2")
	if mustMention(t, output, "empty window", "hr.PAY", "10.5"); err != nil {
		t.Error(err)
	}
}

func TestJoinedValuesKeepTheirText(t *testing.T) {
	t.Parallel()
	db := database(t, mysqld.Options{})
	const columns = `(k BIGINT UNSIGNED, d DECIMAL(30,4), f FLOAT, b BIT(9), e ENUM('x','y'), s SET('p','q'), y YEAR, dt DATETIME(3), ts TIMESTAMP(6) NULL, tm TIME(1),
		c CHAR(3) CHARACTER SET latin1, empty_text VARCHAR(300), bin BINARY(4), bl BLOB, j JSON, g POINT, n INT)`
	const row = `(18446744073709551615, -12.5, 0.1, 257, 'y', 'p,q', 2024, '2024-02-29 01:02:03.4', '2024-02-29 01:02:03.456789', '-838:59:58.5',
		'é', '', 'a', x'00ff', '{"a": [1, 2.5, "é"]}', POINT(1, 2), NULL)`
	must(t, db.Exec("CREATE DATABASE d; USE d; CREATE TABLE l "+columns+"; CREATE TABLE r (k BIGINT UNSIGNED); INSERT INTO l VALUES "+row))
	server := rig.ForTest(t, rig.Example(db, "canal.instance.snapshot=initial", "canal.instance.joins=CREATE STREAM j AS SELECT l.* FROM l JOIN r WITHIN 1 HOUR ON l.k = r.k"))
	client := subscribe(t, server, "")
	awaitLog(t, server, "the snapshot has been read")
	must(t, db.Exec("USE d; INSERT INTO l VALUES "+row+"; INSERT INTO r VALUES (18446744073709551615)"))
	got := drain(t, client, 5)
	for _, result := range got[3:] {
		if want := strings.Replace(got[1], "d.l", "d.J", 1); !strings.EqualFold(strings.ReplaceAll(result, " L_", " "), want) {
			t.Errorf("got  %s\nwant %s", result, want)
		}
	}
}

func TestJoinsInMaxwellsFormat(t *testing.T) {
	t.Parallel()
	db := staff(t, "DO 0")
	file := serveMaxwellFormat(t, db, onlyResults, "canal.instance.joins="+payJoin)
	must(t, db.Exec(`USE hr; BEGIN; INSERT INTO employee VALUES (1, 1, 'a'); SAVEPOINT s; INSERT INTO employee VALUES (1, 1, 'undone'); ROLLBACK TO s;
		INSERT INTO salary VALUES (1, 1, 1.5), (2, 1, 2.5); INSERT INTO dept VALUES (1, 'tea'); COMMIT`))
	records := file.next(2)
	mustMention(t, records[0], `"table":"PAY"`, `"xoffset":0`, `"data":{"EMP_ID":1,"NAME":"a","MONEY":1.5}`)
	mustMention(t, records[1], `"commit":true`, `"data":{"EMP_ID":1,"NAME":"a","MONEY":2.5}`)
}

func TestAHotKeyTakesLittleMemoryInMaxwellsFormat(t *testing.T) {
	t.Parallel()
	db, file := staff(t, "ALTER TABLE employee MODIFY name TEXT"), newRecordFile(t)
	server := rig.ForTest(t, rig.Example(db, onlyResults, "canal.instance.joins="+payJoin, "canal.serverMode=file", "canal.mq.file="+file.path, "canal.mq.format=maxwell"))
	must(t, db.Exec("USE hr; INSERT INTO employee VALUES "+strings.Repeat(",(1, 1, REPEAT('n', 10000))", 100)[1:]+"; INSERT INTO salary VALUES "+strings.Repeat(",(1, 1, 1)", 150)[1:]))
	eventually(t, "150 MB of results have come", func() bool {
		info, err := os.Stat(file.path)
		return err == nil && info.Size() > 150e6
	})
	if peak := peakMemory(t, server); peak > 140e6 {
		t.Errorf("they took %d MiB of memory", peak>>20)
	}
}

func TestAJoinHaltsWhenAFilterHidesItsStoredColumn(t *testing.T) {
	t.Parallel()
	db := staff(t, "DO 0")
	settings := []string{onlyResults, "canal.instance.joins=" + payJoin}
	server := rig.ForTest(t, rig.Example(db, settings...))
	client := subscribe(t, server, "")
	must(t, db.Exec("USE hr; INSERT INTO employee VALUES (1, 1, 'a'); INSERT INTO salary VALUES (1, 1, 1)"))
	expect(t, client, "INSERT hr.PAY EMP_ID=1 NAME=a MONEY=1.0")
	expectNothing(t, client)
	must(t, server.Stop())
	must(t, server.WriteDestination(rig.Example(db, append(settings, "canal.instance.filter.black.field=hr.employee:name")...).Destinations[0]))
	must(t, server.Start())
	awaitLog(t, server, "halted: stream PAY uses column name of hr.employee, which a filter now hides")
}

func TestKillsDuringAJoinLoseAndRepeatNoResult(t *testing.T) {
	t.Parallel()
	db, kafka := staff(t, "DO 0"), newKafka(t)
	server := kafka.serve(t, db, "canal.mq.exactlyOnce=true", "canal.file.flush.period=150", onlyResults, "canal.instance.joins="+payJoin)
	random := rand.New(rand.NewPCG(9, 9))
	for kill := range 6 {
		script := "USE hr;"
		for i := range 60 {
			n := kill*100 + i
			script += fmt.Sprintf("BEGIN; INSERT INTO employee VALUES (%d, 0, 'e%d'); INSERT INTO salary VALUES (0, %d, %d), (0, %d, -%[4]d); %[6]s;",
				random.IntN(100), n, random.IntN(100), n+1, random.IntN(100), []string{"ROLLBACK", "COMMIT", "COMMIT", "COMMIT"}[random.IntN(4)])
		}
		written := make(chan error)
		go func() { written <- db.Exec(script + "DO 0") }()
		time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
		server.Kill()
		must(t, server.Start())
		must(t, <-written)
	}
	must(t, db.Exec("USE hr; INSERT INTO employee VALUES (-1, 0, 'last'); INSERT INTO salary VALUES (0, -1, 0)"))
	pairs, err := db.Query("SELECT CONCAT(name, ' ', money, '.0') FROM hr.employee JOIN hr.salary ON salary.emp_id = employee.id")
	must(t, err)
	var got []string
	must(t, kafka.published.Drain(func(record *kgo.Record) {
		for _, row := range flatOf(t, record).Data {
			got = append(got, row["NAME"]+" "+row["MONEY"])
		}
	}, func() bool { return slices.Contains(got, "last 0.0") }))
	if diff := cmp.Diff(slices.Sorted(slices.Values(slices.Concat(pairs...))), slices.Sorted(slices.Values(got))); diff != "" || len(got) < 1000 {
		t.Errorf("%d results (-want +got):\n%s", len(got), diff)
	}
}

func TestJoinWaitsForItsTablesAndHaltsWithoutItsWindow(t *testing.T) {
	t.Parallel()
	db := database(t, mysqld.Options{})
	server := rig.ForTest(t, rig.Example(db, onlyResults, "canal.instance.joins="+payJoin))
	awaitLog(t, server, "there is no table EMPLOYEE")
	must(t, db.Exec(staffTables+"INSERT INTO employee VALUES (1, 1, 'a'); INSERT INTO salary VALUES (1, 1, 1)"))
	client := subscribe(t, server, "")
	expect(t, client, "QUERY hr: CREATE DATABASE hr", "INSERT hr.PAY EMP_ID=1 NAME=a MONEY=1.0")
	expectNothing(t, client)
	client.ID = "7"
	mustMention(t, fmt.Sprint(client.Subscribe("")), "canal.instance.subscriptions")

	must(t, server.Stop())
	must(t, os.RemoveAll(filepath.Join(server.ConfDir, "example", "join-window")))
	must(t, server.Start())
	awaitLog(t, server, "halted: the joins' window .* rewind DESTINATION --to cursor")
	output, err := server.Run("y\n", "rewind", "example", "--to", "cursor")
	if mustMention(t, output, "empty window"); err != nil {
		t.Fatal(err)
	}
	must(t, db.Exec("USE hr; INSERT INTO employee VALUES (2, 1, 'b'); INSERT INTO salary VALUES (2, 1, 2), (3, 2, 3)"))
	expect(t, subscribe(t, server, ""), "INSERT hr.PAY EMP_ID=2 NAME=b MONEY=3.0")
}
