// Package meta keeps a destination's subscriptions and cursors across restarts.
//
// They are stored in Canal's own form, so either server can resume from the other. What Canal has no member for
// goes into one extra member, which Canal ignores and drops, and which counts only while it agrees with Canal's part.
package meta

import (
	"reflect"
	"slices"

	"github.com/canal-server/canal-server/internal/change"
)

// ClientID tells the subscriptions of a destination apart.
type ClientID int16

// DefaultClient is the id that all of Canal's own clients use.
const DefaultClient ClientID = 1001

// State says whether a subscription has a consumer.
type State string

// The states of a subscription.
const (
	// Unclaimed holds the place of the first start for whichever client comes first.
	Unclaimed    State = "unclaimed"
	Subscribed   State = "subscribed"
	Unsubscribed State = "unsubscribed"
)

// Record is what is stored of one subscription.
type Record struct {
	Client ClientID
	State  State
	// Filter is the client's own, and Replaces the configured one that it was chosen over. That is nil in Canal's file.
	Filter   string
	Replaces *string
	Cursor   change.Checkpoint
	// Overridden is the cursor that we had stored before somebody edited it.
	Overridden change.Checkpoint
	Paused     bool
	// Skips are the transactions, still ahead of the cursor, that an operator has dropped.
	Skips []change.Stretch
	// Snapshots are the requests that the cursor has not passed.
	Snapshots []change.SnapshotRequest
}

// HasCursor is false until a place has been found.
func (r Record) HasCursor() bool { return !r.Cursor.IsZero() }

// Equal reports whether two records would be stored alike.
func (r Record) Equal(o Record) bool {
	return r.Client == o.Client && r.State == o.State && r.Filter == o.Filter && r.Cursor == o.Cursor &&
		reflect.DeepEqual(r.Replaces, o.Replaces) && slices.Equal(r.Snapshots, o.Snapshots) && r.Paused == o.Paused && slices.Equal(r.Skips, o.Skips)
}

// Store is a place for records.
type Store interface {
	Load() ([]Record, error)
	// Save returns once the records are durable.
	Save([]Record) error
}

// Memory is the Store of memory-instance.xml: it keeps nothing past the end of the process.
type Memory struct{ records []Record }

// Load implements Store.
func (m *Memory) Load() ([]Record, error) { return slices.Clone(m.records), nil }

// Save implements Store.
func (m *Memory) Save(records []Record) error {
	m.records = slices.Clone(records)
	return nil
}

func damaged(place string, cause error) error {
	return change.Haltf("%s cannot be read: %w; restore it, or say where the consumer had got: canal-server rewind DESTINATION --to PLACE", place, cause)
}
