package tcp

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol"
	"github.com/canal-server/canal-server/protocol/entry"
	"github.com/canal-server/canal-server/store"
)

func statement(number, size int) change.Event {
	return change.Event{Kind: change.Query, Offset: int64(number), Log: new(change.Log), Statement: &change.Statement{SQL: strings.Repeat("x", size)}}
}

func feedOf(subscription *store.Subscription, batching Batching) *feed {
	return newFeed(subscription, Destination{Batching: batching, Log: slog.New(slog.DiscardHandler)}, nil)
}

// fetch returns a copy of a batch's entries, as a client would have them.
func fetch(t *testing.T, f *feed, fetchSize int) (id int64, entries []byte) {
	b := f.take(t.Context(), fetchSize, 0, nil)
	if entries = slices.Concat(b.parts...); len(entries) != b.length {
		t.Errorf("a batch of %d bytes claims %d", len(entries), b.length)
	}
	if b.id != protocol.NoBatch {
		f.moveOn()
	}
	return b.id, entries
}

func put(t *testing.T, subscription *store.Subscription, events ...change.Event) {
	if err := subscription.Put(t.Context(), events); err != nil {
		t.Error(err)
	}
}

// mixedEvents come in stretches of very different sizes, so that the guesses at their entries are often far off.
func mixedEvents(t *testing.T, random *rand.Rand, count int) (events []change.Event, entries []byte) {
	longName := &change.Log{Name: strings.Repeat("n", 20<<10)}
	for len(events) < count {
		size, inflated := 1<<random.IntN(19), random.IntN(4) == 0
		for range 1 + random.IntN(min(300, 1<<20/size)) {
			event := statement(len(events), random.IntN(size))
			if inflated {
				event.Log = longName
			}
			var err error
			if entries, err = entry.NewEncoder().Append(entries, &event); err != nil {
				t.Fatal(err)
			}
			events = append(events, event)
		}
	}
	return events, entries
}

func TestAckedBatchesAreTheStreamWhateverTwoConnectionsDo(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			events, want := mixedEvents(t, random, 3000)
			subscription := store.NewSubscription(change.Checkpoint{}, 4<<20)
			var (
				running sync.WaitGroup
				mu      sync.Mutex
				got     []byte
			)
			running.Go(func() {
				for some := range slices.Chunk(events, 1+random.IntN(200)) {
					put(t, subscription, some...)
				}
			})
			for connection := range uint64(2) {
				running.Go(func() {
					random := rand.New(rand.NewPCG(seed, 1+connection))
					f := feedOf(subscription, Batching{Unit: 1024, CountItems: seed%2 == 0, MaxBytes: 4 << 20})
					for fetchSize, done := 1000, false; !done; {
						if random.IntN(10) == 0 {
							fetchSize = 1 << random.IntN(12)
						}
						id, entries := fetch(t, f, fetchSize)
						mu.Lock()
						if random.IntN(5) == 0 {
							f.consumer.RollbackAll()
						} else if f.consumer.Ack(id) == nil {
							got = append(got, entries...)
						}
						done = subscription.Stats().AckedEvents == int64(len(events))
						mu.Unlock()
					}
				})
			}
			if running.Wait(); !bytes.Equal(got, want) {
				t.Errorf("got %d bytes that differ from the stream's %d", len(got), len(want))
			}
		})
	}
}

func TestAllThatCameBeforeABadEventIsDeliveredAndNothingAfter(t *testing.T) {
	table, err := change.NewTable("d", "t", nil, time.UTC)
	if err != nil {
		t.Fatal(err)
	}
	subscription := store.NewSubscription(change.Checkpoint{}, 4<<20)
	events := slices.Repeat([]change.Event{statement(0, 10<<10)}, 80)
	events[50] = change.Event{Kind: change.Insert, Log: new(change.Log), Table: table, Rows: []byte{9}}
	put(t, subscription, events...)
	f := feedOf(subscription, Batching{Unit: 1024, MaxBytes: 4 << 20})
	for id, _ := fetch(t, f, 200); id != protocol.NoBatch; id, _ = fetch(t, f, 200) {
		if halted, acked := subscription.Fault() != nil, subscription.Stats().AckedEvents; halted && acked == 0 {
			t.Error("it halted while the bad event was still batches away")
		}
		if err := f.consumer.Ack(id); err != nil {
			t.Fatal(err)
		}
	}
	if acked := subscription.Stats().AckedEvents; acked != 50 || !change.IsHalt(subscription.Fault()) {
		t.Errorf("%d events were delivered, and the fault is %v", acked, subscription.Fault())
	}
}

func TestTheBuffersOfABacklogAreLetGo(t *testing.T) {
	const backlog, small = 16 << 20, 10 << 10
	for _, size := range []int{small, 2 << 20, backlog} {
		subscription := store.NewSubscription(change.Checkpoint{}, 4*backlog)
		f := feedOf(subscription, Batching{Unit: 1024, MaxBytes: 2 * backlog})
		deliver := func(events ...change.Event) {
			put(t, subscription, events...)
			if id, _ := fetch(t, f, 1<<20); f.consumer.Ack(id) != nil {
				t.Fatal("no batch came")
			}
		}
		deliver(slices.Repeat([]change.Event{statement(0, size)}, backlog/size)...)
		for range 5 {
			deliver(statement(0, small))
		}
		held := 0
		for _, r := range slices.Concat(f.ahead.runs, f.ahead.spare) {
			held += cap(r.encoded)
		}
		if held > 1<<20 {
			t.Errorf("after events of %d bytes the buffers still hold %d", size, held)
		}
	}
}
