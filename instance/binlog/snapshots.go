package binlog

import (
	"context"
	"slices"

	"github.com/canal-server/canal-server/instance/schema/ddl"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// interleave lets a snapshot work for as long as it wants to, if the stream is between transactions
// and is not going over old ground. It waits while inserts are dropped, which its rows are.
func (d *decoder) interleave(events Events) error {
	if d.at.Inside || d.Drop.Inserts || !d.Snapshots.Busy() || d.start.Step > 0 || d.at.Compare(d.start.Delivered) < 0 {
		return nil
	}
	at := slices.MaxFunc([]change.Position{d.at.Position, events.Passed()}, change.Position.Compare)
	for d.Snapshots.Wants(at) {
		if err := d.out.flush(); err != nil {
			return err
		}
		rows, err := d.Snapshots.Step(d.ctx, at, *d.checkpoint())
		if err == nil && len(rows) > 0 {
			err = d.putQueried(rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// QueriedOutlet passes rows through the row filters and the joins as a snapshot's are passed, with no binlog around them.
// It needs only the Content, Filter, Joins and Put of its options.
func QueriedOutlet(ctx context.Context, options Options) func([]change.Event) error {
	d := &decoder{Options: options, ctx: ctx}
	d.out.put = d.put
	return d.putQueried
}

// siftSnapshot applies the row filters. An event that is left with no rows still carries its progress.
func (d *decoder) siftSnapshot(events []change.Event) error {
	for i := range events {
		event := &events[i]
		if !event.HasRows() {
			continue
		}
		test, err := d.Filter.Rows(event.Table)
		if err != nil {
			return event.Blame(err)
		} else if test == nil {
			continue
		}
		runs, err := d.sift(event, test)
		if err != nil {
			return err
		}
		if *event = (change.Event{Kind: change.Progress, Resume: event.Resume}); len(runs) > 0 {
			*event = runs[0].Event
		}
		clear(runs)
	}
	return nil
}

func (d *decoder) tellSnapshotsOfDDL(parsed *ddl.Statement, touched []model.Name) {
	if d.tx.repeats != everyStep {
		d.Snapshots.Altered(parsed, touched)
	}
}

func (d *decoder) tellSnapshotsOfUpdate(update *change.Event) { d.Snapshots.Updated(update) }
