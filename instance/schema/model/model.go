// Package model describes databases and tables as far as reading their rows requires.
// A definition is immutable once built: DDL makes a new one.
package model

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/internal/change"
)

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

// Compare orders names by their bytes.
func (n Name) Compare(o Name) int {
	return cmp.Or(cmp.Compare(n.Schema, o.Schema), cmp.Compare(n.Table, o.Table))
}

// Quoted spells a table's name as SQL.
func (n Name) Quoted() string { return Quote(n.Schema) + "." + Quote(n.Table) }

// Quote spells an identifier as SQL.
func Quote(identifier string) string { return "`" + strings.ReplaceAll(identifier, "`", "``") + "`" }

// Definition describes a table, or a database by its Charset alone. Its JSON form is stored in the schema history.
type Definition struct {
	// Unknown, when set, says why the definition cannot be known; every other field is then empty.
	Unknown string `json:"unknown,omitempty"`
	// Charset is the default for new columns or tables. It is empty when it cannot be known.
	Charset string `json:"charset,omitempty"`
	// CaseSensitive is that of the default collation, and counts only with a Charset.
	CaseSensitive bool     `json:"caseSensitive,omitempty"`
	Columns       []Column `json:"columns,omitempty"`
	// Versioned marks MariaDB's implicit system versioning: the row image holds two undeclared
	// TIMESTAMP(6) columns, row_start and row_end, right after the declared ones.
	Versioned bool `json:"versioned,omitempty"`
	// Cascades marks a table that has, or once had, a foreign key with a CASCADE or SET NULL action.
	Cascades bool `json:"cascades,omitempty"`
	// GeneratedKey is set when the first column is known to be MySQL's generated invisible primary key.
	GeneratedKey bool `json:"generatedKey,omitempty"`
}

// RowID is the name of MySQL's generated invisible primary key.
const RowID = "my_row_id"

// StartsWithRowID reports whether the first column has the name and type of a generated key, and is the whole key.
func (d *Definition) StartsWithRowID() bool {
	if len(d.Columns) == 0 {
		return false
	}
	first := d.Columns[0]
	return strings.EqualFold(first.Name, RowID) && first.Type == "bigint" && first.Unsigned && first.Key &&
		!slices.ContainsFunc(d.Columns[1:], func(c Column) bool { return c.Key })
}

// Equal reports whether two definitions, either of which may be nil, say the same.
func (d *Definition) Equal(o *Definition) bool {
	if d == nil || o == nil {
		return d == o
	}
	return d.Unknown == o.Unknown && d.Charset == o.Charset && d.CaseSensitive == o.CaseSensitive && d.Versioned == o.Versioned &&
		d.Cascades == o.Cascades && d.GeneratedKey == o.GeneratedKey && slices.Equal(d.Columns, o.Columns)
}

// Column is one declared column, in the order of the row image.
type Column struct {
	Name string `json:"name"`
	// Type is information_schema's DATA_TYPE. It is empty when only the column's name, place and Key are known.
	Type string `json:"type,omitempty"`
	// Declared is the type as this server's SHOW CREATE TABLE spells it.
	Declared string `json:"declared,omitempty"`
	// Charset is set for text, ENUM and SET columns, unless it cannot be known. MySQL's "utf8" is stored as "utf8mb3".
	Charset string `json:"charset,omitempty"`
	// CaseSensitive marks a _bin or _cs collation, and counts only with a Charset.
	CaseSensitive bool `json:"caseSensitive,omitempty"`
	Unsigned      bool `json:"unsigned,omitempty"`
	Nullable      bool `json:"nullable,omitempty"`
	// NullUnknown says that Nullable cannot be known, and is true only as the safer guess.
	NullUnknown bool `json:"nullUnknown,omitempty"`
	// Key marks a member of the PRIMARY KEY.
	Key bool `json:"key,omitempty"`
	// KeyPlace orders those members, from 0.
	KeyPlace uint8 `json:"keyPlace,omitempty"`
	// RowEnd marks a MariaDB column declared AS ROW END, which the server adds to the PRIMARY KEY.
	RowEnd bool `json:"rowEnd,omitempty"`
}

// Readable returns all that reading the column takes, but for its layout.
func (c Column) Readable() change.Column {
	column := change.Column{Name: c.Name, Type: c.Type, Declared: c.Declared, Key: c.Key, KeyPlace: c.KeyPlace, Unsigned: c.Unsigned, Nullable: c.Nullable}
	column.CaseSensitive = c.CaseSensitive || c.Charset == "binary"
	if IsText(c.Type) {
		column.Charset = c.Charset
	}
	return column
}

// IndexOf finds a column as servers do, whatever its letter case. It returns -1 if there is none.
func IndexOf(columns []Column, name string) int {
	return slices.IndexFunc(columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}

// NumberKey closes the gaps between the places in a key, and puts a row end last.
func NumberKey(columns []Column) {
	var key []*Column
	for i := range columns {
		if c := &columns[i]; c.Key {
			if key = append(key, c); c.RowEnd {
				c.KeyPlace = math.MaxUint8
			}
		}
	}
	slices.SortStableFunc(key, func(a, b *Column) int { return cmp.Compare(a.KeyPlace, b.KeyPlace) })
	for place, c := range key {
		c.KeyPlace = uint8(place)
	}
}
