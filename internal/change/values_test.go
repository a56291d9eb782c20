package change_test

import (
	"cmp"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/BurntSushi/toml"

	"github.com/canal-server/canal-server/internal/change"
)

// A vectorColumn is one column of testdata/values.toml.
type vectorColumn struct {
	Declared, Charset, Only, Zone string
	Layout                        [3]uint16
	SQLType                       int
	Values                        [][]string
}

func vectors(tb testing.TB) []vectorColumn {
	tb.Helper()
	var file struct{ Column []vectorColumn }
	if _, err := toml.DecodeFile("testdata/values.toml", &file); err != nil {
		tb.Fatal(err)
	}
	return file.Column
}

func (v vectorColumn) column() change.Column {
	return change.Column{
		Name: "c", Type: v.Declared, Charset: v.Charset, Unsigned: strings.HasSuffix(v.Declared, "unsigned"),
		Layout: change.Layout{Storage: byte(v.Layout[0]), Size: v.Layout[1], Scale: uint8(v.Layout[2])},
	}
}

func (v vectorColumn) table(tb testing.TB) *change.Table { return newTable(tb, v.Zone, v.column()) }

func newTable(tb testing.TB, zoneName string, columns ...change.Column) *change.Table {
	tb.Helper()
	zone, err := time.LoadLocation(zoneName)
	if err != nil {
		tb.Fatal(err)
	}
	table, err := change.NewTable("d", "t", columns, zone)
	if err != nil {
		tb.Fatal(err)
	}
	return table
}

func unhex(tb testing.TB, text string) []byte {
	tb.Helper()
	b, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		tb.Fatal(err)
	}
	return b
}

// insertOf is the rows of an insert into a table of one column. No bytes stand for NULL.
func insertOf(value []byte) []byte {
	if len(value) == 0 {
		return []byte{1, 1, 1}
	}
	return append([]byte{1, 1, 0}, value...)
}

// images gives each image of an event as its columns joined by commas, with "-" for an absent one.
func images(ev *change.Event) (texts []string, err error) {
	var r change.RowReader
	sides := map[change.Kind][]*change.Image{
		change.Insert: {&r.After}, change.Update: {&r.Before, &r.After}, change.Delete: {&r.Before},
	}
	for r.Open(ev); r.Next(); {
		for _, im := range sides[ev.Kind] {
			columns := make([]string, len(ev.Table.Columns))
			for i := range columns {
				if columns[i], err = textOf(im, i); err != nil {
					return nil, err
				}
			}
			texts = append(texts, strings.Join(columns, ","))
		}
	}
	return texts, r.Close()
}

func textOf(im *change.Image, i int) (string, error) {
	switch {
	case !im.Has(i):
		return "-", nil
	case im.IsNull(i):
		return "NULL", nil
	}
	text, err := im.AppendText(nil, i)
	return string(text), err
}

func TestValues(t *testing.T) {
	var r change.RowReader
	for _, c := range vectors(t) {
		for _, v := range c.Values {
			r.Open(&change.Event{Kind: change.Insert, Table: c.table(t), Rows: insertOf(unhex(t, v[1]))})
			if !r.Next() || r.Unread() != 0 {
				t.Fatalf("%s %s: not one whole row: %v", c.Declared, v[0], r.Close())
			}
			want := v[2]
			if v[0] == "NULL" {
				want = "NULL"
			}
			if got, err := textOf(&r.After, 0); got != want || err != nil {
				t.Errorf("%s %s: got %q, %v, want %q", c.Declared, v[0], got, err, want)
			}
			want = cmp.Or(strings.Join(v[3:], ""), strconv.Itoa(c.SQLType))
			if got := strconv.Itoa(int(r.After.SQLType(0))); got != want {
				t.Errorf("%s %s: got sqlType %s, want %s", c.Declared, v[0], got, want)
			}
		}
	}
}

func TestValuesDoNotAllocate(t *testing.T) {
	var r change.RowReader
	text := make([]byte, 0, 1024)
	for _, c := range vectors(t) {
		for _, v := range c.Values {
			ev := &change.Event{Kind: change.Insert, Table: c.table(t), Rows: insertOf(unhex(t, v[1]))}
			if slices.Contains([]string{"NULL", "2e23", "-1.4e-45", "3.402823466e38"}, v[0]) { // these numbers need math/big
				continue
			}
			allocations := testing.AllocsPerRun(10, func() {
				for r.Open(ev); r.Next(); {
					_, _ = r.After.AppendText(text, 0)
				}
			})
			if allocations > 0 {
				t.Errorf("%s %s: %v allocations", c.Declared, v[0], allocations)
			}
		}
	}
}

func TestMalformedValues(t *testing.T) {
	for name, c := range map[string]struct {
		layout [3]uint16
		value  string
	}{
		"decimal group too great": {[3]uint16{246, 2}, "e4"},
		"month 13":                {[3]uint16{10}, "a1d10f"},
		"minute 60":               {[3]uint16{19}, "800f00"},
		"fraction of 100/100":     {[3]uint16{19, 0, 2}, "80000064"},
		"blob of 4 GiB":           {[3]uint16{252, 4}, "ffffffff 00"},
		"inflates to 4 GiB":       {[3]uint16{140, 1}, "07 8cffffffff 0300"},
		"inflates to too little":  {[3]uint16{140, 1}, "04 8901 0300"},
		"JSON of unknown type":    {[3]uint16{245, 1}, "02 0d00"},
		"JSON infinity":           {[3]uint16{245, 1}, "09 0b 000000000000f07f"},
		"JSON count past size":    {[3]uint16{245, 1}, "09 03 ffffffff 08000000"},
		"JSON that holds itself":  {[3]uint16{245, 1}, "08 02 0100 0700 020000"},
	} {
		ev := &change.Event{Kind: change.Insert, Table: vectorColumn{Layout: c.layout}.table(t), Rows: insertOf(unhex(t, c.value))}
		if got, err := images(ev); !errors.Is(err, change.ErrMalformed) || !change.IsHalt(err) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestUnreadableColumns(t *testing.T) {
	for want, c := range map[string]vectorColumn{
		"storage type 0 cannot be read":   {},
		"cannot have size 5 and scale 6":  {Layout: [3]uint16{246, 5, 6}},
		"character set ebcdic is unknown": {Layout: [3]uint16{15, 5}, Charset: "ebcdic"},
	} {
		_, err := change.NewTable("d", "t", []change.Column{c.column()}, time.UTC)
		if !change.IsHalt(err) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "d.t, column c") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzValue(f *testing.F) {
	for _, c := range vectors(f) {
		for _, v := range c.Values {
			f.Add(c.Declared, c.Charset, c.Layout[0], c.Layout[1], c.Layout[2], unhex(f, v[1]))
		}
	}
	f.Fuzz(func(t *testing.T, declared, charset string, storage, size, scale uint16, value []byte) {
		c := vectorColumn{Declared: declared, Charset: charset, Layout: [3]uint16{storage, size, scale}}
		if table, err := change.NewTable("d", "t", []change.Column{c.column()}, time.UTC); err == nil {
			checkReadable(t, &change.Event{Kind: change.Insert, Table: table, Rows: insertOf(value)})
		}
	})
}

// checkReadable holds for any bytes: they give UTF-8 of a size in proportion, or an error that halts.
func checkReadable(t *testing.T, ev *change.Event) []string {
	t.Helper()
	texts, err := images(ev)
	if err != nil && !change.IsHalt(err) {
		t.Errorf("%v does not halt", err)
	}
	const greatestGrowth = 2 * 1032 // deflate's, and then two bytes of text for one
	if size := len(strings.Join(texts, "")); size > greatestGrowth*len(ev.Rows) {
		t.Errorf("%d bytes gave %d of text", len(ev.Rows), size)
	}
	for _, text := range texts {
		if !utf8.ValidString(text) {
			t.Errorf("%q is not UTF-8", text)
		}
	}
	return texts
}
