package tcp

import (
	"context"
	"log/slog"
	"time"

	"github.com/canal-server/canal-server/protocol"
	"github.com/canal-server/canal-server/store"
)

// Batching is how a destination's batches are cut.
type Batching struct {
	// Unit is the bytes that one of a get's fetch size stands for, unless CountItems makes it an entry.
	Unit       int
	CountItems bool
	IsolateDDL bool
	// MaxBytes ends a batch whatever was asked for.
	MaxBytes int
}

const (
	// recheckTime is how often a waiting get looks again, to keep its own lease and to notice another's lapse.
	recheckTime = time.Second
	// mostAhead is the bytes of entries that are encoded beyond the batch that is being made.
	mostAhead = 1 << 20
)

// feed cuts one subscription's events into batches for one connection.
type feed struct {
	Batching
	consumer *store.Consumer
	ahead    lookahead
	log      *slog.Logger
	lease    func() error
	detach   func() bool

	fetchSize int
	next      draft
}

// draft is a batch that has not been handed out: the pieces that have been taken from the lookahead.
type draft struct {
	events, entries int
	// length is the bytes of the entries, and size is that as Canal counts it.
	length, size int
	rows         int64
	// closed is set when nothing more may join.
	closed bool
}

// batch is what a get is given.
type batch struct {
	id     int64
	length int
	parts  [][]byte
}

func newFeed(subscription *store.Subscription, destination Destination, detach func() bool) *feed {
	consumer := subscription.Attach()
	return &feed{Batching: destination.Batching, consumer: consumer, ahead: newLookahead(consumer), log: destination.Log, lease: destination.Lease, detach: detach}
}

func (f *feed) close() {
	f.detach()
	f.consumer.RollbackAll()
	f.restart() // which waits for its goroutines
}

// take waits for a full batch, or returns what there is when patience ends. The bytes are valid until moveOn.
// If it has to wait it calls watch, once.
func (f *feed) take(ctx context.Context, fetchSize int, patience time.Duration, watch func() (stop func())) batch {
	if fetchSize != f.fetchSize {
		f.fetchSize = fetchSize
		f.restart()
	}
	for began, watched := time.Now(), false; ctx.Err() == nil; {
		view := f.fill()
		left := patience - time.Since(began)
		// A ring that is full will not grow until the client acks.
		if left > 0 && !f.full() && (!view.Stalled || f.next.entries == 0) {
			if !watched {
				watched = true
				defer watch()()
			}
			select {
			case <-view.Changed:
			case <-time.After(min(left, recheckTime)):
			case <-ctx.Done():
			}
			continue
		}
		if f.next.entries == 0 {
			break
		}
		if id, ok := f.consumer.Deliver(f.ahead.start, f.next.events, f.next.rows); ok {
			return batch{id, f.next.length, f.ahead.cut(f.next.events)}
		}
		f.restart()
	}
	return batch{id: protocol.NoBatch}
}

// moveOn follows the sending of a batch that has entries. It makes the next while the client handles that.
func (f *feed) moveOn() {
	f.ahead.release()
	f.next = draft{}
	f.fill()
}

func (f *feed) restart() {
	f.ahead.restart(f.ahead.start)
	f.next = draft{}
}

// fill adds the events that have arrived, as far as they fit.
func (f *feed) fill() store.View {
	for {
		// A small batch gets little work ahead of it, which its client's round trips would queue behind.
		view, restarted := f.ahead.plan(min(4*max(f.fetchSize*f.Unit, 1), mostAhead))
		if restarted {
			f.next = draft{}
		}
		if f.next.closed {
			return view
		}
		pieces, err := f.ahead.next()
		if err != nil {
			f.halt(err)
		}
		if len(pieces) == 0 {
			return view
		}
		for i := 0; i < len(pieces) && !f.next.closed; i++ {
			f.add(pieces[i])
		}
	}
}

func (f *feed) halt(err error) {
	if f.next.closed = true; f.consumer.Fail(err) {
		f.log.Error("halted: " + err.Error())
	}
}

func (f *feed) add(p piece) {
	next := &f.next
	isolated := f.IsolateDDL && p.isTableDDL
	if isolated && next.entries > 0 {
		next.closed = true
		return
	}
	f.ahead.advance()
	if next.events++; p.length == 0 {
		return
	}
	next.entries, next.rows, next.length, next.size = next.entries+1, next.rows+p.rows, next.length+p.length, next.size+p.size
	overshot := next.size > f.fetchSize*f.Unit
	if f.CountItems {
		overshot = next.entries >= f.fetchSize
	}
	next.closed = isolated || overshot || next.size >= f.MaxBytes
}

func (f *feed) full() bool {
	return f.next.entries > 0 && (f.next.closed || !f.CountItems && f.next.size == f.fetchSize*f.Unit)
}
