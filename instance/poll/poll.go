// Package poll reads tables, views and queries with SELECT, for a source whose binlog cannot be had.
//
// Ids and times are not committed in order, so an offset is a ledger of the places that have been delivered, and every
// other place is read again. A place is given up only once a later one has been visible for a grace, and a READ UNCOMMITTED
// look then shows no row there that is yet to commit. When the ledger is full, new rows wait; nothing is given up sooner.
package poll

import (
	"context"
	"slices"
	"time"

	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
)

const (
	formatVersion = 1
	// The tables share ledgerRuns, which keeps a cursor well within what ZooKeeper and Kafka take.
	ledgerRuns, leastRuns = 4096, 64
)

var pollLog = &change.Log{Name: change.PollLog}

// Settings say what to poll. Without Tables, a destination is not polled.
type Settings struct {
	Tables []Table
	// Grace is the most time from when a row gets its id or time to when it is written.
	Interval, Grace time.Duration
}

// Options describe the polling for one subscription.
type Options struct {
	Settings
	Server *source.Server
	Filter *filter.Filter
	Zone   *time.Location
}

// Outlet takes what polling yields.
type Outlet struct {
	// Put takes events that each end a transaction.
	Put func([]change.Event) error
	// Ready is called once every table has been described.
	Ready  func()
	Notice func(string)
	Meter  *source.Meter
}

type poller struct {
	Options
	Outlet
	ctx      context.Context
	selector *source.Selector
	// at is the latest checkpoint.
	at       change.Checkpoint
	numbers  change.RowNumbers
	mostRuns int
	page     page
}

// Earliest is the place before all rows.
func (o *Options) Earliest() change.Checkpoint {
	at := o.Server.Here(change.Position{File: change.PollLog})
	at.Poll = &change.PollProgress{Version: formatVersion}
	return at
}

// Latest is the place after the rows that there are now.
func (o *Options) Latest(ctx context.Context) (change.Checkpoint, error) {
	at := o.Earliest()
	return at, o.describe(ctx, o.Tables, func(s *source.Selector, sh *shape) error {
		top, _, err := sh.top(s)
		if l := (ledger{done: after(top)}); top != least {
			at.Poll.Tables = append(at.Poll.Tables, l.offset(change.TableName(sh.name()), sh.basis))
		}
		return err
	})
}

func (o *Options) describe(ctx context.Context, tables []Table, visit func(*source.Selector, *shape) error) error {
	selector, err := o.Server.NewSelector(ctx)
	if err != nil {
		return err
	}
	defer selector.Close()
	for _, t := range tables {
		described, err := o.shapeOf(selector, t)
		if err == nil {
			err = visit(selector, described)
		}
		if err != nil {
			return t.explain(err)
		}
	}
	return nil
}

// wanted lists the tables that are delivered or joined.
func (o *Options) wanted() (tables []Table, err error) {
	for _, t := range o.Tables {
		if verdict, err := o.Filter.Table(t.Schema, t.Table); err != nil {
			return nil, err
		} else if verdict.IsRead() {
			tables = append(tables, t)
		}
	}
	return tables, nil
}

// Run polls from a checkpoint that has a Poll, and always ends with an error.
func (o *Options) Run(ctx context.Context, from change.Checkpoint, out Outlet) error {
	if from.Poll.Version != formatVersion {
		return change.Haltf("the polling offsets have format %d, and this release reads %d; run the release that wrote them, or canal-server rewind", from.Poll.Version, formatVersion)
	}
	tables, err := o.wanted()
	if err != nil {
		return err
	}
	p := &poller{Options: *o, Outlet: out, ctx: ctx, at: from, mostRuns: max(ledgerRuns/len(o.Tables), leastRuns)}
	defer func() { p.selector.Close() }()
	if err := p.connect(); err != nil {
		return err
	}
	feeds := make([]*feed, len(tables))
	for i, t := range tables {
		feeds[i] = &feed{poller: p}
		if err := feeds[i].load(t); err != nil {
			return t.explain(err)
		}
	}
	p.Meter.Resume()
	defer p.Meter.Resume()
	for p.Ready(); ; {
		if err := p.round(feeds); err != nil {
			return err
		}
		if slices.ContainsFunc(feeds, func(f *feed) bool { return f.waiting }) {
			p.Meter.Resume()
		} else {
			p.Meter.Wait(time.Now())
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(p.Interval):
		}
	}
}

// round gives the tables a page each in turn, until none has more. One that has caught up is still polled at each interval.
func (p *poller) round(feeds []*feed) (err error) {
	more := slices.Repeat([]bool{true}, len(feeds))
	for slices.Contains(more, true) {
		for i, f := range feeds {
			if !more[i] && time.Since(f.surveyed) < p.Interval {
				continue
			}
			if more[i], err = f.step(); err != nil {
				return f.explain(err)
			}
		}
	}
	return nil
}

func (p *poller) connect() (err error) {
	p.selector.Close()
	p.selector, err = p.Server.NewSelector(p.ctx)
	return err
}
