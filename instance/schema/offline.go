package schema

import (
	"fmt"
	"log/slog"
	"slices"

	"github.com/canal-server/canal-server/instance/schema/ddl"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// Offline is a Tracker with no server to ask. Script, which may be empty, holds the definitions at the start.
func Offline(dialect model.Server, script string, log *slog.Logger) (*Tracker, error) {
	t := &Tracker{Options: Options{Log: log}, dialect: dialect, history: newHistory("", change.Boundary{})}
	if script == "" {
		return t, nil
	}
	tables, err := ddl.ParseDefinitions(script, ddl.Session{Server: dialect}, model.Definitions{})
	for _, table := range tables {
		t.history.insert(newRevision(table.Name, change.Position{}, table.Definition))
	}
	return t, err
}

// resolveOffline numbers the columns that nothing names, so that no value is shown under a guess.
func (t *Tracker) resolveOffline(seen Sighting, recorded *model.Definition) (*Shape, error) {
	const utf8mb4 = 45
	assumed := *seen.Map
	assumed.HasSigns, assumed.Columns = true, slices.Clone(assumed.Columns)
	numbered := new(model.Definition)
	for i := range assumed.Columns {
		if assumed.Columns[i].Collation == 0 {
			assumed.Columns[i].Collation = utf8mb4
		}
		numbered.Columns = append(numbered.Columns, model.Column{Name: fmt.Sprint("@", i+1)})
	}
	for _, candidate := range []*model.Definition{recorded, loggedDefinition(seen.Map, t.dialect)} {
		if shape, err := match(candidate, seen.Map, t.dialect); err == nil {
			return shape, nil
		}
	}
	t.Log.Warn("a table has no definition that fits, so its columns are numbered, and taken as signed and UTF-8 unless logged otherwise; supply one with --definitions", "table", seen.Name)
	return match(numbered, &assumed, t.dialect)
}
