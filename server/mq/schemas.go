package mq

import (
	"context"
	"fmt"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/avro"
	"github.com/canal-server/canal-server/protocol/record"
)

// Registry gives an Avro schema its id under a subject. It is asked for each event, so it must remember.
type Registry func(ctx context.Context, subject, schema string) (uint32, error)

// recordsFor returns the encoder for an event, with its schemas registered, or nil if its messages may hold many rows.
func (b *builder) recordsFor(ctx context.Context, ev *change.Event, to *target) (_ record.Encoder, err error) {
	switch s := to.stream; {
	case s != nil && (s.Format != "" || b.Format == Avro):
		if b.results.Avro = s.Format != "JSON"; b.results.Avro {
			err = b.registerResults(ctx, ev.Table, to)
		}
		return &b.results, err
	case b.Format == Avro:
		return &b.avro, b.registerRows(ctx, ev.Table, to)
	case b.Format == Debezium:
		return &b.debezium, nil
	case b.Format == Maxwell:
		return &b.maxwell, nil
	}
	return nil, nil
}

func (b *builder) registerResults(ctx context.Context, table *change.Table, to *target) error {
	schema, err := b.results.Schema(table)
	if err == nil {
		b.results.ValueID, err = b.Registry(ctx, to.valueSubject, schema.Text)
	}
	return aboutTable(table, err)
}

func (b *builder) registerRows(ctx context.Context, table *change.Table, to *target) (err error) {
	var key, value *avro.Schema
	if key, value, err = b.avro.Schemas(table); err == nil {
		b.avro.ValueID, err = b.Registry(ctx, to.valueSubject, value.Text)
	}
	if err == nil && key != nil {
		b.avro.KeyID, err = b.Registry(ctx, to.keySubject, key.Text)
	}
	return aboutTable(table, err)
}

func aboutTable(table *change.Table, err error) error {
	if err != nil {
		return fmt.Errorf("table %s.%s: %w", table.Schema, table.Name, err)
	}
	return nil
}
