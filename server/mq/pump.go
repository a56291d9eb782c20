package mq

import (
	"context"
	"errors"
	"log/slog"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/retry"
	"github.com/canal-server/canal-server/store/meta"
)

// A Connector makes a Broker, which must check lease before each write, since its client may hold messages for a long time.
type Connector func(ctx context.Context, lease func() error) (Broker, error)

// Pump moves a destination's changes to a broker.
type Pump struct {
	Router  *Router
	Content Content
	Connect Connector
	// BrokerKeepsCursor means that the instance must be left for Run to start, once the broker has said where to go on.
	BrokerKeepsCursor bool
	Log               *slog.Logger
}

// Run pumps until ctx ends or a fault that cannot heal. It subscribes as Canal's does, so both modes share one cursor.
// Nothing is sent once lease fails.
func (p *Pump) Run(ctx context.Context, in *instance.Instance, lease func() error) {
	retry.While(ctx, func() (again bool) {
		err := p.connection(ctx, in, lease)
		if ctx.Err() != nil {
			return false
		}
		if in.ReportOutlet(err); change.IsHalt(err) {
			p.Log.Error("halted: " + err.Error())
			return false
		}
		p.Log.Warn("will connect to the broker again: " + err.Error())
		return true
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
	consumer := subscription.Attach()
	defer consumer.RollbackAll()
	f := &flow{
		in: in, lease: lease, log: p.Log, broker: broker, consumer: consumer,
		builder: newBuilder(p.Content, subscription.Acked(), newTargets(p.Router, broker, p.Content.Format, in.Notice)),
	}
	return f.run(ctx)
}
