package mq

import "testing"

func TestMaxwellsHashes(t *testing.T) {
	for text, want := range map[string][2]int{"shop": {10, 8}, "orders": {3, 4}, "42": {6, 8}, "订单": {7, 10}, "\U0001F600": {7, 5}} {
		partition := func(s Spread) int { return partitionOf(s.hash([]byte(text)), 12) }
		if got := [2]int{partition(Spread{}), partition(Spread{Murmur3: true})}; got != want {
			t.Errorf("%s: got the partitions %v, want %v", text, got, want)
		}
	}
}
