package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/server/control"
	"github.com/canal-server/canal-server/store/meta"
)

// commands answers the calls of the command line.
func (f *fleet) commands() []control.Handler {
	return []control.Handler{
		control.Status.HandledBy(func(context.Context, control.None) (map[string]instance.Status, error) {
			statuses := map[string]instance.Status{}
			for name, report := range f.reports() {
				statuses[name] = report.Status
			}
			return statuses, nil
		}),
		answer(f, control.Snapshot, func(ctx context.Context, p presence, request change.SnapshotRequest) (instance.SnapshotPlan, error) {
			return p.Snapshot(ctx, request)
		}),
		obey(f, control.CancelSnapshot, func(_ context.Context, p presence, id int64) error { return p.retryAfter(p.CancelSnapshot(id)) }),
		answer(f, control.Snapshots, func(_ context.Context, p presence, _ control.None) (instance.Snapshots, error) {
			return p.Snapshots(), nil
		}),
		answer(f, control.PlanRewind, func(ctx context.Context, p presence, request control.Rewinding) (instance.Move, error) {
			return p.PlanRewind(ctx, request.Client, request.To)
		}),
		obey(f, control.Rewind, func(ctx context.Context, p presence, move instance.Move) error {
			return p.reopenAfter(p.Rewind(ctx, move))
		}),
		answer(f, control.PlanSkip, func(ctx context.Context, p presence, client meta.ClientID) (instance.Move, error) {
			return p.PlanSkip(ctx, client)
		}),
		obey(f, control.Skip, func(_ context.Context, p presence, move instance.Move) error {
			return p.reopenAfter(p.Skip(move))
		}),
		obey(f, control.Pause, func(_ context.Context, p presence, client meta.ClientID) error { return p.SetPaused(client, true) }),
		obey(f, control.Resume, func(_ context.Context, p presence, client meta.ClientID) error {
			return p.retryAfter(p.SetPaused(client, false))
		}),
		obey(f, control.Remove, func(_ context.Context, p presence, client meta.ClientID) error {
			if p.publishes && client == meta.DefaultClient {
				return errors.New("that is the broker's own subscription, which would start again at once; rewind moves its cursor")
			}
			return p.reopenAfter(p.Remove(client))
		}),
	}
}

func (p presence) reopenAfter(failure error) error {
	if failure == nil {
		p.reopen()
	}
	return failure
}

// retryAfter reopens only a destination that has halted.
func (p presence) retryAfter(failure error) error {
	if p.Status().State != instance.Halted {
		return failure
	}
	return p.reopenAfter(failure)
}

func answer[Request, Reply any](f *fleet, call control.Call[control.To[Request], Reply], reply func(context.Context, presence, Request) (Reply, error)) control.Handler {
	return call.HandledBy(func(ctx context.Context, to control.To[Request]) (none Reply, err error) {
		d := f.all()[to.Destination]
		if d == nil {
			return none, fmt.Errorf("the server has no destination %q; status lists them", to.Destination)
		}
		p := d.await()
		if p.Instance == nil {
			return none, fmt.Errorf("destination %s is not running here: %w", to.Destination, p.absence)
		}
		return reply(ctx, p, to.Request)
	})
}

func obey[Request any](f *fleet, call control.Call[control.To[Request], control.None], do func(context.Context, presence, Request) error) control.Handler {
	return answer(f, call, func(ctx context.Context, p presence, request Request) (control.None, error) {
		return control.None{}, do(ctx, p, request)
	})
}
