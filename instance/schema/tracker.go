package schema

import (
	"context"
	"log/slog"
	"slices"

	"github.com/canal-server/canal-server/instance/schema/ddl"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
)

// Options are what a Tracker works with.
type Options struct {
	Archive *Archive
	// SuppliedDir is where an operator puts the definitions that cannot be proved.
	SuppliedDir string
	Log         *slog.Logger
}

// Tracker serves one reader of one server.
type Tracker struct {
	Options
	server  *source.Server
	dialect model.Server
	history *History
}

// Apply records what a statement does, and returns the tables whose definitions may have changed.
func (t *Tracker) Apply(statement *Statement, parsed *ddl.Statement) []model.Name {
	if !parsed.ChangesDefinitions() {
		return nil
	}
	changes := parsed.Apply(t.history.before(statement.At))
	if parsed.Err != nil {
		t.Log.Warn("a statement cannot be parsed; its tables will be looked up when their rows come",
			"statement", excerpt(statement.SQL), "position", statement.At, "tables", parsed.Tables)
	}
	var touched []model.Name
	for _, c := range changes {
		t.history.record(statement.revision(c.Name, c.Definition))
		touched = append(touched, c.Name)
	}
	for _, name := range parsed.Tables { // looking ahead may have learned more than Apply could
		touched = append(touched, t.dialect.Fold(name))
	}
	return touched
}

// Fold returns the form of a name that Apply uses.
func (t *Tracker) Fold(name model.Name) model.Name { return t.dialect.Fold(name) }

// Names lists every table and database that the history has heard of.
func (t *Tracker) Names() []model.Name { return t.history.names() }

// Knows reports whether a table has ever had a definition.
func (t *Tracker) Knows(name model.Name) bool { return t.history.knows(t.Fold(name)) }

// Cascading picks the tables whose rows a foreign key may change without a trace in the binlog.
func (t *Tracker) Cascading(names []model.Name, at change.Position) []model.Name {
	return slices.DeleteFunc(slices.Clone(names), func(name model.Name) bool { return !t.history.at(name, at).Cascades })
}

// Dialect describes the server.
func (t *Tracker) Dialect() model.Server { return t.dialect }

// Alters reports whether DDL names a table, or its database, between two places.
func (t *Tracker) Alters(ctx context.Context, name model.Name, from, to change.Position) (bool, error) {
	statements, err := t.statementsBetween(ctx, change.Boundary{Position: from}, to)
	return slices.ContainsFunc(statements, func(statement *Statement) bool {
		parsed := statement.Parse()
		return t.Fold(parsed.Subject) == t.Fold(model.Name{Schema: name.Schema}) ||
			slices.ContainsFunc(parsed.Tables, func(named model.Name) bool { return t.Fold(named) == t.Fold(name) })
	}), err
}
