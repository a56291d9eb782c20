// Package store holds events between a binlog reader and a consumer.
//
// A subscription's places always satisfy acked <= sent <= written. Only an ack frees memory or moves the cursor,
// so a slow consumer stalls the reader, and no event is lost.
package store

import (
	"context"
	"sync"
	"time"

	"github.com/canal-server/canal-server/internal/change"
)

// Subscription is a stream and the record of how far its consumers have got. It outlives their connections.
type Subscription struct {
	capacity int

	mu   sync.Mutex
	ring ring
	// acked is the place before the ring's first event, and written the place after its last.
	acked, written change.Mark
	// progress is how far the reader has got past the ring's last event, with nothing to show for it.
	progress *change.Checkpoint
	// stalled is set while the reader waits for room.
	stalled bool
	pace    pace
	// arrived and freed wake consumers and the reader.
	arrived, freed signal

	totals       Totals
	lastTime     uint32
	blockedSince time.Time

	deliveries
	fault error
}

// NewSubscription starts at a cursor. Its ring stops taking events once it holds capacity bytes.
func NewSubscription(cursor change.Checkpoint, capacity int) *Subscription {
	return &Subscription{capacity: capacity, acked: change.Mark{Checkpoint: cursor}, written: change.Mark{Checkpoint: cursor}}
}

// Put adds events once there is room for any at all, so one that is larger than the ring passes too.
// Only the subscription's one reader calls it.
func (s *Subscription) Put(ctx context.Context, events []change.Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.ring.size >= s.capacity || s.pace.tooFarAhead() {
		if s.stalled = s.ring.size >= s.capacity; s.stalled {
			s.arrived.fire()
		}
		freed := s.freed.wait()
		s.blockedSince = time.Now()
		s.mu.Unlock()
		select {
		case <-freed:
		case <-ctx.Done():
		}
		s.mu.Lock()
		s.totals.Blocked, s.blockedSince = s.totals.Blocked+time.Since(s.blockedSince), time.Time{}
		if s.stalled = false; ctx.Err() != nil {
			return ctx.Err()
		}
	}
	next, size := s.ring.next, s.ring.size
	for i := range events {
		s.add(&events[i])
	}
	s.totals.PutEvents += int64(s.ring.next - next)
	s.totals.PutBytes += int64(s.ring.size - size)
	s.pace.wrote(s.ring.size-size, s.ring.next)
	s.written.Advance(events)
	s.catchUp()
	if s.ring.next != next {
		s.arrived.fire()
	}
	return nil
}

// add keeps progress out of the ring until an event follows it, so that filtered traffic takes no room.
func (s *Subscription) add(event *change.Event) {
	if event.Kind == change.Progress {
		s.progress = event.Resume
		return
	}
	if s.catchUp(); s.progress != nil {
		s.ring.push(&change.Event{Kind: change.Progress, Resume: s.progress})
		s.progress = nil
	}
	if s.lastTime = event.Time; event.Resume != nil {
		s.totals.Transactions++
	}
	s.ring.push(event)
}

// catchUp lets the cursor follow the reader when nothing is undelivered or unacked.
func (s *Subscription) catchUp() {
	if s.progress != nil && s.ring.empty() {
		s.acked = change.Mark{Checkpoint: *s.progress}
	}
}

// Written returns the place at which the reader carries on.
func (s *Subscription) Written() change.Mark {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.written
}

// Acked returns the place before the first event that has not been acked. Its checkpoint is the cursor.
func (s *Subscription) Acked() change.Mark {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.acked
}

// Seek forgets all that has not been acked, and goes on from another place. The reader must have stopped.
func (s *Subscription) Seek(to change.Mark) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ring.discard()
	s.totals.AckedEvents, s.totals.AckedBytes, s.lastTime = s.totals.PutEvents, s.totals.PutBytes, 0
	s.acked, s.written, s.progress, s.fault, s.pace = to, to, nil, nil, pace{}
	s.recall()
}

// Fail records that an event cannot be delivered, and reports whether that is news.
func (s *Subscription) Fail(err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	news := s.fault == nil
	s.fault = err
	return news
}

// Fault returns the error given to Fail.
func (s *Subscription) Fault() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fault
}

// signal wakes those who wait for something, and costs nothing when there are none. The owner's lock guards it.
type signal struct{ waiting chan struct{} }

func (s *signal) wait() <-chan struct{} {
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

func (s *signal) fire() {
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}
