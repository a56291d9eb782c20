package binlog

import (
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
	if t.definition == nil || d.dropsRows(rows.Kind) {
		return nil
	}
	event := d.event(rows.Kind, e)
	event.PartialJSON, event.ID, event.Table, event.Rows = rows.PartialJSON, rows.TableID, t.definition, d.out.keep(rows.Images)
	d.show(&event)
	return nil
}

func (d *decoder) dropsRows(kind change.Kind) bool {
	return (kind == change.Insert && d.Drop.Inserts) || (kind == change.Update && d.Drop.Updates) || (kind == change.Delete && d.Drop.Deletes)
}
