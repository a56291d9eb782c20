package mq

import (
	"context"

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

// builder turns events into the messages of a batch.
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
	if err == nil && b.records != nil {
		err = b.addRecords(ctx, ev, to)
	} else if err == nil {
		err = b.addEvent(ctx, ev, to)
	}
	if err != nil {
		b.batch.truncate(before)
	}
	return err
}
