package binlog

import (
	"slices"

	"github.com/canal-server/canal-server/instance/schema/ddl"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// interleave lets a snapshot work for as long as it wants to, if the stream is between transactions
// and is not going over old ground.
func (d *decoder) interleave(events Events) error {
	if d.inside || !d.Snapshots.Busy() || d.start.Step > 0 || d.at.Compare(d.start.Delivered) < 0 {
		return nil
	}
	at := slices.MaxFunc([]change.Position{d.at.Position, events.Passed()}, change.Position.Compare)
	for d.Snapshots.Wants(at) {
		if err := d.out.flush(); err != nil {
			return err
		}
		rows, err := d.Snapshots.Step(d.ctx, at, *d.checkpoint())
		if err == nil && len(rows) > 0 {
			err = d.out.put(rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) tellSnapshotsOfDDL(parsed *ddl.Statement, touched []model.Name) {
	if d.tx.repeats != everyStep {
		inPlace := parsed.Class == change.AlterTable || parsed.Class == change.CreateIndex || parsed.Class == change.DropIndex
		d.Snapshots.Altered(touched, inPlace && len(parsed.Tables) == 1)
	}
}

func (d *decoder) tellSnapshotsOfUpdate(update *change.Event) {
	if !d.Snapshots.Watches(update.Table.Schema, update.Table.Name) {
		return
	}
	rows := &d.tables.rows
	rows.Open(update)
	defer rows.Close() // a malformed event halts where it is encoded
	for rows.Next() && !rows.After.IsFull() {
		for i, column := range update.Table.Columns {
			if column.Key && rows.After.Has(i) && !rows.Untouched(i) {
				d.Snapshots.Moved(model.Name{Schema: update.Table.Schema, Table: update.Table.Name})
				return
			}
		}
	}
}
