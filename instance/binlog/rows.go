package binlog

import (
	"cmp"
	"fmt"
	"slices"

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
	case len(d.tx.preface) > 0:
		d.settlePreface(d.mayShowPreface())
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
	return d.showRows(&event, t.test)
}

func (d *decoder) endStatement() {
	d.tables.endStatement()
	d.tx.parts.query = ""
}

func (d *decoder) showRows(event *change.Event, test *filter.RowTest) error {
	if d.dropsRows(event.Kind) {
		return nil
	}
	if test == nil && !d.Whole {
		event.Rows = d.out.keep(event.Rows)
	} else if count, err := d.sift(event, test); count == 0 {
		return err
	} else if d.Whole {
		d.number(event, count)
	}
	d.show(event)
	return nil
}

// sift leaves an event with a copy of the rows that pass a test, which may be nil, and counts them.
func (d *decoder) sift(event *change.Event, test *filter.RowTest) (count int, err error) {
	rows := &d.tables.rows
	rows.Open(event)
	var passed []byte
	for err == nil && rows.Next() {
		passes := test == nil
		if !passes {
			if passes, err = test.Passes(rows); passes {
				passed = append(passed, rows.Row()...)
			}
		}
		if passes {
			count++
		}
	}
	if count < rows.Count {
		event.Rows = slices.Concat(rows.Head(), passed)
	} else {
		event.Rows = d.out.keep(event.Rows)
	}
	if err = cmp.Or(err, rows.Close()); err != nil {
		return 0, event.Undeliverable(err)
	}
	return count, nil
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
		if err := d.showRows(&piece, t.test); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) dropsRows(kind change.Kind) bool {
	return (kind == change.Insert && d.Drop.Inserts) || (kind == change.Update && d.Drop.Updates) || (kind == change.Delete && d.Drop.Deletes)
}
