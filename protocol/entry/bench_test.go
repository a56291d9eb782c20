package entry_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/entry"
)

const benchRows = 1600

// bulkLoad is half inserts and half updates, in events of 8 KiB.
func bulkLoad(table *change.Table) (events []*change.Event) {
	for i := uint64(700_000); len(events) < 3*benchRows/160; i += 80 {
		events = append(events, orders(table, change.Insert, i, 80), orders(table, change.Update, i, 40), orders(table, change.Update, i+40, 40))
	}
	return events
}

// oltpLoad is the same rows, each in its own transaction.
func oltpLoad(table *change.Table) (events []*change.Event) {
	for i := range uint64(benchRows) {
		events = append(events, event(change.Begin), orders(table, change.Insert+change.Kind(i%2), 700_000+i/2, 1), event(change.Commit))
	}
	return events
}

func encodeAll(tb testing.TB, e *entry.Encoder, dst []byte, events []*change.Event) (_ []byte, total int) {
	for _, ev := range events {
		if len(dst) > 256<<10 {
			total, dst = total+len(dst), dst[:0]
		}
		var err error
		if dst, err = e.Append(dst, ev); err != nil {
			tb.Fatal(err)
		}
	}
	return dst[:0], total + len(dst)
}

func BenchmarkOrders(b *testing.B) {
	newYork, err := time.LoadLocation("America/New_York")
	if err != nil {
		b.Fatal(err)
	}
	for _, load := range []struct {
		name   string
		events []*change.Event
	}{
		{"bulk", bulkLoad(ordersTable(b, time.UTC))},
		{"bulk-new-york", bulkLoad(ordersTable(b, newYork))},
		{"oltp", oltpLoad(ordersTable(b, time.UTC))},
	} {
		b.Run(load.name, func(b *testing.B) {
			b.ReportAllocs()
			e, dst, size := entry.NewEncoder(), []byte(nil), 0
			for b.Loop() {
				dst, size = encodeAll(b, e, dst, load.events)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*benchRows), "ns/row")
			b.ReportMetric(float64(size)/benchRows, "B/row")
		})
	}
}

// BenchmarkTableMemory reports what a table and its template keep alive.
func BenchmarkTableMemory(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for b.Loop() {
		tables, e, before := make([]*change.Table, 10_000), entry.NewEncoder(), heap()
		for i := range tables {
			tables[i] = ordersTable(b, time.UTC)
			encodeAll(b, e, nil, []*change.Event{orders(tables[i], change.Insert, 1, 1)})
		}
		b.ReportMetric((heap()-before)/(1<<20), "MiB/10000tables")
		runtime.KeepAlive(tables)
	}
}
