package control

import (
	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/internal/change"
)

// To is a request to one destination.
type To[Request any] struct {
	Destination string
	Request     Request
}

// None is the request or reply of a call that needs none.
type None struct{}

// The calls.
const (
	Snapshot       Call[To[change.SnapshotRequest], instance.SnapshotPlan] = "snapshot"
	CancelSnapshot Call[To[int64], None]                                   = "cancel-snapshot"
	Snapshots      Call[To[None], instance.Snapshots]                      = "snapshots"
)
