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
	Streaming  State = "streaming"
	Connecting State = "connecting"
	Retrying   State = "retrying"
	// Halted lasts until an operator acts.
	Halted State = "halted"
)

// States runs from the one that needs the least attention to the one that needs the most.
var States = []State{Standby, Idle, Streaming, Connecting, Retrying, Halted}

// Condition is a state and, for a bad one, its cause and remedy.
type Condition struct {
	State State  `json:"state"`
	Error string `json:"error,omitempty"`
}

// ConditionOf says whether a fault may heal by itself.
func ConditionOf(fault error) Condition {
	if change.IsHalt(fault) {
		return Condition{State: Halted, Error: fault.Error()}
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
	// Notices name changes that the stream cannot show.
	Notices []string `json:"notices,omitempty"`
}

// SubscriptionStatus describes a subscription.
type SubscriptionStatus struct {
	Client meta.ClientID `json:"client"`
	Condition
	Cursor  string  `json:"cursor"`
	Filter  string  `json:"filter"`
	Traffic Traffic `json:"-"`
}

// Traffic is how much has passed through a subscription, and how far behind the source each stage is.
type Traffic struct {
	store.Totals
	// Received counts bytes from the source.
	Received                 int64
	ReadLag, SendLag, AckLag time.Duration
}

// Status reports on the destination.
func (in *Instance) Status() Status {
	status := in.health.status()
	for _, s := range in.copies() {
		condition := Condition{State: Idle}
		if s.reader != nil {
			condition = *s.reader.condition.Load()
		}
		if fault := s.stream.Fault(); fault != nil {
			condition = ConditionOf(fault)
		}
		status.Condition = worse(status.Condition, condition)
		status.Subscriptions = append(status.Subscriptions, SubscriptionStatus{
			Client: s.record.Client, Condition: condition, Traffic: s.traffic(),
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
	if s.reader == nil {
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
