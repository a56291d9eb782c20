package shared

import (
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
)

const (
	eventLength = 8 << 10
	// A transaction has three events, and the binlog fills the window eight times.
	binlogEvents = 3 * (8 * windowSize / eventLength / 3)
)

// A binlog hands out dumps whose events hold their own numbers.
type binlog struct {
	Dumps
	log          change.Log
	open, opened atomic.Int32
	// failAt is the event in whose place the first dump fails.
	failAt int64
}

type dump struct {
	*binlog
	ctx     context.Context
	next    int64
	failing bool
	event   raw.Event
}

var errCut = errors.New("the link was cut")

func (d *dump) Next() (*raw.Event, error) {
	if d.failing && d.next == d.failAt {
		return nil, errCut
	}
	if !d.Ready() {
		select {
		case <-d.ctx.Done():
			return nil, d.ctx.Err()
		case <-time.After(10 * time.Second):
			return nil, nil // a heartbeat
		}
	}
	binary.BigEndian.PutUint64(d.event.Body, uint64(d.next))
	d.event = raw.Event{Log: &d.log, Offset: d.next * eventLength, Length: eventLength, Body: d.event.Body, Opens: d.next%3 == 0, Closes: d.next%3 == 2}
	d.next++
	return &d.event, nil
}

func (d *dump) Ready() bool             { return d.next < binlogEvents }
func (d *dump) Passed() change.Position { return change.Position{} }
func (d *dump) Close()                  { d.open.Add(-1) }

// read takes every event from one on, asking again as a subscription does, and pauses before each. It stays until ctx ends.
func (b *binlog) read(ctx context.Context, t *testing.T, next int64, pause func(event int64) time.Duration, finished func()) {
	for ctx.Err() == nil {
		next -= next % 3
		from := next
		r, err := b.Follow(ctx, Request{
			From: change.Boundary{Position: change.Position{File: b.log.Name, Offset: from * eventLength}}, Meter: new(source.Meter),
			Connect: func(ctx context.Context, _ uint32) (Dump, error) {
				b.open.Add(1)
				return &dump{binlog: b, ctx: ctx, next: from, failing: b.opened.Add(1) == 1 && b.failAt > 0, event: raw.Event{Body: make([]byte, eventLength)}}, nil
			},
		})
		for err == nil {
			var e *raw.Event
			if e, err = r.Next(); e == nil {
				continue
			}
			if got := int64(binary.BigEndian.Uint64(e.Body)); got != next || e.Offset != next*eventLength {
				t.Errorf("got event %d at offset %d in place of event %d", got, e.Offset, next)
			}
			time.Sleep(pause(next))
			if next++; next == binlogEvents {
				finished()
			}
		}
		if r != nil {
			r.Close()
		}
	}
}

// race runs readers to the end of the binlog, and returns how long each took.
func race(t *testing.T, b *binlog, starts []int64, pauses ...func(event int64) time.Duration) []time.Duration {
	ctx, stop := context.WithCancel(t.Context())
	var running, reading sync.WaitGroup
	began, took := time.Now(), make([]time.Duration, len(pauses))
	b.log.Name = "bin.000001"
	reading.Add(len(pauses))
	for i, pause := range pauses {
		running.Go(func() {
			b.read(ctx, t, starts[i%len(starts)], pause, sync.OnceFunc(func() { took[i] = time.Since(began); reading.Done() }))
		})
		synctest.Wait()
	}
	reading.Wait()
	time.Sleep(time.Minute)
	if open := b.open.Load(); open != 1 {
		t.Errorf("%d connections are open once all have caught up", open)
	}
	stop()
	if running.Wait(); b.open.Load() != 0 {
		t.Errorf("%d connections outlive their readers", b.open.Load())
	}
	return took
}

func steady(pause time.Duration) func(int64) time.Duration {
	return func(int64) time.Duration { return pause }
}

func TestReadersOfLikeSpeedShareOneConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b binlog
		race(t, &b, []int64{0}, steady(time.Millisecond), steady(1200*time.Microsecond), steady(1800*time.Microsecond))
		if b.opened.Load() != 1 {
			t.Errorf("%d connections were opened", b.opened.Load())
		}
	})
}

func TestLaggardHoldsOthersBackOnlyBriefly(t *testing.T) {
	stalls := func(event int64) time.Duration {
		return map[bool]time.Duration{true: time.Hour}[event == 100] + time.Microsecond
	}
	for name, laggard := range map[string]func(int64) time.Duration{"stalled": stalls, "slow": steady(20 * time.Millisecond)} {
		synctest.Test(t, func(t *testing.T) {
			var b binlog
			took := race(t, &b, []int64{0}, steady(time.Millisecond), steady(time.Millisecond), laggard)
			if held := took[0] - binlogEvents*time.Millisecond; held > time.Second || b.opened.Load() != 2 {
				t.Errorf("a %s reader cost the others %s, and %d connections were opened", name, held, b.opened.Load())
			}
		})
	}
}

func TestEachReaderGetsEveryEvent(t *testing.T) {
	for seed := range uint64(8) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			b := binlog{failAt: random.Int64N(binlogEvents)}
			var starts []int64
			var pauses []func(int64) time.Duration
			for i := range uint64(5) {
				own := rand.New(rand.NewPCG(seed, i))
				starts = append(starts, own.Int64N(binlogEvents/4))
				pauses = append(pauses, func(int64) time.Duration {
					if own.IntN(2000) == 0 {
						return time.Duration(own.Int64N(int64(5 * time.Second)))
					}
					return time.Duration(own.Int64N(int64(time.Millisecond)))
				})
			}
			race(t, &b, starts, pauses...)
		})
	}
}
