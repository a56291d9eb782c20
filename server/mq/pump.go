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
	"github.com/canal-server/canal-server/internal/retry"
	"github.com/canal-server/canal-server/store"
	"github.com/canal-server/canal-server/store/meta"
)

const (
	// batchSize is the size after which a batch ends with its transaction, and at twice that wherever a reader can resume.
	batchSize = 512 << 10
	// Among a queried event's results no reader can. A batch ends there only at stretchedSize, or once they have paused for resultsPause.
	stretchedSize = 8 * batchSize
	resultsPause  = 100 * time.Millisecond
	// batchesInFlight is how many may await the broker's confirmation.
	batchesInFlight = 6
	// sizeInFlight is how large they may be together before the next one waits, since one event can make a batch of any size.
	sizeInFlight = 4 * batchSize
	// patience is how long the broker may be silent before health says so, and before a stop gives up on it.
	patience = 5 * time.Second
)

// Pump moves a destination's changes to a broker.
type Pump struct {
	Router  *Router
	Content Content
	// Connect must check lease before each write to the broker, since its client may hold messages for a long time.
	Connect func(ctx context.Context, lease func() error) (Broker, error)
	// BrokerKeepsCursor means that the instance must be left for Run to start, once the broker has said where to go on.
	BrokerKeepsCursor bool
	Log               *slog.Logger
}

// Run pumps until ctx ends or a fault that cannot heal. It subscribes as Canal's does, so both modes share one cursor.
// Nothing is sent once lease fails.
func (p *Pump) Run(ctx context.Context, in *instance.Instance, lease func() error) {
	retry.While(ctx, func() (again bool) {
		err := p.connection(ctx, in, lease)
		switch {
		case ctx.Err() != nil:
			return false
		case change.IsHalt(err):
			p.Log.Error("halted: " + err.Error())
		default:
			p.Log.Warn("will connect to the broker again: " + err.Error())
		}
		in.ReportOutlet(err)
		return !change.IsHalt(err)
	})
}

func (p *Pump) connection(ctx context.Context, in *instance.Instance, lease func() error) error {
	broker, err := p.Connect(ctx, lease)
	if err != nil {
		return err
	}
	defer broker.Close()
	published, err := broker.Published(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(in.FastForward(meta.DefaultClient, published), in.Subscribe(meta.DefaultClient, "")); err != nil {
		return err
	}
	subscription, err := in.Subscription(meta.DefaultClient)
	if err != nil {
		return err
	}
	f := &flow{
		in: in, lease: lease, log: p.Log, broker: broker, consumer: subscription.Attach(),
		spare: make(chan *batch, batchesInFlight), sent: make(chan sentBatch, batchesInFlight),
	}
	defer f.consumer.RollbackAll()
	f.builder = newBuilder(p.Content, subscription.Acked(), &targets{
		router: p.Router, broker: broker, notice: in.Notice, format: p.Content.Format,
		byName: map[tableName]*target{}, byTopic: map[string]Limits{}, owners: map[string]tableName{},
	})
	return f.run(ctx)
}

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
	sent  chan sentBatch
	// inFlight is the size of the batches that await confirmation.
	inFlight atomic.Int64
}

type sentBatch struct {
	*batch
	id      int64
	outcome <-chan error
}

func (f *flow) run(ctx context.Context) error {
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
			f.inFlight.Add(int64(b.size()))
			f.sent <- sentBatch{b, id, f.broker.Publish(flight, b.messages, f.builder.at)}
		}
		if err != nil {
			return err
		}
	}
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

// fill waits for events and makes a batch of those that have come. An error leaves the batch with all that came before it.
func (f *flow) fill(ctx context.Context, b *batch, number int64) (start store.Seq, count int, err error) {
	view := f.consumer.Peek(0)
	for ; len(view.Events) == 0; view = f.consumer.Peek(0) {
		if len(f.spare) == batchesInFlight-1 {
			f.in.ReportOutlet(nil)
		}
		select {
		case <-view.Changed:
		case <-ctx.Done():
			return 0, 0, ctx.Err()
		}
	}
	f.builder.begin(b, number)
	defer f.builder.finish()
	count, err = f.addEvents(ctx, b, view)
	return view.Start, count, err
}

// addEvents ends the batch where a reader can resume exactly, unless that would leave it empty for good.
func (f *flow) addEvents(ctx context.Context, b *batch, view store.View) (count int, err error) {
	exactCount, exactExtent, exactMark := 0, b.extent(), f.builder.at
	start := view.Start
adding:
	for ; len(view.Events) > 0 && view.Start == start; view = f.peek(ctx, count, exactCount == 0) {
		for i := range view.Events {
			ev := &view.Events[i]
			if err = f.builder.add(ctx, ev); err != nil {
				err = ev.Blame(err)
				break adding
			}
			count++
			f.builder.at.Advance(view.Events[i : i+1])
			limit := stretchedSize
			if ev.Resume != nil || ev.Step > 0 {
				exactCount, exactExtent, limit = count, b.extent(), 2*batchSize
				if exactMark.Step = f.builder.at.Step; ev.Resume != nil {
					exactMark.Checkpoint, limit = *ev.Resume, batchSize
				}
			}
			if b.size() >= limit {
				break adding
			}
		}
	}
	if exactCount > 0 || err != nil {
		b.truncate(exactExtent)
		count, f.builder.at = exactCount, exactMark
	}
	return count, err
}

// peek looks past count events, and may wait a moment for more.
func (f *flow) peek(ctx context.Context, count int, wait bool) store.View {
	view := f.consumer.Peek(count)
	if len(view.Events) > 0 || !wait {
		return view
	}
	select {
	case <-view.Changed:
	case <-ctx.Done():
	case <-time.After(resultsPause):
	}
	return f.consumer.Peek(count)
}

func (f *flow) confirm(ctx context.Context) error {
	silence := time.NewTicker(patience)
	defer silence.Stop()
	for sent := range f.sent {
		silence.Reset(patience)
		if err := f.await(ctx, sent.outcome, silence.C); err != nil {
			return err
		}
		if err := f.consumer.Ack(sent.id); err != nil {
			return err
		}
		f.in.ReportOutlet(nil)
		f.inFlight.Add(-int64(sent.size()))
		sent.empty()
		f.spare <- sent.batch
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
