package change

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/canal-server/canal-server/internal/change/charset"
)

// Table is a table's definition at one point in the binlog, with what is needed to read its row images.
type Table struct {
	Schema, Name string
	// Columns has one element for each column of the row image, withheld ones included.
	Columns []Column
	// Stream is nil unless the table is the result of a join.
	Stream *Stream

	fields   []field // one for each column
	charsets []*charset.Charset
	zone     *time.Location
	// original is the table that this one is a twin of, if any.
	original *Table
	derived  atomic.Pointer[derived]
}

// NewTable prepares columns for reading. TIMESTAMP values are shown in zone.
// It fails on a storage type or character set that cannot be read.
func NewTable(schema, name string, columns []Column, zone *time.Location) (*Table, error) {
	t := &Table{Schema: schema, Name: name, Columns: columns, fields: make([]field, len(columns)), zone: zone}
	for i := range columns {
		var err error
		if t.fields[i], err = t.newField(&columns[i]); err != nil {
			return nil, t.columnError(i, err)
		}
	}
	return t, nil
}

// Twin returns a table of another name that shares the columns, and all that is prepared from them alone.
// Most sources with thousands of tables have shards of a few.
func (t *Table) Twin(schema, name string) *Table {
	return &Table{Schema: schema, Name: name, Columns: t.Columns, fields: t.fields, charsets: t.charsets, zone: t.zone, original: cmp.Or(t.original, t)}
}

func (t *Table) columnError(i int, err error) error {
	return fmt.Errorf("table %s.%s, column %s: %w", t.Schema, t.Name, t.Columns[i].Name, err)
}

// derived is a list of what formats have prepared for a table.
type derived struct {
	value any
	next  *derived
}

// Derive returns the table's T, which it builds at first use. A format keeps its constant bytes this way:
// all its encoders share them, and they are freed with the table.
func Derive[T any](t *Table, build func(*Table) *T) *T {
	return DeriveFor(t, struct{}{}, func(t *Table, _ struct{}) *T { return build(t) })
}

// DeriveFromColumns is Derive for a T that does not depend on the table's names, so that twins share it.
func DeriveFromColumns[T any](t *Table, build func(*Table) *T) *T {
	return Derive(cmp.Or(t.original, t), build)
}

type variant[T any, O comparable] struct {
	options O
	value   *T
}

// DeriveFor is Derive for a T that also depends on options.
func DeriveFor[T any, O comparable](t *Table, options O, build func(*Table, O) *T) *T {
	for {
		first := t.derived.Load()
		for d := first; d != nil; d = d.next {
			if v, ok := d.value.(*variant[T, O]); ok && v.options == options {
				return v.value
			}
		}
		t.derived.CompareAndSwap(first, &derived{&variant[T, O]{options, build(t, options)}, first})
	}
}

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
