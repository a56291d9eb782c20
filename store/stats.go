package store

import (
	"time"

	"github.com/canal-server/canal-server/internal/change"
)

// Totals only ever grow.
type Totals struct {
	Transactions int64 `json:"transactions"`
	PutEvents    int64 `json:"putEvents"`
	AckedEvents  int64 `json:"ackedEvents"`
	PutBytes     int64 `json:"putBytes"`
	AckedBytes   int64 `json:"ackedBytes"`
	// Rows are counted as they are encoded. NewRows leaves out those that SentRows counts a second time.
	NewRows   int64 `json:"newRows"`
	SentRows  int64 `json:"sentRows"`
	AckedRows int64 `json:"ackedRows"`
	// Blocked is how long the reader has waited for consumers.
	Blocked time.Duration `json:"blockedNanos"`
}

// Stats describe a subscription at one moment.
type Stats struct {
	Totals
	// These are binlog times: of the last event written, and of the first unsent and unacked ones, if there are any.
	Written, Unsent, Unacked uint32
}

// Stats reports on the subscription.
func (s *Subscription) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := Stats{Totals: s.totals, Written: max(s.written.Time, s.lastTime), Unsent: s.timeAt(s.sent()), Unacked: s.timeAt(s.ring.first)}
	if !s.blockedSince.IsZero() {
		stats.Blocked += time.Since(s.blockedSince)
	}
	return stats
}

func (s *Subscription) timeAt(seq Seq) uint32 {
	for ; seq < s.ring.next; seq++ {
		if event := &s.ring.run(seq, seq+1)[0]; event.Kind != change.Progress {
			return event.Time
		}
	}
	return 0
}
