package tcp

import (
	"log/slog"
	"testing"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/store"
)

func TestTheBufferOfAHugeBatchIsLetGo(t *testing.T) {
	const huge, usual = 16 << 20, 100 << 10
	subscription := store.NewSubscription(change.Checkpoint{}, 4*huge)
	f := newFeed(subscription, Destination{Batching: Batching{CountItems: true, MaxBytes: huge}, Log: slog.Default()}, nil)
	for _, size := range []int{huge, usual, usual, usual} {
		event := change.Event{Kind: change.Query, Log: new(change.Log), Statement: &change.Statement{SQL: string(make([]byte, size))}}
		if err := subscription.Put(t.Context(), []change.Event{event}); err != nil {
			t.Fatal(err)
		}
		id, entries := f.take(t.Context(), 1, 0, nil)
		if err := f.handOver(entries, func() error { return f.consumer.Ack(id) }); err != nil || len(entries) < size {
			t.Fatalf("got %d bytes of %d, and %v", len(entries), size, err)
		}
	}
	if held := cap(f.next.encoded) + cap(f.spare); held >= huge {
		t.Errorf("the buffers still hold %d bytes", held)
	}
}
