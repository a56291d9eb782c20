// Package avro writes rows as Kafka Connect's JDBC source does with the Avro converter, and adds keys and tombstones.
package avro

import (
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/jdbc"
	"github.com/canal-server/canal-server/protocol/record"
)

// beforeHeader has the old row of an update or delete in a table that has no key.
const beforeHeader = "canal.before"

// Encoder is a record.Encoder.
type Encoder struct {
	jdbc.Options
	record.Walker
	// KeyID and ValueID are the registry's for the Schemas of the event that is opened.
	KeyID, ValueID uint32

	template *template
}

type template struct {
	key, value *Schema
	keyColumns []int
	err        error
}

func (e *Encoder) templateOf(table *change.Table) *template {
	return change.DeriveFor(table, e.Options, newTemplate)
}

func newTemplate(table *change.Table, options jdbc.Options) *template {
	t := &template{keyColumns: record.KeyOf(table)}
	if t.value, t.err = NewSchema("", recordName(table.Name), options.Columns(table)); t.err != nil {
		return t
	}
	if t.value.nameTable(table); t.keyColumns == nil {
		return t
	}
	var key []jdbc.Column
	for _, i := range t.keyColumns {
		key = append(key, options.Column(table, i))
	}
	t.key, t.err = newSchema(Name(table.Schema)+"."+Name(table.Name), "Key", key, (*jdbc.Column).MayBeZeroDate)
	return t
}

// Schemas returns those of a table's records. Key is nil if it has none.
func (e *Encoder) Schemas(table *change.Table) (key, value *Schema, err error) {
	t := e.templateOf(table)
	return t.key, t.value, t.err
}

// Open starts on an event whose Schemas are registered.
func (e *Encoder) Open(ev *change.Event) {
	e.template = e.templateOf(ev.Table)
	e.Start(ev, e.template.keyColumns, record.OnlyTombstone)
}

// AppendRecord implements record.Encoder.
func (e *Encoder) AppendRecord(dst []byte, r *record.Record) (_ []byte, err error) {
	t, start := e.template, len(dst)
	switch {
	case t.key != nil:
		if dst, err = t.key.Append(dst, e.KeyID, e.Image()); err != nil {
			return nil, err
		}
		r.Key = dst[start:]
	case e.Event.Kind != change.Insert:
		if dst, err = t.value.Append(dst, e.ValueID, &e.Rows().Before); err != nil {
			return nil, err
		}
		r.Header = record.Header{Name: beforeHeader, Value: dst[start:]}
	}
	if start = len(dst); e.Role != record.Tombstone {
		if dst, err = t.value.Append(dst, e.ValueID, e.Image()); err != nil {
			return nil, err
		}
		r.Value = dst[start:]
	}
	return dst, nil
}
