package schema

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/instance/schema/ddl"
	"github.com/canal-server/canal-server/instance/schema/live"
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

// Track finds or makes the history for a reader that starts at a checkpoint, and names it there.
// Previous is the last checkpoint of ours that led to this one, if there is any.
func Track(ctx context.Context, server *source.Server, at *change.Checkpoint, previous change.Checkpoint, options Options) (*Tracker, error) {
	t := &Tracker{Options: options, server: server}
	err := server.Query(ctx, func(conn *client.Conn) (err error) {
		t.dialect, err = live.Describe(conn)
		return err
	})
	if err != nil {
		return nil, err
	}
	known, err := t.Archive.find(previous.History)
	if err != nil {
		return nil, err
	}
	if known != nil {
		if err := t.carryOn(ctx, known, at, previous); err != nil {
			return nil, err
		}
	}
	if t.history == nil {
		t.Log.Info("no schema history covers the start: reading the definitions and looking ahead for DDL")
		found, err := t.survey(ctx, at.Boundary, change.Position{})
		if err != nil {
			return nil, err
		}
		rewound := known != nil && t.server.NotAfter(*at, previous)
		if rewound && at.File == "" || known != nil && previous.Source != at.Source && at.Time <= previous.Time {
			found.inherit(known, previous.Reached())
		}
		if t.history = t.Archive.create(at.Boundary, found.revisions()); rewound && previous.Source == at.Source {
			t.history.graft(known, previous.Reached())
		}
	}
	at.History = t.history.id
	return t, nil
}

// carryOn sets the history if the known one serves, or can be made to.
func (t *Tracker) carryOn(ctx context.Context, known *History, at *change.Checkpoint, previous change.Checkpoint) error {
	switch {
	case at.Source == previous.Source && at.File != "" && t.server.NotAfter(*at, previous) &&
		(at.Position == previous.Position || known.covers(at.Boundary, t.server.Contains)):
		t.history = known
	case at.Source == previous.Source && at.Boundary == previous.Boundary: // still only a GTID set
		t.history = known
	case at.GTID != "" && at.GTID == previous.GTID:
		// The same transactions in another binlog: the same definitions, at other positions.
		t.history = t.Archive.create(change.Boundary{GTID: at.GTID, Time: at.Time}, known.inForceAt(previous.Position))
	default:
		// Canal or an operator has moved the cursor on, so the DDL in between is read now.
		t.history = known
		reached, err := t.server.Between(ctx, previous, at.Boundary, func(e *raw.Event) error {
			statement, err := t.Statement(e)
			if statement != nil {
				t.Apply(statement, statement.Parse())
			}
			return err
		})
		if at.Boundary = reached; errors.Is(err, source.ErrNotBefore) {
			t.history, err = nil, nil
		}
		return err
	}
	return nil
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
func (t *Tracker) Names() (names []model.Name) {
	t.history.mu.Lock()
	defer t.history.mu.Unlock()
	for schema, tables := range t.history.revisions {
		for table := range tables {
			names = append(names, model.Name{Schema: schema, Table: table})
		}
	}
	return names
}

// Cascading picks the tables whose rows a foreign key may change without a trace in the binlog.
func (t *Tracker) Cascading(names []model.Name, at change.Position) []model.Name {
	t.history.mu.Lock()
	defer t.history.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(names), func(name model.Name) bool {
		return !inForce(t.history.revisions[name.Schema][name.Table], at).Cascades
	})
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

// Knows reports whether a table has ever had a definition.
func (t *Tracker) Knows(name model.Name) bool {
	name = t.Fold(name)
	t.history.mu.Lock()
	defer t.history.mu.Unlock()
	return t.history.revisions[name.Schema][name.Table] != nil
}
