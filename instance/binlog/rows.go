package binlog

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/internal/change"
)

func (d *decoder) rows(e *raw.Event) error {
	rows, err := e.Rows()
	if err != nil {
		return err
	}
	if rows.Last {
		defer d.endStatement()
	}
	t := d.tables.withID(rows.TableID)
	switch {
	case t == nil && rows.Last && rows.Empty: // a server's way to end a statement that changed nothing more
		return nil
	case t == nil:
		return change.Haltf("the rows at %s have no table map before them; check the file with mysqlbinlog", e.Position())
	case t.test == nil: // otherwise the text waits for a row that passes
		d.showPreface()
	}
	if t.definition == nil {
		return nil
	}
	event := d.event(rows.Kind, e)
	event.PartialJSON, event.ID, event.Table, event.Rows = rows.PartialJSON, rows.TableID, t.definition, rows.Images
	if event.Kind == change.Update {
		d.tellSnapshotsOfUpdate(&event)
	}
	if t.rowEnd >= 0 {
		return d.versionedRows(&event, t)
	}
	return d.showRows(&event, t)
}

func (d *decoder) endStatement() {
	d.settlePreface(false)
	d.tables.endStatement()
	d.tx.parts.query = ""
}

// showPreface settles the text of the current statement, if that is still to do.
func (d *decoder) showPreface() {
	if len(d.tx.preface) > 0 {
		d.settlePreface(d.mayShowPreface())
	}
}

func (d *decoder) showRows(event *change.Event, t *table) error {
	switch {
	case d.dropsRows(event.Kind) && (t.test == nil || event.Kind != change.Update):
		return nil
	case t.test == nil && !d.Whole:
		event.Rows = d.out.keep(event.Rows)
		return d.deliver(event, 0, t)
	}
	runs, err := d.sift(event, t.test)
	for i := 0; i < len(runs) && err == nil; i++ {
		if d.showPreface(); i > 0 {
			d.tx.step++ // so that each has an id, and a reader can resume between two
		}
		runs[i].Step = d.tx.step
		err = d.deliver(&runs[i].Event, runs[i].count, t)
	}
	clear(runs)
	return err
}

// A run is a copy of the successive rows of an event that are delivered as one kind.
type run struct {
	change.Event
	count int
}

// sift gives the rows that pass a test, which may be nil. Only an update can give several runs.
// The slice is valid until the next call.
func (d *decoder) sift(event *change.Event, test *filter.RowTest) (runs []run, err error) {
	rows, runs := &d.tables.rows, d.tables.runs[:0]
	rows.Open(event)
	for err == nil && rows.Next() {
		kind := event.Kind
		if test != nil {
			kind, err = test.Judge(rows, kind)
		}
		if err != nil || kind == filter.Drop || d.dropsRows(kind) {
			continue
		}
		if len(runs) == 0 || runs[len(runs)-1].Kind != kind {
			d.endRun(runs)
			runs = append(runs, run{Event: rows.Restate(event, kind, d.tables.building)})
		}
		last := &runs[len(runs)-1]
		last.count++
		err = rows.AppendRow(&last.Event)
	}
	if err = cmp.Or(err, rows.Close()); errors.Is(err, change.ErrAbsent) {
		err = fmt.Errorf("%w, and canal.instance.filter.where needs it; set binlog_row_image=FULL on the source, and lift the condition until the rows already logged have passed", err)
	}
	if err != nil {
		return nil, event.Undeliverable(err)
	}
	d.endRun(runs)
	d.tables.runs = runs
	return runs, nil
}

// endRun gives the last run bytes of its own, so that the buffer is free for the next.
func (d *decoder) endRun(runs []run) {
	const mostKept = 64 << 10
	if len(runs) == 0 {
		return
	}
	if last := &runs[len(runs)-1]; cap(last.Rows) > mostKept {
		d.tables.building = nil // too large to copy again, or to keep
	} else {
		d.tables.building, last.Rows = last.Rows[:0], d.out.keep(last.Rows)
	}
}

// versionedRows shows a system-versioned table as if it kept no history.
func (d *decoder) versionedRows(event *change.Event, t *table) error {
	pieces, err := d.tables.rows.CurrentRows(event, t.rowEnd)
	if err != nil {
		return fmt.Errorf("at %s: %w", event.Position(), err)
	}
	for i, piece := range pieces {
		if i > 0 {
			d.tx.step++ // so that a reader can resume between two
		}
		piece.Step = d.tx.step
		if err := d.showRows(&piece, t); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) dropsRows(kind change.Kind) bool {
	return (kind == change.Insert && d.Drop.Inserts) || (kind == change.Update && d.Drop.Updates) || (kind == change.Delete && d.Drop.Deletes)
}
