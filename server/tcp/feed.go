package tcp

import (
	"context"
	"log/slog"
	"time"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol"
	"github.com/canal-server/canal-server/protocol/entry"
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

// recheckTime is how often a waiting get looks again, to keep its own lease and to notice another's lapse.
const recheckTime = time.Second

// feed cuts one subscription's events into batches for one connection.
type feed struct {
	Batching
	consumer *store.Consumer
	encoder  *entry.Encoder
	log      *slog.Logger
	lease    func() error
	detach   func() bool

	fetchSize int
	next      draft
	// spare takes turns with next's buffer while batches are sent and encoded at once.
	spare []byte
}

// draft is a batch that has been encoded, wholly or in part, but not handed out.
type draft struct {
	start           store.Seq
	events, entries int
	// size counts the entries as Canal does, without the bytes that join them.
	size    int
	rows    int64
	encoded []byte
	// closed is set when nothing more may join.
	closed bool
}

func newFeed(subscription *store.Subscription, destination Destination, detach func() bool) *feed {
	return &feed{Batching: destination.Batching, consumer: subscription.Attach(), encoder: entry.NewEncoder(), log: destination.Log, lease: destination.Lease, detach: detach}
}

func (f *feed) close() {
	f.detach()
	f.consumer.RollbackAll()
}

// take waits for a full batch, or returns what there is when patience ends. The bytes are valid until handOver returns.
// If it has to wait it calls watch, once.
func (f *feed) take(ctx context.Context, fetchSize int, patience time.Duration, watch func() (stop func())) (id int64, entries []byte) {
	if fetchSize != f.fetchSize {
		f.fetchSize = fetchSize
		f.restart(f.next.start)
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
		batch := f.next
		f.restart(batch.start + store.Seq(batch.events))
		if id, ok := f.consumer.Deliver(batch.start, batch.events, batch.rows); ok {
			return id, batch.encoded
		}
	}
	f.spare = nil // the source is quiet
	return protocol.NoBatch, nil
}

// handOver sends what take gave, and encodes the next batch while the client handles that.
// It does both at once unless the batch is too small to be worth a goroutine, or too large for a second buffer.
func (f *feed) handOver(entries []byte, send func() error) error {
	const smallest, largest = 64 << 10, 2 << 20
	if len(entries) < smallest || len(entries) > largest {
		defer f.fill()
		return send()
	}
	f.next.encoded, f.spare = f.spare, f.next.encoded // which is the buffer of entries, if restart has kept that
	sent := make(chan error, 1)
	go func() { sent <- send() }()
	f.fill() // which takes longer, and so must not wait for a core
	return <-sent
}

func (f *feed) restart(start store.Seq) {
	const alwaysKept = 4 << 20
	buffer := f.next.encoded
	if cap(buffer) > max(alwaysKept, 2*len(buffer)) {
		buffer = nil
	}
	f.next = draft{start: start, encoded: buffer[:0]}
}

// fill encodes the events that have arrived, as far as they fit.
func (f *feed) fill() store.View {
	for {
		view := f.consumer.Peek(f.next.events)
		if view.Start != f.next.start { // rolled back, or taken by another connection
			f.restart(view.Start)
			continue
		}
		if f.next.closed || len(view.Events) == 0 {
			return view
		}
		for i := 0; i < len(view.Events) && !f.next.closed; i++ {
			f.add(&view.Events[i])
		}
	}
}

func (f *feed) add(event *change.Event) {
	next := &f.next
	isolated := f.IsolateDDL && event.Kind == change.Query && event.Statement.Class.IsTableDDL()
	if isolated && next.entries > 0 {
		next.closed = true
		return
	}
	encoded, err := f.encoder.Append(next.encoded, event)
	if err != nil {
		next.closed = true
		if err = event.Undeliverable(err); f.consumer.Fail(err) {
			f.log.Error("halted: " + err.Error())
		}
		return
	}
	added := entry.Size(encoded[len(next.encoded):])
	next.encoded = encoded
	if next.events++; added == 0 {
		return
	}
	if next.entries++; event.Table != nil {
		next.rows += int64(f.encoder.Rows())
	}
	next.size += added
	overshot := next.size > f.fetchSize*f.Unit
	if f.CountItems {
		overshot = next.entries >= f.fetchSize
	}
	next.closed = isolated || overshot || next.size >= f.MaxBytes
}

func (f *feed) full() bool {
	return f.next.entries > 0 && (f.next.closed || !f.CountItems && f.next.size == f.fetchSize*f.Unit)
}
