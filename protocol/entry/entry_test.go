package entry_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/canal-server/canal-server/internal/change"
	canalpb "github.com/canal-server/canal-server/proto"
	"github.com/canal-server/canal-server/protocol/entry"
)

const usualHeader = `version:1 logfileName:"mysql-bin.000001" logfileOffset:123456789 serverId:1 serverenCode:"UTF-8"
	executeTime:1798910039000 sourceType:MYSQL eventLength:8000 `

func parsed[M proto.Message](t *testing.T, into M, text string) M {
	t.Helper()
	if err := prototext.Unmarshal([]byte(text), into); err != nil {
		t.Fatal(err)
	}
	return into
}

func marshalled(t *testing.T, m proto.Message) []byte {
	t.Helper()
	b, err := proto.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// checkBytes compares the encoder with the generated code.
func checkBytes(t *testing.T, e *entry.Encoder, dst []byte, ev *change.Event, header *canalpb.Header, value proto.Message) {
	t.Helper()
	kind := canalpb.EntryType_ROWDATA
	switch value.(type) {
	case *canalpb.TransactionBegin:
		kind = canalpb.EntryType_TRANSACTIONBEGIN
	case *canalpb.TransactionEnd:
		kind = canalpb.EntryType_TRANSACTIONEND
	}
	inner := marshalled(t, &canalpb.Entry{Header: header, EntryType: &kind, StoreValue: marshalled(t, value)})
	want := append(bytes.Clone(dst), marshalled(t, &canalpb.Messages{Messages: [][]byte{inner}})...)
	got, err := e.Append(dst, ev)
	if err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%v\n got %.900q\nwant %.900q", err, got, want)
	}
	if size := entry.Size(got[len(dst):]); size != len(inner) {
		t.Fatalf("Size is %d, want %d", size, len(inner))
	}
}

func TestEntriesWithoutRows(t *testing.T) {
	const unnamed = `schemaName:"" tableName:"" `
	e := entry.NewEncoder()
	for name, c := range map[string]struct {
		kind          change.Kind
		gtid          *change.GTID
		statement     *change.Statement
		header, value string
	}{
		"begin":  {change.Begin, nil, nil, unnamed, `threadId:1697`},
		"commit": {change.Commit, nil, nil, unnamed, `transactionId:"1697"`},
		"MySQL GTID": {
			change.Begin, &change.GTID{Executed: "u:1-9", Current: "u:9", SequenceNumber: 4, LastCommitted: 3}, nil,
			unnamed + `gtid:"u:1-9" props:[{key:"curtGtid" value:"u:9"}, {key:"curtGtidSn" value:"4"}, {key:"curtGtidLct" value:"3"}]`, `threadId:1697`,
		},
		"MariaDB GTID": {change.Commit, &change.GTID{Executed: "0-1-9"}, nil, unnamed + `gtid:"0-1-9"`, `transactionId:"1697"`},
		"DDL": {
			change.Query, nil, &change.Statement{Class: change.DropTable, SQL: "DROP TABLE a.t", Schema: "a", Table: "t", DefaultSchema: "b"},
			`schemaName:"a" tableName:"t" eventType:ERASE`, `eventType:ERASE isDdl:true sql:"DROP TABLE a.t" ddlSchemaName:"b"`,
		},
		"DML that is not UTF-8": {
			change.Query, nil, &change.Statement{Class: change.InsertStatement, SQL: "INSERT \xff"},
			`eventType:INSERT`, `eventType:INSERT isDdl:false sql:"INSERT \ufffd"`,
		},
		"rows query": {
			change.Query, nil, &change.Statement{Origin: change.RowsQuery, SQL: "DELETE FROM t", Table: "t"},
			`schemaName:"" tableName:"t" eventType:QUERY`, `eventType:QUERY sql:"DELETE FROM t"`,
		},
		"long annotation": {
			change.Query, nil, &change.Statement{Origin: change.Annotation, SQL: strings.Repeat("x", 20000)},
			unnamed + `eventType:QUERY`, `eventType:QUERY sql:"` + strings.Repeat("x", 20000) + `"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			ev := event(c.kind)
			ev.GTID, ev.Statement = c.gtid, c.statement
			value := map[change.Kind]proto.Message{
				change.Begin: new(canalpb.TransactionBegin), change.Commit: new(canalpb.TransactionEnd), change.Query: new(canalpb.RowChange),
			}[c.kind]
			checkBytes(t, e, nil, ev, parsed(t, new(canalpb.Header), usualHeader+c.header), parsed(t, value, c.value))
		})
	}
}

// A sample is a value as the binlog has it and as an entry shows it.
type sample struct {
	stored  []byte // nil for NULL
	text    string
	sqlType int32
}

func randomSample(random *rand.Rand, c change.Column) sample {
	n := random.IntN(3)
	if random.IntN(2) == 0 { // around the sizes at which a length takes another byte
		n = []int{0, 60, 100, 8100, 16300}[random.IntN(5)] + random.IntN(100)
	}
	isNull := random.IntN(6) == 0
	var s sample
	switch c.Type {
	case "tinyint":
		s = sample{[]byte{byte(n)}, strconv.Itoa(n % 256), -6}
		if n%256 > 127 && !isNull {
			s.sqlType = 5
		}
	case "blob":
		s = sample{append(binary.LittleEndian.AppendUint16(nil, uint16(n)), strings.Repeat("\xe9", n)...), strings.Repeat("é", n), 2004}
	default: // in UTF-16, whose text is shorter than its bytes
		s = sample{append(binary.LittleEndian.AppendUint16(nil, uint16(2*n)), strings.Repeat("\x00a", n)...), strings.Repeat("a", n), 12}
	}
	if isNull {
		s.stored, s.text = nil, ""
	}
	return s
}

func randomTable(t *testing.T, random *rand.Rand) *change.Table {
	kinds := []change.Column{
		{Type: "tinyint", Unsigned: true, Layout: change.Layout{Storage: 1}},
		{Type: "blob", Layout: change.Layout{Storage: 252, Size: 2}},
		{Type: "varchar", Charset: "utf16", Layout: change.Layout{Storage: 15, Size: 60000}},
	}
	columns := make([]change.Column, []int{1, 3, 9, 9, 140}[random.IntN(5)])
	for i := range columns {
		c := kinds[random.IntN(len(kinds))]
		if i > 9 {
			c = kinds[0]
		}
		c.Name, c.Declared = strings.Repeat("名", 1+random.IntN(64)>>random.IntN(6)), c.Type+strings.Repeat("x", random.IntN(300)>>random.IntN(9))
		c.Key, c.Withheld, c.Surrogate = random.IntN(3) == 0, random.IntN(9) == 0, random.IntN(9) == 0
		columns[i] = c
	}
	return newTable(t, time.UTC, columns...)
}

// appendBitmap also returns the columns that it marks, of which there is at least one.
func appendBitmap(dst []byte, random *rand.Rand, columns int) (_ []byte, logged []int) {
	bitmap, full := make([]byte, (columns+7)/8), random.IntN(2) == 0
	for i := range columns {
		if full || random.IntN(2) == 0 || i == columns-1 && logged == nil {
			bitmap[i/8] |= 1 << (i % 8)
			logged = append(logged, i)
		}
	}
	return append(dst, bitmap...), logged
}

// addImage adds random values to ev. Given the before image's, it repeats some, and marks the others as updated.
func addImage(ev *change.Event, random *rand.Rand, logged []int, before map[int]sample) (image []*canalpb.Column, values map[int]sample) {
	nulls := len(ev.Rows)
	ev.Rows, values = append(ev.Rows, make([]byte, (len(logged)+7)/8)...), map[int]sample{}
	for n, i := range logged {
		c := ev.Table.Columns[i]
		old, known := before[i]
		s := old
		if !known || random.IntN(2) == 0 {
			s = randomSample(random, c)
		}
		values[i], ev.Rows = s, append(ev.Rows, s.stored...)
		column := &canalpb.Column{
			Index: new(int32(i)), SqlType: &s.sqlType, Name: &c.Name, IsKey: &c.Key, IsNull: new(s.stored == nil), Value: &s.text, MysqlType: &c.Declared,
			Updated: new(before != nil && !c.Surrogate && (!known || !bytes.Equal(old.stored, s.stored))),
		}
		if s.stored == nil {
			ev.Rows[nulls+n/8] |= 1 << (n % 8)
			column.Value = nil
		}
		if !c.Withheld {
			image = append(image, column)
		}
	}
	return image, values
}

func TestRowsMatchGeneratedCode(t *testing.T) {
	random, e := rand.New(rand.NewPCG(1, 1)), entry.NewEncoder()
	for range 1500 {
		n := random.IntN(3)
		ev, kind := event(change.Insert+change.Kind(n)), canalpb.EventType_INSERT+canalpb.EventType(n)
		ev.Table, ev.Offset, ev.Log = randomTable(t, random), random.Int64()>>random.IntN(63), &change.Log{Name: strconv.Itoa(random.IntN(1000))}
		columns := len(ev.Table.Columns)
		ev.Rows = []byte{byte(columns)}
		var inBefore, inAfter []int
		if ev.Kind != change.Insert {
			ev.Rows, inBefore = appendBitmap(ev.Rows, random, columns)
		}
		if ev.Kind != change.Delete {
			ev.Rows, inAfter = appendBitmap(ev.Rows, random, columns)
		}
		want := &canalpb.RowChange{TableId: new(int64(ev.ID)), EventType: &kind, IsDdl: new(false)}
		for range 1 + random.IntN(15)>>random.IntN(4) {
			before, values := addImage(ev, random, inBefore, nil)
			after, _ := addImage(ev, random, inAfter, values)
			want.RowDatas = append(want.RowDatas, &canalpb.RowData{BeforeColumns: before, AfterColumns: after})
		}
		header := parsed(t, new(canalpb.Header), usualHeader+`schemaName:"shop" tableName:"orders" props:{key:"rowsCount"}`)
		header.LogfileName, header.LogfileOffset, header.EventType, header.Props[0].Value = &ev.Log.Name, &ev.Offset, &kind, new(strconv.Itoa(len(want.RowDatas)))
		checkBytes(t, e, bytes.Repeat([]byte{0xaa}, 500)[:random.IntN(500)], ev, header, want)
	}
}

func TestNothingIsAppended(t *testing.T) {
	table, e := ordersTable(t, time.UTC), entry.NewEncoder()
	cut := orders(table, change.Update, 1, 3)
	cut.Rows = cut.Rows[:len(cut.Rows)-1]
	for ev, want := range map[*change.Event]error{event(change.Progress): nil, orders(table, change.Insert, 1, 0): nil, cut: change.ErrMalformed} {
		if got, err := e.Append([]byte("earlier"), ev); string(got) != "earlier" || !errors.Is(err, want) {
			t.Errorf("kind %d: got %q, %v, want %v", ev.Kind, got, err, want)
		}
	}
}

func TestEncodingDoesNotAllocate(t *testing.T) {
	table, e, dst := ordersTable(t, time.UTC), entry.NewEncoder(), make([]byte, 0, 1<<20)
	events := append(bulkLoad(table), oltpLoad(table)...)
	if n := testing.AllocsPerRun(3, func() { encodeAll(t, e, dst, events) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
