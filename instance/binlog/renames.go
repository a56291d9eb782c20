package binlog

import (
	"slices"

	"github.com/canal-server/canal-server/instance/schema"
	"github.com/canal-server/canal-server/instance/schema/ddl"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// checkRenames halts at a statement that may give what a filter hides a name under which it would be delivered.
func (d *decoder) checkRenames(statement *schema.Statement, parsed *ddl.Statement) error {
	if d.tx.repeats == everyStep || !slices.ContainsFunc(parsed.Tables, d.hidesPartOf) {
		return nil
	}
	var moves []ddl.Step
	for _, step := range d.Schema.Steps(statement, parsed) {
		if step.Before == nil || step.After == nil {
			continue
		}
		if err := d.checkColumnNames(step, statement.At); err != nil {
			return err
		}
		// A name that lasts only within the statement never has rows.
		if i := slices.IndexFunc(moves, func(move ddl.Step) bool { return move.To == step.From }); i >= 0 {
			moves[i].To = step.To
		} else {
			moves = append(moves, step)
		}
	}
	for _, move := range moves {
		if d.uncovers(move) {
			return change.Haltf("the statement at %s renames %s, whose columns or rows are filtered, to %s, whose filters may let them through; "+
				"give that name the same filters, or add it to canal.instance.filter.black.regex, or remove the old name's filters, and restart", statement.At, move.From, move.To)
		}
	}
	return nil
}

func (d *decoder) hidesPartOf(table model.Name) bool {
	return d.Filter.HidesPartOf(table.Schema, table.Table)
}

// deliversColumn leaves a filter that fails to halt at the table's rows.
func (d *decoder) deliversColumn(table model.Name, column string) bool {
	passes, _ := d.Filter.Column(table.Schema, table.Table, column)
	return passes
}

func (d *decoder) uncovers(move ddl.Step) bool {
	from, to := d.Schema.Fold(move.From), d.Schema.Fold(move.To)
	if verdict, _ := d.Filter.Table(to.Schema, to.Table); !verdict.Passes() || !d.hidesPartOf(from) {
		return false
	}
	lessTested := !d.Filter.KeepsRowTests(from.Schema, from.Table, to.Schema, to.Table)
	return lessTested || !d.hidesPartOf(to) || slices.ContainsFunc(move.After.Columns, func(c model.Column) bool {
		return !d.deliversColumn(from, c.Name) && d.deliversColumn(to, c.Name)
	})
}

func (d *decoder) checkColumnNames(step ddl.Step, at change.Position) error {
	if len(d.Filter.BlockedColumns(step.From.Schema, step.From.Table)) == 0 {
		return nil
	}
	delivered := func(column string) bool { return d.deliversColumn(step.From, column) }
	gone := slices.DeleteFunc(namesOnlyIn(step.Before, step.After), delivered)
	added := namesOnlyIn(step.After, step.Before)
	if shown := slices.DeleteFunc(slices.Clone(added), func(c string) bool { return !delivered(c) }); len(shown) > 0 && len(gone) > len(added)-len(shown) {
		return change.Haltf("the statement at %s replaces column %s of %s, which canal.instance.filter.black.field blocks, with %s; "+
			"add that name to the setting, or remove the old one, and restart", at, gone[0], step.From, shown[0])
	}
	return nil
}

func namesOnlyIn(one, other *model.Definition) (names []string) {
	for _, c := range one.Columns {
		if model.IndexOf(other.Columns, c.Name) < 0 {
			names = append(names, c.Name)
		}
	}
	return names
}
