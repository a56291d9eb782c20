// Package mq publishes a subscription to a message broker: it routes events, turns them into messages and
// acks them once the broker has confirmed them. It knows no broker; each has a package of its own.
//
// After any failure it starts again from the last ack, so a repeat is always an ordered replay.
package mq

import (
	"context"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/record"
)

// Message is one record for a broker.
type Message struct {
	Topic     string
	Partition int
	// Key is nil unless keys are asked for, and Value is nil for a tombstone.
	Key, Value []byte
	Headers    []Header
	// Time is in milliseconds since the epoch. Zero stands for the time of sending.
	Time int64

	// final is set where the destination's format must not wrap the value.
	final bool
}

// Header is a name and value that go beside a message.
type Header = record.Header

// Size is what counts against Limits.MaxSize.
func (m *Message) Size() int {
	size := len(m.Key) + len(m.Value)
	for _, h := range m.Headers {
		size += len(h.Name) + len(h.Value)
	}
	return size
}

// Limits are what a topic can take.
type Limits struct {
	Partitions int
	// Wraps means that the broker takes any partition, as the remainder after dividing by Partitions.
	Wraps bool
	// MaxSize is the most bytes of one message, and SizeRemedy says how to raise it.
	MaxSize    int
	SizeRemedy string
}

// Shape is what a topic should have if it has to be created.
type Shape struct {
	// Replicas may be zero, for the broker's default.
	Partitions, Replicas int
	// Create asks for that even where other topics are not created.
	Create bool
}

// Broker is a connection to a broker. After an error it is closed, and another is made.
// An error that no retry can heal comes from change.Haltf.
type Broker interface {
	// Limits describes a topic.
	Limits(ctx context.Context, topic string, shape Shape) (Limits, error)
	// Publish sends messages, in order within each partition.
	// The channel yields once: nil when the broker has them all. Until then, their bytes must not change.
	Publish(ctx context.Context, messages []Message) <-chan error
	// Published returns the place of the last Commit that took effect, or zero.
	Published(ctx context.Context) (change.Mark, error)
	// Ping says why the broker cannot be reached, if it cannot.
	Ping(ctx context.Context) error
	Close()
}

// Transactor is a Broker whose messages take effect only when they are committed.
type Transactor interface {
	Broker
	// Commit stores all that was published since the last one together with the place that this reaches. The channel yields once.
	Commit(upTo change.Mark) <-chan error
}
