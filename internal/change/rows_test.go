package change_test

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/canal-server/canal-server/internal/change"
)

var (
	tinyColumn = vectorColumn{Layout: [3]uint16{1}}.column()
	textColumn = vectorColumn{Layout: [3]uint16{15, 20}, Charset: "utf8mb4"}.column()
	jsonColumn = vectorColumn{Layout: [3]uint16{245, 4}}.column()
)

const (
	listDocument = "0b000000 02 0200 0a00 050100 050200" // [1, 2]
	replaceFirst = "0a000000 00 04 245b305d 03 050900"   // $[0] = 9
)

// imageCases are events on a table of a TINYINT, a VARCHAR and a JSON column.
var imageCases = map[string]struct {
	kind    change.Kind
	partial bool
	rows    string
	want    string // the images joined by "; ", or part of an error
}{
	"two rows":            {change.Insert, false, "03 ff  fc 01 0161  fe 02", "1,a,NULL; 2,NULL,NULL"},
	"minimal update":      {change.Update, false, "03 01 06  00 01  02 0162", "1,-,-; -,b,NULL"},
	"minimal delete":      {change.Delete, false, "03 02  00 0161", "-,a,-"},
	"no columns":          {change.Insert, false, "03 00", "-,-,-"},
	"no after columns":    {change.Update, false, "03 01 00  00 01  00 02", "1,-,-; -,-,-; 2,-,-; -,-,-"},
	"bytes of no columns": {change.Insert, false, "03 00 00", "no columns"},
	"other column count":  {change.Insert, false, "02 ff fe 01", "has 2 columns and the definition 3"},
	"nothing":             {change.Insert, false, "", "has 0 columns"},
	"no bitmap":           {change.Update, false, "03 ff", "ends inside a row"},
	"no after image":      {change.Update, false, "03 01 01  00 01", "ends inside a row"},
	"short value":         {change.Insert, false, "03 02  00 0561", "ends inside a row"},

	"diff":              {change.Update, true, "03 04 04  00" + listDocument + "01 01 00" + replaceFirst, "-,-,[1, 2]; -,-,[9, 2]"},
	"no diffs":          {change.Update, true, "03 04 04  00" + listDocument + "01 01 00 00000000", "-,-,[1, 2]; -,-,[1, 2]"},
	"whole document":    {change.Update, true, "03 01 04  00 01  00 00" + listDocument, "1,-,-; -,-,[1, 2]"},
	"no diffs, minimal": {change.Update, true, "03 01 04  00 01  01 01 00 00000000", "1,-,-; -,-,-"},
	"diff, minimal":     {change.Update, true, "03 01 04  00 01  01 01 00" + replaceFirst, "set binlog_row_image=FULL"},
	"diff out of range": {change.Update, true, "03 04 04  00" + listDocument + "01 01 00 06000000 02 04 245b325d", "does not fit"},
	"unknown options":   {change.Update, true, "03 01 01  00 01  02 00 01", "unknown row value options"},
}

func TestImages(t *testing.T) {
	table := newTable(t, "UTC", tinyColumn, textColumn, jsonColumn)
	for name, c := range imageCases {
		texts, err := images(&change.Event{Kind: c.kind, PartialJSON: c.partial, Table: table, Rows: unhex(t, c.rows)})
		if got := strings.Join(texts, "; "); err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %q, %v, want %q", name, got, err, c.want)
		}
	}
}

// The table has a TINYINT and its row_end.
func TestCurrentRows(t *testing.T) {
	ends := strings.NewReplacer("open", "7fffffff0f423f", "later", "ffffffff0f423f", "past", "7fffffff0f423e")
	rowEnd := vectorColumn{Layout: [3]uint16{17, 0, 6}}.column()
	for name, c := range map[string]struct {
		kind       change.Kind
		rows, want string
	}{
		"inserts":          {change.Insert, "02 03  0001 open  0002 past  0003 later", "insert 1 3"},
		"deleted history":  {change.Delete, "02 03  0001 past", ""},
		"deleted for good": {change.Delete, "02 03  0001 past  0002 open", "delete 2"},
		"mixed updates": {
			change.Update, "02 03 03  0001 open 0002 open  0003 open 0003 past  0004 open 0004 past  0005 past 0006 past  0007 past 0008 open",
			"update 1 2 delete 3 4 insert 8",
		},
		"end not logged": {change.Update, "02 03 01  0001 open 0002  0003 past 0004", "update 1 2"},
		"minimal close":  {change.Update, "02 01 02  0001 00 past", "delete 1"},
	} {
		ev := &change.Event{Kind: c.kind, Table: newTable(t, "UTC", tinyColumn, rowEnd), Rows: unhex(t, ends.Replace(c.rows))}
		events, err := new(change.RowReader).CurrentRows(ev, 1)
		var got []string
		for _, piece := range events {
			got = append(got, map[change.Kind]string{change.Insert: "insert", change.Update: "update", change.Delete: "delete"}[piece.Kind])
			for _, text := range checkReadable(t, &piece) {
				got = append(got, text[:1])
			}
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, %v, want %q", name, got, err, c.want)
		}
	}
}

func FuzzRows(f *testing.F) {
	for _, c := range imageCases {
		f.Add(uint8(c.kind-change.Insert), c.partial, unhex(f, c.rows))
	}
	table := newTable(f, "UTC", tinyColumn, textColumn, jsonColumn)
	f.Fuzz(func(t *testing.T, kind uint8, partial bool, rows []byte) {
		ev := &change.Event{Kind: change.Insert + change.Kind(kind%3), PartialJSON: partial, Table: table, Rows: rows}
		checkReadable(t, ev)
		current, _ := new(change.RowReader).CurrentRows(ev, 0)
		for i := range current {
			checkReadable(t, &current[i])
		}
	})
}

func FuzzJSON(f *testing.F) {
	diffs := [][]byte{unhex(f, replaceFirst)[4:], []byte("\x01\x05$.\"k\"\x02\x04\x01"), []byte("\x02\x09$[last-1]")}
	for _, c := range vectors(f) {
		for i, v := range c.Values {
			if c.Declared == "json" && v[0] != "NULL" {
				f.Add(unhex(f, v[1])[4:], diffs[i%len(diffs)])
				f.Add(unhex(f, v[1])[4:], []byte{})
			}
		}
	}
	table := newTable(f, "UTC", jsonColumn)
	f.Fuzz(func(t *testing.T, document, diffs []byte) {
		size := func(b []byte) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(len(b))) }
		rows := slices.Concat([]byte{1, 1, 1, 0}, size(document), document, []byte{1, 1, 0}, size(diffs), diffs)
		for _, text := range checkReadable(t, &change.Event{Kind: change.Update, PartialJSON: true, Table: table, Rows: rows}) {
			if !json.Valid([]byte(text)) {
				t.Errorf("%q is not JSON", text)
			}
		}
	})
}

// checkColumn reads values, stored one after another with their NULL bits, and compares their texts.
func checkColumn(t *testing.T, c vectorColumn, stored []byte, want []string) {
	t.Helper()
	got, err := images(&change.Event{Kind: change.Insert, Table: c.table(t), Rows: append([]byte{1, 1}, stored...)})
	if err != nil || len(got) != len(want) {
		t.Fatalf("%s: got %d values, %v, want %d", c.Declared, len(got), err, len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("%s %s: got %.300s, want %.300s", c.Declared, c.Zone, got[i], want[i])
		}
	}
}

func TestIntegersMatchStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var stored []byte
	var want []string
	add := func(n int64) {
		stored, want = binary.LittleEndian.AppendUint64(append(stored, 0), uint64(n)), append(want, strconv.FormatInt(n, 10))
	}
	for n := range int64(10_000) {
		add(n*10_000 + n)
		add(int64(random.Uint64()) >> random.IntN(64))
	}
	for n := int64(1); n < math.MaxInt64/10; n *= 10 {
		add(10 * n)
		add(10*n - 1)
	}
	checkColumn(t, vectorColumn{Layout: [3]uint16{8}}, stored, want)
}

func TestTimestampsMatchPackageTime(t *testing.T) {
	for _, name := range []string{"UTC", "America/New_York", "Australia/Lord_Howe", "Africa/Casablanca", "Asia/Shanghai"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		var stored []byte
		var want []string
		for at := int64(1); at <= math.MaxUint32; at += 3*24*3600 + 1801 {
			stored = binary.BigEndian.AppendUint32(append(stored, 0), uint32(at))
			want = append(want, time.Unix(at, 0).In(zone).Format(time.DateTime))
		}
		checkColumn(t, vectorColumn{Layout: [3]uint16{17}, Zone: name}, stored, want)
	}
}

func TestDeriveBuildsEachTypeOnce(t *testing.T) {
	table, builds := newTable(t, "UTC", tinyColumn), 0
	number := func(*change.Table) *int { builds++; return new(7) }
	name := func(t *change.Table) *string { builds++; return &t.Name }
	for range 2 {
		if n, s := change.Derive(table, number), change.Derive(table, name); *n != 7 || *s != "t" || builds != 2 {
			t.Errorf("got %d and %q after %d builds", *n, *s, builds)
		}
	}
}
