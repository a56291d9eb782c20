//go:build interop

package faults

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/relay"
)

var (
	faultCount = flag.Int("faults", 60, "how many faults to cause")
	seed       = flag.Uint64("seed", 1, "chooses the faults and the statements, though not how they interleave")
	only       = flag.String("only", "", "cause only the faults whose names hold this text")
	realBroker = flag.Bool("real-broker", false, "use Apache Kafka, and kill it too, in place of the built-in broker")
)

// A fault is over when cause returns, though its victims may not yet have recovered.
type fault struct {
	name   string
	weight int
	cause  func()
}

func (w *world) faults() []fault {
	all := []fault{
		{"kill a server", 4, w.killServer},
		{"kill the client", 3, func() { w.consumer.Kill(); w.startClient() }},
		{"kill MySQL", 1, w.killPrimary},
		{"kill ZooKeeper", 1, func() { w.must(w.zookeeper.Restart()) }},
		{"freeze a server", 2, w.freezeServer},
		{"fail over", 2, w.failOver},
	}
	if w.broker != nil {
		all = append(all, fault{"kill Kafka", 1, func() { w.broker.Kill(); w.must(w.broker.Restart()) }})
	}
	for _, to := range slices.Sorted(maps.Keys(w.links)) {
		link := func() *relay.Relay { return w.links[to][w.random.IntN(len(w.links[to]))] }
		all = append(all,
			fault{"cut a " + to + " link", 3, func() { w.cut(link()) }},
			fault{"stall a " + to + " link", 1, func() { defer link().Stall()(); w.linger() }})
	}
	return all
}

// linger waits for a time that may or may not outlast the timeouts.
func (w *world) linger() { time.Sleep(time.Duration(w.random.Int64N(int64(2 * sessionTimeout)))) }

// cut breaks a link inside a message if one comes soon, and else between messages.
func (w *world) cut(link *relay.Relay) {
	select {
	case <-link.CutAfter(1 + w.random.IntN(300)):
	case <-time.After(50 * time.Millisecond):
		link.Cut()
	}
}

func (w *world) killServer() {
	server := w.servers[w.random.IntN(len(w.servers))]
	server.Kill()
	w.must(server.Start())
}

func (w *world) freezeServer() {
	pid := w.servers[w.random.IntN(len(w.servers))].Pid()
	w.must(syscall.Kill(pid, syscall.SIGSTOP))
	w.linger()
	w.must(syscall.Kill(pid, syscall.SIGCONT))
}

func (w *world) killPrimary() {
	if w.primary.Version == mysqld.MySQL57 { // where a crash can leave DDL half done
		w.writer.mu.Lock()
		defer w.writer.mu.Unlock()
	}
	w.primary.Kill()
	w.must(w.primary.Restart())
}

// failOver promotes the replica once it has caught up. The consumers need not have.
func (w *world) failOver() {
	defer w.settle()
	w.writer.mu.Lock()
	defer w.writer.mu.Unlock()
	w.must(w.replica.CatchUp(w.primary))
	w.primary, w.replica = w.replica, w.primary
	w.links["source"][0].Repoint(w.primary.Addr)
	w.writer.disconnect()
	w.writer.db = w.primary
}

func TestFaults(t *testing.T) {
	w := newWorld(t, *seed)
	stopWriting := w.write()
	defer stopWriting()
	time.Sleep(fallback + time.Second) // so that no failover goes back to before the first start
	w.settle()

	var deck []fault
	counts, took := map[string]int{}, map[string]time.Duration{}
	for i := range *faultCount {
		if len(deck) == 0 {
			deck = w.shuffled()
		}
		f, began := deck[0], time.Now()
		deck = deck[1:]
		t.Logf("%s fault %d: %s", began.UTC().Format("15:04:05.000"), i+1, f.name)
		f.cause()
		if w.random.IntN(2) == 0 { // or else the next fault strikes during the recovery
			w.settle()
		}
		counts[f.name]++
		took[f.name] += time.Since(began)
	}
	w.settle()
	stopWriting()
	rows, err := w.writer.committed()
	w.must(err)
	w.awaitRow(rows)
	w.checkLogs()

	t.Logf("seed %d, %s: %d faults, %d rows and %d DDL statements; nothing lost, out of order or misnamed", *seed, w.primary.Version, *faultCount, rows, w.writer.ddl)
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%-24s %4d times in %s", name, counts[name], took[name].Round(time.Second))
	}
	for _, name := range slices.Sorted(maps.Keys(w.checkers)) {
		t.Logf("%-24s %6d rows repeated", name, w.checkers[name].Repeats())
	}
}

// shuffled holds each fault as often as its weight, so that a short run has every kind.
func (w *world) shuffled() (deck []fault) {
	for _, f := range w.faults() {
		if strings.Contains(f.name, *only) {
			deck = append(deck, slices.Repeat([]fault{f}, f.weight)...)
		}
	}
	if deck == nil {
		w.Fatalf("no fault has %q in its name", *only)
	}
	w.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}
