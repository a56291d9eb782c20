package binlog

import (
	"fmt"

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
	pieces, err := d.tables.rows.CurrentRows(event, rowEnd)
	if err != nil {
		return fmt.Errorf("at %s: %w", event.Position(), err)
	}
	for i, piece := range pieces {
		if i > 0 {
			d.tx.step++ // so that a reader can resume between two
		}
		if piece.Step = d.tx.step; !d.dropsRows(piece.Kind) {
			d.show(&piece)
		}
	}
	return nil
}

func (d *decoder) dropsRows(kind change.Kind) bool {
	return (kind == change.Insert && d.Drop.Inserts) || (kind == change.Update && d.Drop.Updates) || (kind == change.Delete && d.Drop.Deletes)
}
