// Package record is what the formats that have a record for each row share.
package record

import (
	"slices"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/jsontext"
)

// Record is one message. A nil Key or Value is Kafka's null.
type Record struct {
	Key, Value []byte
	// Header counts only if it has a name.
	Header Header
}

// Header is a name and value that go beside a message.
type Header struct {
	Name  string
	Value []byte
}

// Encoder walks the records of one event after another. It is for one goroutine.
//
//	for e.Open(ev); e.Next(); { ... e.AppendRecord(dst, &r) ... }
//	err := e.Close()
type Encoder interface {
	Open(*change.Event)
	// Next returns false after the last record, or on an error, which Close reports.
	Next() bool
	// AppendRecord appends the current record's bytes, and points the parts of a zero Record at them.
	AppendRecord(dst []byte, r *Record) ([]byte, error)
	// Rows is at the row of the current record, if the event has rows.
	Rows() *change.RowReader
	Close() error
}

// KeyOf lists the columns that tell a table's rows apart. There are none if any of them is withheld.
func KeyOf(table *change.Table) []int {
	key := change.KeyOf(table.Columns)
	if slices.ContainsFunc(key, func(i int) bool { return table.Columns[i].Withheld }) {
		return nil
	}
	return key
}

// AppendKnown appends a comma and a JSON member, unless its text is empty.
func AppendKnown(dst []byte, name, text string) []byte {
	if text == "" {
		return dst
	}
	return jsontext.AppendString(jsontext.AppendName(dst, name), text)
}

// Reuse empties a scratch buffer, and lets go of one that a rare large value has stretched.
func Reuse(scratch []byte) []byte {
	const most = 64 << 10
	if cap(scratch) > most {
		return nil
	}
	return scratch[:0]
}
