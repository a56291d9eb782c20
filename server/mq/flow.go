package mq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/store"
)

const (
	// batchesInFlight is how many may await the broker's confirmation.
	batchesInFlight = 6
	// sizeInFlight is how large they may be together before the next one waits, since one event can make a batch of any size.
	sizeInFlight = 4 * batchSize
	// commitSize is that from which a Transactor commits although more events wait. The ring holds its events until then.
	commitSize = 16 * batchSize
	// commitAge does the same on a slow link, well before the broker would abort the transaction.
	commitAge = 5 * time.Second
	// patience is how long the broker may be silent before health says so, and before a stop gives up on it.
	patience = 5 * time.Second
)

// flow is the work of one broker connection: one goroutine sends batches, and another acks them as they are confirmed.
type flow struct {
	in       *instance.Instance
	lease    func() error
	log      *slog.Logger
	broker   Broker
	consumer *store.Consumer
	builder  builder
	// spare holds the batches that are not in flight, and so bounds those that are.
	spare chan *batch
	sent  chan request
	// awaited counts the requests that have no outcome yet, and inFlight is the size of their batches.
	awaited, inFlight atomic.Int64

	// transactor is the broker, if it needs commits. It has been given uncommitted batches of openSize, which reach upTo.
	transactor  Transactor
	uncommitted []int64
	openSize    int
	opened      time.Time
	upTo        change.Mark
}

// A request is a batch or a commit that the broker has been given.
type request struct {
	outcome <-chan error
	// batch is nil for a commit.
	batch *batch
	// acks are the ids of the batches that it makes safe.
	acks []int64
}

func (f *flow) run(ctx context.Context) error {
	f.transactor, _ = f.broker.(Transactor)
	// There is room for a commit on either side of each batch, so the sender never waits for a confirmer that has failed.
	f.spare, f.sent = make(chan *batch, batchesInFlight), make(chan request, 2*batchesInFlight+1)
	for range batchesInFlight {
		f.spare <- new(batch)
	}
	// A stop waits a little for what is in flight, so that a clean restart repeats nothing.
	flight, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() {
		if time.AfterFunc(patience, abandon); f.lease() != nil {
			abandon()
		}
	})()

	confirming, ctx := errgroup.WithContext(ctx)
	confirming.Go(func() error {
		defer abandon()
		return f.confirm(flight)
	})
	err := f.send(ctx, flight)
	f.commit() // what came before a stop or a halt
	close(f.sent)
	return cmp.Or(confirming.Wait(), err)
}

func (f *flow) send(ctx, flight context.Context) error {
	for number := int64(1); ; number++ {
		b, err := f.nextBatch(ctx)
		if err != nil {
			return err
		}
		start, count, err := f.fill(ctx, b, number)
		if count > 0 {
			id, ok := f.consumer.Deliver(start, count, b.rows)
			if !ok {
				return errors.New("the subscription was moved")
			}
			f.publish(flight, b, id)
		}
		if err != nil {
			return err
		}
	}
}

func (f *flow) publish(ctx context.Context, b *batch, id int64) {
	size := b.size()
	f.inFlight.Add(int64(size))
	r := request{outcome: f.broker.Publish(ctx, b.messages), batch: b}
	if f.transactor == nil {
		r.acks = []int64{id}
		f.expect(r)
		return
	}
	if f.expect(r); f.uncommitted == nil {
		f.opened = time.Now()
	}
	f.uncommitted, f.openSize, f.upTo = append(f.uncommitted, id), f.openSize+size, f.builder.at
	if f.openSize >= commitSize || time.Since(f.opened) >= commitAge || len(f.consumer.Peek(0).Events) == 0 {
		f.commit()
	}
}

func (f *flow) commit() {
	if f.uncommitted != nil {
		f.expect(request{outcome: f.transactor.Commit(f.upTo), acks: f.uncommitted})
		f.uncommitted, f.openSize = nil, 0
	}
}

func (f *flow) expect(r request) {
	f.awaited.Add(1)
	f.sent <- r
}

// nextBatch waits until there is room in flight for another.
func (f *flow) nextBatch(ctx context.Context) (*batch, error) {
	var passed []*batch
	for {
		select {
		case b := <-f.spare:
			if f.inFlight.Load() > sizeInFlight {
				passed = append(passed, b)
				continue
			}
			for _, spare := range passed {
				f.spare <- spare
			}
			return b, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (f *flow) confirm(ctx context.Context) error {
	silence := time.NewTicker(patience)
	defer silence.Stop()
	for sent := range f.sent {
		silence.Reset(patience)
		if err := f.await(ctx, sent.outcome, silence.C); err != nil {
			return err
		}
		for _, id := range sent.acks {
			if err := f.consumer.Ack(id); err != nil {
				return err
			}
		}
		if f.awaited.Add(-1); sent.acks != nil {
			f.in.ReportOutlet(nil)
		}
		if b := sent.batch; b != nil {
			f.inFlight.Add(-int64(b.size()))
			b.empty()
			f.spare <- b
		}
	}
	return nil
}

func (f *flow) await(ctx context.Context, outcome <-chan error, silence <-chan time.Time) error {
	for {
		select {
		case err := <-outcome:
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-silence:
			ping, cancel := context.WithTimeout(ctx, time.Second)
			cause := cmp.Or(f.broker.Ping(ping), errors.New("it answers, so it may be overloaded, or lack a leader or replicas"))
			cancel()
			if err := fmt.Errorf("waiting for the broker to confirm messages: %w", cause); f.in.ReportOutlet(err) {
				f.log.Warn(err.Error())
			}
		}
	}
}
