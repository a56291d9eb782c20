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
		{`.*`, "_secret_gho", false, Dropped},
		{`.*`, "_a_gho", false, DeliveredBeyondList},
	} {
		f := compiled(t, Options{Tables: `d\.a,d\.b,d\.secret`, BlockedTables: `d\.secret`, Strict: c.strict}, c.client)
		if got, err := f.Table("d", c.table); got != c.want || err != nil {
			t.Errorf("%+v: got %d, %v", c, got, err)
		}
	}
}

func TestColumns(t *testing.T) {
	f := compiled(t, Options{Fields: "d.a:id/Name", BlockedFields: "d.a:id, D.b: card / pin, d._e:pin"}, "")
	for name, want := range map[string]bool{"__b_new.card": false, "__e_gho.pin": false, "_b_gho.id": true, "a.id": true, "a.NAME": true, "a.other": false, "b.id": true, "b.card": false, "b.pin": false, "c.pin": true} {
		table, column, _ := strings.Cut(name, ".")
		if got, err := f.Column("d", table, column); got != want || err != nil {
			t.Errorf("%s: got %t, %v", name, got, err)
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

func TestEndlessBacktrackingHaltsAndPassesNothing(t *testing.T) {
	const endless = `(d\.)?((a+)+)+b`
	name := strings.Repeat("a", 60)
	table := func(f *Filter) (bool, error) {
		verdict, err := f.Table("d", name)
		return verdict.IsRead(), err
	}
	result := func(f *Filter) (bool, error) {
		return f.Shows(&change.Table{Schema: "d", Name: name, Stream: new(change.Stream)})
	}
	for label, c := range map[string]struct {
		filter *Filter
		ask    func(*Filter) (bool, error)
	}{
		"a client's filter": {compiled(t, Options{}, endless), table},
		"the black list":    {compiled(t, Options{BlockedTables: endless}, ""), table},
		"a join's result":   {compiled(t, Options{}, endless), result},
		"a column":          {compiled(t, Options{BlockedColumns: "/" + endless + "/"}, ""), func(f *Filter) (bool, error) { return f.Column("d", "t", name) }},
	} {
		t.Run(label, func(t *testing.T) {
			t.Parallel()
			if passes, err := c.ask(c.filter); passes || !change.IsHalt(err) {
				t.Errorf("got %t, %v", passes, err)
			}
		})
	}
}

func TestInheritedLimitsHoldBesideOwnOnes(t *testing.T) {
	f := compiled(t, Options{
		Fields: "d.t:id/card/name/pin", BlockedTables: `d\.own`,
		Inherited: &Options{Tables: `d\.other`, BlockedTables: `d\.secret`, BlockedFields: "d.t:card", BlockedColumns: "pin", Rules: "exclude: hr.*"},
	}, "")
	for name, want := range map[string]bool{"d.t": true, "d.own": false, "d.secret": false, "hr.pay": false} {
		schema, table, _ := strings.Cut(name, ".")
		if verdict, err := f.Table(schema, table); verdict.Passes() != want || err != nil {
			t.Errorf("%s: got %d, %v", name, verdict, err)
		}
	}
	for column, want := range map[string]bool{"id": true, "card": false, "pin": false, "other": false} {
		if got, err := f.Column("d", "t", column); got != want || err != nil {
			t.Errorf("%s: got %t, %v", column, got, err)
		}
	}
}
