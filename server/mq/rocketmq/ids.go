package rocketmq

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"sync/atomic"
	"time"
)

// ids makes message ids in the Java client's layout: ten bytes for the producer, the milliseconds since the month began,
// by which a search for an id starts, and a counter. The client's own count only whole seconds, and repeat under load.
type ids struct {
	producer [10]byte
	count    atomic.Uint64
}

func newIDs() *ids {
	i := new(ids)
	rand.Read(i.producer[:])
	return i
}

func (i *ids) next() string {
	now := time.Now()
	year, month, _ := now.Date()
	id := append(make([]byte, 0, 16), i.producer[:]...)
	id = binary.BigEndian.AppendUint32(id, uint32(now.Sub(time.Date(year, month, 1, 0, 0, 0, 0, time.Local)).Milliseconds()))
	return fmt.Sprintf("%X", binary.BigEndian.AppendUint16(id, uint16(i.count.Add(1))))
}
