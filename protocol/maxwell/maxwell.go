// Package maxwell writes events as Maxwell's JSON: a record for each row, with typed values.
// It needs a stream that is binlog.Content.Whole, shows TIMESTAMP in UTC and has snapshot markers.
package maxwell

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/jsontext"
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

// Encoder walks the records of one event after another. It is for one goroutine.
//
//	for e.Open(ev); e.Next(); { ... e.AppendValue(dst) ... }
//	err := e.Close()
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
		out, err = e.AppendValue(out)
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
	const keptBuffer = 1 << 20
	if cap(e.head)+cap(e.old)+cap(e.texts.text)+cap(e.texts.bytes) > keptBuffer {
		e.head, e.old, e.texts = nil, nil, Texts{}
	}
	e.ev = nil
	return err
}

// Rows implements record.Encoder.
func (e *Encoder) Rows() *change.RowReader { return &e.rows }

func (e *Encoder) appendHead(dst []byte) []byte {
	ev, part := e.ev, e.ev.Part
	dst = append(dst, e.template.names...)
	if e.Query && part != nil && part.Query != "" {
		dst = jsontext.AppendString(append(dst, `,"query":`...), firstCharacters(part.Query, e.QueryLength))
	}
	seconds := ev.Time
	if ev.Snapshot != nil {
		seconds = ev.Snapshot.Started
	}
	dst = append(append(append(dst, `,"type":"`...), TypeOf(ev)...), `","ts":`...)
	dst = strconv.AppendUint(dst, uint64(seconds), 10)
	if !e.OmitCommitInfo && part != nil && part.HasXID {
		dst = strconv.AppendUint(append(dst, `,"xid":`...), part.XID, 10)
	}
	return dst
}

func firstCharacters(text string, most int) string {
	count := 0
	for i := range text {
		if count++; count > most && most > 0 {
			return text[:i]
		}
	}
	return text
}

func (e *Encoder) appendTail(dst []byte) []byte {
	ev := e.ev
	if ev.Snapshot == nil {
		if dst = e.appendPlace(dst); e.ServerID {
			dst = strconv.AppendUint(e.appendName(dst, "server_id"), uint64(ev.ServerID), 10)
		}
	}
	if e.ThreadID && ev.Part != nil && ev.Part.ThreadID != 0 {
		dst = strconv.AppendUint(e.appendName(dst, "thread_id"), ev.Part.ThreadID, 10)
	}
	if e.PushTime {
		now := time.Now().UnixMicro()
		dst = fmt.Appendf(e.appendName(dst, "push_ts"), "%d.%06d", now/1e6, now%1e6)
	}
	if ev.Snapshot != nil && ev.Snapshot.Comment != "" {
		dst = jsontext.AppendString(append(dst, `,"comment":`...), ev.Snapshot.Comment)
	}
	return dst
}

func (e *Encoder) appendPlace(dst []byte) []byte {
	if e.Position {
		dst = jsontext.AppendString(append(dst, `,"position":`...), e.ev.Position().String())
	}
	if gtid := e.ev.GTID; e.GTID && gtid != nil {
		dst = jsontext.AppendString(append(dst, `,"gtid":`...), cmp.Or(gtid.Current, gtid.Executed))
	}
	return dst
}

func (e *Encoder) appendName(dst []byte, name string) []byte {
	if e.CamelCase {
		name = camelCase(name)
	}
	return jsontext.AppendName(dst, name)
}

// AppendRecord implements record.Encoder.
func (e *Encoder) AppendRecord(dst []byte, r *record.Record) (_ []byte, err error) {
	start := len(dst)
	if dst, err = e.AppendValue(dst); err != nil {
		return nil, err
	}
	if r.Value, start = dst[start:], len(dst); e.Keys {
		if dst, err = e.AppendKey(dst); err == nil {
			r.Key = dst[start:]
		}
	}
	return dst, err
}

// AppendValue appends the current record.
func (e *Encoder) AppendValue(dst []byte) (_ []byte, err error) {
	if e.template == nil {
		return e.appendEffect(dst), nil
	}
	dst = append(dst, e.head...)
	switch part := e.ev.Part; {
	case part == nil || e.OmitCommitInfo:
	case part.Last && e.rows.Unread() == 0:
		dst = append(dst, `,"commit":true`...)
	case !e.OmitRowOffset:
		dst = strconv.AppendInt(append(dst, `,"xoffset":`...), part.FirstRow+int64(e.rows.Count)-1, 10)
	}
	if dst = append(dst, e.tail...); !e.ev.HasRows() {
		return append(dst, `,"data":{}}`...), nil
	}
	if e.KeyValues {
		dst = e.appendName(dst, "primary_key")
		start := len(dst)
		if dst, err = e.appendKeyParts(dst, func(*keyPart) string { return "," }, ""); err != nil {
			return nil, err
		}
		dst = jsontext.CloseArray(dst, start)
	}
	if e.KeyColumns {
		dst = append(e.appendName(dst, "primary_key_columns"), e.template.keyColumns...)
	}
	return e.appendRow(append(dst, `,"data":`...))
}

func (e *Encoder) appendRow(dst []byte) (_ []byte, err error) {
	data, before, isUpdate := &e.rows.After, &e.rows.Before, e.ev.Kind == change.Update
	if e.ev.Kind == change.Delete {
		data = before
	}
	opening, changed := len(dst), false
	e.old = e.old[:0]
	for i := range e.template.shown {
		c, start := &e.template.shown[i], len(dst)
		if !data.Has(c.index) {
			continue
		}
		if c.class == number && !data.IsNull(c.index) { // the most common value is spared two calls
			dst, err = data.AppendText(append(dst, c.name...), c.index)
		} else {
			dst, err = e.appendMember(dst, c, data)
		}
		if err != nil {
			return nil, err
		}
		if !isUpdate || e.rows.Untouched(c.index) || !before.Has(c.index) {
			continue
		}
		kept := len(e.old)
		if e.old, err = e.appendMember(e.old, c, before); err != nil {
			return nil, err
		}
		if bytes.Equal(e.old[kept:], dst[start:]) {
			e.old = e.old[:kept]
		} else {
			changed = true
		}
	}
	for i := 0; isUpdate && !data.IsFull() && i < len(e.template.shown); i++ {
		if c := &e.template.shown[i]; e.rows.Latest(c.index) == before {
			if dst, err = e.appendMember(dst, c, before); err != nil {
				return nil, err
			}
		}
	}
	if dst = jsontext.CloseObject(dst, opening); changed {
		e.old = jsontext.CloseObject(e.old, 0)
		dst = append(append(dst, `,"old":`...), e.old...)
	}
	return append(dst, '}'), nil
}

func (e *Encoder) appendMember(dst []byte, c *column, image *change.Image) ([]byte, error) {
	out, err := e.texts.appendJSON(append(dst, c.name...), c, image)
	// A JSON document that is null is a value.
	if e.OmitNulls && err == nil && string(out[len(dst)+len(c.name):]) == "null" && (c.class != document || image.IsNull(c.index)) {
		return out[:len(dst)], nil
	}
	return out, err
}
