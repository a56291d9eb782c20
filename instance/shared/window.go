package shared

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/canal-server/canal-server/instance/binlog/raw"
)

const (
	windowSize = 8 << 20
	// readAhead is how many chunks are read before the fastest reader asks for them.
	readAhead = 2
	// patience is how long a reader may hold the others back, beyond half of the time.
	patience = 250 * time.Millisecond
)

// window is a connection and its latest chunks. It is read at the pace of its fastest reader, as far as the slowest allows.
type window struct {
	dumps     *Dumps
	origin    Origin
	replicaID uint32

	connected  chan struct{}
	connectErr error
	stop       context.CancelFunc
	running    sync.WaitGroup

	// chunks are numbered from first.
	chunks  []*chunk
	first   int
	size    int
	err     error
	readers []*Reader
	// grown is closed and replaced with each new chunk; moved wakes the goroutine that reads the connection.
	grown, moved chan struct{}
}

// open starts a window that lasts until it has no reader.
func (d *Dumps) open(ctx context.Context, request Request) *window {
	w := &window{
		dumps: d, origin: request.Origin, replicaID: request.ReplicaID, chunks: []*chunk{{from: request.From, to: request.From}},
		connected: make(chan struct{}), grown: make(chan struct{}), moved: make(chan struct{}, 1),
	}
	ctx, w.stop = context.WithCancel(context.WithoutCancel(ctx))
	w.running.Go(func() {
		dump, err := request.Connect(ctx, request.ReplicaID)
		if w.connectErr = err; err != nil {
			w.add(new(chunk), err)
			close(w.connected)
			return
		}
		defer dump.Close()
		close(w.connected)
		for chunks := (cutter{dump: dump, at: raw.NewPlace(request.From, w.origin.ByGTID)}); err == nil && w.awaitRoom(ctx); {
			var next *chunk
			next, err = chunks.next()
			w.add(next, err)
		}
	})
	return w
}

func (w *window) end() int { return w.first + len(w.chunks) }

func (w *window) add(next *chunk, err error) {
	w.dumps.mu.Lock()
	defer w.dumps.mu.Unlock()
	if w.chunks, w.size, w.err = append(w.chunks, next), w.size+next.size, err; err != nil {
		w.dumps.retire(w)
	}
	close(w.grown)
	w.grown = make(chan struct{})
}

func (w *window) wake() {
	select {
	case w.moved <- struct{}{}:
	default:
	}
}

// awaitRoom waits until another chunk is wanted and fits. It fails when the window is stopped.
func (w *window) awaitRoom(ctx context.Context) bool {
	for ctx.Err() == nil {
		w.dumps.mu.Lock()
		laggards := w.trim()
		wanted := slices.ContainsFunc(w.readers, func(r *Reader) bool { return w.end()-r.next < readAhead })
		waiting := w.waitingShare(len(laggards))
		w.dumps.mu.Unlock()
		switch began := time.Now(); {
		case wanted && len(laggards) == 0:
			return true
		case waiting > 0:
			w.awaitMove(ctx, time.After(patience/4))
			w.blame(laggards, began, waiting)
		default:
			w.awaitMove(ctx, nil)
		}
	}
	return false
}

// waitingShare is the part of the other readers that have nothing left to do.
func (w *window) waitingShare(laggards int) float64 {
	waiting := 0
	for _, r := range w.readers {
		if r.waits && r.next == w.end() {
			waiting++
		}
	}
	return float64(waiting) / float64(max(len(w.readers)-laggards, 1))
}

func (w *window) awaitMove(ctx context.Context, limit <-chan time.Time) {
	select {
	case <-w.moved:
	case <-limit:
	case <-ctx.Done():
	}
}

// trim drops old chunks until the window has room, and returns the readers that keep it from doing so.
func (w *window) trim() (laggards []*Reader) {
	for w.size > windowSize && len(w.chunks) > 1 {
		for _, r := range w.readers {
			if r.next == w.first {
				laggards = append(laggards, r)
			}
		}
		if len(laggards) > 0 {
			return laggards
		}
		w.size -= w.chunks[0].size
		w.chunks[0], w.chunks, w.first = nil, w.chunks[1:], w.first+1
	}
	return nil
}

// blame charges readers for a wait, and leaves behind those who are too deep in debt.
func (w *window) blame(laggards []*Reader, began time.Time, share float64) {
	w.dumps.mu.Lock()
	defer w.dumps.mu.Unlock()
	now := time.Now()
	for _, r := range laggards {
		r.debt, r.blamed = max(r.debt-began.Sub(r.blamed)/2, 0)+time.Duration(float64(now.Sub(began))*(share-0.5)), now
		if r.debt > patience && r.window == w && r.next == w.first && len(w.readers) > 1 {
			r.window = nil
			w.drop(r)
		}
	}
}

// drop stops the window with its last reader. The caller holds the lock, and then waits for running.
func (w *window) drop(r *Reader) (ended bool) {
	w.readers = slices.DeleteFunc(w.readers, func(other *Reader) bool { return other == r })
	if w.wake(); len(w.readers) > 0 {
		return false
	}
	w.dumps.retire(w)
	w.stop()
	return true
}
