package export

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/canal-server/canal-server/instance/join/ksql"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/debezium"
)

var update = flag.Bool("update", false, "rewrite the scripts in testdata")

// catalog has each table's columns as "name type". A name that starts with * is in the key, and one that ends with - is withheld.
type catalog map[string][]string

func (c catalog) Tables() (names []change.TableName, _ error) {
	for name := range c {
		schema, table, _ := strings.Cut(name, ".")
		names = append(names, change.TableName{Schema: schema, Table: table})
	}
	return names, nil
}

func (c catalog) Columns(table change.TableName) (columns []change.Column, _ error) {
	for _, text := range c[table.Schema+"."+table.Table] {
		name, declared, _ := strings.Cut(text, " ")
		column := change.Column{
			Name: strings.Trim(name, "*-"), Key: name[0] == '*', Withheld: strings.HasSuffix(name, "-"),
			Declared: declared, Type: declared[:strings.IndexAny(declared+" ", "( ")], Unsigned: strings.HasSuffix(declared, "unsigned"),
		}
		if strings.HasSuffix(column.Type, "char") {
			column.Charset = "utf8mb4"
		}
		column.PrepareForQuery(name)
		columns = append(columns, column)
	}
	return columns, nil
}

const pay = "CREATE STREAM pay AS SELECT emp.id, emp.name, money FROM firm.employee emp JOIN salary WITHIN 60 MINUTES ON salary.emp_id = emp.id;"

func firm(t *testing.T, format, joins string) Destination {
	streams, err := ksql.Parse(joins)
	if err != nil {
		t.Fatal(err)
	}
	return Destination{
		Format: format, Kafka: Kafka{Brokers: []string{"one:9092", "two:9092"}}, Registry: "https://user:secret@registry/base", CommitTime: true, Joins: streams,
		Debezium: debezium.Options{ValueSchema: true, Decimals: "string", Binaries: "bytes"},
		Catalog: catalog{
			"firm.employee": {"*id int", "name varchar(20)", "password- char(60)"},
			"firm.salary":   {"*id- int", "emp_id int", "money double"},
			"firm.it's.`x`": {
				"id int", "a`b bigint unsigned", "n int unsigned", "bits bit(64)", "price decimal(8,2)", "vast decimal(65,0)", "weight float", "born year", "due date",
				"took time", "paid datetime(6)", "seen timestamp(3)", "size enum('s','m')", "tags set('a','b')", "raw blob", "doc json",
			},
			"old.employee": {"id bigint"},
			"old.unsent":   {"id int"},
		},
		Topic: func(name change.TableName) (string, error) {
			if name.Table == "unsent" {
				return "", nil
			}
			return name.Schema + "." + notInName.ReplaceAllString(name.Table, "_"), nil
		},
	}
}

func TestScripts(t *testing.T) {
	const joins = `CREATE STREAM salary_rows WITH (KAFKA_TOPIC='raises', VALUE_FORMAT='JSON', PARTITIONS=3) AS SELECT e.id, s.money, x.price FROM firm.employee e
		LEFT JOIN salary s WITHIN (1500 MILLISECONDS, 2 HOURS) GRACE PERIOD 5 MINUTES ON s.emp_id = e.id
		JOIN "it's.` + "`x`" + `" x WITHIN 1 DAY ON x.id = e.id;`
	for engine, write := range Engines {
		for format := range formats {
			d := firm(t, format, pay)
			if format == "flat" {
				d = firm(t, format, joins)
				d.Kafka.TLS, d.Kafka.Mechanism = true, "PLAIN"
			}
			got, err := write.Write(d)
			file := filepath.Join("testdata", engine+"-"+format+".sql")
			if err == nil && *update {
				err = os.WriteFile(file, []byte(got), 0o600)
			}
			want, readErr := os.ReadFile(file)
			if diff := cmp.Diff(string(want), got); diff != "" || err != nil {
				t.Errorf("%s: %v, %v (-want +got):\n%s", file, err, readErr, diff)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	const from = "CREATE STREAM j AS SELECT e.id FROM firm.employee e JOIN "
	oneTopic := func(topic string) func(*Destination) {
		return func(d *Destination) { d.Topic = func(change.TableName) (string, error) { return topic, nil } }
	}
	for _, c := range []struct {
		engine, format, joins string
		change                func(*Destination)
		remedy                string
	}{
		{"flink", "protobuf", "", nil, "set canal.mq.format to one of"},
		{"flink", "maxwell", "", oneTopic("all"), "set canal.mq.topic=${database}.${table}"},
		{"flink", "debezium-json", "", func(d *Destination) { d.Debezium.Decimals = "precise" }, "decimal.handling.mode=string"},
		{"ksql", "debezium-json", "", func(d *Destination) { d.Debezium.PreciseUnsigned = true }, "bigint.unsigned.handling.mode=long"},
		{"ksql", "flat", "", oneTopic(""), "correct canal.instance.filter.regex"},
		{"flink", "flat", "", func(d *Destination) { d.Statements = true }, "canal.mq.ddlTopic"},
		{"flink", "maxwell", "", func(d *Destination) { d.Bootstraps = true }, "set canal.mq.format=flat"},
		{"ksql", "flat", from + "salary WITHIN 1 HOUR ON emp_id = e.id", func(d *Destination) { d.CommitTime = false }, "set canal.mq.recordTime=commit"},
		{"flink", "flat", from + "unsent u WITHIN 1 HOUR ON u.id = e.id", nil, "old.unsent, which goes to no topic"},
		{"flink", "flat", from + "salary WITHIN 1000 DAYS ON emp_id = e.id", nil, "shorten it"},
		{"ksql", "flat", from + "old.employee o WITHIN 1 HOUR ON o.id = e.id", nil, "compares INT with BIGINT"},
		{"ksql", "flat", from + "firm.employee o WITHIN 1 HOUR ON o.id = e.id", nil, "joins employee to itself"},
		{"ksql", "flat", "CREATE STREAM j AS SELECT money FROM firm.employee e JOIN salary WITHIN 1 HOUR ON emp_id = e.id", nil, "add E.ID"},
	} {
		d := firm(t, c.format, c.joins)
		if c.change != nil {
			c.change(&d)
		}
		if script, err := Engines[c.engine].Write(d); err == nil || script != "" || !strings.Contains(err.Error(), c.remedy) {
			t.Errorf("got %v, want an error with %q", err, c.remedy)
		}
	}
}
