package export

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/canal-server/canal-server/internal/change"
)

var flink = dialect{quote: quoteName, sqlType: (*format).sqlType, record: "ROW", field: "."}

// A row's time comes twice, because Flink lets a join use its time attribute only as a bound.
const rowTime, timeAttribute = "`$time`", "`$rowtime`"

func writeFlink(s *script) error {
	switch {
	case s.Statements:
		return errors.New("the topics may hold DDL, on which Flink's readers fail; send it elsewhere with canal.mq.ddlTopic")
	case s.Bootstraps:
		return errors.New("the initial snapshot gives bootstrap records, on which Flink's maxwell-json fails; set canal.mq.format=flat")
	case s.Kafka.Mechanism != "":
		s.printf("-- Put Flink's own login in each properties.sasl.jaas.config.\n\n")
	}
	appended := map[*table]string{}
	for _, t := range s.tables {
		s.flinkChangelog(t)
		if lateness, isJoined := s.lateness(t); isJoined {
			appended[t] = s.flinkRows(t, lateness)
		}
	}
	for _, j := range s.joins {
		if err := s.flinkJoin(j, appended); err != nil {
			return err
		}
	}
	return nil
}

func (s *script) flinkColumns(t *table) string {
	return list(t.columns, eachOnLine, func(c change.Column) string { return quoteName(c.Name) + " " + s.format.sqlType(c) })
}

func columnNames(columns []change.Column) string {
	return list(columns, ", ", func(c change.Column) string { return quoteName(c.Name) })
}

var fromStart = []option{{"connector", "kafka"}, {"scan.startup.mode", "earliest-offset"}}

// flinkChangelog defines a table that has the source's rows, as they are updated and deleted.
func (s *script) flinkChangelog(t *table) {
	columns, reader := s.flinkColumns(t), s.format.changelog
	if len(t.key) > 0 {
		columns += eachOnLine + "PRIMARY KEY (" + columnNames(t.key) + ") NOT ENFORCED"
	}
	switch {
	case s.format.isBare() && len(t.key) > 0:
		s.flinkTable(t.name, columns, t, []option{{"connector", "upsert-kafka"}}, s.avroOptions("key."), s.avroOptions("value."))
	case s.format.isBare():
		s.flinkTable(t.name, columns, t, fromStart, s.avroOptions(""))
	case s.format.sharesTopics:
		s.flinkTable(t.name, columns, t, fromStart, []option{
			{"format", reader}, {reader + ".database.include", regexp.QuoteMeta(t.Schema)}, {reader + ".table.include", regexp.QuoteMeta(t.Table)},
		})
	case s.format.wrapper != "":
		s.flinkTable(t.name, columns, t, fromStart, []option{{"format", reader}, {reader + ".schema-include", "true"}})
	default:
		s.flinkTable(t.name, columns, t, fromStart, []option{{"format", reader}})
	}
}

// flinkRows defines a table that has a row for each insert and update, and returns its name.
// An interval join takes no changelog, so this reads the messages as plain data.
func (s *script) flinkRows(t *table, lateness time.Duration) string {
	rows, times := s.claim(t.name+"_rows"), eachOnLine+strings.Join([]string{
		rowTime + " TIMESTAMP_LTZ(3) METADATA FROM 'timestamp' VIRTUAL",
		timeAttribute + " AS " + rowTime,
		fmt.Sprintf("WATERMARK FOR %s AS %[1]s - %s", timeAttribute, interval(lateness)),
	}, eachOnLine)
	if s.format.isBare() {
		s.flinkTable(rows, s.flinkColumns(t)+times, t, fromStart, s.avroOptions(""))
		return rows
	}
	messages := s.claim(t.name + "_messages")
	s.flinkTable(messages, flink.messageColumns(s.format, t)+times, t, fromStart, []option{{"format", "json"}})
	row, from := flink.member(s.format, s.format.rows), quoteName(messages)+" AS m"
	if s.format.sharesTopics {
		row, from = "r", fmt.Sprintf("%s CROSS JOIN UNNEST(%s) AS r (%s)", from, row, columnNames(t.columns))
	}
	s.printf("CREATE VIEW %s AS SELECT\n  %s,\n  m.%s, m.%s\nFROM %s\nWHERE %s;\n\n",
		quoteName(rows), flink.rowColumns(s.format, t, row), rowTime, timeAttribute, from, flink.addsRows(s.format, t))
	return rows
}

// lateness is the longest grace of the joins that read a table.
func (s *script) lateness(t *table) (longest time.Duration, isJoined bool) {
	for _, j := range s.joins {
		if slices.Contains(j.inputs, t) {
			for _, clause := range j.Joins {
				longest, isJoined = max(longest, clause.Lateness()), true
			}
		}
	}
	// Flink counts a row at the watermark as late.
	return longest + time.Second, isJoined
}

// flinkJoin bounds each source by the time of the first. From the third source on, the true window
// is around the latest time so far, which lies within those bounds and is a further condition.
func (s *script) flinkJoin(j plannedJoin, appended map[*table]string) error {
	alias := func(input int) string { return quoteName(j.Sources[input].Alias) }
	s.printf("CREATE VIEW %s AS SELECT\n  %s\nFROM %s AS %s", quoteName(j.Name), j.selectList(quoteName), quoteName(appended[j.inputs[0]]), alias(0))
	between := func(value, around string, before, after time.Duration) {
		s.printf("\n  AND %s BETWEEN %s - %s AND %[2]s + %[4]s", value, around, interval(before), interval(after))
	}
	times := []string{alias(0) + "." + rowTime}
	var reach time.Duration
	for i, clause := range j.Joins {
		added := alias(i + 1)
		s.printf("\n%s %s AS %s ON %s = %s", joinKind(clause), quoteName(appended[j.inputs[i+1]]), added, j.column(j.On[i][0], quoteName), j.column(j.On[i][1], quoteName))
		if reach += clause.After; max(reach, clause.Before, clause.Lateness()) > longestInterval {
			return fmt.Errorf("stream %s spans more than %d days, which Flink's intervals cannot; shorten it", j.Name, longestInterval/day)
		}
		between(added+"."+timeAttribute, alias(0)+"."+timeAttribute, clause.Before, reach)
		if i > 0 {
			between(added+"."+rowTime, "GREATEST("+strings.Join(times, ", ")+")", clause.Before, clause.After)
		}
		times = append(times, fmt.Sprintf("COALESCE(%s.%s, %s)", added, rowTime, times[0]))
	}
	s.printf(";\n\n")
	return nil
}

type option struct{ key, value string }

func (s *script) flinkTable(name, columns string, t *table, reading ...[]option) {
	options := slices.Concat(slices.Concat(reading...), []option{
		{"topic", t.topic}, {"properties.bootstrap.servers", strings.Join(s.Kafka.Brokers, ",")}, {"properties.isolation.level", "read_committed"},
	}, s.Kafka.flinkSecurity())
	s.printf("CREATE TABLE %s (\n  %s\n) WITH (\n  %s\n);\n\n", quoteName(name), columns,
		list(options, eachOnLine, func(o option) string { return quoteText(o.key) + " = " + quoteText(o.value) }))
}

func (k Kafka) flinkSecurity() []option {
	const protocol = "properties.security.protocol"
	transport := "PLAINTEXT"
	if k.TLS {
		transport = "SSL"
	}
	switch {
	case k.Mechanism != "":
		return []option{{protocol, "SASL_" + transport}, {"properties.sasl.mechanism", k.Mechanism}, {"properties.sasl.jaas.config", ""}}
	case k.TLS:
		return []option{{protocol, transport}}
	}
	return nil
}

// interval writes a literal. Flink allows a lone field two digits.
func interval(d time.Duration) string {
	if count, unit := inLargestUnit(d); count < 100 && unit != "MILLISECOND" {
		return fmt.Sprintf("INTERVAL '%d' %s", count, unit)
	}
	return fmt.Sprintf("INTERVAL '%d %s' DAY(3) TO SECOND(3)", d/day, time.Time{}.Add(d%day).Format("15:04:05.000"))
}

const (
	day             = 24 * time.Hour
	longestInterval = 999 * day
)

func inLargestUnit(d time.Duration) (count int64, unit string) {
	units := []string{"DAY", "HOUR", "MINUTE", "SECOND"}
	for i, size := range []time.Duration{day, time.Hour, time.Minute, time.Second} {
		if d%size == 0 {
			return int64(d / size), units[i]
		}
	}
	return d.Milliseconds(), "MILLISECOND"
}
