package ddl

import (
	"errors"
	"fmt"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// ParseDefinitions returns the tables that a script creates, as SHOW CREATE TABLE or mysqldump --no-data print them.
// A table that names no character set takes that of its database, from the script or else from databases.
func ParseDefinitions(script string, s Session, databases model.Catalog) ([]model.Change, error) {
	d := newDraft(onlyDatabases{databases}, s.Server)
	for c := newScanner(strings.TrimPrefix(script, "\uFEFF"), &s); c.start < len(c.src); c.advance() {
		start := c.start
		if err := runScriptStatement(&c, d); err != nil {
			return nil, fmt.Errorf("line %d: %w", 1+strings.Count(c.src[:start], "\n"), err)
		}
	}
	var tables []model.Change
	for _, c := range d.changes() {
		if c.Name.Table != "" {
			tables = append(tables, c)
		}
	}
	if len(tables) == 0 {
		return nil, errors.New("there is no CREATE TABLE statement; give the output of SHOW CREATE TABLE or mysqldump --no-data")
	}
	return tables, nil
}

// runScriptStatement carries out one statement and stops at the semicolon after it.
func runScriptStatement(c *scanner, d *draft) error {
	if c.at("DELIMITER") {
		// Triggers and routines lie between this line and the one that restores the semicolon.
		c.skipPast("\nDELIMITER ;")
		return nil
	}
	text := c.until()
	switch {
	case text.done(), text.at("SET|LOCK|UNLOCK|START|COMMIT|INSERT|SELECT|DO"):
		return nil
	case text.accept("USE"):
		c.session.Schema = text.name()
		return nil
	case !text.at("CREATE|ALTER|DROP|RENAME"):
		return text.unexpected("CREATE TABLE")
	}
	s := parse(text)
	if s.Err != nil {
		return s.Err
	}
	if s.Class == change.CreateTable && s.Subject.Schema == "" {
		return fmt.Errorf("table %s has no database; write USE before it, or name it as database.%[1]s", s.Subject.Table)
	}
	for _, e := range s.effects {
		if create, ok := e.(createDatabase); ok && create.collation.charset != "" {
			e = alterDatabase{name: create.name, collation: create.collation}
		}
		e.apply(d)
	}
	for _, table := range s.Tables {
		if definition := d.get(table); definition != nil && !known(definition) {
			return fmt.Errorf("table %s: %s", table, definition.Unknown)
		}
	}
	return nil
}

// onlyDatabases is a catalog in which every database exists and is empty.
type onlyDatabases struct{ model.Catalog }

func (c onlyDatabases) Definition(name model.Name) *model.Definition {
	if name.Table != "" {
		return nil
	}
	if c.Catalog != nil && known(c.Catalog.Definition(name)) {
		return c.Catalog.Definition(name)
	}
	return &model.Definition{}
}

func (onlyDatabases) Tables(string) []model.Name { return nil }
