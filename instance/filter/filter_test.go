package filter

import (
	"strings"
	"testing"

	"github.com/canal-server/canal-server/internal/change"
)

func compiled(t *testing.T, options Options, client string) *Filter {
	t.Helper()
	f, err := New(options)
	if err == nil {
		f, err = f.WithClient(client)
	}
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		client, table string
		strict        bool
		want          Verdict
	}{
		{"", "a", false, Delivered},
		{"", "c", false, Dropped},
		{`d\.b`, "a", false, Dropped},
		{`.*`, "c", false, DeliveredBeyondList},
		{`.*`, "c", true, WithheldByList},
		{`.*`, "a", true, Delivered},
		{`.*`, "secret", false, Dropped},
	} {
		f := compiled(t, Options{Tables: `d\.a,d\.b,d\.secret`, BlockedTables: `d\.secret`, Strict: c.strict}, c.client)
		if got, err := f.Table("d", c.table); got != c.want || err != nil {
			t.Errorf("%+v: got %d, %v", c, got, err)
		}
	}
}

func TestColumns(t *testing.T) {
	f := compiled(t, Options{Fields: "d.a:id/Name", BlockedFields: "d.a:id, D.b: card / pin"}, "")
	for name, want := range map[string]bool{"__b_new.card": false, "_b_gho.id": true, "a.id": true, "a.NAME": true, "a.other": false, "b.id": true, "b.card": false, "b.pin": false, "c.pin": true} {
		if table, column, _ := strings.Cut(name, "."); f.Column("d", table, column) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}

func TestMalformedListsAreRefusedByName(t *testing.T) {
	for key, options := range map[string]Options{
		"filter.regex": {Tables: "*.*"}, "black.regex": {BlockedTables: "a)|(b"}, "filter.field": {Fields: "t:id"}, "black.field": {BlockedFields: "d.t"},
	} {
		if _, err := New(options); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestEndlessBacktrackingHalts(t *testing.T) {
	if _, err := compiled(t, Options{}, `d\.((a+)+)+b`).Table("d", strings.Repeat("a", 60)); !change.IsHalt(err) {
		t.Errorf("got %v", err)
	}
}
