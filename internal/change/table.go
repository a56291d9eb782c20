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
