package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

// recordFile is the output of a file producer.
type recordFile struct {
	t    *testing.T
	path string
	seen int
}

func newRecordFile(t *testing.T) *recordFile {
	return &recordFile{t: t, path: filepath.Join(t.TempDir(), "records")}
}

func (f *recordFile) unseen() []string {
	content, _ := os.ReadFile(f.path) // absent until the producer has started
	lines := strings.Split(string(content), "\n")
	return lines[f.seen : len(lines)-1]
}

func (f *recordFile) next(n int) (lines []string) {
	f.t.Helper()
	eventually(f.t, fmt.Sprint(n, " more records have come"), func() bool { lines = f.unseen(); return len(lines) >= n })
	f.seen += n
	return lines[:n]
}

var varyingNumber = regexp.MustCompile(`"(ts|xid|thread_?[iI]d|push_?[tT]s)":[\d.]+|(mysql-bin\.\d+):\d+`)

func withoutVaryingNumbers(record string) string {
	return varyingNumber.ReplaceAllString(record, "<$1$2>")
}

// expect takes a record on each line.
func (f *recordFile) expect(records string) {
	f.t.Helper()
	var want, got []string
	for line := range strings.Lines(strings.TrimSpace(records)) {
		want = append(want, strings.TrimSpace(line))
	}
	for _, line := range f.next(len(want)) {
		if got = append(got, withoutVaryingNumbers(line)); !json.Valid([]byte(line)) {
			f.t.Errorf("not JSON: %s", line)
		}
	}
	if !slices.Equal(got, want) {
		f.t.Fatalf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func serveMaxwellFormat(t *testing.T, db *mysqld.Server, settings ...string) *recordFile {
	file := newRecordFile(t)
	rig.ForTest(t, rig.Example(db, append(settings, "canal.serverMode=file", "canal.mq.file="+file.path, "canal.mq.format=maxwell")...))
	return file
}

// TestMaxwellRecords runs each case of testdata/maxwell.txt.
func TestMaxwellRecords(t *testing.T) {
	for _, text := range strings.Split(readFile(t, "testdata/maxwell.txt"), "\n== ")[1:] {
		head, rest, _ := strings.Cut(text, "\n")
		name, only, _ := strings.Cut(head, " @")
		script, records, _ := strings.Cut(rest, "\n--\n")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := mysqld.Options{}
			if only == "mysql" && mysqld.Default() == mysqld.MariaDB {
				options.Version = mysqld.MySQL80
			}
			db := database(t, options)
			must(t, db.Exec("CREATE DATABASE d CHARSET utf8mb4"))
			var settings []string
			for strings.HasPrefix(script, "canal.") {
				var setting string
				setting, script, _ = strings.Cut(script, "\n")
				settings = append(settings, setting)
			}
			file := serveMaxwellFormat(t, db, settings...)
			must(t, db.Exec("USE d;"+script))
			file.expect(records)
		})
	}
}

func TestMaxwellValues(t *testing.T) {
	t.Parallel()
	cases := []struct{ declared, value, want string }{
		{"BIGINT UNSIGNED", "18446744073709551615", "18446744073709551615"},
		{"INT(5) ZEROFILL", "7", "7"},
		{"BOOLEAN", "TRUE", "1"},
		{"DECIMAL(8,2)", "6331", "6331.00"},
		{"DECIMAL(20,11)", "-0.5", "-0.50000000000"},
		{"DECIMAL(5,0)", "12", "12"},
		{"FLOAT", "1", "1.0"},
		{"DOUBLE", "1e7", "1.0E7"},
		{"BIT(40)", "4294967297", "4294967297"},
		{"YEAR", "0", "0"},
		{"YEAR", "2024", "2024"},
		{"VARCHAR(20)", `'茶 "a"\\\n'`, `"茶 \"a\"\\\n"`},
		{"TEXT CHARSET latin1", "'€'", `"€"`},
		{"TEXT", "NULL", "null"},
		{"BINARY(3)", "X'ff'", `"/wAA"`},
		{"BLOB", "X'00010203'", `"AAECAw=="`},
		{`ENUM('a', 'it''s, "b"\\')`, "2", `"it's, \"b\"\\"`},
		{"ENUM('', 'a')", "''", `""`},
		{"ENUM('a')", "'none of them'", "null"},
		{"SET('a', 'b', 'c')", "'c,a'", `["a","c"]`},
		{"SET('a')", "''", "[]"},
		{"DATE", "'2024-00-00'", `"2024-00-00"`},
		{"DATETIME(3)", "0", `"0000-00-00 00:00:00.000"`},
		{"TIMESTAMP(2) NULL", "'2024-02-29 08:00:00.5'", `"2024-02-29 00:00:00.50"`},
		{"TIME(1)", "'-100:00:01.5'", `"-100:00:01.5"`},
		{"POINT", "POINT(3, -2.5)", `"POINT (3 -2.5)"`},
		{
			"GEOMETRY", "ST_GeomFromText('GEOMETRYCOLLECTION(MULTIPOINT(1 1, 2 2), MULTIPOLYGON(((0 0, 1 0, 1 1, 0 0))))')",
			`"GEOMETRYCOLLECTION (MULTIPOINT ((1 1), (2 2)), MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0))))"`,
		},
	}
	db := database(t, mysqld.Options{})
	if db.Version != mysqld.MariaDB { // where JSON is text
		cases = append(cases, struct{ declared, value, want string }{"JSON", `'{"a b": [1, "\\" x\\\\", null]}'`, `{"a b":[1,"\" x\\",null]}`})
	}
	var columns, values, data string
	for i, c := range cases {
		columns, values, data = columns+fmt.Sprintf(", c%d %s", i, c.declared), values+", "+c.value, data+fmt.Sprintf(`,"c%d":%s`, i, c.want)
	}
	must(t, db.Exec("CREATE DATABASE d CHARSET utf8mb4; CREATE TABLE d.t (id INT PRIMARY KEY"+columns+")"))
	insertRow := "SET sql_mode = '', time_zone = '+08:00'; INSERT INTO d.t VALUES (1" + values + ")"
	must(t, db.Exec(insertRow))
	file := serveMaxwellFormat(t, db, "canal.instance.snapshot=initial", "canal.instance.timezone=Asia/Shanghai", "canal.mq.maxwell.output_commit_info=false")
	record := func(kind, data string) string {
		return `{"database":"d","table":"t","type":"` + kind + `",<ts>,"data":{` + data + "}}\n"
	}
	data = `"id":1` + data
	file.expect(record("bootstrap-start", "") + record("bootstrap-insert", data) + record("bootstrap-complete", ""))
	must(t, db.Exec("DELETE FROM d.t;"+insertRow))
	file.expect(record("delete", data) + record("insert", data))
}

type maxwellRecord struct {
	Type, GTID string
	TS, XID    int64
	XOffset    *int
	Commit     bool
	Data       struct{ ID int }
}

func maxwellOf[Text string | []byte](t *testing.T, text Text) (r maxwellRecord) {
	must(t, json.Unmarshal([]byte(text), &r))
	return r
}

func TestMaxwellNumbersALargeTransactionOnceAcrossACrash(t *testing.T) {
	t.Parallel()
	const rows = 8192
	db, kafka := shop(t), newKafka(t)
	must(t, db.Exec("CREATE TABLE shop.big (id INT PRIMARY KEY, v TEXT)"))
	server := kafka.serve(t, db, "canal.mq.format=maxwell", "canal.mq.exactlyOnce=true", "canal.mq.eventId=true", "canal.instance.filter.regex=shop.big")
	script := "USE shop; BEGIN; INSERT INTO big VALUES (0, REPEAT('x', 2000));"
	for n := 1; n < rows; n *= 2 {
		script += fmt.Sprintf("INSERT INTO big SELECT id + %d, v FROM big ORDER BY id;", n)
	}
	must(t, db.Exec(script+"INSERT INTO t VALUES (1); COMMIT; INSERT INTO big VALUES (-1, '')"))
	must(t, kafka.published.Count(1))
	server.Kill()
	must(t, server.Start())
	must(t, kafka.published.Count(rows+1))

	records := kafka.published.Records
	first := maxwellOf(t, records[0].Value)
	for i, record := range records[:rows] {
		r, isLast := maxwellOf(t, record.Value), i == rows-1
		if r.Data.ID != i || r.XID == 0 || r.XID != first.XID || r.Commit != isLast || (r.XOffset == nil) != isLast || !isLast && *r.XOffset != i {
			t.Fatalf("record %d is %.150s", i, record.Value)
		}
		if id, next := string(record.Headers[0].Value), string(records[i+1].Headers[0].Value); id >= next {
			t.Fatalf("the id %s comes before %s", id, next)
		}
	}
}

func TestMaxwellKeysTopicsAndPartitions(t *testing.T) {
	t.Parallel()
	db := shop(t)
	must(t, db.Exec("CREATE TABLE shop.orders (a INT, B INT, note TEXT CHARSET utf8mb4, PRIMARY KEY (B, a)); CREATE TABLE shop.loose (a INT)"))
	start := startAt(binlogEnd(t, db))
	must(t, db.Exec("USE shop; INSERT INTO orders VALUES (2, 4, '订单'); INSERT INTO loose VALUES (1); ALTER TABLE loose ADD b INT"))
	const key, noKey = ` {"database":"shop","table":"orders","pk.b":4,"pk.a":2}`, ` {"database":"shop","table":"loose","_uuid":"?"}`
	// The broker's topics have eight partitions.
	for settings, want := range map[string][]string{
		"": {"example 6 ?", "example 6" + noKey, "example 6" + key},
		"kafka_partition_hash=murmur3 kafka_key_format=array": {"example 4 ?", `example 4 ["shop","loose",[]]`, `example 4 ["shop","orders",[{"b":4},{"a":2}]]`},
		"producer_partition_by=table":                         {"example 3" + key, "example 6 ?", "example 6" + noKey},
		"producer_partition_by=primary_key":                   {"example 0" + noKey, "example 6 ?", "example 6" + key},
		"producer_partition_by=column producer_partition_columns=note producer_partition_by_fallback=database": {"example 3" + key, "example 6 ?", "example 6" + noKey},
		"canal.mq.topic=%{database}.%{table}.%{type} canal.mq.ddlTopic=ddl":                                    {"ddl 6 ?", "shop.loose.insert 6" + noKey, "shop.orders.insert 6" + key},
	} {
		all := append([]string{"canal.mq.format=maxwell", "canal.mq.maxwell.output_ddl=true", "canal.instance.filter.query.dml=false"}, start...)
		for setting := range strings.FieldsSeq(settings) {
			if !strings.HasPrefix(setting, "canal.") {
				setting = "canal.mq.maxwell." + setting
			}
			all = append(all, setting)
		}
		kafka := newKafka(t)
		kafka.serve(t, db, all...)
		must(t, kafka.published.Count(3))
		var got []string
		for _, r := range kafka.published.Records {
			got = append(got, fmt.Sprint(r.Topic, " ", r.Partition, " ", randomKey.ReplaceAllString(string(r.Key), "?")))
		}
		slices.Sort(got)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", settings, diff)
		}
	}
}

var randomKey = regexp.MustCompile(`[\da-f-]{36}`)

func TestMaxwellDeadLetter(t *testing.T) {
	t.Parallel()
	db, kafka := shop(t), newKafka(t)
	kafka.serve(t, db, "canal.mq.format=maxwell", "kafka.max.request.size=4000", "canal.mq.deadLetterTopic=letters")
	must(t, db.Exec("CREATE TABLE shop.big (id INT PRIMARY KEY, v TEXT); INSERT INTO shop.big VALUES (1, ''), (2, REPEAT('x', 5000)), (3, '')"))
	must(t, kafka.published.Count(3))
	if !slices.ContainsFunc(kafka.published.Records, func(r *kgo.Record) bool {
		return r.Topic == "letters" && string(r.Value) == `{"database":"shop","table":"big","type":"insert","reason":"RecordTooLargeException","data":{"id":2}}`
	}) {
		t.Error("no letter names row 2")
	}
}
