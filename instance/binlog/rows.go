package binlog

import (
	"fmt"
	"slices"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/internal/change"
)

func (d *decoder) rows(e *raw.Event) error {
	rows, err := e.Rows()
	if err != nil {
		return err
	}
	if rows.Last {
		defer d.tables.endStatement()
	}
	t := d.tables.withID(rows.TableID)
	switch {
	case t == nil && rows.Last && rows.Empty: // a server's way to end a statement that changed nothing more
		return nil
	case t == nil:
		return change.Haltf("the rows at %s have no table map before them; check the file with mysqlbinlog", e.Position())
	case len(d.tx.preface) > 0:
		d.settlePreface(!slices.ContainsFunc(d.tables.mapped, func(m mapping) bool { return !m.textAllowed }))
	}
	if t.definition == nil {
		return nil
	}
	event := d.event(rows.Kind, e)
	event.PartialJSON, event.ID, event.Table, event.Rows = rows.PartialJSON, rows.TableID, t.definition, rows.Images
	if t.rowEnd >= 0 {
		return d.versionedRows(&event, t.rowEnd)
	}
	if !d.dropsRows(event.Kind) {
		event.Rows = d.out.keep(event.Rows)
		d.show(&event)
	}
	return nil
}

// versionedRows shows a system-versioned table as if it kept no history.
func (d *decoder) versionedRows(event *change.Event, rowEnd int) error {
	pieces, err := d.tables.versioned.CurrentRows(event, rowEnd)
	if err != nil {
		return fmt.Errorf("at %s: %w", event.Position(), err)
	}
	pieces = slices.DeleteFunc(pieces, func(piece change.Event) bool { return d.dropsRows(piece.Kind) })
	for i := range pieces {
		d.show(&pieces[i])
		if i < len(pieces)-1 && event.Step > d.tx.repeats {
			// Only the last piece completes the step, so that a reader that resumes between two loses neither.
			d.out.events[len(d.out.events)-1].Step--
		}
	}
	return nil
}

func (d *decoder) dropsRows(kind change.Kind) bool {
	return (kind == change.Insert && d.Drop.Inserts) || (kind == change.Update && d.Drop.Updates) || (kind == change.Delete && d.Drop.Deletes)
}
