package change_test

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/canal-server/canal-server/internal/change"
)

// queriedValues hold a declared type, what a server prints, and Canal's text.
var queriedValues = [][3]string{
	{"tinyint", "-128", "-128"},
	{"bigint unsigned", "18446744073709551615", "18446744073709551615"},
	{"int(5) unsigned", "00042", "42"},
	{"float", "0.10000000149011612", "0.1"},
	{"double", "-0", "-0.0"},
	{"decimal(12,2)", "0000006331.00", "6331.0"},
	{"decimal(20,10)", "-1234567890.0123456789", "-1234567890.0123456789"},
	{"bit(9)", "257", "257"},
	{"enum('a')", "1", "1"},
	{"year", "0000", "0000"},
	{"date", "2024-00-00", "2024-00-00"},
	{"time(3)", "-00:00:00.001", "-00:00:00.001"},
	{"datetime(6)", "9999-12-31 23:59:59.999999", "9999-12-31 23:59:59.999999"},
	{"timestamp", "0000-00-00 00:00:00", "0000-00-00 00:00:00"},
	{"binary(3)", "\xff\x00\x00", "ÿ\x00\x00"},
	{"json", `{"a\b": [1e20, 1.50, 2.5, -7, "\u001f\"", true]}`, `{"a\u0008": [1.0E20, 1.50, 2.5, -7, "\u001f\"", true]}`},
}

// queried returns an insert of one value, as a query gave it.
func queried(declared, text string) (*change.Event, error) {
	dataType, _, _ := strings.Cut(strings.ReplaceAll(declared, "(", " "), " ")
	column := change.Column{Name: "c", Type: dataType, Declared: declared, Unsigned: strings.HasSuffix(declared, "unsigned")}
	column.PrepareForQuery("c")
	table, err := change.NewTable("d", "t", []change.Column{column}, time.UTC)
	if err != nil {
		return nil, err
	}
	rows, err := table.AppendQueried(table.AppendInsertHead(nil), [][]byte{append([]byte{}, text...)})
	return &change.Event{Kind: change.Insert, Table: table, Rows: rows}, err
}

func TestQueriedValues(t *testing.T) {
	for _, v := range queriedValues {
		ev, err := queried(v[0], v[1])
		if err != nil {
			t.Fatalf("%s %s: %v", v[0], v[1], err)
		}
		if got, err := images(ev); err != nil || len(got) != 1 || got[0] != v[2] {
			t.Errorf("%s %s: got %q, %v, want %s", v[0], v[1], got, err, v[2])
		}
	}
}

func FuzzQueried(f *testing.F) {
	for _, v := range queriedValues {
		f.Add(v[0], v[1])
	}
	f.Fuzz(func(t *testing.T, declared, text string) {
		if ev, err := queried(declared, text); err == nil {
			checkReadable(t, ev)
		}
	})
}

// wideEscape matches what no server prints: it escapes only control characters.
var wideEscape = regexp.MustCompile(`\\u([^0]|0[^0]|00[^0-7])`)

// A document that a server could have printed keeps its meaning.
func FuzzQueriedJSON(f *testing.F) {
	f.Add(queriedValues[len(queriedValues)-1][1])
	f.Add("[0." + strings.Repeat("1", 300) + `, "\u0001汉\/"]`)
	f.Fuzz(func(t *testing.T, document string) {
		var want, got any
		if json.Unmarshal([]byte(document), &want) != nil || strings.ToValidUTF8(document, "") != document || wideEscape.MatchString(document) {
			return
		}
		ev, err := queried("json", document)
		if err != nil {
			t.Fatal(err)
		}
		texts := checkReadable(t, ev)
		if err := json.Unmarshal([]byte(texts[0]), &got); err != nil || !reflect.DeepEqual(want, got) {
			t.Errorf("%s became %s: %v", document, texts[0], err)
		}
	})
}
