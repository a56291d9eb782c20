package server

import (
	"os"
	"runtime/debug"
)

// collectMoreOften is for a process whose heap is mostly a window's cache or a broker's buffers.
// Those have no pointers, so it costs little. An operator's GOGC holds.
func collectMoreOften() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(60)
	}
}
