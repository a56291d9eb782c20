package instance

import (
	"context"
	"errors"
	"time"

	"github.com/canal-server/canal-server/internal/change"
)

// StartAt moves the only subscription of an instance that has not been started.
func (in *Instance) StartAt(ctx context.Context, place Place) error {
	server, err := in.identify(ctx)
	if err != nil {
		return err
	}
	move := Move{From: in.copies()[0].record.Cursor}
	if move.To, err = in.checkpointAt(ctx, server, place, move.From); err != nil {
		return err
	}
	return in.Rewind(ctx, move)
}

// HasRead reports whether the first subscription's reader has passed a position, if one is given, or has had all that the source has.
func (in *Instance) HasRead(end change.Position) bool {
	s := in.copies()[0]
	return s.reader != nil && s.reader.condition().State == Streaming && (end.File != "" && s.stream.Written().Reached().Compare(end) >= 0 || s.meter.Idle())
}

// Follow shows visit a subscription's events and acks them, until an error or a fault of the source.
// While nothing comes, it calls visit with no events now and then.
func (in *Instance) Follow(ctx context.Context, visit func([]change.Event) error) error {
	client := in.copies()[0].record.Client
	if err := in.Subscribe(client, ""); err != nil {
		return err
	}
	stream, err := in.Subscription(client)
	if err != nil {
		return err
	}
	for consumer, began := stream.Attach(), false; ctx.Err() == nil; {
		status, view := in.Status(), consumer.Peek(0)
		began = began || status.State == Streaming
		if err := visit(view.Events); err != nil {
			return err
		}
		if len(view.Events) > 0 {
			id, _ := consumer.Deliver(view.Start, len(view.Events), 0) // there is no other consumer
			if err := consumer.Ack(id); err != nil {
				return err
			}
			continue
		}
		if status.State == Halted || status.State == Retrying && !began {
			return errors.New(status.Error)
		}
		select {
		case <-view.Changed:
		case <-ctx.Done():
		case <-time.After(100 * time.Millisecond):
		}
	}
	return ctx.Err()
}
