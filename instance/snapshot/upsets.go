package snapshot

import (
	"slices"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/ddl"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// Altered is told of each statement, and of the tables whose definitions it may have changed.
func (r *Reader) Altered(statement *ddl.Statement, touched []model.Name) {
	if !r.underWay() || len(touched) == 0 {
		return
	}
	if name, started := r.reading(); started && slices.Contains(touched, r.Schema.Fold(name)) {
		if r.forgetTable(); !keepsRows(statement, r.Schema.Fold(name)) {
			r.startOver()
		}
	}
	if len(statement.Tables) > 1 && statement.Verb != "CREATE" && statement.Verb != "DROP" {
		r.followRename(statement.Tables)
	}
}

// keepsRows is true of a statement that only alters such things as a table's indexes, partitions or comment.
// To tell, it tries the statement on a table whose column no statement can name.
func keepsRows(statement *ddl.Statement, name model.Name) bool {
	if len(statement.Tables) > 1 || !slices.Contains([]change.Class{change.AlterTable, change.CreateIndex, change.DropIndex}, statement.Class) {
		return false
	}
	columns := []model.Column{{Name: " ", Type: "text", Declared: "text", Charset: "ascii", Key: true}}
	return !slices.ContainsFunc(statement.Apply(model.Definitions{name: {Columns: columns}}), func(c model.Change) bool {
		return c.Definition == nil || !slices.Equal(c.Definition.Columns, columns)
	})
}

func (r *Reader) startOver() {
	if r.progress.After != nil {
		r.Log.Info("the table has changed under its snapshot, and will be read again", "table", model.Name{Schema: r.progress.Schema, Table: r.progress.Table})
	}
	r.forgetTable()
	r.advance(func(p *change.SnapshotProgress) { p.After = nil })
}

// followRename sees to it that unread rows cannot slip away under a name that has had its turn.
func (r *Reader) followRename(names []model.Name) {
	r.listed = nil
	if !slices.ContainsFunc(names, r.isUnread) {
		return
	}
	for _, name := range names {
		if name = r.Schema.Fold(name); !r.isUnread(name) {
			r.advance(func(p *change.SnapshotProgress) { p.Again = append(slices.Clip(p.Again), change.TableName(name)) })
		}
	}
}

func (r *Reader) isUnread(name model.Name) bool {
	name = r.Schema.Fold(name)
	current, started := r.reading()
	return started && name == r.Schema.Fold(current) || name.Compare(model.Name(r.progress.Furthest)) > 0 || slices.Contains(r.progress.Again, change.TableName(name))
}

// Updated is told of each update. One that changes a key and lacks columns can move a row from the part that is yet
// to be read into the part that has been, where it would never arrive whole.
func (r *Reader) Updated(update *change.Event) {
	name, started := r.reading()
	if !started || r.progress.After == nil || r.Schema.Fold(name) != r.Schema.Fold(model.Name{Schema: update.Table.Schema, Table: update.Table.Name}) {
		return
	}
	rows := &r.updates
	rows.Open(update)
	defer rows.Close() // a malformed event halts where it is encoded
	for rows.Next() && !rows.After.IsFull() {
		for i, column := range update.Table.Columns {
			if rows.After.Has(i) && !rows.Untouched(i) && strings.Contains(r.progress.Key, model.Quote(column.Name)) {
				r.startOver()
				return
			}
		}
	}
}
