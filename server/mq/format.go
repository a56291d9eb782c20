package mq

import (
	"time"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol"
	"github.com/canal-server/canal-server/protocol/entry"
	"github.com/canal-server/canal-server/protocol/flat"
)

// Format names the form of messages.
type Format string

// The formats.
const (
	Flat     Format = "flat"
	Protobuf Format = "protobuf"
	Maxwell  Format = "maxwell"
	Avro     Format = "avro"
	Debezium Format = "debezium-json"
)

// isKeyed reports whether the format has only rows, whose keys choose their partitions.
func (f Format) isKeyed() bool { return f == Avro || f == Debezium }

// encoder writes a format whose messages may hold many rows.
type encoder interface {
	begin(batchID int64)
	// Append appends an event's value, or nothing if the format has none for it.
	Append(dst []byte, ev *change.Event) ([]byte, error)
	// Rows counts those of the last row change appended.
	Rows() int
	// Breaks lists the places in the last event's Rows where the format wants another message to start.
	Breaks() []int
	// finish may rewrite the batch's messages, making each at most slack bytes longer.
	finish(b *batch, limits func(topic string) int)
}

// slack is the room that a value leaves for its format's wrapping.
const slack = 32

// newEncoder returns nil for a format that has a message for each row.
func newEncoder(content Content) encoder {
	switch content.Format {
	case Protobuf:
		return &packetEncoder{Encoder: entry.NewEncoder()}
	case Flat:
		return &flatEncoder{flat.Encoder{OmitGTID: content.OmitGTID}}
	}
	return nil
}

type flatEncoder struct{ flat.Encoder }

func (e *flatEncoder) begin(batchID int64) { e.Stamp(batchID, time.Now().UnixMilli()) }

func (*flatEncoder) finish(*batch, func(string) int) {}

// packetEncoder joins a batch's entries into one packet for each topic and partition, as far as they fit.
type packetEncoder struct {
	*entry.Encoder
	batchID int64
}

func (e *packetEncoder) begin(batchID int64) { e.batchID = batchID }

func (*packetEncoder) Breaks() []int { return nil }

func (e *packetEncoder) finish(b *batch, limits func(topic string) int) {
	type place struct {
		topic     string
		partition int
	}
	type packet struct {
		Message
		entries [][]byte
		bytes   int
	}
	var packets []*packet
	open := map[place]*packet{}
	for _, m := range b.messages {
		p := open[place{m.Topic, m.Partition}]
		// A key or an id names one row, so such a message takes no others.
		if p == nil || m.final || p.final || m.Time != p.Time || m.Size() > len(m.Value) || p.Size() > len(p.Value) || p.bytes+len(m.Value) > min(limits(m.Topic), chunkSize-slack) {
			p = &packet{Message: m}
			packets, open[place{m.Topic, m.Partition}] = append(packets, p), p
		}
		p.entries, p.bytes = append(p.entries, m.Value), p.bytes+len(m.Value)
	}
	b.messages = b.messages[:0]
	for _, p := range packets {
		if p.final {
			b.messages = append(b.messages, p.Message)
			continue
		}
		b.makeRoom(p.bytes + slack)
		start := len(b.bytes)
		b.bytes = protocol.AppendPacketHead(b.bytes, e.batchID, p.bytes)
		for _, encoded := range p.entries {
			b.bytes = append(b.bytes, encoded...)
		}
		p.Value = b.bytes[start:]
		b.messages = append(b.messages, p.Message)
	}
}
