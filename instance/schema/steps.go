package schema

import (
	"github.com/canal-server/canal-server/instance/schema/ddl"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// Steps lists what a statement does to the definitions before it.
func (t *Tracker) Steps(statement *Statement, parsed *ddl.Statement) []ddl.Step {
	return parsed.Steps(t.history.before(statement.At))
}

// Effect restates a step for the formats.
func (t *Tracker) Effect(step ddl.Step) *change.Effect {
	return &change.Effect{Action: step.Action, Before: t.shown(step.From, step.Before), After: t.shown(step.To, step.After)}
}

func (t *Tracker) shown(name model.Name, definition *model.Definition) *change.Definition {
	if definition == nil || definition.Unknown != "" {
		return nil
	}
	name = t.Fold(name)
	shown := &change.Definition{Schema: name.Schema, Table: name.Table, Charset: t.dialect.Spell(definition.Charset)}
	for _, declared := range definition.Columns {
		column := declared.Readable()
		column.Charset = t.dialect.Spell(column.Charset)
		shown.Columns = append(shown.Columns, column)
	}
	return shown
}
