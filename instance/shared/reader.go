package shared

import (
	"context"
	"time"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
)

// Reader is one reader's place in a shared connection. It is for one goroutine.
type Reader struct {
	dumps *Dumps
	ctx   context.Context
	meter *source.Meter

	// unread is the rest of the current chunk.
	current *chunk
	unread  []raw.Event
	event   raw.Event
	passed  change.Position

	// The lock of dumps guards the rest. window is nil once the reader has left; next numbers the chunk to come.
	window *window
	next   int
	waits  bool
	debt   time.Duration
	blamed time.Time
}

// Next returns the next event, valid until the next call, or nil when something else arrived, such as a heartbeat.
func (r *Reader) Next() (*raw.Event, error) {
	if len(r.unread) == 0 {
		if err := r.advance(); err != nil {
			return nil, err
		}
	}
	var e *raw.Event
	if len(r.unread) > 0 {
		r.event, r.unread, e = r.unread[0], r.unread[1:], &r.event
	}
	if len(r.unread) == 0 && r.current.passed.Compare(r.passed) > 0 {
		r.passed = r.current.passed
	}
	return e, nil
}

// Ready reports whether Next would return without waiting.
func (r *Reader) Ready() bool { return len(r.unread) > 0 }

// Passed returns a place up to which the source has nothing more to send.
func (r *Reader) Passed() change.Position { return r.passed }

// Close ends the connection if no other reader is on it.
func (r *Reader) Close() {
	r.dumps.mu.Lock()
	w := r.window
	r.window = nil
	ended := w != nil && w.drop(r)
	r.dumps.mu.Unlock()
	if ended {
		w.running.Wait()
	}
}

func (r *Reader) advance() error {
	if ended := r.moveToBusierWindow(); ended != nil {
		ended.running.Wait()
	}
	for len(r.unread) == 0 {
		grown, err := r.take()
		if grown == nil {
			return err
		}
		r.meter.Wait(time.Now())
		select {
		case <-grown:
		case <-r.ctx.Done():
		}
	}
	return nil
}

// take goes on to the next chunk, or returns what to wait for.
func (r *Reader) take() (grown <-chan struct{}, err error) {
	r.dumps.mu.Lock()
	defer r.dumps.mu.Unlock()
	w := r.window
	switch {
	case r.ctx.Err() != nil:
		return nil, r.ctx.Err()
	case w == nil:
		return nil, ErrLeftBehind
	case r.next == w.end() && w.err == nil:
		r.waits = true
		w.wake()
		return w.grown, nil
	case r.next == w.end():
		r.meter.Resume()
		return nil, w.err
	}
	r.enter(w, r.next, 0)
	return nil, nil
}

func (r *Reader) enter(w *window, number, index int) {
	r.window, r.current, r.next, r.waits = w, w.chunks[number-w.first], number+1, false
	if r.unread = r.current.events[index:]; len(r.unread) > 0 {
		r.meter.Resume()
		r.meter.Bytes.Add(r.current.received)
	}
	w.wake()
}

// join moves to a place in a window, if that has it. The caller holds the lock.
func (r *Reader) join(w *window, at change.Boundary) bool {
	for i, c := range w.chunks {
		if index, found := c.find(at, w.origin.ByGTID); found {
			w.readers, r.debt = append(w.readers, r), 0
			r.enter(w, w.first+i, index)
			return true
		}
	}
	return false
}

// moveToBusierWindow returns the window that it left, if that has ended.
// Of two that are equally busy it prefers the older, so that no two readers swap.
func (r *Reader) moveToBusierWindow() (ended *window) {
	r.dumps.mu.Lock()
	defer r.dumps.mu.Unlock()
	own := r.window
	if own == nil || r.current.inside {
		return nil
	}
	older := true
	for _, w := range r.dumps.windows {
		older = older && w != own
		busier := len(w.readers) > len(own.readers) || older && len(w.readers) == len(own.readers)
		if busier && w.origin == own.origin && r.join(w, r.current.to) {
			if own.drop(r) {
				return own
			}
			return nil
		}
	}
	return nil
}
