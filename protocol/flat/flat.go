// Package flat writes events as Canal's FlatMessage JSON, byte for byte: the same keys, order, nulls and escapes.
package flat

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/entry"
	"github.com/canal-server/canal-server/protocol/jsontext"
)

// Encoder turns events into messages. It is for one goroutine.
type Encoder struct {
	// OmitGTID leaves out the gtid key, as Canal did before 1.1.7.
	OmitGTID bool

	rows change.RowReader
	// old is the value of that key, which is gathered along with data but comes later.
	old []byte
	// changed lists the columns in the current row's old, and changedBefore those of the row before it.
	changed, changedBefore []int
	breaks                 []int
	// id and ts are the batch's members of those names, and es is that of the last event, whose time was seconds.
	id, ts, es []byte
	seconds    uint32
}

// Stamp sets what the messages of one batch share.
func (e *Encoder) Stamp(batchID, unixMilli int64) {
	e.id = strconv.AppendInt(append(e.id[:0], `,"id":`...), batchID, 10)
	e.ts = strconv.AppendInt(append(e.ts[:0], `,"ts":`...), unixMilli, 10)
}

// Rows is the number of rows in the last row change appended.
func (e *Encoder) Rows() int { return e.rows.Count }

// Breaks lists the places in the last event's Rows where a row changes other columns than the row before it.
// The event should be cut there, because Flink takes a column that is in another row's old for NULL in this one.
func (e *Encoder) Breaks() []int { return e.breaks }

// Append appends the message for a row change or a statement. Other events have none. On an error it returns dst as it was.
func (e *Encoder) Append(dst []byte, ev *change.Event) ([]byte, error) {
	e.breaks = e.breaks[:0]
	switch ev.Kind {
	case change.Query:
		return e.appendStatement(dst, ev), nil
	case change.Insert, change.Update, change.Delete:
		return e.rows.Read(dst, ev, e.appendRows)
	}
	return dst, nil
}

func (e *Encoder) appendStatement(dst []byte, ev *change.Event) []byte {
	s := ev.Statement
	dst = jsontext.AppendString(append(dst, `{"data":null,"database":`...), s.Schema)
	dst = strconv.AppendBool(append(e.appendOrigin(dst, ev), `,"isDdl":`...), s.IsDDL())
	dst = jsontext.AppendString(append(dst, `,"mysqlType":null,"old":null,"pkNames":null,"sql":`...), s.SQL)
	dst = jsontext.AppendString(append(dst, `,"sqlType":null,"table":`...), s.Table)
	return e.appendEnd(dst, entry.TypeOf(ev).String())
}

func (e *Encoder) appendOrigin(dst []byte, ev *change.Event) []byte {
	if e.es == nil || ev.Time != e.seconds {
		e.es, e.seconds = strconv.AppendInt(append(e.es[:0], `,"es":`...), int64(ev.Time)*1000, 10), ev.Time
	}
	dst = append(dst, e.es...)
	switch {
	case e.OmitGTID:
	case ev.GTID == nil:
		dst = append(dst, `,"gtid":""`...)
	default:
		dst = jsontext.AppendString(append(dst, `,"gtid":`...), ev.GTID.Executed)
	}
	return append(dst, e.id...)
}

func (e *Encoder) appendEnd(dst []byte, kind string) []byte {
	return append(append(append(append(dst, e.ts...), `,"type":"`...), kind...), `"}`...)
}

var rowTypes = [...]string{change.Insert: "INSERT", change.Update: "UPDATE", change.Delete: "DELETE"}

// appendRows starts on the first row.
func (e *Encoder) appendRows(dst []byte, ev *change.Event) (_ []byte, err error) {
	t, data := change.Derive(ev.Table, newTemplate), &e.rows.After
	if ev.Kind == change.Delete {
		data = &e.rows.Before
	}
	t = t.narrowedTo(data)
	e.old = append(e.old[:0], '[')
	for dst = append(dst, `{"data":[`...); ; dst, e.old = append(dst, ','), append(e.old, ',') {
		if dst, err = e.appendRow(dst, t, data, ev.Kind == change.Update); err != nil {
			return nil, err
		}
		if start := len(ev.Rows) - e.rows.Unread() - len(e.rows.Row()); start > len(e.rows.Head()) && !slices.Equal(e.changed, e.changedBefore) {
			e.breaks = append(e.breaks, start)
		}
		if !e.rows.Next() {
			break
		}
	}
	dst = append(e.appendOrigin(append(dst, t.database...), ev), t.mysqlTypes...)
	if ev.Kind == change.Update {
		dst = append(append(dst, e.old...), ']')
	} else {
		dst = append(dst, "null"...)
	}
	const keptBuffer = 1 << 20
	if cap(e.old) > keptBuffer {
		e.old = nil
	}
	dst = append(t.appendSQLTypes(append(dst, t.keys...), data), t.table...)
	return e.appendEnd(dst, rowTypes[ev.Kind]), nil
}

func (e *Encoder) appendRow(dst []byte, t *template, data *change.Image, withOld bool) (_ []byte, err error) {
	opening, oldOpening := len(dst), len(e.old)
	e.changed, e.changedBefore = e.changedBefore[:0], e.changed
	// Escaped, random bytes take over twice their size. Growing by steps would copy them many times.
	const mostSpare = 4 << 20
	stored := len(e.rows.Row())
	dst = slices.Grow(dst, t.namesSize+stored+min(stored+stored/4, mostSpare))
	for i := range t.columns {
		c, start := &t.columns[i], len(dst)
		if dst, err = c.appendMember(dst, data); err != nil {
			return nil, err
		}
		if !withOld || e.rows.Untouched(c.index) || !e.rows.Before.Has(c.index) {
			continue
		}
		kept := len(e.old)
		if e.old, err = c.appendMember(e.old, &e.rows.Before); err != nil {
			return nil, err
		}
		if bytes.Equal(e.old[kept:], dst[start:]) {
			e.old = e.old[:kept]
		} else {
			e.changed = append(e.changed, c.index)
		}
	}
	if withOld {
		e.old = jsontext.CloseObject(e.old, oldOpening)
	}
	return jsontext.CloseObject(dst, opening), nil
}

// AppendKey appends a name for what an event changes: its database, table and the primary key of its first row.
// It appends nothing for the rows of a table without a primary key.
func (e *Encoder) AppendKey(dst []byte, ev *change.Event) ([]byte, error) {
	if ev.Kind == change.Query {
		return append(jsontext.AppendNames(dst, ev.Statement.Schema, ev.Statement.Table), '}'), nil
	}
	return e.rows.Read(dst, ev, func(dst []byte, ev *change.Event) (_ []byte, err error) {
		out := append(jsontext.AppendNames(dst, ev.Table.Schema, ev.Table.Name), `,"pk":`...)
		opening := len(out)
		for _, c := range change.Derive(ev.Table, newTemplate).columns {
			if image := e.rows.Latest(c.index); image != nil && ev.Table.Columns[c.index].Key {
				if out, err = c.appendMember(out, image); err != nil {
					return nil, err
				}
			}
		}
		if len(out) == opening {
			return dst, nil
		}
		return append(jsontext.CloseObject(out, opening), '}'), nil
	})
}
