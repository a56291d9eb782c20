package shared

import (
	"slices"
	"unsafe"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/internal/change"
)

const (
	// chunkSize is the bytes after which a chunk ends with its transaction, and at twice that in any case.
	chunkSize = 128 << 10
	eventSize = int(unsafe.Sizeof(raw.Event{}))
	// leastSize bounds the number of chunks in the window of a quiet source.
	leastSize = 4 << 10
)

// chunk is a run of events. It does not change once it is in a window.
type chunk struct {
	events []raw.Event
	// from and to are the last boundaries before its start and its end.
	from, to change.Boundary
	// inside is set if it ends within a transaction.
	inside   bool
	passed   change.Position
	size     int
	received int64
}

// samePlace leaves out the time and server id, which a reader may not know of its start.
func samePlace(a, b change.Boundary) bool {
	return a.Position == b.Position && a.GTID == b.GTID && a.FileCreated == b.FileCreated
}

// find returns the index of the first event after a boundary.
func (c *chunk) find(at change.Boundary, byGTID bool) (index int, found bool) {
	if !c.inside && samePlace(c.to, at) {
		return len(c.events), true
	}
	if at.File == "" || c.from.Compare(at.Position) >= 0 || c.to.Compare(at.Position) < 0 {
		return 0, false
	}
	for place := raw.NewPlace(c.from, byGTID); index < len(c.events); index++ {
		if e := &c.events[index]; place.Pass(e) == nil && e.Closes && samePlace(place.Boundary, at) {
			return index + 1, true
		}
	}
	return 0, false
}

// cutter copies a dump's events into chunks.
type cutter struct {
	dump   Dump
	at     raw.Place
	events []raw.Event
	bodies change.Slab
}

// next returns all that has arrived, up to a chunk's size. With an error, it returns what came before that.
func (c *cutter) next() (_ *chunk, err error) {
	cut := &chunk{from: c.at.Boundary}
	for more := true; more && err == nil; more = c.dump.Ready() && cut.size < 2*chunkSize && (c.at.Inside || cut.size < chunkSize) {
		var e *raw.Event
		if e, err = c.dump.Next(); err != nil || e == nil {
			continue
		}
		err = c.at.Pass(e) // the event is kept, so a reader finds the same fault in it
		c.events = append(c.events, *e)
		c.events[len(c.events)-1].Body = c.bodies.Keep(e.Body)
		cut.size, cut.received = cut.size+eventSize+len(e.Body), cut.received+int64(len(e.Body))
	}
	cut.events, cut.to, cut.inside, cut.passed, cut.size = slices.Clone(c.events), c.at.Boundary, c.at.Inside, c.dump.Passed(), max(cut.size, leastSize)
	clear(c.events)
	c.events = c.events[:0]
	return cut, err
}
