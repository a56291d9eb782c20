package instance

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/store"
	"github.com/canal-server/canal-server/store/meta"
)

const (
	// maxSubscriptions bounds the client ids of a destination, as each has a ring and may need a binlog connection.
	maxSubscriptions = 16
	maxFilterSize    = 256 << 10
)

var firstRecord = meta.Record{Client: meta.DefaultClient, State: meta.Unclaimed}

// ErrNotSubscribed is for a client id that has no subscription.
var ErrNotSubscribed = errors.New("should subscribe first")

// The instance's mu guards a subscription's fields.
type subscription struct {
	stream *store.Subscription
	// record's cursor is out of date; the stream has the current one.
	record meta.Record
	filter *filter.Filter
	meter  *source.Meter
	reader *reader // nil while nothing is read
	// undecided is set while it is not known which filter the client wants. Reading under the wrong one would pass its rows by.
	undecided bool
}

func (s *subscription) reads() bool {
	return s.record.State != meta.Unsubscribed && !s.undecided && !s.record.Paused
}

// copies returns the subscriptions, each with its current cursor.
func (in *Instance) copies() []subscription {
	in.mu.Lock()
	defer in.mu.Unlock()
	copies := make([]subscription, len(in.subscriptions))
	for i, s := range in.subscriptions {
		copies[i] = *s
		if copies[i].record.Cursor = s.stream.Acked().Checkpoint; copies[i].record.Cursor.History != "" {
			copies[i].record.Overridden = change.Checkpoint{} // its history is no longer needed
		}
		copies[i].record.Skips = ahead(s.record.Skips, copies[i].record.Cursor)
		copies[i].record.Snapshots = unfinished(s.record.Snapshots, copies[i].record.Cursor.Snapshot)
	}
	return copies
}

func (in *Instance) newSubscription(record meta.Record) *subscription {
	return &subscription{stream: store.NewSubscription(record.Cursor, in.options.Capacity), record: record, filter: in.filter, meter: new(source.Meter)}
}

func (in *Instance) restore(records []meta.Record) (err error) {
	if len(records) == 0 {
		records = []meta.Record{firstRecord}
	}
	for _, record := range records {
		if in.options.InitialSnapshot && !in.options.IsPolled() && record.Cursor.IsZero() && record.Snapshots == nil {
			record.Snapshots = []change.SnapshotRequest{{ID: time.Now().UnixMicro(), Tables: ".*"}}
		}
		s := in.newSubscription(record)
		switch configured := in.options.Filter.Tables; {
		case record.Filter == "":
		case record.Replaces != nil && *record.Replaces != configured:
			in.options.Log.Warn("canal.instance.filter.regex has been edited; it replaces the client's filter unless that subscribes with one again",
				"client", record.Client, "filter", record.Filter)
			s.undecided = true
		default:
			if s.filter, err = in.filter.WithClient(record.Filter); err != nil {
				return fmt.Errorf("the saved filter of client %d: %w; correct it where the cursor is kept", record.Client, err)
			}
			s.record.Replaces = &configured
		}
		in.subscriptions = append(in.subscriptions, s)
	}
	return nil
}

// Subscription returns a client's stream.
func (in *Instance) Subscription(client meta.ClientID) (*store.Subscription, error) {
	in.Start()
	in.mu.Lock()
	var s subscription
	if found := in.find(client); found != nil {
		s = *found
	}
	in.mu.Unlock()
	switch {
	case s.record.State != meta.Subscribed:
		return nil, ErrNotSubscribed
	case s.undecided:
		return s.stream, in.Subscribe(client, "")
	}
	return s.stream, nil
}

func (in *Instance) find(client meta.ClientID) *subscription {
	if i := slices.IndexFunc(in.subscriptions, func(s *subscription) bool { return s.record.Client == client }); i >= 0 {
		return in.subscriptions[i]
	}
	return nil
}

// Subscribe returns once the subscription is durable. A list of tables replaces the configured one
// from the last ack on; an empty list changes nothing.
func (in *Instance) Subscribe(client meta.ClientID, tables string) error {
	if len(tables) > maxFilterSize {
		return fmt.Errorf("the filter has %d bytes, and the limit is %d; cover many tables with one pattern", len(tables), maxFilterSize)
	}
	narrowed, err := in.filter.WithClient(tables)
	if err != nil {
		return err
	}
	in.Start()
	in.Settle(in.ctx) // so that the client starts from a known place
	return in.change(func() error {
		s, err := in.claim(client)
		if err != nil {
			return err
		}
		configured := in.options.Filter.Tables
		next := *s
		next.record.Client, next.record.State = client, meta.Subscribed
		if s.undecided {
			next.record.Filter, next.record.Replaces = "", nil
		}
		if tables != "" {
			next.record.Filter, next.record.Replaces, next.filter = tables, &configured, narrowed
		}
		refiltered := cmp.Or(next.record.Filter, configured) != cmp.Or(s.record.Filter, configured)
		if refiltered {
			in.options.Log.Info("the client's filter is now in force", "client", client, "filter", fmt.Sprintf("%.1000s", tables), "configured", configured)
		}
		return in.update(s, next, refiltered || s.undecided || s.record.State == meta.Unsubscribed)
	})
}

// Unsubscribe stops reading for a client. Its cursor is kept.
func (in *Instance) Unsubscribe(client meta.ClientID) error {
	in.Start()
	return in.change(func() error {
		s := in.find(client)
		if s == nil || s.record.State != meta.Subscribed {
			return nil
		}
		next := *s
		next.record.State = meta.Unsubscribed
		return in.update(s, next, true)
	})
}

// change runs one edit of the subscriptions at a time. An edit may read them without mu, since nothing else writes.
func (in *Instance) change(edit func() error) error {
	in.changing.Lock()
	defer in.changing.Unlock()
	if in.ctx.Err() != nil {
		return ErrClosed
	}
	return edit()
}

// claim finds a client's subscription. A new client takes the place of the first start, or else the earliest cursor.
func (in *Instance) claim(client meta.ClientID) (*subscription, error) {
	if s := in.find(client); s != nil {
		return s, nil
	}
	if first := in.subscriptions[0]; first.record.State == meta.Unclaimed {
		return first, nil
	}
	if len(in.streams) > 0 {
		return nil, errOneClient
	}
	if len(in.subscriptions) >= maxSubscriptions {
		return nil, fmt.Errorf("the destination has %d subscriptions, which is the limit; use one of their client ids", maxSubscriptions)
	}
	others := in.copies()
	if reading := slices.DeleteFunc(slices.Clone(others), func(s subscription) bool { return !s.reads() }); len(reading) > 0 {
		others = reading
	}
	earliest := slices.MinFunc(others, func(a, b subscription) int { return a.record.Cursor.CompareAge(b.record.Cursor) })
	s := in.newSubscription(meta.Record{Client: client, State: meta.Unsubscribed, Cursor: earliest.record.Cursor})
	in.mu.Lock()
	in.subscriptions = append(in.subscriptions, s)
	alone := in.dumps == nil
	in.mu.Unlock()
	if first := in.subscriptions[0]; alone { // its next connection can be shared
		in.renewReader(first)
	}
	return s, nil
}

// update makes next durable, or changes nothing. With reread, all that is not acked is then read again.
func (in *Instance) update(s *subscription, next subscription, reread bool) error {
	if err := in.saveWith(s, next.record); err != nil {
		return err
	}
	if reread {
		in.mu.Lock()
		s.undecided = false
		in.mu.Unlock()
		// From the start of the transaction, since another filter may pass more of it.
		in.restart(s, next.filter, func(acked change.Mark) change.Mark { return change.Mark{Checkpoint: acked.Checkpoint} })
	}
	return nil
}
