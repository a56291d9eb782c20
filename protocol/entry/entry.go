// Package entry writes events as Canal's protobuf entries.
// The bytes are those that Canal sends: the same fields, zero values included, in the same order.
package entry

import (
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/canal-server/canal-server/internal/change"
	canalpb "github.com/canal-server/canal-server/proto"
)

// Encoder turns events into entries. It is for one goroutine, and keeps nothing whose size depends on a value.
type Encoder struct {
	rows change.RowReader
	// before says where each column of the current row's before image was written.
	before []written

	// header is the last header built. Its first logEnd bytes hold for all events of log.
	header []byte
	log    *change.Log
	logEnd int
	origin origin
	// opening is the last row change's, up to its storeValue.
	opening []byte
}

// NewEncoder returns an Encoder.
func NewEncoder() *Encoder { return &Encoder{} }

// Append appends ev as one element of Messages.messages: a tag, a length and an Entry.
// A Progress event adds nothing. On an error it returns dst as it was.
func (e *Encoder) Append(dst []byte, ev *change.Event) ([]byte, error) {
	switch ev.Kind {
	case change.Begin:
		return e.appendBegin(dst, ev), nil
	case change.Commit:
		return e.appendCommit(dst, ev), nil
	case change.Insert, change.Update, change.Delete:
		return e.rows.Read(dst, ev, e.appendRows)
	case change.Query:
		return e.appendStatement(dst, ev), nil
	case change.Progress, change.SnapshotStart, change.SnapshotEnd:
	}
	return dst, nil
}

// Rows is the number of rows in the last row change appended.
func (e *Encoder) Rows() int { return e.rows.Count }

// Size is the length of the Entry that wrapped starts with, without the tag and length that Append puts before it.
// It is zero if wrapped is empty.
func Size(wrapped []byte) int {
	if len(wrapped) == 0 {
		return 0
	}
	size, _ := protowire.ConsumeVarint(wrapped[1:])
	return int(size)
}

const noNames = string(rune(tagSchemaName)) + "\x00" + string(rune(tagTableName)) + "\x00"

func (e *Encoder) appendBegin(dst []byte, ev *change.Event) []byte {
	dst = e.appendOpening(dst, ev, &opening{
		entryType: canalpb.EntryType_TRANSACTIONBEGIN, names: noNames, storeSize: 1 + protowire.SizeVarint(ev.ID),
	})
	return appendNumber(dst, tagThreadID, ev.ID)
}

func (e *Encoder) appendCommit(dst []byte, ev *change.Event) []byte {
	var buffer [20]byte
	id := strconv.AppendUint(buffer[:0], ev.ID, 10)
	dst = e.appendOpening(dst, ev, &opening{
		entryType: canalpb.EntryType_TRANSACTIONEND, names: noNames, storeSize: sizeOfBytes(len(id)),
	})
	return appendBytes(dst, tagTransactionID, id)
}

var statementTypes = [...]canalpb.EventType{
	change.OtherStatement:  canalpb.EventType_QUERY,
	change.InsertStatement: canalpb.EventType_INSERT,
	change.UpdateStatement: canalpb.EventType_UPDATE,
	change.DeleteStatement: canalpb.EventType_DELETE,
	change.CreateTable:     canalpb.EventType_CREATE,
	change.AlterTable:      canalpb.EventType_ALTER,
	change.DropTable:       canalpb.EventType_ERASE,
	change.TruncateTable:   canalpb.EventType_TRUNCATE,
	change.RenameTable:     canalpb.EventType_RENAME,
	change.CreateIndex:     canalpb.EventType_CINDEX,
	change.DropIndex:       canalpb.EventType_DINDEX,
}

var rowTypes = [...]canalpb.EventType{
	change.Insert: canalpb.EventType_INSERT, change.Update: canalpb.EventType_UPDATE, change.Delete: canalpb.EventType_DELETE,
}

// TypeOf returns Canal's type for a row change or a statement.
func TypeOf(ev *change.Event) canalpb.EventType {
	switch {
	case ev.Kind != change.Query:
		return rowTypes[ev.Kind]
	case ev.Statement.Origin == change.Executed:
		return statementTypes[ev.Statement.Class]
	}
	return canalpb.EventType_QUERY
}

func (e *Encoder) appendStatement(dst []byte, ev *change.Event) []byte {
	s := ev.Statement
	o := opening{entryType: canalpb.EntryType_ROWDATA, eventType: TypeOf(ev), names: noNames}
	var isDDL, schema, names []byte
	switch s.Origin {
	case change.Executed:
		isDDL = appendFlag(make([]byte, 0, 2), tagIsDDL, s.IsDDL())
		schema = appendUnlessEmpty(make([]byte, 0, 64), tagDDLSchemaName, s.DefaultSchema)
		names = appendUnlessEmpty(make([]byte, 0, 128), tagSchemaName, s.Schema)
		o.names = string(appendUnlessEmpty(names, tagTableName, s.Table))
	case change.RowsQuery:
		names = appendBytes(make([]byte, 0, 128), tagSchemaName, "")
		o.names = string(appendUnlessEmpty(names, tagTableName, s.Table))
	case change.Annotation:
	}
	sql := valid(s.SQL)
	o.storeSize = 2 + len(isDDL) + sizeOfBytes(len(sql)) + len(schema)
	dst = slices.Grow(e.appendOpening(dst, ev, &o), o.storeSize)
	dst = append(appendNumber(dst, tagChangeType, uint64(o.eventType)), isDDL...)
	return append(appendBytes(dst, tagSQL, sql), schema...)
}
