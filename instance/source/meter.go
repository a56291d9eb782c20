package source

import (
	"sync/atomic"
	"time"
)

// Meter follows a reader's binlog connections.
type Meter struct {
	Bytes atomic.Int64
	// waitingSince is when the reader began to wait for the source, if it is waiting.
	waitingSince atomic.Pointer[time.Time]
}

// Idle reports whether the reader has had all that the source has.
func (m *Meter) Idle() bool {
	const longerThanAnyPauseInABacklog = 250 * time.Millisecond
	since := m.waitingSince.Load()
	return since != nil && time.Since(*since) > longerThanAnyPauseInABacklog
}

// Wait notes that the reader waits for the source, unless it does already.
func (m *Meter) Wait(now time.Time) { m.waitingSince.CompareAndSwap(nil, &now) }

// Resume ends the wait.
func (m *Meter) Resume() { m.waitingSince.Store(nil) }
