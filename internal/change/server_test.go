package change_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/test/mysqld"
)

// oldFormats is the "only" of columns that MariaDB writes when told to use its time formats of version 5.3.
const oldFormats = "mariadb-5.3"

func TestAgainstServer(t *testing.T) {
	for _, version := range mysqld.Versions() {
		t.Run(string(version), func(t *testing.T) {
			s := server{mysqld.ForTest(t, mysqld.Options{Version: version})}
			s.exec(t, "CREATE DATABASE d")
			t.Run("vectors", s.checkVectors)
			t.Run("times", s.checkTimes)
			t.Run("no columns", s.checkNoColumns)
			if version == mysqld.MariaDB {
				t.Run("own types", s.checkMariaDBTypes)
				return
			}
			t.Run("documents", s.checkDocuments)
			if version != mysqld.MySQL57 {
				t.Run("partial JSON", s.checkPartialJSON)
			}
		})
	}
}

type server struct{ *mysqld.Server }

func (s server) exec(t *testing.T, script string) {
	t.Helper()
	if err := s.Exec("SET sql_mode = '', time_zone = '+00:00';" + script); err != nil {
		t.Fatalf("%.300s", err)
	}
}

func (s server) selected(t *testing.T, sql string) (texts []string) {
	t.Helper()
	rows, err := s.Query(sql)
	if err != nil || len(rows) == 0 {
		t.Fatalf("%s: %d rows, %v", sql, len(rows), err)
	}
	for _, row := range rows {
		texts = append(texts, strings.Join(row, ","))
	}
	return texts
}

// logged runs a script and returns the rows events that it wrote, without their tables.
func (s server) logged(t *testing.T, script string) (events []*change.Event) {
	t.Helper()
	file, offset, err := s.BinlogEnd()
	if err != nil {
		t.Fatal(err)
	}
	s.exec(t, script)
	parser := replication.NewBinlogParser()
	parser.SetRawMode(true)
	err = parser.ParseFile(filepath.Join(s.DataDir(), file), int64(offset), func(e *replication.BinlogEvent) error {
		if ev, extra := rowsEvent(e.Header.EventType); ev != nil {
			body := e.Event.(*replication.GenericEvent).Data[8:] // after the table id and flags
			if extra {
				body = body[binary.LittleEndian.Uint16(body):]
			}
			ev.Rows = bytes.Clone(body)
			events = append(events, ev)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return events
}

func rowsEvent(kind replication.EventType) (ev *change.Event, hasExtra bool) {
	switch kind {
	case replication.WRITE_ROWS_EVENTv1, replication.WRITE_ROWS_EVENTv2:
		return &change.Event{Kind: change.Insert}, kind == replication.WRITE_ROWS_EVENTv2
	case replication.UPDATE_ROWS_EVENTv2, replication.PARTIAL_UPDATE_ROWS_EVENT:
		return &change.Event{Kind: change.Update, PartialJSON: kind == replication.PARTIAL_UPDATE_ROWS_EVENT}, true
	}
	return nil, false
}

func (s server) has(c vectorColumn) bool {
	return strings.HasPrefix(string(s.Version), strings.TrimSuffix(c.Only, "-5.3"))
}

// create makes d.t with the one column.
func (s server) create(t *testing.T, c vectorColumn) {
	t.Helper()
	if s.Version == mysqld.MariaDB {
		s.exec(t, fmt.Sprint("SET GLOBAL mysql56_temporal_format = ", c.Only != oldFormats))
	}
	if c.Charset != "" {
		c.Declared += " CHARSET " + c.Charset
	}
	s.exec(t, "DROP TABLE IF EXISTS d.t; CREATE TABLE d.t (c "+c.Declared+" NULL)")
}

func (s server) checkVectors(t *testing.T) {
	for n, c := range vectors(t) {
		if !s.has(c) {
			continue
		}
		s.create(t, c)
		for i, v := range c.Values {
			rows := s.logged(t, "INSERT INTO d.t VALUES ("+v[0]+")")[0].Rows
			if got := hex.EncodeToString(rows[3:]); got != v[1] {
				t.Errorf("column %d, value %d: the server logged %q for %s %s", n, i, got, c.Declared, v[0])
			}
		}
	}
}

// checkLikeSelect is for values whose text is the server's own.
func (s server) checkLikeSelect(t *testing.T, c vectorColumn, settings string, literals []string) {
	t.Helper()
	s.create(t, c)
	var stored []byte
	for _, ev := range s.logged(t, settings+"INSERT INTO d.t VALUES ("+strings.Join(literals, "),(")+")") {
		stored = append(stored, ev.Rows[2:]...)
	}
	s.exec(t, "SET GLOBAL time_zone = '+00:00'")
	checkColumn(t, c, stored, s.selected(t, "SELECT c FROM d.t"))
}

func (s server) checkTimes(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	instant := func(first, last int64) func() string {
		return func() string {
			return time.UnixMicro(first*1e6 + random.Int64N((last-first)*1e6)).UTC().Format("'2006-01-02 15:04:05.000000'")
		}
	}
	span := func() string {
		return fmt.Sprintf("SEC_TO_TIME(%d / 1e6)", (random.Int64N(6e12)-3e12)>>random.IntN(32))
	}
	for _, kind := range []struct {
		name, only string
		storage    uint16
		literal    func() string
	}{
		{"time", "", 19, span},
		{"time", oldFormats, 11, span},
		{"datetime", "", 18, instant(-62135596800, 253402300799)},
		{"datetime", oldFormats, 12, instant(-62135596800, 253402300799)},
		{"timestamp", "", 17, instant(1, 1<<31-1)},
		{"timestamp", oldFormats, 7, instant(1, 1<<31-1)},
	} {
		for scale := range uint16(7) {
			c := vectorColumn{Declared: fmt.Sprintf("%s(%d)", kind.name, scale), Only: kind.only, Layout: [3]uint16{kind.storage, 0, scale}}
			if !s.has(c) {
				continue
			}
			literals := []string{"0"}
			for range 200 {
				literals = append(literals, kind.literal())
			}
			s.checkLikeSelect(t, c, "", literals)
		}
	}
}

func (s server) checkNoColumns(t *testing.T) {
	s.create(t, vectorColumn{Declared: "tinyint"})
	s.exec(t, "ALTER TABLE d.t MODIFY c TINYINT PRIMARY KEY DEFAULT 1")
	ev := s.logged(t, "SET binlog_row_image = MINIMAL; INSERT INTO d.t VALUES ()")[0]
	ev.Table = newTable(t, "UTC", tinyColumn)
	// Some servers log the key all the same.
	if got, err := images(ev); err != nil || !slices.Equal(got, []string{"-"}) && !slices.Equal(got, []string{"1"}) {
		t.Errorf("%x: got %q, %v", ev.Rows, got, err)
	}
}

func (s server) checkMariaDBTypes(t *testing.T) {
	var addresses []string
	for zeros := range 256 {
		for _, group := range []string{"ffff", "00a0"} {
			bits := fmt.Sprintf("%08b", zeros)
			addresses = append(addresses, "x'"+strings.NewReplacer("0", "0000", "1", group).Replace(bits)+"'")
		}
	}
	s.checkLikeSelect(t, vectorColumn{Declared: "inet6", Layout: [3]uint16{254, 16}}, "", addresses)

	var uuids []string
	for version := range 16 {
		for _, variant := range "08c" {
			if version < 8 || variant != '0' { // the server refuses the others
				uuids = append(uuids, fmt.Sprintf("'01234567-89ab-%xdef-%c123-456789abcd00'", version, variant))
			}
		}
	}
	s.checkLikeSelect(t, vectorColumn{Declared: "uuid", Layout: [3]uint16{254, 16}}, "", uuids)

	texts := []string{"REPEAT('é', 100)", "REPEAT('汉a', 700000)", "REPEAT('b', 300)"}
	for _, wrap := range []string{"ON", "OFF"} {
		c := vectorColumn{Declared: "longtext compressed", Charset: "utf8mb4", Layout: [3]uint16{140, 4}}
		s.checkLikeSelect(t, c, "SET column_compression_zlib_wrap = "+wrap+";", texts)
	}
}

func (s server) checkDocuments(t *testing.T) {
	documents := []string{
		"JSON_OBJECT('big', REPEAT('x', 66000), 'i', 70000, 'n', -70000, 'u', CAST(1 AS UNSIGNED), 'a', JSON_ARRAY(1, NULL))",
		"JSON_ARRAY(REPEAT('x', 66000), -1, -70000, 4000000000, TRUE)",
		"CONCAT(REPEAT('[', 99), REPEAT(']', 99))",
		"JSON_ARRAY(REPEAT(x'ff', 56), REPEAT(x'ff', 57), x'', b'101')",
	}
	if s.Version != mysqld.MySQL57 { // which does not escape the line breaks of base64, and so shows no valid JSON
		documents = append(documents, "JSON_ARRAY(REPEAT(x'ff', 58), REPEAT(x'ff', 114))")
	}
	s.checkLikeSelect(t, vectorColumn{Declared: "json", Layout: jsonLayout}, "", documents)
}

var jsonLayout = [3]uint16{245, 4}

// checkPartialJSON makes random edits to two of three documents, and has the server keep each result.
func (s server) checkPartialJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	edit := func(document string) string {
		for range 1 + random.IntN(4) {
			path := "'$" + pick(".a", ".list", ".o", `.\"键\"`, `.\"a b\"`, `.\"q\\\"\\n\"`) +
				pick("", "", ".k", ".zz", "[0]", "[1]", "[7]", "[last]", "[last-1]", "[last-9]", "[0][0]", "[1].k") + "'"
			value := pick("1", "70000", "'s'", "NULL", "JSON_ARRAY(1, 2)", "JSON_OBJECT('k', 3)")
			document = fmt.Sprintf(pick("JSON_SET(%s, %s, %s)", "JSON_REPLACE(%s, %s, %s)", "JSON_REMOVE(%s, %s%.0s)"), document, path, value)
		}
		return document
	}
	const document = `JSON_OBJECT('a', 1, 'list', JSON_ARRAY('some text to spare', JSON_OBJECT('k', 1), 3), 'a b', 'more text to spare',
		'o', JSON_OBJECT('k', 'and yet more', 'm', 2), CONCAT('q"', CHAR(10 USING utf8mb4)), JSON_ARRAY(1), 'pad', REPEAT('p', 300))`
	s.exec(t, "CREATE TABLE d.j (id TINYINT PRIMARY KEY, a JSON, b JSON, c JSON); CREATE TABLE d.kept LIKE d.j;"+
		"ALTER TABLE d.kept DROP PRIMARY KEY; INSERT INTO d.j VALUES (0, NULL, "+document+", NULL)")
	script := "SET binlog_row_value_options = PARTIAL_JSON; BEGIN;"
	for i := range 1000 {
		if i%5 == 0 {
			script += "UPDATE d.j SET a = b, c = b, id = 0; INSERT INTO d.kept SELECT * FROM d.j;"
		}
		script += "UPDATE d.j SET id = id + 1, a = " + edit("a") + ", c = " + edit("c") + "; INSERT INTO d.kept SELECT * FROM d.j;"
	}
	table, want, partial := newTable(t, "UTC", tinyColumn, jsonColumn, jsonColumn, jsonColumn), 0, 0
	events := s.logged(t, script+"COMMIT")
	kept := s.selected(t, "SELECT * FROM d.kept")
	for _, ev := range events {
		if ev.Kind != change.Update {
			continue
		}
		ev.Table = table
		if got, err := images(ev); err != nil || got[1] != kept[want] {
			t.Fatalf("%q:\n got %q, %v\nwant %q", ev.Rows, got, err, kept[want])
		}
		if want++; ev.PartialJSON {
			partial++
		}
	}
	if want != len(kept) || partial < len(kept)/2 {
		t.Errorf("%d updates of which %d were partial, want %d", want, partial, len(kept))
	}
}
