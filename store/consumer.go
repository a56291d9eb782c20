package store

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/canal-server/canal-server/internal/change"
)

// Lease is how long a silent consumer keeps its outstanding batches from another that wants them.
const Lease = time.Minute

// MaxOutstanding is how many batches may await their acks. A consumer that has so many is shown no more.
const MaxOutstanding = 4096

// ErrUnknownBatch is for a batch that is not outstanding with the consumer.
var ErrUnknownBatch = errors.New("no such batch is outstanding")

// OutOfOrderError is for a batch that is outstanding, but not the oldest.
type OutOfOrderError struct{ Oldest int64 }

func (e OutOfOrderError) Error() string { return fmt.Sprintf("batch %d must come first", e.Oldest) }

// deliveries are the batches that are out. They are all with one consumer, so two never interleave.
type deliveries struct {
	holder      *Consumer // nil when there are none
	outstanding []batch
	// viewer is the last consumer that was shown events.
	viewer *Consumer
	lastID int64
	// furthest is the end of the furthest batch that was ever out.
	furthest Seq
}

type batch struct {
	id   int64
	end  Seq
	rows int64
}

// sent returns the first event that is in no batch.
func (s *Subscription) sent() Seq {
	if len(s.outstanding) == 0 {
		return s.ring.first
	}
	return s.outstanding[len(s.outstanding)-1].end
}

// recall makes every outstanding batch come again.
func (s *Subscription) recall() {
	s.holder, s.outstanding = nil, nil
	s.arrived.fire()
}

// Consumer is one connection's use of a subscription.
type Consumer struct {
	*Subscription
	lastSeen time.Time
}

// Attach returns a new consumer.
func (s *Subscription) Attach() *Consumer { return &Consumer{Subscription: s} }

// View is a look at the events that are in no batch yet.
type View struct {
	// Start is the first of them.
	Start Seq
	// Events are some of them, from the place that was asked for. They must not be changed,
	// nor read once this consumer has acked them.
	Events []change.Event
	// Stalled is set when no more will come until something is acked.
	Stalled bool
	// Changed is set when there are no Events, and is closed when it is worth looking again.
	Changed <-chan struct{}
}

// Peek looks at the events from skip events after Start. It shows none while another consumer has batches out.
func (c *Consumer) Peek(skip int) View {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastSeen = time.Now()
	if c.excluded() && c.lastSeen.Sub(c.holder.lastSeen) >= Lease {
		c.recall()
	}
	view := View{Start: c.sent(), Stalled: c.stalled}
	if !c.excluded() && len(c.outstanding) < MaxOutstanding {
		if c.viewer != c {
			c.viewer, c.ring.contested = c, c.ring.next
		}
		view.Events = c.ring.run(view.Start+Seq(skip), c.ring.next)
		if c.pace.looked(view.Start + Seq(skip)) {
			c.freed.fire()
		}
	}
	if len(view.Events) == 0 {
		view.Changed = c.arrived.wait()
	}
	return view
}

func (c *Consumer) excluded() bool { return c.holder != nil && c.holder != c }

// Deliver makes a batch of count events and returns its id. It fails if they are no longer the next to be sent.
func (c *Consumer) Deliver(start Seq, count int, rows int64) (id int64, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.excluded() || start != c.sent() || len(c.outstanding) >= MaxOutstanding {
		return 0, false
	}
	c.lastID++
	c.holder, c.outstanding = c, append(c.outstanding, batch{id: c.lastID, end: start + Seq(count), rows: rows})
	if c.totals.SentRows += rows; c.sent() > c.furthest {
		c.totals.NewRows, c.furthest = c.totals.NewRows+rows, c.sent()
	}
	return c.lastID, true
}

// Ack frees the oldest outstanding batch, and moves the cursor to the last end of a transaction in it.
func (c *Consumer) Ack(id int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.checkOldest(id); err != nil {
		return err
	}
	oldest, first, size := c.outstanding[0], c.ring.first, c.ring.size
	c.ring.release(oldest.end, c.acked.Advance)
	c.totals.AckedEvents += int64(oldest.end - first)
	c.totals.AckedBytes += int64(size - c.ring.size)
	c.totals.AckedRows += oldest.rows
	if c.outstanding = c.outstanding[1:]; len(c.outstanding) == 0 {
		c.recall()
	} else if len(c.outstanding) == MaxOutstanding-1 {
		c.arrived.fire()
	}
	c.catchUp()
	c.stalled = c.stalled && c.ring.size >= c.capacity
	c.freed.fire()
	return nil
}

// Rollback makes the oldest outstanding batch come again, and with it all later ones.
func (c *Consumer) Rollback(id int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.checkOldest(id)
	if err == nil {
		c.recall()
	}
	return err
}

// RollbackAll makes this consumer's outstanding batches come again. Call it when its connection ends.
func (c *Consumer) RollbackAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holder == c {
		c.recall()
	}
}

func (c *Consumer) checkOldest(id int64) error {
	c.lastSeen = time.Now()
	switch i := slices.IndexFunc(c.outstanding, func(b batch) bool { return b.id == id }); {
	case c.holder != c || i < 0:
		return ErrUnknownBatch
	case i > 0:
		return OutOfOrderError{Oldest: c.outstanding[0].id}
	}
	return nil
}
