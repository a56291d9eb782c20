package store

import (
	"sync"

	"github.com/canal-server/canal-server/internal/change"
)

// Seq numbers the events of a subscription. No number is used twice.
type Seq uint64

const chunkLength = 256

type chunk [chunkLength]change.Event

// emptyChunks halves what small transactions leave to the collector.
var emptyChunks = sync.Pool{New: func() any { return new(chunk) }}

// ring is a queue of events that is measured in bytes. A slot is not written again while anyone may be looking at it,
// so a slice of events stays valid without the lock.
type ring struct {
	chunks []*chunk
	// The ring holds the events from first up to, not including, next.
	first, next Seq
	size        int
	// Events before contested have been shown to several consumers. One may still be reading what another has acked.
	contested Seq
}

func (r *ring) empty() bool { return r.first == r.next }

func (r *ring) slot(seq Seq) (which, index int) {
	return int(seq/chunkLength - r.first/chunkLength), int(seq % chunkLength)
}

func (r *ring) push(event *change.Event) {
	which, index := r.slot(r.next)
	if which == len(r.chunks) {
		r.chunks = append(r.chunks, emptyChunks.Get().(*chunk))
	}
	r.chunks[which][index] = *event
	r.next++
	r.size += event.Size()
}

// run returns the events that lie side by side from one on, short of end.
func (r *ring) run(from, end Seq) []change.Event {
	if from >= end {
		return nil
	}
	which, index := r.slot(from)
	return r.chunks[which][index:min(index+int(end-from), chunkLength)]
}

// release drops the events before end, showing them to visit first.
func (r *ring) release(end Seq, visit func([]change.Event)) {
	for r.first < end {
		events := r.run(r.first, end)
		visit(events)
		for i := range events {
			r.size -= events[i].Size()
		}
		if r.first += Seq(len(events)); r.first%chunkLength == 0 {
			if r.first >= r.contested+chunkLength {
				*r.chunks[0] = chunk{}
				emptyChunks.Put(r.chunks[0])
			}
			r.chunks[0] = nil
			r.chunks = r.chunks[1:]
		}
	}
	r.dropReleased()
}

// dropReleased replaces a half-released chunk if the released events hold much memory.
func (r *ring) dropReleased() {
	const worthCopying = 256 << 10
	if len(r.chunks) == 0 {
		return
	}
	_, index := r.slot(r.first)
	released := 0
	for i := range r.chunks[0][:index] {
		released += len(r.chunks[0][i].Rows)
	}
	if released > worthCopying {
		kept := new(chunk)
		copy(kept[index:], r.chunks[0][index:])
		r.chunks[0] = kept
	}
}

// discard drops every event, and skips numbers so that nothing read earlier can be taken for current.
func (r *ring) discard() {
	next := r.next + 1
	*r = ring{first: next, next: next}
}
