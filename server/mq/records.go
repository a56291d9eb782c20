package mq

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/record"
)

// addRecords appends an event in a format that has a message for each row, so the event needs no cutting.
func (b *builder) addRecords(ctx context.Context, ev *change.Event, to *target) (err error) {
	b.records.Open(ev)
	for number := 0; err == nil && b.records.Next(); number++ {
		err = b.addRecord(ctx, ev, to, number)
	}
	if closeErr := b.records.Close(); closeErr != nil {
		return cmp.Or(err, ev.Undeliverable(closeErr))
	}
	if ev.HasRows() {
		b.batch.rows += int64(b.records.Rows().Count)
	}
	return err
}

func (b *builder) addRecord(ctx context.Context, ev *change.Event, to *target, number int) error {
	b.batch.makeRoom(0)
	out, start, r := b.batch, len(b.batch.bytes), &b.record
	*r = record.Record{}
	_, err := out.keep(b.records.AppendRecord(out.bytes, r))
	if err == nil && to.limits.Partitions == 1 {
		b.partition = 0
	} else if err == nil {
		err = b.choosePartition(to, number)
	}
	if err != nil {
		return ev.Undeliverable(err)
	}
	m := Message{Topic: to.topic, Partition: b.partition, Value: r.Value, Headers: b.headers(ev, number), Time: b.timeOf(ev), final: true}
	if b.BrokerHasKeys {
		m.Key = r.Key
	}
	if r.Header.Name != "" {
		m.Headers = append(slices.Clip(m.Headers), r.Header)
	}
	switch {
	case m.Size() > to.limits.MaxSize:
		out.bytes = out.bytes[:start]
		return b.tooLarge(ctx, b.current(ev), to, m.Size())
	case ev.Kind == change.Query && b.targets.router.DDLEverywhere:
		for m.Partition = range to.limits.Partitions {
			out.messages = append(out.messages, m)
		}
	default:
		out.messages = append(out.messages, m)
	}
	return nil
}

// current returns an event that has only the current record's row.
func (b *builder) current(ev *change.Event) *change.Event {
	current := *ev
	if rows := b.records.Rows(); ev.HasRows() {
		current.Rows = slices.Concat(rows.Head(), rows.Row())
	}
	return &current
}

func (b *builder) choosePartition(to *target, number int) (err error) {
	switch spread := b.targets.router.Spread; {
	case to.stream != nil:
		b.partition, err = b.resultPartition(b.records.Rows(), to)
	case spread == nil:
		b.partition = b.keyPartition(b.record.Key, to)
	case number == 0 || spread.variesByRow():
		b.scratch, err = b.maxwell.AppendPartitionText(b.scratch[:0], &spread.Partitioning)
		b.partition = partitionOf(spread.hash(b.scratch), to.limits.Partitions)
	}
	return err
}

// resultPartition is ksqlDB's for the current row of a join, in every format.
func (b *builder) resultPartition(rows *change.RowReader, to *target) (_ int, err error) {
	var found bool
	if b.scratch, found, err = b.results.AppendKey(slices.Grow(b.scratch[:0], 1), to.table, &rows.After); !found {
		return to.rows, err
	}
	return b.keyPartition(b.scratch, to), err
}

// keyPartition is what Kafka's Java client chooses for a key. A table's records without one share a partition, to stay in order.
func (b *builder) keyPartition(key []byte, to *target) int {
	if key == nil {
		return to.rows
	}
	if b.murmur2 == nil {
		b.murmur2 = kgo.StickyKeyPartitioner(nil).ForTopic("")
	}
	b.hashed.Key = key
	return b.murmur2.Partition(&b.hashed, to.limits.Partitions)
}
