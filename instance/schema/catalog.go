package schema

import (
	"maps"
	"slices"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// catalog is a History as it stands once the event at a position has taken effect.
type catalog struct {
	history *History
	at      change.Position
}

func (h *History) before(at change.Position) catalog {
	return catalog{h, change.Position{File: at.File, Offset: at.Offset - 1}}
}

func (c catalog) Definition(name model.Name) *model.Definition {
	return c.history.at(name, c.at).decode()
}

func (c catalog) Tables(schema string) (names []model.Name) {
	c.history.mu.Lock()
	defer c.history.mu.Unlock()
	for table, revisions := range c.history.revisions[schema] {
		if table != "" && inForce(revisions, c.at).exists() {
			names = append(names, model.Name{Schema: schema, Table: table})
		}
	}
	return names
}

// overlay is a catalog with changes that are not recorded. A nil definition in changed is a drop.
type overlay struct {
	catalog
	changed model.Definitions
}

func (o *overlay) Definition(name model.Name) *model.Definition {
	if definition, found := o.changed[name]; found {
		return definition
	}
	return o.catalog.Definition(name)
}

func (o *overlay) Tables(schema string) []model.Name {
	tables := model.Definitions{}
	for _, name := range slices.Concat(o.catalog.Tables(schema), o.changed.Tables(schema)) {
		tables.Update([]model.Change{{Name: name, Definition: o.Definition(name)}})
	}
	return slices.Collect(maps.Keys(tables))
}
