package control

import (
	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/store/meta"
)

// To is a request to one destination.
type To[Request any] struct {
	Destination string
	Request     Request
}

// None is the request or reply of a call that needs none.
type None struct{}

// Rewinding asks where a subscription's cursor would go.
type Rewinding struct {
	Client meta.ClientID
	To     instance.Place
}

// The calls.
const (
	Status Call[None, map[string]instance.Status] = "status"

	Snapshot       Call[To[change.SnapshotRequest], instance.SnapshotPlan] = "snapshot"
	CancelSnapshot Call[To[int64], None]                                   = "cancel-snapshot"
	Snapshots      Call[To[None], instance.Snapshots]                      = "snapshots"

	PlanRewind Call[To[Rewinding], instance.Move]     = "plan-rewind"
	Rewind     Call[To[instance.Move], None]          = "rewind"
	PlanSkip   Call[To[meta.ClientID], instance.Move] = "plan-skip"
	Skip       Call[To[instance.Move], None]          = "skip"

	Pause  Call[To[meta.ClientID], None] = "pause"
	Resume Call[To[meta.ClientID], None] = "resume"
	Remove Call[To[meta.ClientID], None] = "remove"
)
