// Package maxwell writes events as Maxwell's JSON: a record for each row, with typed values.
// It needs a stream shaped by binlog.Content.ForMaxwell.
package maxwell

import (
	"cmp"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/record"
)

// Options are Maxwell's output options. The zero value gives its defaults.
type Options struct {
	OmitCommitInfo, OmitRowOffset, OmitNulls bool
	NullZeroDates, CamelCase                 bool
	// Each of these adds a member.
	Position, GTID, ServerID, ThreadID, PushTime, KeyValues, KeyColumns, Query bool
	// QueryLength is the most characters of a query, or zero.
	QueryLength int
	// ArrayKeys chooses the other form of record key.
	ArrayKeys bool
}

// Encoder is a record.Encoder.
type Encoder struct {
	Options
	// Keys gives each record one.
	Keys bool

	ev       *change.Event
	template *template // nil for an event that has no table
	rows     change.RowReader
	// pending is set until the one record of an event without rows has been reached.
	pending bool
	// head and tail are what the event's records share, before and after their place in the transaction.
	head, tail []byte
	old        []byte
	texts      Texts
}

var (
	rowTypes = [...]string{
		change.Insert: "insert", change.Update: "update", change.Delete: "delete",
		change.Query: "statement", change.SnapshotStart: "bootstrap-start", change.SnapshotEnd: "bootstrap-complete",
	}
	tableTypes    = [...]string{change.Created: "table-create", change.Altered: "table-alter", change.Dropped: "table-drop"}
	databaseTypes = [...]string{change.Created: "database-create", change.Altered: "database-alter", change.Dropped: "database-drop"}
)

// TypeOf returns the type of an event's records.
func TypeOf(ev *change.Event) string {
	switch s := ev.Statement; {
	case ev.Kind == change.Insert && ev.Snapshot != nil && !ev.Snapshot.Polled:
		return "bootstrap-insert"
	case s == nil || s.Effect == nil:
		return rowTypes[ev.Kind]
	case s.Table == "":
		return databaseTypes[s.Effect.Action]
	default:
		return tableTypes[s.Effect.Action]
	}
}

// Append appends an event's records, with a newline between each two. On an error it returns dst as it was.
func (e *Encoder) Append(dst []byte, ev *change.Event) (out []byte, err error) {
	out = dst
	for e.Open(ev); err == nil && e.Next(); {
		if len(out) > len(dst) {
			out = append(out, '\n')
		}
		out, err = e.appendValue(out)
	}
	if err = cmp.Or(err, e.Close()); err != nil {
		return dst, err
	}
	return out, nil
}

// Open starts on an event, which may have no records.
func (e *Encoder) Open(ev *change.Event) {
	e.ev, e.template = ev, nil
	e.pending = ev.Table != nil || ev.Statement != nil && ev.Statement.Effect != nil
	if ev.Table == nil {
		return
	}
	e.template, e.texts.nullZeroDates = templateOf(ev.Table, e.CamelCase), e.NullZeroDates
	e.head, e.tail = e.appendHead(e.head[:0]), e.appendTail(e.tail[:0])
	if ev.HasRows() {
		e.rows.Open(ev)
	}
}

// Next moves to the next record. It returns false after the last one, or on an error, which Close reports.
func (e *Encoder) Next() (found bool) {
	if e.ev.HasRows() {
		return e.rows.Next()
	}
	found, e.pending = e.pending, false
	return found
}

// Close lets go of the event.
func (e *Encoder) Close() (err error) {
	if e.ev.HasRows() {
		err = e.rows.Close()
	}
	e.head, e.old, e.texts.bytes = record.Reuse(e.head), record.Reuse(e.old), record.Reuse(e.texts.bytes)
	e.ev = nil
	return err
}

// Rows implements record.Encoder.
func (e *Encoder) Rows() *change.RowReader { return &e.rows }

// AppendRecord implements record.Encoder.
func (e *Encoder) AppendRecord(dst []byte, r *record.Record) (_ []byte, err error) {
	start := len(dst)
	if dst, err = e.appendValue(dst); err != nil {
		return nil, err
	}
	if r.Value, start = dst[start:], len(dst); e.Keys {
		if dst, err = e.appendKey(dst); err == nil {
			r.Key = dst[start:]
		}
	}
	return dst, err
}
