package tcp

import (
	"sync"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/entry"
)

// runSize is the bytes of entries that are worth a goroutine, and still fit the processor's cache.
const runSize = 128 << 10

// A run is consecutive events and their entries.
type run struct {
	// expected is the guessed size of the entries, and zero once all have been taken.
	expected int
	// taken counts the pieces that are in batches. Those in the unfinished batch have the bytes between from and to.
	taken, from, to int

	// The rest belongs to the goroutine that is working, if one is.
	working sync.WaitGroup
	encoder *entry.Encoder
	// pending are the events that have not been encoded, and err is why the first of them cannot be.
	pending []change.Event
	err     error
	encoded []byte
	pieces  []piece
	// source is the size of the events that have been encoded.
	source int
}

// A piece is what one event added to a run, which may be nothing.
type piece struct {
	// length is what it takes in a batch, and size is that as Canal counts it, without the bytes that join entries.
	length, size int
	rows         int64
	isTableDDL   bool
}

// encode stops early if the entries are far larger than was expected, so that a wrong guess costs little memory.
func (r *run) encode() {
	for limit := len(r.encoded) + 2*runSize; len(r.pending) > 0; r.pending = r.pending[1:] {
		event, start := &r.pending[0], len(r.encoded)
		if start > limit {
			return
		}
		if r.encoded, r.err = r.encoder.Append(r.encoded, event); r.err != nil {
			r.err = event.Undeliverable(r.err)
			return
		}
		p := piece{length: len(r.encoded) - start, size: entry.Size(r.encoded[start:]), isTableDDL: event.IsTableDDL()}
		if event.HasRows() {
			p.rows = int64(r.encoder.Rows())
		}
		r.pieces, r.source = append(r.pieces, p), r.source+event.Size()
	}
	r.pending = nil // or it would hold on to the ring's memory
}

func (r *run) advance() {
	r.to += r.pieces[r.taken].length
	if r.taken++; r.taken == len(r.pieces) && r.pending == nil {
		r.expected = 0
	}
}

func (r *run) isSpent() bool { return r.expected == 0 }

// empty readies a run for other events. It waits for the goroutine, since the events that it reads may soon be acked and overwritten.
func (r *run) empty() {
	r.working.Wait()
	buffer := r.encoded[:0]
	if size := cap(buffer); size > largestHandedOut || size > max(4*runSize, 2*len(r.encoded)) {
		buffer = nil // a large one is kept only while large values keep coming
	}
	*r = run{encoder: r.encoder, encoded: buffer, pieces: r.pieces[:0]}
}
