package ddl_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/canal-server/canal-server/instance/schema/ddl"
	"github.com/canal-server/canal-server/instance/schema/model"
)

// FuzzParse checks that no text causes a panic, changes a definition in place, or reaches a table that it does not name.
func FuzzParse(f *testing.F) {
	for _, path := range scripts() {
		for i, c := range readScript(path) {
			f.Add(c.text, uint8(i), uint64(0))
		}
	}
	names := slices.Sorted(maps.Keys(servers))
	f.Fuzz(func(t *testing.T, sql string, server uint8, mode uint64) {
		session := sessionOf([]string{names[int(server)%len(names)]})
		catalog, pristine := oneTable(session), oneTable(session)
		session.SQLMode, session.Failed = mode, server > 240

		s := ddl.Parse(sql, session)
		applied, after := s.Apply(catalog), maps.Clone(catalog)
		after.Update(applied)
		for _, c := range slices.Concat(applied, s.Undo(after), s.Undo(catalog)) {
			if !slices.Contains(s.Tables, c.Name) && (s.Subject.Table != "" || s.Subject.Schema != c.Name.Schema) {
				t.Errorf("it changes %s, but names %s and %s", c.Name, s.Subject, s.Tables)
			}
			if d := c.Definition; c.Name.Table != "" && d != nil && d.Unknown == "" && len(d.Columns) == 0 {
				t.Errorf("it leaves %s with no columns", c.Name)
			}
		}
		if tables, err := ddl.ParseDefinitions(sql, session, catalog); (err == nil) == (len(tables) == 0) {
			t.Errorf("as a script it gives %d tables and the error %v", len(tables), err)
		}
		if !maps.EqualFunc(catalog, pristine, (*model.Definition).Equal) {
			t.Error("it changed a definition in place")
		}
	})
}

func oneTable(session ddl.Session) model.Definitions {
	catalog := emptyDatabase()
	catalog.Update(ddl.Parse("CREATE TABLE t (id INT PRIMARY KEY, a CHAR(2), b TEXT, c ENUM('x'))", session).Apply(catalog))
	return catalog
}
