package export

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/canal-server/canal-server/instance/join"
	"github.com/canal-server/canal-server/internal/change"
)

// In upper case a name can be typed without quotes, and ksqlDB still finds the member of that name.
func quoteUpper(name string) string { return quoteName(strings.ToUpper(name)) }

var ksqlDB = dialect{quote: quoteUpper, sqlType: ksqlType, record: "STRUCT", field: "->"}

// ksqlType leaves dates as text, since ksqlDB expects numbers for them in JSON.
func ksqlType(f *format, c change.Column) string {
	switch name := f.sqlType(c); {
	case name == "FLOAT":
		return "DOUBLE"
	case name == "DATE", strings.HasPrefix(name, "TIMESTAMP"):
		return textType
	default:
		return name
	}
}

func writeKSQL(s *script) error {
	s.printf("SET 'auto.offset.reset' = 'earliest';\n\n")
	for _, t := range s.tables {
		s.ksqlRows(t)
	}
	for _, j := range s.joins {
		if err := s.ksqlJoin(j); err != nil {
			return err
		}
	}
	return nil
}

// ksqlRows defines a stream that has a row for each insert and update.
func (s *script) ksqlRows(t *table) {
	if s.format.isBare() { // the registry has its columns
		s.printf("CREATE STREAM %s WITH (KAFKA_TOPIC=%s, VALUE_FORMAT='AVRO');\n\n", quoteUpper(t.name), quoteText(t.topic))
		return
	}
	messages, row := quoteUpper(s.claim(t.name+"_messages")), ksqlDB.member(s.format, s.format.rows)
	if s.format.sharesTopics {
		row = "EXPLODE(" + row + ")"
	}
	s.printf("CREATE STREAM %s (\n  %s\n) WITH (KAFKA_TOPIC=%s, VALUE_FORMAT='JSON');\n\n", messages, ksqlDB.messageColumns(s.format, t), quoteText(t.topic))
	s.printf("CREATE STREAM %s WITH (KAFKA_TOPIC=%s) AS SELECT\n  %s\nFROM %s m\nWHERE %s\nEMIT CHANGES;\n\n",
		quoteUpper(t.name), ksqlTopic(t.topic+"."+t.name), ksqlDB.rowColumns(s.format, t, row), messages, ksqlDB.addsRows(s.format, t))
}

// ksqlTopic keeps what ksqlDB writes out of the topics that we write.
func ksqlTopic(ours string) string {
	return quoteText("ksql." + strings.Map(func(r rune) rune {
		if r > 'z' {
			return '_'
		}
		return r
	}, ours))
}

func (s *script) ksqlJoin(j plannedJoin) error {
	if last := j.On[len(j.On)-1]; !j.Keyed {
		return fmt.Errorf("stream %s does not select the column of its last join, which ksqlDB needs as the key; add %s", j.Name, j.column(last[0], strings.ToUpper))
	}
	results := join.Describe(j.Stream, j.Plan)
	with := "KAFKA_TOPIC=" + ksqlTopic(results.Topic)
	if results.Format != "" {
		with += ", VALUE_FORMAT=" + quoteText(results.Format)
	}
	if results.Partitions > 0 {
		with += fmt.Sprint(", PARTITIONS=", results.Partitions)
	}
	if results.Replicas > 0 {
		with += fmt.Sprint(", REPLICAS=", results.Replicas)
	}
	source := func(input int) string {
		return quoteUpper(j.inputs[input].name) + " " + quoteUpper(j.Sources[input].Alias)
	}
	s.printf("CREATE STREAM %s WITH (%s) AS SELECT\n  %s\nFROM %s\n", quoteUpper(j.Name), with, j.selectList(quoteUpper), source(0))
	for i, clause := range j.Joins {
		a, b := j.On[i][0], j.On[i][1]
		if typeA, typeB := ksqlType(s.format, j.Column(a)), ksqlType(s.format, j.Column(b)); typeA != typeB {
			return fmt.Errorf("stream %s compares %s with %s, and ksqlDB joins only equal types; give the columns one type, or export flink", j.Name, typeA, typeB)
		}
		if slices.Contains(j.inputs[:i+1], j.inputs[i+1]) {
			return fmt.Errorf("stream %s joins %s to itself, which ksqlDB does not do; export flink", j.Name, j.inputs[i+1].Table)
		}
		window := ksqlDuration(clause.Before)
		if clause.After != clause.Before {
			window = "(" + window + ", " + ksqlDuration(clause.After) + ")"
		}
		if clause.HasGrace {
			window += " GRACE PERIOD " + ksqlDuration(clause.Grace)
		}
		s.printf("%s %s WITHIN %s ON %s = %s\n", joinKind(clause), source(i+1), window, j.column(a, quoteUpper), j.column(b, quoteUpper))
	}
	s.printf("EMIT CHANGES;\n\n")
	return nil
}

func ksqlDuration(d time.Duration) string {
	count, unit := inLargestUnit(d)
	return fmt.Sprintf("%d %sS", count, unit)
}
