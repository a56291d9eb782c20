//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/canal-server/canal-server/test/rig"
)

const firmTables = `
	CREATE DATABASE firm CHARACTER SET utf8mb4;
	USE firm;
	CREATE TABLE employee (id INT, dept_id INT, name VARCHAR(20));
	CREATE TABLE dept (id INT, name VARCHAR(20));
	CREATE TABLE salary (id INT, emp_id INT, money DOUBLE);
	CREATE TABLE kinds (id VARCHAR(5) PRIMARY KEY, big BIGINT UNSIGNED, price DECIMAL(8,2), weight FLOAT, due DATE, paid DATETIME(6), took TIME,
		size ENUM('s', 'm'), tags SET('a', 'b'), raw VARBINARY(5), doc JSON, secret INT, ` + "`it's ``odd`" + ` TINYINT UNSIGNED)`

const kindsRow = `INSERT INTO kinds VALUES ('茶', 9223372036854775807, -8.70, 1.25, '2024-02-29', '2024-02-29 09:30:00.000120', '800:00:00', 'm', 'a,b', 'xy', '[1]', 7, 255)`

// kindsRead has what Flink must make of that row, by format.
var kindsRead = map[string]string{
	"flat":          "茶|9223372036854775807|-8.70|1.25|2024-02-29|2024-02-29 09:30:00.000120|800:00:00|2|3|xy|[1]|255",
	"debezium-json": "茶|9223372036854775807|-8.70|1.25|19782|1709199000000120|2880000000000|m|a,b|xy|[1]|255",
	"maxwell":       "茶|9223372036854775807|-8.70|1.25|2024-02-29|2024-02-29 09:30:00.000120|800:00:00|m|[a, b]|xy|[1]|255",
}

var (
	kindsColumns = []string{"id", "big", "price", "weight", "due", "paid", "took", "size", "tags", "raw", "doc", "it's ``odd"}
	// firmResults has the columns of the streams whose rows are compared.
	firmResults = map[string][]string{"PAY": {"EMP_ID", "NAME", "MONEY"}, "STAFF": {"DEPT_ID", "EMP_NAME", "MONEY", "DEPT_NAME"}}
)

// firmJoins has a third, so that kinds too is read as a join's input.
func firmJoins(topicPrefix string) string {
	return fmt.Sprintf(`CREATE STREAM pay WITH (KAFKA_TOPIC='%s.PAY') AS
			select emp.id, emp.name, salary.money from employee emp inner join salary within 60 minutes on salary.emp_id = emp.id;
		CREATE STREAM staff WITH (KAFKA_TOPIC='%[1]s.STAFF') AS select emp.dept_id, emp.name, salary.money, dept.name from employee emp
			join salary within 60 minutes on salary.emp_id = emp.id join dept within (10 minutes, 150 minutes) on emp.dept_id = dept.id;
		CREATE STREAM sorts WITH (KAFKA_TOPIC='%[1]s.SORTS') AS select kinds.id from kinds join dept within 1 second on kinds.id = dept.name`, topicPrefix)
}

// firmChanges has rows a millisecond apart around the windows' edges, and not in order of time. Its last rows match only each other.
func firmChanges() string {
	random := rand.New(rand.NewPCG(3, 3))
	key := func() string { return []string{"NULL", "1", "2", "3", "4"}[random.IntN(5)] }
	now := time.Now().Add(-72 * time.Hour)
	script := []string{"USE firm", committedAt(now, kindsRow)}
	for n := range 200 {
		now = now.Add(time.Duration(random.IntN(2)) * 10 * time.Minute)
		statement := []string{
			fmt.Sprintf("INSERT INTO employee VALUES (%s, %s, 'e%d'), (%s, %s, '员%[3]d')", key(), key(), n, key(), key()),
			fmt.Sprintf("INSERT INTO salary VALUES (%d, %s, %[1]d.5)", n, key()),
			fmt.Sprintf("INSERT INTO dept VALUES (%s, 'd%d')", key(), n),
			fmt.Sprintf("UPDATE salary SET money = money + 1000 WHERE emp_id = %s LIMIT 2", key()),
			fmt.Sprintf("DELETE FROM employee WHERE id = %s LIMIT 1", key()),
		}[random.IntN(5)]
		script = append(script, committedAt(now.Add(time.Duration(random.IntN(2))*time.Millisecond-time.Duration(random.IntN(3))*10*time.Minute), statement))
	}
	for _, last := range []string{"employee VALUES (0, 0, 'the end')", "dept VALUES (0, 'last')", "salary VALUES (0, 0, 0)"} {
		script = append(script, committedAt(now, "INSERT INTO "+last))
	}
	return strings.Join(script, ";\n")
}

// testExportRunsOnFlink runs each format's script in a database of its own, and all their queries as one job.
func (p pipeline) testExportRunsOnFlink(t *testing.T) {
	command, formats := flinkCommand(t), slices.Sorted(maps.Keys(kindsRead))
	must(t, p.db.Exec(firmTables))
	var options rig.Options
	for _, format := range formats {
		topic := format + ".${table}"
		if format == "flat" {
			topic = "flat.all"
		}
		options.Destinations = append(options.Destinations, p.destination(format, "canal.mq.format="+format, "canal.mq.topic="+topic,
			`canal.instance.filter.regex=firm\\..*`, "canal.instance.filter.black.field=firm.kinds:secret", "canal.mq.ddlTopic=statements",
			"canal.mq.debezium.decimal.handling.mode=string", "canal.mq.recordTime=commit",
			"canal.instance.joins="+strings.ReplaceAll(firmJoins(format), "\n", " ")))
	}
	server := rig.ForTest(t, options)
	must(t, p.db.Exec(firmChanges()))

	counts := map[string]int{}
	ours := p.firmResults(t, len(formats))
	var statements, queries []string
	for _, format := range formats {
		script, err := server.Run("", "export", "flink", format)
		if err != nil {
			t.Fatal(err, script)
		}
		script = strings.ReplaceAll(script, "'connector' = 'kafka'", "'connector' = 'kafka', 'scan.bounded.mode' = 'latest-offset'")
		database := "`" + format + "`"
		statements = slices.Concat(statements, []string{"CREATE DATABASE " + database, "USE " + database}, strings.Split(script, ";\n\n"))
		query := func(table string, columns []string, rows ...string) {
			texts := "COALESCE(CAST(`" + strings.Join(columns, "` AS STRING), ''), COALESCE(CAST(`") + "` AS STRING), '')"
			queries = append(queries, fmt.Sprintf("SELECT CONCAT_WS('|', '%s', '%s', %s) FROM %s.%[2]s", format, table, texts, database))
			for _, row := range rows {
				counts[format+"|"+table+"|"+row]++
			}
		}
		query("kinds", kindsColumns, kindsRead[format])
		query("kinds_rows", kindsColumns, kindsRead[format])
		for stream, columns := range firmResults {
			query(stream, columns, ours[stream]...)
		}
	}
	flink := start(t, command, append(statements, "EXPLAIN SELECT * FROM `flat`.STAFF", strings.Join(queries, " UNION ALL "))...)
	must(t, flink.process.Wait())
	if _, plan, _ := strings.Cut(flink.output(), "Optimized Execution Plan"); strings.Count(plan, "IntervalJoin(") != 2 {
		t.Errorf("Flink would keep the rows for ever, as its plan lacks an interval join for each clause:%s", plan)
	}
	var want []string
	for _, row := range slices.Sorted(maps.Keys(counts)) {
		want = append(want, fmt.Sprint(counts[row], " of ", row))
	}
	if diff := cmp.Diff(want, flink.reports()); diff != "" || len(ours["PAY"]) < 100 || len(ours["STAFF"]) < 50 {
		t.Errorf("(-ours +Flink):\n%.3000s", diff)
	}
	t.Logf("%d rows of PAY and %d of STAFF, in each of %s", len(ours["PAY"]), len(ours["STAFF"]), formats)
}

// firmResults waits until every destination has published the last changes, and returns our rows of each stream.
func (p pipeline) firmResults(t *testing.T, destinations int) map[string][]string {
	rows, ended := map[string][]string{}, 0
	must(t, p.read(t, `.*\.(PAY|STAFF|salary|all)`).Drain(func(record *kgo.Record) {
		if value := string(record.Value); strings.Contains(value, "the end") && !strings.Contains(value, "dept_id") || strings.Contains(strings.ReplaceAll(value, `"`, ""), "emp_id:0") {
			ended++
		}
		stream, isFlat := strings.CutPrefix(record.Topic, "flat.")
		if !isFlat || firmResults[stream] == nil {
			return
		}
		var message struct{ Data []map[string]string }
		must(t, json.Unmarshal(record.Value, &message))
		for _, row := range message.Data {
			var values []string
			for _, column := range firmResults[stream] {
				values = append(values, row[column])
			}
			rows[stream] = append(rows[stream], strings.Join(values, "|"))
		}
	}, func() bool { return ended == destinations*(len(firmResults)+1) }))
	return rows
}
