package e2e

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A transaction that waited for its usual size would outlast the broker's timeout.
func TestExactlyOnceCommitsSoonerOnASlowLink(t *testing.T) {
	t.Parallel()
	_, kafka, server := behindLargeNotes(t, 100, "kafka.compression.type=none")

	var sent atomic.Int64
	var stall sync.Once
	kafka.ControlKey(kmsg.Produce.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		kafka.KeepControl()
		if size := len(r.AppendTo(nil)); size > 100_000 {
			sent.Add(int64(size))
			stall.Do(func() { kafka.SleepControl(func() { time.Sleep(6 * time.Second) }) })
		}
		return nil, nil, false
	})
	committed := make(chan int64, 100)
	kafka.ControlKey(kmsg.EndTxn.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if kafka.KeepControl(); sent.Load() > 0 {
			committed <- sent.Load()
		}
		return nil, nil, false
	})
	must(t, server.Start())
	select {
	case size := <-committed:
		if size > 5<<20 {
			t.Errorf("the first commit came after %d bytes", size)
		}
	case <-time.After(time.Minute):
		t.Error("nothing was committed")
	}
}
