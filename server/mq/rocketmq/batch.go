package rocketmq

import (
	"crypto/rand"
	"encoding/binary"
	"sync/atomic"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/canal-server/canal-server/server/mq"
)

// appendBatch appends the body of a batch. The client's own encoder makes a map for each message, and copies it three times.
func (s *sender) appendBatch(dst []byte, messages []*mq.Message) []byte {
	id := s.ids.reserve(len(messages), time.Now())
	for _, m := range messages {
		start := len(dst)
		dst = append(dst, make([]byte, 16)...) // the size, and a magic number, checksum and flag that may stay zero
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(m.Value))), m.Value...)
		dst = append(dst, 0, 0)
		properties := len(dst)
		dst = appendProperty(dst, primitive.PropertyTags, s.Tag)
		dst = appendProperty(dst, primitive.PropertyUniqueClientMessageIdKeyIndex, id.next()) // by which consumers drop repeats
		for _, h := range m.Headers {
			dst = appendProperty(dst, h.Name, h.Value)
		}
		binary.BigEndian.PutUint16(dst[properties-2:], uint16(len(dst)-properties))
		binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start))
	}
	return dst
}

func appendProperty[Text string | []byte](dst []byte, name string, value Text) []byte {
	const afterName, afterValue = 1, 2
	if len(value) == 0 {
		return dst
	}
	return append(append(append(append(dst, name...), afterName), value...), afterValue)
}

// ids makes message ids in the Java client's layout: ten bytes for the producer, the milliseconds since the month began,
// by which a search for an id starts, and a counter. The client's own count only whole seconds, and repeat under load.
type ids struct {
	producer [8]byte
	count    atomic.Uint32
}

func newIDs() *ids {
	i := new(ids)
	rand.Read(i.producer[:])
	return i
}

// An idRange gives the ids of one batch.
type idRange struct {
	id    [16]byte
	count uint32
	text  [32]byte
}

func (i *ids) reserve(count int, now time.Time) idRange {
	r := idRange{count: i.count.Add(uint32(count)) - uint32(count)}
	year, month, _ := now.Date()
	copy(r.id[:], i.producer[:])
	binary.BigEndian.PutUint32(r.id[10:], uint32(now.Sub(time.Date(year, month, 1, 0, 0, 0, 0, now.Location())).Milliseconds()))
	return r
}

// next is valid until the next call. The counter's upper half goes among the producer's bytes, since a millisecond may have any number of ids.
func (r *idRange) next() []byte {
	r.count++
	binary.BigEndian.PutUint16(r.id[8:], uint16(r.count>>16))
	binary.BigEndian.PutUint16(r.id[14:], uint16(r.count))
	for i, b := range r.id {
		const digits = "0123456789ABCDEF"
		r.text[2*i], r.text[2*i+1] = digits[b>>4], digits[b&15]
	}
	return r.text[:]
}
