package mq

import (
	"context"
	"slices"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/record"
)

// piece is some of an event's rows, all for one partition.
type piece struct {
	partition int
	rows      []byte
}

// addEvent appends an event in a format whose messages may hold many rows. To spread it over partitions or to make it fit,
// it cuts the event itself into smaller ones, so a format only ever encodes a whole event.
func (b *builder) addEvent(ctx context.Context, ev *change.Event, to *target) error {
	switch {
	case !ev.HasRows():
		for _, partition := range b.statementPartitions(ev, to) {
			if err := b.emit(ctx, ev, to, partition, 0); err != nil {
				return err
			}
		}
		return nil
	case to.columns == nil && (to.stream == nil || to.partitions == 1) && !b.Keys && !b.IDs:
		return b.emit(ctx, ev, to, to.rows, 0)
	}
	if err := b.cut(ev, to); err != nil {
		return ev.Undeliverable(err)
	}
	part := *ev
	for i, p := range b.pieces {
		part.Rows = p.rows
		if err := b.emit(ctx, &part, to, p.partition, i); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) statementPartitions(ev *change.Event, to *target) []int {
	switch {
	case !b.targets.router.DDLEverywhere || !ev.IsTableDDL():
		return []int{to.statements}
	case to.columns == nil:
		return []int{to.rows}
	}
	all := make([]int, to.partitions)
	for i := range all {
		all[i] = i
	}
	return all
}

// cut sorts an event's rows into pieces: one for each partition, or for each row.
func (b *builder) cut(ev *change.Event, to *target) error {
	b.pieces = b.pieces[:0]
	b.rows.Open(ev)
	defer b.rows.Close()
	for b.rows.Next() {
		partition, err := b.rowPartition(to)
		if err != nil {
			return err
		}
		i := -1
		if !b.Keys && !b.IDs {
			i = slices.IndexFunc(b.pieces, func(p piece) bool { return p.partition == partition })
		}
		if i < 0 {
			i = len(b.pieces)
			b.pieces = slices.Grow(b.pieces, 1)[:i+1] // with the memory that this piece had last time
			b.pieces[i] = piece{partition, append(record.Reuse(b.pieces[i].rows), b.rows.Head()...)}
		}
		b.pieces[i].rows = append(b.pieces[i].rows, b.rows.Row()...)
	}
	return b.rows.Close()
}

func (b *builder) rowPartition(to *target) (int, error) {
	switch {
	case to.stream != nil:
		return b.resultPartition(&b.rows, to)
	case to.columns == nil:
		return to.rows, nil
	}
	hash, err := hashRow(&b.rows, to.hashed, &b.scratch)
	return partitionOf(to.seed^hash, to.partitions), err
}

// emit appends an event as one message, or as several if it is too large. Piece is its number in the binlog's event.
func (b *builder) emit(ctx context.Context, ev *change.Event, to *target, partition, piece int) error {
	const expansion = 8 // text with names is some times larger than an image
	b.batch.makeRoom(expansion * len(ev.Rows))
	start := len(b.batch.bytes)
	m, err := b.encode(ev, piece)
	m.Topic, m.Partition = to.topic, partition
	switch {
	case err != nil:
		return ev.Undeliverable(err)
	case len(m.Value) == 0:
		return nil
	case partition >= to.limits.Partitions && !to.limits.Wraps:
		return change.Haltf("%s belongs on partition %d of topic %s, which has %d; add partitions until it has %d, or lower canal.mq.partitionsNum, and restart",
			b.describe(ev), partition, to.topic, to.limits.Partitions, to.partitions)
	case m.Size() <= to.limits.MaxSize && len(b.encoder.Breaks()) == 0:
		if b.batch.messages = append(b.batch.messages, m); ev.HasRows() {
			b.batch.rows += int64(b.encoder.Rows())
		}
		return nil
	}
	b.batch.bytes = b.batch.bytes[:start]
	parts := b.split(ev, b.encoder.Breaks())
	if parts == nil {
		return b.tooLarge(ctx, ev, to, m.Size())
	}
	for i := range parts {
		if err := b.emit(ctx, &parts[i], to, partition, piece); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) encode(ev *change.Event, piece int) (m Message, err error) {
	out := b.batch
	if m.Value, err = out.keep(b.encoder.Append(out.bytes, ev)); err != nil {
		return m, err
	}
	if b.Keys && (ev.Table != nil || ev.Statement != nil) {
		if m.Key, err = out.keep(b.keys.AppendKey(out.bytes, ev)); len(m.Key) == 0 {
			m.Key = nil
		}
	}
	m.Headers, m.Time = b.headers(ev, piece), b.timeOf(ev)
	return m, err
}

// split cuts an event at places in its Rows, or in half if there are none. It returns nil for an event
// that does not have two rows. The event has been read once without an error.
func (b *builder) split(ev *change.Event, places []int) (parts []change.Event) {
	if !ev.HasRows() {
		return nil
	}
	b.rows.Open(ev)
	defer b.rows.Close()
	if len(places) == 0 {
		second := 0
		for b.rows.Next() && b.rows.Unread() > 0 {
			if second = b.rows.Unread(); second <= len(ev.Rows)/2 {
				break
			}
		}
		if second == 0 {
			return nil
		}
		places = []int{len(ev.Rows) - second}
	}
	part, from := *ev, len(b.rows.Head())
	for _, to := range append(slices.Clip(places), len(ev.Rows)) {
		part.Rows, from = slices.Concat(b.rows.Head(), ev.Rows[from:to]), to
		parts = append(parts, part)
	}
	return parts
}
