package mq

import (
	"cmp"
	"context"

	"github.com/twmb/murmur3"

	"github.com/canal-server/canal-server/internal/change"
)

// addRecords appends an event in Maxwell's format. That has a message for each row, so the event needs no cutting.
func (b *builder) addRecords(ctx context.Context, ev *change.Event, to *target) (err error) {
	b.records.Open(ev)
	partition, varies := 0, b.targets.router.Spread.variesByRow()
	for row := 0; err == nil && b.records.Next(); row++ {
		if row == 0 || varies {
			if partition, err = b.recordPartition(to); err != nil {
				err = ev.Undeliverable(err)
				break
			}
		}
		err = b.addRecord(ctx, ev, to, partition, row)
	}
	if closeErr := b.records.Close(); closeErr != nil {
		return cmp.Or(err, ev.Undeliverable(closeErr))
	}
	return err
}

func (b *builder) addRecord(ctx context.Context, ev *change.Event, to *target, partition, row int) (err error) {
	out, start := b.batch, len(b.batch.bytes)
	m := Message{Topic: to.topic, Partition: partition}
	if m.Value, err = out.keep(b.records.AppendValue(out.bytes)); err == nil && b.Keys {
		m.Key, err = out.keep(b.records.AppendKey(out.bytes))
	}
	if err != nil {
		return ev.Undeliverable(err)
	}
	switch m.Headers = b.headers(ev, row); {
	case m.Size() > to.limits.MaxSize:
		out.bytes = out.bytes[:start]
		return b.tooLarge(ctx, b.records.Current(), to, m.Size())
	case ev.HasRows():
		out.messages, out.rows = append(out.messages, m), out.rows+1
	case ev.Kind == change.Query && b.targets.router.DDLEverywhere:
		for m.Partition = range to.limits.Partitions {
			out.messages = append(out.messages, m)
		}
	default:
		out.messages = append(out.messages, m)
	}
	return nil
}

func (b *builder) recordPartition(to *target) (_ int, err error) {
	if to.limits.Partitions == 1 {
		return 0, nil
	}
	spread := b.targets.router.Spread
	b.scratch, err = b.records.AppendPartitionText(b.scratch[:0], &spread.Partitioning)
	return partitionOf(spread.hash(b.scratch), to.limits.Partitions), err
}

func (s *Spread) variesByRow() bool {
	return s.By == "primary_key" || s.By == "column" || s.By == "random"
}

func (s *Spread) hash(text []byte) int32 {
	if s.Murmur3 {
		const maxwellsSeed = 25342
		return int32(murmur3.SeedSum32(maxwellsSeed, text))
	}
	return javaHash(text)
}
