package schema

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/canal-server/canal-server/instance/schema/ddl"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// suppliedPath holds the position, so that a forgotten file is never taken for the table at another time.
func (t *Tracker) suppliedPath(at change.Position) string {
	return filepath.Join(t.SuppliedDir, fmt.Sprintf("%s-%d.sql", filepath.Base(at.File), at.Offset))
}

// supplied returns the definition that an operator has put there, or nil.
func (t *Tracker) supplied(seen Sighting) (*model.Definition, error) {
	path := t.suppliedPath(seen.At)
	script, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	changes, err := ddl.ParseDefinitions(string(script), ddl.Session{Server: t.dialect, Schema: seen.Name.Schema}, catalog{t.history, seen.At})
	if err != nil {
		return nil, change.Haltf("%s: %w; correct it, and run canal-server resume", path, err)
	}
	definitions := model.Definitions{}
	definitions.Update(changes)
	return definitions[t.Fold(seen.Name)], nil
}
