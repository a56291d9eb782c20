package change

import (
	"cmp"
	"slices"
	"strings"
)

// Column is one column of a Table.
type Column struct {
	Name string
	// Type is information_schema's DATA_TYPE: "int", "varchar", "tinytext", "point", "uuid".
	Type string
	// Declared is the type as SHOW CREATE TABLE spells it: "bigint(20) unsigned".
	Declared string
	// Charset is MySQL's name for the character set of a text column, and empty for any other.
	Charset string
	// CaseSensitive says that the collation of a text, ENUM or SET column tells upper from lower case.
	CaseSensitive bool
	Key           bool
	// KeyPlace orders the columns of the key, from 0.
	KeyPlace uint8
	Unsigned bool
	Nullable bool
	// Withheld columns are in the row image but never leave the process: filtered fields and the server's hidden columns.
	Withheld bool
	// Surrogate marks the row id that Alibaba RDS adds to a keyless table. Canal never reports it as updated.
	Surrogate bool

	Layout
}

// Layout is how the binlog stores a column, as its table map says.
type Layout struct {
	// Storage is MySQL's type code, with STRING resolved to ENUM or SET where it stands for one.
	Storage byte
	// Size is the most bytes of a CHAR or VARCHAR, the bits of a BIT, the precision of a DECIMAL, the bytes of an
	// ENUM or SET, and the bytes of the length prefix of a BLOB, JSON, GEOMETRY or VECTOR.
	Size uint16
	// Scale is the fraction digits of a DECIMAL or a time. For MariaDB's old time formats it comes from the definition.
	Scale uint8
}

var memberUnescapes = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\r`, "\r", `\0`, "\x00")

// Members lists the labels of an ENUM or SET.
func (c *Column) Members() (labels []string) {
	start := -1
	for i := 0; i < len(c.Declared); i++ {
		switch {
		case c.Declared[i] != '\'':
		case start < 0:
			start = i + 1
		case strings.HasPrefix(c.Declared[i:], "''"):
			i++
		default:
			labels, start = append(labels, memberUnescapes.Replace(c.Declared[start:i])), -1
		}
	}
	return labels
}

// KeyOf lists the columns of the primary key in the order of its index.
func KeyOf(columns []Column) (key []int) {
	for i := range columns {
		if columns[i].Key {
			key = append(key, i)
		}
	}
	slices.SortStableFunc(key, func(a, b int) int { return cmp.Compare(columns[a].KeyPlace, columns[b].KeyPlace) })
	return key
}

// IsInteger reports whether a Column's Type is one of the five sizes of integer.
func IsInteger(dataType string) bool {
	return slices.Contains([]string{"tinyint", "smallint", "mediumint", "int", "bigint"}, dataType)
}

// IsBinary reports whether a DATA_TYPE's values are strings of bytes.
func IsBinary(dataType string) bool {
	return strings.HasSuffix(dataType, "binary") || strings.HasSuffix(dataType, "blob")
}

// SpatialTypes are in the order of their numbers in WKB. The last is the older name of the one before it.
var SpatialTypes = []string{
	"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geomcollection", "geometrycollection",
}

// IsSpatial reports whether a DATA_TYPE is a kind of geometry.
func IsSpatial(dataType string) bool { return slices.Contains(SpatialTypes, dataType) }
