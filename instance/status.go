package instance

import (
	"cmp"
	"slices"
	"sync"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/store/meta"
)

// State is what a subscription's reader is doing.
type State string

// The states of a reader.
const (
	// Idle is for a lazy destination that has had no request, and for a client that has unsubscribed.
	Idle       State = "idle"
	Connecting State = "connecting"
	Streaming  State = "streaming"
	Retrying   State = "retrying"
	// Halted lasts until an operator acts.
	Halted State = "halted"
)

// Condition is a state and, for a bad one, its cause and remedy.
type Condition struct {
	State State  `json:"state"`
	Error string `json:"error,omitempty"`
}

func conditionOf(fault error) *Condition {
	if change.IsHalt(fault) {
		return &Condition{State: Halted, Error: fault.Error()}
	}
	return &Condition{State: Retrying, Error: fault.Error()}
}

// ReportOutlet records what keeps a broker from taking the destination's changes, or nil once it does.
// It reports whether the outlet had been sound.
func (in *Instance) ReportOutlet(fault error) (news bool) {
	if fault == nil {
		return in.outlet.Swap(nil) == nil
	}
	return in.outlet.Swap(conditionOf(fault)) == nil
}

// Status is what health reports of a destination.
type Status struct {
	// Error is a fault of the whole destination.
	Error         string               `json:"error,omitempty"`
	Subscriptions []SubscriptionStatus `json:"subscriptions,omitempty"`
	// Notices name changes that the stream cannot show.
	Notices []string `json:"notices,omitempty"`
}

// SubscriptionStatus is what health reports of a subscription.
type SubscriptionStatus struct {
	Client meta.ClientID `json:"client"`
	Condition
	Cursor string `json:"cursor"`
	Filter string `json:"filter"`
}

// Fault returns the first thing that is wrong, or "".
func (s Status) Fault() string {
	fault := s.Error
	for _, subscription := range s.Subscriptions {
		fault = cmp.Or(fault, subscription.Error)
	}
	return fault
}

// Status reports on the destination.
func (in *Instance) Status() Status {
	status := Status{Notices: in.notices.list()}
	if failure := in.saver.failure.Load(); failure != nil {
		status.Error = (*failure).Error()
	}
	for _, s := range in.snapshot() {
		condition := &Condition{State: Idle}
		if s.reader != nil {
			condition = s.reader.condition.Load()
		}
		if fault := s.stream.Fault(); fault != nil {
			condition = conditionOf(fault)
		}
		if condition.State != Halted {
			condition = cmp.Or(in.outlet.Load(), condition)
		}
		status.Subscriptions = append(status.Subscriptions, SubscriptionStatus{
			Client: s.record.Client, Condition: *condition,
			Cursor: s.record.Cursor.Boundary.String(), Filter: cmp.Or(s.record.Filter, in.options.Filter.Tables),
		})
	}
	return status
}

const keptNotices = 100

// notices are the latest messages given to Notice.
type notices struct {
	mu       sync.Mutex
	messages []string
}

// Notice tells the log, once, and health of a change that the stream cannot show.
func (in *Instance) Notice(message string) {
	n := &in.notices
	n.mu.Lock()
	defer n.mu.Unlock()
	if slices.Contains(n.messages, message) {
		return
	}
	in.options.Log.Warn(message)
	n.messages = append(n.messages[max(len(n.messages)-keptNotices+1, 0):], message)
}

func (n *notices) list() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.messages)
}
