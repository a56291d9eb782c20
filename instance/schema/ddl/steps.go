package ddl

import (
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// Step is what a statement does to one table or database. From and To differ only in a rename.
type Step struct {
	Action        change.Action
	From, To      model.Name
	Before, After *model.Definition
}

// Steps lists, in order, the tables and databases that the statement creates, alters or drops. Unlike Apply,
// it shows each rename, and an ALTER TABLE that changes no column, but not the tables of a dropped database.
func (s *Statement) Steps(before model.Catalog) (steps []Step) {
	d := newDraft(before, s.server)
	for _, e := range s.effects {
		step := stepOf(e)
		step.Before = d.get(step.From)
		e.apply(d)
		step.After = d.get(step.To)
		switch last := len(steps) - 1; {
		case step.From.Table != "" && (s.Kind != TableDDL || s.Class == change.DropIndex):
		case step.Action == change.Created && step.Before != nil && step.After.Equal(step.Before): // IF NOT EXISTS
		case step.Before == nil && step.After == nil: // IF EXISTS
		case s.Class == change.AlterTable && last >= 0 && step.Action == change.Altered && steps[last].To == step.From:
			steps[last].To, steps[last].After = step.To, step.After
		default:
			steps = append(steps, step)
		}
	}
	return steps
}

func stepOf(e effect) Step {
	on := func(action change.Action, name model.Name) Step { return Step{Action: action, From: name, To: name} }
	switch e := e.(type) {
	case createTable:
		return on(change.Created, e.name)
	case createDatabase:
		return on(change.Created, e.name)
	case alterTable:
		return on(change.Altered, e.name)
	case alterDatabase:
		return on(change.Altered, e.name)
	case unparsed:
		return on(change.Altered, e.name)
	case renameTable:
		return Step{Action: change.Altered, From: e.from, To: e.to}
	case dropTable:
		return on(change.Dropped, e.name)
	case dropDatabase:
		return on(change.Dropped, e.name)
	}
	return Step{}
}
