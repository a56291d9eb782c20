package poll

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
)

// pieceSize is about the size of one event.
const pieceSize = 16 << 10

// feed polls one table.
type feed struct {
	*poller
	*shape
	ledger    ledger
	horizon   horizon
	surveyed  time.Time
	witnesses [2]change.PollWitness
	// limit is the number of rows to ask for next.
	limit int
	// waiting is set while rows are held back.
	waiting bool
}

func (f *feed) notice(format string, args ...any) {
	f.Notice(fmt.Sprintf("poll %s: ", f.name()) + fmt.Sprintf(format, args...))
}

func (f *feed) startOver() {
	f.ledger, f.horizon, f.witnesses = ledger{done: beginning}, horizon{ripe: least}, [2]change.PollWitness{}
}

// slot is negative for a table that has no offset yet.
func (f *feed) slot() int {
	return slices.IndexFunc(f.at.Poll.Tables, func(o change.PollOffset) bool { return o.TableName == change.TableName(f.name()) })
}

// load describes the table, and goes on from its latest offset.
func (f *feed) load(t Table) error {
	described, err := f.shapeOf(f.selector, t)
	if err != nil {
		return err
	}
	f.shape, f.limit, f.surveyed = described, 256, time.Time{}
	f.startOver()
	if i := f.slot(); i >= 0 && f.at.Poll.Tables[i].Basis != f.basis {
		f.notice("its query or the columns that it is polled by have changed, so it is read again from its first row")
	} else if i >= 0 {
		saved, ok := ledgerOf(f.at.Poll.Tables[i])
		if !ok {
			return change.Haltf("its saved offset is damaged; restore it, or run canal-server rewind DESTINATION --to earliest")
		}
		f.ledger, f.witnesses = saved, f.at.Poll.Tables[i].Witnesses
	}
	return nil
}

// step delivers a page, and reports whether the next is due at once.
func (f *feed) step() (more bool, err error) {
	p := &f.page
	fault := f.fill(p)
	if source.IsRefusal(fault) || change.IsHalt(fault) {
		err = f.connect() // as DDL may be the cause
	} else {
		err = fault
	}
	if err != nil {
		return false, err
	}
	if fault != nil || len(p.rows) > 0 {
		// Only now is it known that the rows were read with the right definition.
		if changed, err := f.hasChanged(f.selector); changed {
			return true, f.load(f.Table)
		} else if err = cmp.Or(fault, err); err != nil {
			return false, err
		}
	}
	events := f.take(p)
	switch {
	case len(p.rows) > 0:
		f.limit = min(pageSize/(p.bytes/p.scanned+rowOverhead)+1, mostPageRows)
	case p.upTo != end && f.limit < mostPageRows: // all that it saw is yet to commit
		f.limit, more = mostPageRows, true
	case p.upTo != end && len(events) == 0:
		f.waiting = true
		f.notice("further rows wait for an open transaction that has written over %d rows before them", mostPageRows)
	}
	if len(events) == 0 {
		return more, nil
	}
	return p.upTo != end, f.Put(events)
}

func (f *feed) fill(p *page) error {
	if err := f.enter(f.selector); err != nil {
		return err
	}
	if time.Since(f.surveyed) >= f.Interval {
		if err := f.survey(); err != nil {
			return err
		}
	}
	f.horizon.ripen(time.Now().Add(-f.Grace))
	open := f.open(&f.ledger)
	if err := f.look(p, open); err != nil {
		return err
	}
	return f.read(p, open)
}

// take enters a page's rows in the ledger, for as long as that has room, and makes events of them.
func (f *feed) take(p *page) (events []change.Event) {
	safe := beginning
	if f.horizon.ripe != least {
		safe = earliest(after(f.horizon.ripe), p.committedUpTo())
	}
	var piece []byte
	count, gaveUp := 0, false
	f.waiting = false
	for i, r := range p.rows {
		if i == 0 || r.place != p.rows[i-1].place {
			if len(piece)+r.end-r.start > pieceSize && count > 0 {
				events, piece, count = append(events, f.event(piece, count)), nil, 0
			}
			if r.compare(safe) <= 0 {
				gaveUp = f.settle(r.place, r.major-1) || gaveUp
			} else if gaveUp = f.settle(safe, safe.major) || gaveUp; !f.ledger.add(r.place, f.mostRuns) {
				f.waiting = true
				break
			}
		}
		if piece == nil {
			piece = f.definition.AppendInsertHead(make([]byte, 0, pieceSize))
		}
		piece, count = append(piece, p.images[r.start:r.end]...), count+1
	}
	if f.settle(safe, safe.major) || gaveUp {
		f.notice("unused values of %s are given up after %s, once no uncommitted row has them; if a statement can take longer to write its row, raise %s", f.major.Name, f.Grace, keyGrace)
	}
	if f.waiting {
		f.notice("more than %d places may yet get a late row, so further rows wait for up to %s (%s), and for open transactions that have written to it", f.mostRuns, f.Grace, keyGrace)
	}
	if count > 0 || f.hasMoved() {
		events = append(events, f.event(piece, count))
	}
	return events
}

// settle reports whether it has given up any unique id up to lastUnused.
func (f *feed) settle(to place, lastUnused int64) (gaveUp bool) {
	gaveUp = f.unique && f.ledger.done != beginning && lastUnused > f.ledger.done.major
	f.ledger.settle(to)
	return gaveUp
}

func (f *feed) offset() change.PollOffset {
	offset := f.ledger.offset(change.TableName(f.name()), f.basis)
	offset.Witnesses = f.witnesses
	return offset
}

func (f *feed) hasMoved() bool {
	i, now := f.slot(), f.offset()
	if i < 0 {
		return true
	}
	last := f.at.Poll.Tables[i]
	return last.Basis != now.Basis || last.Done != now.Done || last.Witnesses != now.Witnesses || !bytes.Equal(last.Had, now.Had)
}

// event ends in a checkpoint of the ledger as it is now.
func (f *feed) event(rows []byte, count int) change.Event {
	now, offsets := time.Now(), slices.Clone(f.at.Poll.Tables)
	if i := f.slot(); i >= 0 {
		offsets[i] = f.offset()
	} else {
		offsets = append(offsets, f.offset())
	}
	f.at.Poll, f.at.Offset, f.at.Time = &change.PollProgress{Version: formatVersion, Tables: offsets}, f.at.Offset+1, uint32(now.Unix())
	resume := f.at
	if count == 0 {
		return change.Event{Kind: change.Progress, Resume: &resume}
	}
	if len(rows) < cap(rows)/2 { // the ring counts only the length
		rows = slices.Clone(rows)
	}
	f.Meter.Resume()
	f.Meter.Bytes.Add(int64(len(rows)))
	return change.Event{
		Kind: change.Insert, Table: f.definition, Rows: rows, Length: uint32(len(rows)), Resume: &resume,
		Time: resume.Time, Committed: now.UnixMilli(), ServerID: resume.ServerID, Log: pollLog, Offset: resume.Offset,
		Snapshot: &change.SnapshotOrigin{Started: resume.Time, FirstRow: f.numbers.Take(count), Polled: true},
	}
}
