// Package ksql writes the results of a join as ksqlDB does, in Avro or JSON.
package ksql

import (
	"strconv"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/change/javafloat"
	"github.com/canal-server/canal-server/protocol/avro"
	"github.com/canal-server/canal-server/protocol/jdbc"
	"github.com/canal-server/canal-server/protocol/jsontext"
	"github.com/canal-server/canal-server/protocol/record"
)

// Options say what records hold.
type Options struct {
	jdbc.Options
	// Keys says that the broker has them. Otherwise the join key stays in the value.
	Keys bool
}

// Encoder is a record.Encoder for tables that have a Stream.
type Encoder struct {
	Options
	record.Walker
	// Avro is for the event that is opened, and ValueID is then the registry's for its Schema.
	Avro    bool
	ValueID uint32

	template *template
	scratch  []byte
}

type template struct {
	key     *jdbc.Column
	columns []jdbc.Column
	// names has a comma, the quoted name and a colon for each column.
	names  []string
	schema *avro.Schema
	err    error
}

func (e *Encoder) templateOf(table *change.Table) *template {
	return change.DeriveFor(table, e.Options, newTemplate)
}

func newTemplate(table *change.Table, options Options) *template {
	t := &template{columns: options.Columns(table)}
	for i := range t.columns {
		switch c := &t.columns[i]; c.Type {
		case jdbc.Int8, jdbc.Int16:
			c.Type = jdbc.Int32
		case jdbc.Float:
			c.Type = jdbc.Double
		}
	}
	if table.Stream.Keyed && len(t.columns) > 0 && t.columns[0].Index == 0 {
		if t.key = &t.columns[0]; options.Keys {
			t.columns = t.columns[1:]
		}
	}
	for _, c := range t.columns {
		t.names = append(t.names, string(jsontext.AppendName(nil, c.Name)))
	}
	t.schema, t.err = avro.NewSchema("io.confluent.ksql.avro_schemas", "KsqlDataSourceSchema", t.columns)
	return t
}

// Schema returns that of a table's values in Avro.
func (e *Encoder) Schema(table *change.Table) (*avro.Schema, error) {
	t := e.templateOf(table)
	return t.schema, t.err
}

// Open implements record.Encoder.
func (e *Encoder) Open(ev *change.Event) {
	e.template, e.scratch = e.templateOf(ev.Table), record.Reuse(e.scratch)
	e.Start(ev, nil, record.OnlyDelete)
}

// AppendRecord implements record.Encoder.
func (e *Encoder) AppendRecord(dst []byte, r *record.Record) (_ []byte, err error) {
	row, start := e.Image(), len(dst)
	if e.Avro {
		dst, err = e.template.schema.Append(dst, e.ValueID, row)
	} else {
		dst, err = e.appendObject(dst, row)
	}
	if err != nil {
		return nil, err
	}
	if r.Value, start = dst[start:], len(dst); !e.Keys {
		return dst, nil
	}
	dst, found, err := e.AppendKey(dst, e.Event.Table, row)
	if found && err == nil {
		r.Key, err = dst[start:], e.template.checkKey(row)
	}
	return dst, err
}

func (e *Encoder) appendObject(dst []byte, row *change.Image) (_ []byte, err error) {
	start := len(dst)
	for i, name := range e.template.names {
		if dst, err = e.appendJSON(append(dst, name...), &e.template.columns[i], row); err != nil {
			return nil, err
		}
	}
	return jsontext.CloseObject(dst, start), nil
}

func (e *Encoder) appendJSON(dst []byte, c *jdbc.Column, row *change.Image) (out []byte, err error) {
	switch {
	case row.IsNull(c.Index):
	case c.Type.IsInteger():
		if n, isNull, err := c.Integer(row); !isNull {
			return strconv.AppendInt(dst, n, 10), err
		}
	case c.Type == jdbc.Double:
		return javafloat.Append(dst, row.Float(c.Index), 64), nil
	case c.Type == jdbc.Decimal:
		return row.AppendFixed(dst, c.Index)
	case c.Type == jdbc.Bytes:
		e.scratch, err = c.AppendBytes(e.scratch[:0], row)
		return jsontext.AppendBase64(dst, e.scratch), err
	default:
		out, err = c.AppendBytes(append(dst, '"'), row)
		return jsontext.CloseString(out, len(dst), err)
	}
	return append(dst, "null"...), nil
}
