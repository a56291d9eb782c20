package join

import "github.com/canal-server/canal-server/internal/change"

// AddQueried takes events that each end a transaction, as those of a snapshot do, and puts them with their results.
// Shows says whether the rows of an input or a result are delivered.
func (j *Joins) AddQueried(events []change.Event, shows func(*change.Table) (bool, error), put func([]change.Event) error) error {
	const handedOver = 4 << 20
	var out []change.Event
	size := 0
	emit := func(ev *change.Event, rows int) (err error) {
		if shown, err := shows(ev.Table); !shown {
			return err
		}
		if size += len(ev.Rows); size > handedOver {
			err, out, size = put(out), out[:0], 0
		}
		out = append(out, *ev)
		out[len(out)-1].Resume, out[len(out)-1].Snapshot = nil, j.renumber(ev, rows)
		return err
	}
	for i := range events {
		ev := &events[i]
		var err error
		if ev.Table != nil {
			err = emit(ev, len(ev.Rows)+1) // no row is shorter than a byte
		}
		if err == nil && ev.HasRows() && j.Reads(ev.Names()) {
			err = j.Add(ev, emit)
		}
		if err != nil {
			return err
		}
		if len(out) == 0 || out[len(out)-1].Resume != nil {
			out = append(out, change.Event{Kind: change.Progress})
		}
		resume := *ev.Resume
		if resume.Join, out[len(out)-1].Resume = j.Commit(), &resume; size > handedOver/4 { // so that only a large piece is parted
			if err := put(out); err != nil {
				return err
			}
			out, size = out[:0], 0
		}
	}
	return put(out)
}

// renumber keeps the numbers of queried rows rising and unique, with results among them.
func (j *Joins) renumber(ev *change.Event, most int) *change.SnapshotOrigin {
	if ev.Snapshot == nil {
		return nil
	}
	origin := *ev.Snapshot
	origin.FirstRow = j.numbers.Take(most)
	return &origin
}
