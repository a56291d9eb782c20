// Package debezium writes rows as Debezium's MySQL connector does with Kafka Connect's JSON converter.
package debezium

import (
	"strconv"
	"time"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/jsontext"
	"github.com/canal-server/canal-server/protocol/record"
)

// Options are the connector's and the converter's.
type Options struct {
	// Prefix is topic.prefix.
	Prefix string
	// Decimals is decimal.handling.mode, and Binaries is binary.handling.mode.
	Decimals, Binaries     string
	PreciseUnsigned        bool
	KeySchema, ValueSchema bool
	Tombstones             bool
	// Keys says that the broker has them, and so can have tombstones.
	Keys bool
}

// Encoder is a record.Encoder.
type Encoder struct {
	Options
	record.Walker

	template *template
	// source and tail are what the event's records share, before and after the number of their row.
	source, tail []byte
	// times is the end of a value that is written in the millisecond now.
	times   []byte
	now     int64
	scratch []byte
}

// Open implements record.Encoder.
func (e *Encoder) Open(ev *change.Event) {
	e.template, e.scratch = change.DeriveFor(ev.Table, e.Options, newTemplate), record.Reuse(e.scratch)
	removal := record.OnlyDelete
	if e.Tombstones && e.Keys {
		removal = record.DeleteAndTombstone
	}
	e.Start(ev, e.template.keyColumns, removal)
	e.source, e.tail = e.appendSource(e.source[:0], ev), appendTail(e.tail[:0], ev)
	if now := time.Now().UnixMilli(); now != e.now {
		e.now, e.times = now, appendFinerTimes(strconv.AppendInt(append(e.times[:0], `","ts_ms":`...), now, 10), now)
	}
}

func appendFinerTimes(dst []byte, millis int64) []byte {
	dst = strconv.AppendInt(append(dst, `,"ts_us":`...), millis*1e3, 10)
	return strconv.AppendInt(append(dst, `,"ts_ns":`...), millis*1e6, 10)
}

func (e *Encoder) appendSource(dst []byte, ev *change.Event) []byte {
	dst = strconv.AppendInt(append(dst, e.template.sourceHead...), ev.Committed, 10)
	dst = strconv.AppendBool(append(dst, `,"snapshot":"`...), ev.Snapshot != nil)
	dst = append(appendFinerTimes(append(dst, e.template.database...), ev.Committed), e.template.table...)
	serverID := ev.ServerID
	if ev.Snapshot != nil {
		serverID = 0
	}
	dst = append(strconv.AppendUint(dst, uint64(serverID), 10), `,"gtid":`...)
	if ev.GTID != nil && ev.GTID.Current != "" && ev.Snapshot == nil {
		dst = jsontext.AppendString(dst, ev.GTID.Current)
	} else {
		dst = append(dst, "null"...)
	}
	dst = jsontext.AppendString(append(dst, `,"file":`...), ev.Log.Name)
	return append(strconv.AppendInt(append(dst, `,"pos":`...), ev.Offset, 10), `,"row":`...)
}

func appendTail(dst []byte, ev *change.Event) []byte {
	if dst = append(dst, `,"thread":`...); ev.Thread == 0 {
		dst = append(dst, "null"...)
	} else {
		dst = strconv.AppendUint(dst, uint64(ev.Thread), 10)
	}
	return append(dst, `,"query":null},"transaction":null,"op":"`...)
}

// AppendRecord implements record.Encoder.
func (e *Encoder) AppendRecord(dst []byte, r *record.Record) (_ []byte, err error) {
	start := len(dst)
	if e.Role != record.Tombstone {
		if dst, err = e.appendValue(dst); err != nil {
			return nil, err
		}
		r.Value = dst[start:]
	}
	if e.template.key == nil {
		return dst, nil
	}
	start = len(dst)
	if dst, err = e.appendKey(append(dst, e.template.keyHead...), e.Image()); err != nil {
		return nil, err
	}
	if e.KeySchema {
		dst = append(dst, '}')
	}
	r.Key, start = dst[start:], len(dst)
	switch {
	case e.Role == record.Leaving, e.Role == record.Tombstone && e.Event.Kind == change.Update:
		r.Header.Name = "__debezium.newkey"
		dst, err = e.appendKey(dst, &e.Rows().After)
	case e.Role == record.Arriving:
		r.Header.Name = "__debezium.oldkey"
		dst, err = e.appendKey(dst, &e.Rows().Before)
	}
	if err == nil {
		r.Header.Value = dst[start:]
	}
	return dst, err
}

func (e *Encoder) appendKey(dst []byte, row *change.Image) ([]byte, error) {
	out, err := e.appendStruct(dst, e.template.key, row)
	if err != nil {
		return nil, err
	}
	return escapeAsJackson(out, len(dst)), nil
}

func (e *Encoder) operation() byte {
	switch ev := e.Event; {
	case ev.Snapshot != nil:
		return 'r'
	case ev.Kind == change.Insert || e.Role == record.Arriving:
		return 'c'
	case ev.Kind == change.Delete || e.Role == record.Leaving:
		return 'd'
	}
	return 'u'
}

func (e *Encoder) appendValue(dst []byte) (_ []byte, err error) {
	op, rows := e.operation(), e.Rows()
	if dst, err = e.appendImage(append(dst, e.template.valueHead...), &rows.Before, op == 'u' || op == 'd'); err != nil {
		return nil, err
	}
	if dst, err = e.appendImage(append(dst, `,"after":`...), &rows.After, op != 'd'); err != nil {
		return nil, err
	}
	row := rows.Count - 1
	if op == 'r' {
		row = 0
	}
	dst = append(strconv.AppendInt(append(dst, e.source...), int64(row), 10), e.tail...)
	if dst = append(append(append(dst, op), e.times...), '}'); e.ValueSchema {
		dst = append(dst, '}')
	}
	return dst, nil
}

func (e *Encoder) appendImage(dst []byte, row *change.Image, exists bool) ([]byte, error) {
	if !exists {
		return append(dst, "null"...), nil
	}
	return e.appendStruct(dst, e.template.columns, row)
}

func (e *Encoder) appendStruct(dst []byte, columns []column, row *change.Image) (_ []byte, err error) {
	start := len(dst)
	for i := range columns {
		c, image := &columns[i], row
		if !row.Has(c.index) {
			if image, err = row.Need(c.index); err != nil {
				return nil, err
			}
		}
		if dst = append(dst, c.member...); image.IsNull(c.index) {
			dst = append(dst, "null"...)
		} else if dst, err = c.write(e, dst, c, image); err != nil {
			return nil, err
		}
	}
	return jsontext.CloseObject(dst, start), nil
}
