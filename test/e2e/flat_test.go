package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/protobuf/proto"

	canalpb "github.com/canal-server/canal-server/proto"
	"github.com/canal-server/canal-server/test/rig"
	"github.com/canal-server/canal-server/test/topics"
)

// checkFlat takes two steps, since corrections are written for entries: flatten must turn Canal's entries into
// Canal's messages byte for byte, and so it is the oracle for ours, given entries that have been checked.
func (s scenario) checkFlat(t *testing.T, published *topics.Reader, checked []rig.Entry, halts bool) {
	var recorded []rig.Entry
	for line := range strings.Lines(s.file(t, "entries.jsonl")) {
		recorded = append(recorded, parseEntry(t, line))
	}
	if diff := cmp.Diff(maskedLines(s.file(t, "flat.jsonl")), flattenAll(recorded, true)); diff != "" {
		t.Fatalf("the oracle disagrees with Canal (-Canal +oracle):\n%s", diff)
	}
	if routed := s.file(t, "kafka.tsv"); routed != "" {
		checkRouting(t, published, routed)
		return
	}
	want := flattenAll(splitUnevenUpdates(checked), false)
	if halts {
		must(t, published.Count(len(want)))
	} else {
		must(t, published.Until(func(records []*kgo.Record) bool { return slices.ContainsFunc(records, isSentinel) }))
	}
	var got []string
	for _, record := range slices.DeleteFunc(published.Records, isSentinel) {
		got = append(got, maskedLines(string(record.Value))...)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("flat messages (-want +got):\n%s", diff)
	}
}

// isSentinel finds what collectAll wrote.
func isSentinel(record *kgo.Record) bool {
	return bytes.Contains(record.Value, []byte("orders_end")) || bytes.Contains(record.Value, []byte("CREATE DATABASE IF NOT EXISTS shop"))
}

var perRun = regexp.MustCompile(`,"(id|ts)":\d+,"(isDdl|type)"`)

func maskedLines(text string) (lines []string) {
	for line := range strings.Lines(perRun.ReplaceAllString(text, `,"$1":1,"$2"`)) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}

// routedMessage is a line of kafka.tsv, without what differs between runs and what flat.jsonl checks.
type routedMessage struct {
	Place                      string
	Database, Table, Type, SQL string
	Data, Old                  []map[string]*string
}

func parseRouted(t *testing.T, line string) routedMessage {
	value := strings.Index(line, "{")
	m := routedMessage{Place: line[:value]}
	must(t, json.Unmarshal([]byte(line[value:]), &m))
	return m
}

func checkRouting(t *testing.T, published *topics.Reader, recorded string) {
	var want, got []routedMessage
	for line := range strings.Lines(recorded) {
		m := parseRouted(t, line)
		for i, old := range m.Old { // Canal's also has columns that did not change
			maps.DeleteFunc(old, func(column string, value *string) bool { return cmp.Equal(value, m.Data[i][column]) })
		}
		want = append(want, m)
	}
	must(t, published.Until(func(records []*kgo.Record) bool {
		got = nil
		for _, r := range slices.DeleteFunc(slices.Clone(records), isSentinel) {
			got = append(got, parseRouted(t, fmt.Sprintf("%s\t%d\t%s", r.Topic, r.Partition, r.Value)))
		}
		return len(got) >= len(want) && len(got) < len(records)
	}))
	byPlace := func(a, b routedMessage) int { return strings.Compare(a.Place, b.Place) }
	slices.SortStableFunc(want, byPlace)
	slices.SortStableFunc(got, byPlace)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("routed messages (-want +got):\n%s", diff)
	}
}

// splitUnevenUpdates starts another entry wherever a row changes other columns than the one before it.
func splitUnevenUpdates(entries []rig.Entry) (split []rig.Entry) {
	for _, e := range entries {
		if e.Change.GetEventType() != canalpb.EventType_UPDATE || e.Change.GetRowDatas() == nil {
			split = append(split, e)
			continue
		}
		previous := ""
		for _, row := range e.Change.RowDatas {
			if changed := object(row.AfterColumns, func(c *canalpb.Column) string { return fmt.Sprint(c.GetUpdated()) }); changed != previous {
				part := e
				part.Change, previous = proto.CloneOf(e.Change), changed
				part.Change.RowDatas, split = nil, append(split, part)
			}
			last := split[len(split)-1].Change
			last.RowDatas = append(last.RowDatas, row)
		}
	}
	return split
}

func flattenAll(entries []rig.Entry, oldAccumulates bool) (messages []string) {
	for _, e := range entries {
		if e.Change != nil {
			messages = append(messages, flatten(e, oldAccumulates))
		}
	}
	return messages
}

// flatten states the format in the plainest way. Canal's old also has the columns that changed in earlier rows.
func flatten(e rig.Entry, oldAccumulates bool) string {
	var data, old, keys []string
	var image []*canalpb.Column
	changed := map[string]bool{}
	for _, row := range e.Change.RowDatas {
		if image = row.AfterColumns; e.Change.GetEventType() == canalpb.EventType_DELETE {
			image = row.BeforeColumns
		}
		if !oldAccumulates {
			clear(changed)
		}
		for _, c := range image {
			changed[c.GetName()] = changed[c.GetName()] || c.GetUpdated()
		}
		if data = append(data, object(image, valueOf)); e.Change.GetEventType() == canalpb.EventType_UPDATE {
			old = append(old, object(slices.DeleteFunc(slices.Clone(row.BeforeColumns), func(c *canalpb.Column) bool { return !changed[c.GetName()] }), valueOf))
		}
	}
	for _, c := range image {
		if c.GetIsKey() {
			keys = append(keys, quote(c.GetName()))
		}
	}
	declared, codes := "null", "null"
	if data != nil {
		declared = object(image, func(c *canalpb.Column) string { return quote(c.GetMysqlType()) })
		codes = object(image, func(c *canalpb.Column) string { return fmt.Sprint(c.GetSqlType()) })
	}
	return fmt.Sprintf(`{"data":%s,"database":%s,"es":%d,"gtid":%s,"id":1,"isDdl":%t,"mysqlType":%s,"old":%s,"pkNames":%s,"sql":%s,"sqlType":%s,"table":%s,"ts":1,"type":"%s"}`,
		array(data), quote(e.Header.GetSchemaName()), e.Header.GetExecuteTime(), quote(e.Header.GetGtid()), e.Change.GetIsDdl(), declared,
		array(old), array(keys), quote(e.Change.GetSql()), codes, quote(e.Header.GetTableName()), e.Change.GetEventType())
}

func valueOf(c *canalpb.Column) string {
	if c.GetIsNull() {
		return "null"
	}
	return quote(c.GetValue())
}

func object(columns []*canalpb.Column, value func(*canalpb.Column) string) string {
	var members []string
	for _, c := range columns {
		members = append(members, quote(c.GetName())+":"+value(c))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func array(items []string) string {
	if items == nil {
		return "null"
	}
	return "[" + strings.Join(items, ",") + "]"
}

func quote(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		if i := strings.IndexRune("\"\\\b\t\n\f\r", r); i >= 0 {
			quoted.WriteString(`\` + `"\btnfr`[i:i+1])
		} else if r < ' ' {
			fmt.Fprintf(&quoted, `\u%04x`, r)
		} else {
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}
