package instance

import (
	"cmp"
	"log/slog"
	"slices"
	"sync"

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

func conditionOf(state State, cause error) *Condition {
	if cause == nil {
		return &Condition{State: state}
	}
	return &Condition{State: state, Error: cause.Error()}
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
		condition := conditionOf(Idle, nil)
		if fault := s.stream.Fault(); fault != nil {
			condition = conditionOf(Halted, fault)
		} else if s.reader != nil {
			condition = s.reader.condition.Load()
		}
		status.Subscriptions = append(status.Subscriptions, SubscriptionStatus{
			Client: s.record.Client, Condition: *condition,
			Cursor: s.record.Cursor.Boundary.String(), Filter: cmp.Or(s.record.Filter, in.options.Filter.Tables),
		})
	}
	return status
}

const keptNotices = 100

// notices logs each message once, and keeps the latest.
type notices struct {
	log *slog.Logger

	mu       sync.Mutex
	messages []string
}

func (n *notices) add(message string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if slices.Contains(n.messages, message) {
		return
	}
	n.log.Warn(message)
	n.messages = append(n.messages[max(len(n.messages)-keptNotices+1, 0):], message)
}

func (n *notices) list() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.messages)
}
