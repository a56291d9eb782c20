package binlog

import "github.com/canal-server/canal-server/internal/change"

// batchSize is how many bytes of events are handed over at once when more keep coming.
// It is also the size from which a transaction is handed over before its end.
const batchSize = 256 << 10

// outbox gathers events into batches, because a lock for each would cost as much as decoding it.
type outbox struct {
	put func([]change.Event) error

	events []change.Event
	// sealed counts the events of finished transactions.
	sealed int
	// sealedSize and openSize are the bytes of those and of the rest.
	sealedSize, openSize int
	// streaming is set once part of the open transaction has been put.
	streaming bool
	// While waits is set, none of it may be. With keepsLast its latest event stays, as the commit may yet mark that.
	waits, keepsLast bool

	slab change.Slab
}

// keep copies row images out of the read buffer.
func (o *outbox) keep(rows []byte) []byte { return o.slab.Keep(rows) }

func (o *outbox) add(event *change.Event) {
	o.events = append(o.events, *event)
	o.openSize += event.Size()
}

// seal ends the open transaction.
func (o *outbox) seal(resume *change.Checkpoint) {
	last := len(o.events) - 1
	if last < o.sealed && (last < 0 || o.events[last].Kind != change.Progress) {
		o.events = append(o.events, change.Event{Kind: change.Progress})
		last++
	}
	o.events[last].Resume = resume
	o.sealed, o.sealedSize, o.openSize = len(o.events), o.sealedSize+o.openSize, 0
}

// retract drops the open transaction, and reports whether none of it had been put.
func (o *outbox) retract() (wholly bool) {
	clear(o.events[o.sealed:])
	wholly = !o.streaming
	o.events, o.openSize, o.streaming = o.events[:o.sealed], 0, false
	return wholly
}

func (o *outbox) flushIfFull() error {
	if o.sealedSize < batchSize && o.openSize < batchSize {
		return nil
	}
	return o.flush()
}

// flush puts the finished transactions, and the open one if it has grown large.
func (o *outbox) flush() error {
	ready := o.sealed
	if o.openSize >= batchSize && !o.waits {
		if ready, o.openSize, o.streaming = len(o.events), 0, true; o.keepsLast {
			ready--
		}
	}
	if ready == 0 {
		return nil
	}
	err := o.put(o.events[:ready])
	left := copy(o.events, o.events[ready:])
	clear(o.events[left:])
	o.events, o.sealed, o.sealedSize = o.events[:left], 0, 0
	return err
}
