package store

import (
	"fmt"
	"slices"
	"testing"

	"github.com/canal-server/canal-server/internal/change"
)

func TestAViewOutlastsAnotherConsumersAcks(t *testing.T) {
	s := NewSubscription(change.Checkpoint{}, 1<<20)
	slow, quick := s.Attach(), s.Attach()
	var seen, want []change.Event
	for round := range 8 {
		events := slices.Repeat([]change.Event{named(fmt.Sprint(round))}, chunkLength)
		if err := s.Put(t.Context(), events); err != nil {
			t.Fatal(err)
		}
		if round == 3 {
			seen, want = slow.Peek(0).Events, events
		}
		view := quick.Peek(0)
		if !slices.EqualFunc(view.Events, events, sameRows) {
			t.Fatalf("round %d has other events", round)
		}
		id, _ := quick.Deliver(view.Start, len(view.Events), 0)
		if err := quick.Ack(id); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.EqualFunc(seen, want, sameRows) {
		t.Error("the slow consumer's events were overwritten")
	}
}

func sameRows(a, b change.Event) bool { return slices.Equal(a.Rows, b.Rows) }
