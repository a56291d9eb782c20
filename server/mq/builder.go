package mq

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/avro"
	"github.com/canal-server/canal-server/protocol/debezium"
	"github.com/canal-server/canal-server/protocol/flat"
	"github.com/canal-server/canal-server/protocol/jdbc"
	"github.com/canal-server/canal-server/protocol/ksql"
	"github.com/canal-server/canal-server/protocol/maxwell"
	"github.com/canal-server/canal-server/protocol/record"
)

// Content says what messages hold.
type Content struct {
	Format   Format
	OmitGTID bool
	Maxwell  maxwell.Options
	Debezium debezium.Options
	// Types is for Avro and ksqlDB's JSON. Registry is nil if there is none, or the broker takes only text.
	Types    jdbc.Options
	Registry Registry
	// Keys and IDs each give every row a message of its own, as all formats but Canal's always do.
	Keys, IDs bool
	// BrokerHasKeys gives ksqlDB's records theirs, even without Keys.
	BrokerHasKeys bool
	// CommitTime gives a message the time of its transaction.
	CommitTime bool
	// DeadLetterTopic, if set, takes a note of each change that is too large, in place of a halt.
	DeadLetterTopic string
}

// builder turns events into the messages of a batch. To spread an event over partitions or to make it fit,
// it cuts the event itself into smaller ones, so a format only ever encodes a whole event.
type builder struct {
	Content
	targets *targets
	// encoder is nil unless the format's messages may hold many rows.
	encoder encoder
	keys    flat.Encoder
	rows    change.RowReader

	// records is that one of the encoders after it which has the current event, or nil.
	records  record.Encoder
	maxwell  maxwell.Encoder
	avro     avro.Encoder
	debezium debezium.Encoder
	results  ksql.Encoder
	// record and partition are the latest that it gave.
	record    record.Record
	partition int
	murmur2   kgo.TopicPartitioner
	hashed    kgo.Record

	// at is the place before the event that is being added.
	at    change.Mark
	batch *batch

	pieces  []piece
	scratch []byte
}

// piece is some of an event's rows, all for one partition.
type piece struct {
	partition int
	rows      []byte
}

func newBuilder(content Content, at change.Mark, to *targets) builder {
	return builder{
		Content: content, at: at, targets: to, encoder: newEncoder(content),
		maxwell:  maxwell.Encoder{Options: content.Maxwell, Keys: content.Keys},
		avro:     avro.Encoder{Options: content.Types},
		debezium: debezium.Encoder{Options: content.Debezium},
		results:  ksql.Encoder{Options: ksql.Options{Options: content.Types, Keys: content.BrokerHasKeys}},
	}
}

// begin starts on an empty batch.
func (b *builder) begin(empty *batch, number int64) {
	if b.batch = empty; b.encoder != nil {
		b.encoder.begin(number)
	}
}

func (b *builder) finish() {
	if b.encoder != nil {
		b.encoder.finish(b.batch, func(topic string) int { return b.targets.byTopic[topic].MaxSize })
	}
	b.batch.messages = append(b.batch.messages, b.batch.letters...)
}

// add appends all of an event's messages, or none.
func (b *builder) add(ctx context.Context, ev *change.Event) error {
	if ev.Kind == change.Progress || b.Format.isKeyed() && !ev.HasRows() {
		return nil
	}
	before := b.batch.extent()
	to, err := b.targets.of(ctx, ev)
	if err == nil {
		b.records, err = b.recordsFor(ctx, ev, to)
	}
	if err == nil {
		err = b.spread(ctx, ev, to)
	}
	if err != nil {
		b.batch.truncate(before)
	}
	return err
}

func (b *builder) spread(ctx context.Context, ev *change.Event, to *target) error {
	switch {
	case b.records != nil:
		return b.addRecords(ctx, ev, to)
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
	case !b.targets.router.DDLEverywhere || ev.Kind != change.Query || !ev.Statement.Class.IsTableDDL():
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

func (b *builder) timeOf(ev *change.Event) int64 {
	if b.CommitTime {
		return ev.Committed
	}
	return 0
}

var snapshotHeaders = []Header{{Name: "canal.snapshot", Value: []byte("true")}}

func (b *builder) headers(ev *change.Event, piece int) (headers []Header) {
	if out, start := b.batch, len(b.batch.bytes); b.IDs {
		out.bytes = appendEventID(out.bytes, b.at.Checkpoint, ev, piece)
		headers = []Header{{Name: "canal.event.id", Value: out.bytes[start:]}, {Name: "canal.source", Value: []byte(b.at.Source)}}
	}
	switch {
	case ev.Snapshot == nil || b.Format == Maxwell || b.Format == Debezium: // whose values say it
		return headers
	case headers == nil:
		return snapshotHeaders
	}
	return append(headers, snapshotHeaders...)
}

// appendEventID names a row by the place before its transaction commits, so ids sort in delivery order even with XA.
func appendEventID(dst []byte, before change.Checkpoint, ev *change.Event, piece int) []byte {
	row := int64(piece)
	if ev.Snapshot != nil {
		row += ev.Snapshot.FirstRow
	}
	at := before.Reached()
	file := at.File[strings.LastIndexByte(at.File, '.')+1:]
	return fmt.Appendf(dst, "%010s-%013d-%010d-%019d", file, at.Offset, ev.Step, row)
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
