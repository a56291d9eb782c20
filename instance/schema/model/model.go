// Package model describes databases and tables as far as reading their rows requires.
// A definition is immutable once built: DDL makes a new one.
package model

// Name identifies a table, or a database when Table is empty.
type Name struct {
	Schema string `json:"schema"`
	Table  string `json:"table,omitempty"`
}

func (n Name) String() string {
	if n.Table == "" {
		return n.Schema
	}
	return n.Schema + "." + n.Table
}

// Definition describes a table, or a database by its Charset alone. Its JSON form is stored in the schema history.
type Definition struct {
	// Unknown, when set, says why the definition cannot be known; every other field is then empty.
	Unknown string `json:"unknown,omitempty"`
	// Charset is the default for new columns or tables. It is empty when it cannot be known.
	Charset string   `json:"charset,omitempty"`
	Columns []Column `json:"columns,omitempty"`
}

// Column is one declared column, in the order of the row image.
type Column struct {
	Name string `json:"name"`
	// Type is information_schema's DATA_TYPE. It is empty when only the column's name and place are known.
	Type string `json:"type,omitempty"`
	// Declared is the type as this server's SHOW CREATE TABLE spells it.
	Declared string `json:"declared,omitempty"`
	// Charset is set for text, ENUM and SET columns, unless it cannot be known. MySQL's "utf8" is stored as "utf8mb3".
	Charset  string `json:"charset,omitempty"`
	Unsigned bool   `json:"unsigned,omitempty"`
	Nullable bool   `json:"nullable,omitempty"`
	// Key marks a member of the PRIMARY KEY.
	Key bool `json:"key,omitempty"`
}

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

// Server holds the facts about a source that decide how it reads DDL and spells types.
type Server struct {
	MariaDB bool
	// Version is major*10000 + minor*100 + patch.
	Version int
	// LowerCaseTableNames is the server variable of that name.
	LowerCaseTableNames int
}
