package instance

import (
	"cmp"
	"slices"
	"time"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/store"
	"github.com/canal-server/canal-server/store/meta"
)

// State is what a destination or one of its subscriptions is doing.
type State string

// The states.
const (
	// Standby is for a destination that another server leads.
	Standby State = "standby"
	// Idle is for a lazy destination that has had no request, and for a client that has unsubscribed.
	Idle       State = "idle"
	Paused     State = "paused"
	Streaming  State = "streaming"
	Connecting State = "connecting"
	Retrying   State = "retrying"
	// Halted lasts until an operator acts.
	Halted State = "halted"
)

// States runs from the one that needs the least attention to the one that needs the most.
var States = []State{Standby, Idle, Streaming, Paused, Connecting, Retrying, Halted}

// Condition is a state and, for a bad one, its cause and remedy.
type Condition struct {
	State State  `json:"state"`
	Error string `json:"error,omitempty"`
	// At is the event that caused a halt, if one did.
	At change.Position `json:"at,omitzero"`
}

// ConditionOf says whether a fault may heal by itself.
func ConditionOf(fault error) Condition {
	if change.IsHalt(fault) {
		return Condition{State: Halted, Error: fault.Error(), At: change.Culprit(fault)}
	}
	return Condition{State: Retrying, Error: fault.Error()}
}

func worse(a, b Condition) Condition {
	if slices.Index(States, b.State) > slices.Index(States, a.State) {
		return b
	}
	return a
}

// Fault is an error that may since have healed.
type Fault struct {
	At    time.Time `json:"at"`
	Error string    `json:"error"`
}

// Status describes a destination. Its Condition is the worst of its parts'.
type Status struct {
	Condition
	LastFault     *Fault               `json:"lastFault,omitempty"`
	Subscriptions []SubscriptionStatus `json:"subscriptions,omitempty"`
	Snapshots     []SnapshotSummary    `json:"snapshots,omitempty"`
	// Notices name changes that the stream cannot show.
	Notices []string `json:"notices,omitempty"`
}

// SnapshotSummary is a snapshot without its condition, which may hold the values of rows.
type SnapshotSummary struct {
	ID     int64  `json:"id"`
	Tables string `json:"tables"`
	Table  string `json:"table,omitempty"`
	Rows   int64  `json:"rows"`
}

// SubscriptionStatus describes a subscription.
type SubscriptionStatus struct {
	Client meta.ClientID `json:"client"`
	Condition
	Held    meta.State `json:"held"`
	Cursor  string     `json:"cursor"`
	Filter  string     `json:"filter"`
	Traffic Traffic    `json:"traffic"`
}

// Traffic is how much has passed through a subscription, and how far behind the source each stage is.
type Traffic struct {
	store.Totals
	// Received counts bytes from the source.
	Received int64         `json:"receivedBytes"`
	ReadLag  time.Duration `json:"readLagNanos"`
	SendLag  time.Duration `json:"sendLagNanos"`
	AckLag   time.Duration `json:"ackLagNanos"`
}

// Status reports on the destination.
func (in *Instance) Status() Status {
	status := in.health.status()
	shared := status.Condition
	for _, s := range in.Snapshots().Pending {
		status.Snapshots = append(status.Snapshots, SnapshotSummary{s.ID, s.Tables, s.Table, s.Rows})
	}
	for _, s := range in.copies() {
		condition := Condition{State: Idle}
		if s.reader != nil {
			condition = s.reader.condition()
		} else if s.record.Paused {
			condition.State = Paused
		}
		condition = worse(condition, shared)
		if fault := s.stream.Fault(); fault != nil {
			condition = ConditionOf(fault)
		}
		status.Condition = worse(status.Condition, condition)
		status.Subscriptions = append(status.Subscriptions, SubscriptionStatus{
			Client: s.record.Client, Condition: condition, Held: s.record.State, Traffic: s.traffic(),
			Cursor: s.record.Cursor.String(), Filter: cmp.Or(s.record.Filter, in.options.Filter.Tables),
		})
	}
	if status.Error != "" && (status.LastFault == nil || status.LastFault.Error != status.Error) {
		status.LastFault = in.health.record(status.Error)
	}
	return status
}

func (s subscription) traffic() Traffic {
	stats := s.stream.Stats()
	t := Traffic{Totals: stats.Totals, Received: s.meter.Bytes.Load()}
	if s.reader == nil && !s.record.Paused {
		return t
	}
	age := func(binlogTime uint32) time.Duration {
		if binlogTime == 0 {
			return 0
		}
		return time.Duration(max(time.Now().Unix()-int64(binlogTime), 0)) * time.Second
	}
	if !s.meter.Idle() {
		t.ReadLag = age(stats.Written)
	}
	t.SendLag = max(t.ReadLag, age(stats.Unsent))
	t.AckLag = max(t.SendLag, age(stats.Unacked))
	return t
}
