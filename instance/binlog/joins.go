package binlog

import (
	"slices"

	"github.com/canal-server/canal-server/internal/change"
)

// deliver shows a row change that has passed the row filters, and the results that it causes.
// Count is needed only in a Whole stream.
func (d *decoder) deliver(event *change.Event, count int, t *table) error {
	if t.shown {
		d.showCounted(event, count)
	}
	if !t.joined {
		return nil
	}
	input := *event // so that only a joined event moves to the heap
	return d.Joins.Add(&input, func(results *change.Event, count int) error {
		d.tx.step++ // so that each has an id, and a reader can resume between two
		results.Step = d.tx.step
		if shown, err := d.Filter.Shows(results.Table); err != nil {
			return err
		} else if shown {
			d.showCounted(results, count)
		}
		return d.out.flushIfFull()
	})
}

// feedJoin reports whether the current statement changes an input, one row of which may have any number of results.
func (t *tables) feedJoin() bool {
	return slices.ContainsFunc(t.mapped, func(m mapping) bool { return m.joined })
}

func (d *decoder) showCounted(event *change.Event, count int) {
	if d.Whole {
		d.number(event, count)
	}
	d.show(event)
}

// put hands events on once the joins' window is durable.
func (d *decoder) put(events []change.Event) error {
	if err := d.Joins.Sync(); err != nil {
		return err
	}
	return d.Put(d.ctx, events)
}

func (d *decoder) putQueried(events []change.Event) error {
	if err := d.siftSnapshot(events); err != nil {
		return err
	}
	if d.Joins == nil {
		return d.out.put(events)
	}
	return d.Joins.AddQueried(events, d.Filter.Shows, d.out.put)
}
