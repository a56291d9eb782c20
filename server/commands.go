package server

import (
	"context"
	"fmt"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/server/control"
)

// commands answers the calls of the command line.
func (f *fleet) commands() []control.Handler {
	return []control.Handler{
		onInstance(f, control.Snapshot, func(ctx context.Context, in *instance.Instance, request change.SnapshotRequest) (instance.SnapshotPlan, error) {
			return in.Snapshot(ctx, request)
		}),
		onInstance(f, control.CancelSnapshot, func(_ context.Context, in *instance.Instance, id int64) (control.None, error) {
			return control.None{}, in.CancelSnapshot(id)
		}),
		onInstance(f, control.Snapshots, func(_ context.Context, in *instance.Instance, _ control.None) (instance.Snapshots, error) {
			return in.Snapshots(), nil
		}),
	}
}

func onInstance[Request, Reply any](f *fleet, call control.Call[control.To[Request], Reply],
	answer func(context.Context, *instance.Instance, Request) (Reply, error),
) control.Handler {
	return call.HandledBy(func(ctx context.Context, to control.To[Request]) (reply Reply, err error) {
		d := f.all()[to.Destination]
		if d == nil {
			return reply, fmt.Errorf("the server has no destination %q", to.Destination)
		}
		p := d.await()
		if p.Instance == nil {
			return reply, fmt.Errorf("destination %s is not running here: %w", to.Destination, p.absence)
		}
		return answer(ctx, p.Instance, to.Request)
	})
}
