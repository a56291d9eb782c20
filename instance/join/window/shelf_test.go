package window

import (
	"testing"

	"github.com/cockroachdb/pebble/v2"
)

// Pebble cuts overlapping deletions into fragments, by the square of their number, and holds those in memory.
func TestEachSegmentIsDroppedOnce(t *testing.T) {
	s, err := Open(t.TempDir(), Moment{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for before := range int64(100) {
		if err := s.Drop(Shelf{ID: 1, Segment: 10}, before); err != nil {
			t.Fatal(err)
		}
	}
	reader, deletions, previous := s.batch.Reader(), 0, ""
	for kind, from, to, ok, _ := reader.Next(); ok; kind, from, to, ok, _ = reader.Next() {
		if kind != pebble.InternalKeyKindRangeDelete || deletions > 0 && string(from) != previous {
			t.Errorf("a %s from %x follows a deletion up to %x", kind, from, previous)
		}
		deletions, previous = deletions+1, string(to)
	}
	if deletions != 9 {
		t.Errorf("9 segments took %d deletions", deletions)
	}
}
