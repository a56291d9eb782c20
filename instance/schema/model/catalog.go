package model

import (
	"slices"
	"strings"
)

// Catalog is the set of definitions at one point in the binlog.
type Catalog interface {
	// Definition returns nil for a table or database that does not exist.
	Definition(Name) *Definition
	// Tables lists the tables of a database.
	Tables(schema string) []Name
}

// Change gives a table or database a new definition, or drops it when that is nil.
type Change struct {
	Name       Name
	Definition *Definition
}

// Definitions is a Catalog in memory.
type Definitions map[Name]*Definition

// Definition implements Catalog.
func (d Definitions) Definition(n Name) *Definition { return d[n] }

// Tables implements Catalog.
func (d Definitions) Tables(schema string) []Name {
	var tables []Name
	for name := range d {
		if name.Schema == schema && name.Table != "" {
			tables = append(tables, name)
		}
	}
	slices.SortFunc(tables, func(a, b Name) int { return strings.Compare(a.Table, b.Table) })
	return tables
}

// Update carries out changes.
func (d Definitions) Update(changes []Change) {
	for _, c := range changes {
		if c.Definition == nil {
			delete(d, c.Name)
		} else {
			d[c.Name] = c.Definition
		}
	}
}
