package store

import "github.com/canal-server/canal-server/internal/change"

// Seq numbers the events of a subscription. No number is used twice.
type Seq uint64

const chunkLength = 256

// ring is a queue of events that is measured in bytes. A slot is written once and then left to the collector,
// so a slice of events stays valid without the lock, even after they are acked.
type ring struct {
	chunks []*[chunkLength]change.Event
	// The ring holds the events from first up to, not including, next.
	first, next Seq
	size        int
}

func (r *ring) empty() bool { return r.first == r.next }

func (r *ring) slot(seq Seq) (chunk, index int) {
	return int(seq/chunkLength - r.first/chunkLength), int(seq % chunkLength)
}

func (r *ring) push(event *change.Event) {
	chunk, index := r.slot(r.next)
	if chunk == len(r.chunks) {
		r.chunks = append(r.chunks, new([chunkLength]change.Event))
	}
	r.chunks[chunk][index] = *event
	r.next++
	r.size += event.Size()
}

// run returns the events that lie side by side from one on, short of end.
func (r *ring) run(from, end Seq) []change.Event {
	if from >= end {
		return nil
	}
	chunk, index := r.slot(from)
	return r.chunks[chunk][index:min(index+int(end-from), chunkLength)]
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
		chunk := new([chunkLength]change.Event)
		copy(chunk[index:], r.chunks[0][index:])
		r.chunks[0] = chunk
	}
}

// discard drops every event, and skips numbers so that nothing read earlier can be taken for current.
func (r *ring) discard() {
	next := r.next + 1
	*r = ring{first: next, next: next}
}
