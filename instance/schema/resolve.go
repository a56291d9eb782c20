package schema

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// ErrUnproved means that nothing proves what a table's columns were when its rows were written.
var ErrUnproved = errors.New("its columns cannot be proved")

// Sighting is a table map and its place.
type Sighting struct {
	Name model.Name
	Map  *raw.TableMap
	At   change.Position
	// From is a boundary before At.
	From change.Boundary
}

// Shape is how to read a table's rows.
type Shape struct {
	Columns []change.Column
	// RowEnd is the index of the column that marks a system-versioned row as history, or -1.
	RowEnd int

	// guessed is set if trailing columns were taken for the server's own by their type alone.
	guessed bool
}

// Resolve names the columns of a table map.
func (t *Tracker) Resolve(ctx context.Context, seen Sighting) (*Shape, error) {
	name := t.Fold(seen.Name)
	recorded := catalog{t.history, seen.At}.Definition(name)
	if t.server == nil {
		return t.resolveOffline(seen, recorded)
	}
	if shape, err := match(recorded, seen.Map, t.dialect); err == nil {
		if !shape.guessed {
			return shape, nil
		}
		// They may instead be columns that were added with sql_log_bin off.
		if declared, err := t.columnCount(ctx, seen.Name); err != nil || declared <= len(recorded.Columns) {
			return shape, err
		}
	}

	t.Log.Info("the schema history does not explain a table's rows: looking it up", "table", seen.Name, "position", seen.At)
	found, err := t.survey(ctx, seen.From, seen.At)
	if err != nil {
		return nil, err
	}
	for other, definition := range found.initial {
		if definition.Unknown == "" { // or a table that does not exist yet would seem to
			t.history.improve(newRevision(other, seen.At, definition))
		}
	}
	for _, r := range found.later {
		t.history.record(r)
	}
	supplied, err := t.supplied(seen)
	if err != nil {
		return nil, err
	}
	candidates := []*model.Definition{found.initial[name], recorded, supplied, undescribable[name], loggedDefinition(seen.Map, t.dialect)}
	if surveyed := found.initial[name]; surveyed != nil && recorded != nil && len(surveyed.Columns) == len(recorded.Columns) && doubts(surveyed) > doubts(recorded) {
		candidates[0], candidates[1] = recorded, surveyed
	}
	for _, candidate := range candidates {
		if shape, err := match(candidate, seen.Map, t.dialect); err == nil {
			t.history.correct(newRevision(name, seen.At, candidate))
			return shape, nil
		}
	}
	return nil, t.unproved(seen, found, supplied)
}

func (t *Tracker) unproved(seen Sighting, found *survey, supplied *model.Definition) error {
	name := t.Fold(seen.Name)
	_, cause := match(found.initial[name], seen.Map, t.dialect)
	switch best := found.initial[name]; {
	case supplied != nil:
		_, cause = match(supplied, seen.Map, t.dialect)
		cause = fmt.Errorf("the supplied definition does not fit: %w", cause)
	case best == nil:
		cause = errors.New(found.whyMissing(name))
	case best.Unknown == unsettled:
		return fmt.Errorf("table %s at %s: %w", seen.Name, seen.At, cause)
	case best.Unknown == "" && found.blurredBy[name] != "":
		cause = fmt.Errorf("%w, as %s", cause, found.blurredBy[name])
	}
	return change.Haltf("table %s at %s: %w: %w; put the CREATE TABLE statement that it had then in %s, and run canal-server resume",
		seen.Name, seen.At, ErrUnproved, cause, t.suppliedPath(seen.At))
}

func (t *Tracker) columnCount(ctx context.Context, name model.Name) (count int, err error) {
	err = t.server.Query(ctx, func(conn *client.Conn) error {
		result, err := conn.Execute("SELECT 1 FROM information_schema.columns WHERE table_schema = ? AND table_name = ?", name.Schema, name.Table)
		if err == nil {
			count = result.RowNumber()
			result.Close()
		}
		return err
	})
	return count, err
}

// undescribable holds the tables that Alibaba RDS logs rows for and lets no account see.
var undescribable = model.Definitions{
	{Schema: "mysql", Table: "ha_health_check"}: {Columns: []model.Column{
		{Name: "id", Type: "bigint", Declared: "bigint(20)"},
		{Name: "type", Type: "char", Declared: "char(1)", Charset: "utf8mb3", Key: true},
	}},
}
