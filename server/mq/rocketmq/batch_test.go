package rocketmq

import (
	"testing"
	"time"
)

func TestIDsOfOneMillisecondDiffer(t *testing.T) {
	ids, now, seen := newIDs(), time.Date(2030, 5, 1, 0, 0, 1, 0, time.Local), map[string]bool{}
	const batches, size = 3, 30_000
	for range batches {
		batch := ids.reserve(size, now)
		for range size {
			id := string(batch.next())
			if seen[id] || len(id) != 32 || id[20:28] != "000003E8" {
				t.Fatalf("%s is a repeat, or not of the month's first second", id)
			}
			seen[id] = true
		}
	}
}
