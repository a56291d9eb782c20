package ddl

import (
	"slices"

	"github.com/canal-server/canal-server/instance/schema/model"
)

// draft is a catalog with changes on top. It folds the names that it is given.
type draft struct {
	base    model.Catalog
	server  model.Server
	changed map[model.Name]*model.Definition
	order   []model.Name
}

func newDraft(base model.Catalog, server model.Server) *draft {
	return &draft{base: base, server: server, changed: map[model.Name]*model.Definition{}}
}

func (d *draft) get(name model.Name) *model.Definition {
	name = d.server.Fold(name)
	if definition, ok := d.changed[name]; ok {
		return definition
	}
	return d.base.Definition(name)
}

// set ignores a name that could not be read.
func (d *draft) set(name model.Name, definition *model.Definition) {
	if name.Schema == "" {
		return
	}
	name = d.server.Fold(name)
	if _, ok := d.changed[name]; !ok {
		d.order = append(d.order, name)
	}
	d.changed[name] = definition
}

// setTable is set for a name that must be a table's.
func (d *draft) setTable(name model.Name, definition *model.Definition) {
	if name.Table != "" {
		d.set(name, definition)
	}
}

// setDatabase gives a database, and every table in it, one definition.
func (d *draft) setDatabase(name model.Name, definition *model.Definition) {
	schema := d.server.Fold(name).Schema
	for _, table := range slices.Concat(d.base.Tables(schema), d.order) {
		if table.Schema == schema && d.get(table) != nil {
			d.set(table, definition)
		}
	}
	d.set(name, definition)
}

func (d *draft) database(of model.Name) *model.Definition {
	return d.get(model.Name{Schema: of.Schema})
}

func (d *draft) databaseDefault(of model.Name) collation {
	if database := d.database(of); database != nil {
		return defaultOf(database)
	}
	return collation{}
}

// source returns the definition of a table that a statement proves to exist.
func (d *draft) source(name model.Name) *model.Definition {
	if definition := d.get(name); definition != nil {
		return definition
	}
	return unknown("no definition of " + name.String() + " is on record")
}

func (d *draft) changes() []model.Change {
	var changes []model.Change
	for _, name := range d.order {
		if definition := d.changed[name]; !definition.Equal(d.base.Definition(name)) {
			changes = append(changes, model.Change{Name: name, Definition: definition})
		}
	}
	return changes
}

func unknown(reason string) *model.Definition { return &model.Definition{Unknown: reason} }

func known(d *model.Definition) bool { return d != nil && d.Unknown == "" }
