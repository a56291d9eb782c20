package raw

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/canal-server/canal-server/internal/change"
)

// MariaDB's type codes for COMPRESSED columns.
const (
	CompressedBlob    = 140
	CompressedVarchar = 141
)

// maxColumns is the servers' limit, with room for their hidden columns.
const maxColumns = 2 * 4096

// TableMapHead is the front of a table map: enough to tell whether the rest has been seen before.
type TableMapHead struct {
	ID uint64
	// Key is the undecoded schema and table.
	Key []byte
	// Shape is the undecoded description of the columns.
	Shape []byte
}

// TableMapHead splits an event of TypeTableMap. It is all the work that a known table costs.
func (e *Event) TableMapHead() (TableMapHead, error) {
	f := fields{rest: e.Body}
	head := TableMapHead{ID: f.uint(tableIDSize)}
	f.bytes(2) // flags
	names := f.rest
	f.bytes(f.int(1) + 1)
	f.bytes(f.int(1) + 1)
	if f.short {
		return TableMapHead{}, e.malformed()
	}
	head.Key, head.Shape = names[:len(names)-len(f.rest)], f.rest
	return head, nil
}

// Names returns the schema and the table.
func (h TableMapHead) Names() (schema, table string) {
	f := fields{rest: h.Key}
	schema = string(f.bytes(f.int(1)))
	f.bytes(1)
	return schema, string(f.bytes(f.int(1)))
}

// TableMap describes the row images of a table. Servers log more or less, as binlog_row_metadata says.
type TableMap struct {
	Columns []Column
	// HasSigns and HasNames say whether Unsigned, and Name with Key, were logged.
	HasSigns, HasNames bool
}

// Column is what a table map says of one column.
type Column struct {
	change.Layout
	Nullable bool
	Unsigned bool
	// Collation is zero where it was not logged.
	Collation int

	Name string
	Key  bool
	// KeyPlace orders the columns of the key, from 0.
	KeyPlace uint8
	// Members are the labels of an ENUM or SET, in the column's character set.
	Members [][]byte
	// Geometry is the subtype's number: 0 for any, 1 for POINT, and so on as in WKB.
	Geometry int
}

// TableMap decodes an event of TypeTableMap.
func (e *Event) TableMap() (*TableMap, error) {
	head, err := e.TableMapHead()
	if err != nil {
		return nil, err
	}
	f := fields{rest: head.Shape}
	types := f.packedBytes()
	sizes := fields{rest: f.packedBytes()}
	nullable := f.bytes((len(types) + 7) / 8)
	if f.short || len(types) > maxColumns {
		return nil, e.malformed()
	}
	m := &TableMap{Columns: make([]Column, len(types))}
	for i, storage := range types {
		m.Columns[i] = Column{Layout: readLayout(storage, &sizes), Nullable: nullable[i/8]>>(i%8)&1 != 0}
	}
	for f.more() {
		field, value := f.int(1), fields{rest: f.packedBytes()}
		if m.readOptional(field, &value, e.writer); value.short {
			return nil, e.malformed()
		}
	}
	if f.short || sizes.short {
		return nil, e.malformed()
	}
	return m, nil
}

func readLayout(storage byte, f *fields) change.Layout {
	layout := change.Layout{Storage: storage}
	switch storage {
	case mysql.MYSQL_TYPE_FLOAT, mysql.MYSQL_TYPE_DOUBLE:
		f.bytes(1)
	case mysql.MYSQL_TYPE_BLOB, mysql.MYSQL_TYPE_GEOMETRY, mysql.MYSQL_TYPE_JSON, mysql.MYSQL_TYPE_VECTOR, CompressedBlob:
		layout.Size = uint16(f.uint(1))
	case mysql.MYSQL_TYPE_TIME2, mysql.MYSQL_TYPE_DATETIME2, mysql.MYSQL_TYPE_TIMESTAMP2:
		layout.Scale = uint8(f.uint(1))
	case mysql.MYSQL_TYPE_VARCHAR, CompressedVarchar:
		layout.Size = uint16(f.uint(2))
	case mysql.MYSQL_TYPE_BIT:
		layout.Size = uint16(f.uint(1) + 8*f.uint(1))
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		layout.Size, layout.Scale = uint16(f.uint(1)), uint8(f.uint(1))
	case mysql.MYSQL_TYPE_STRING:
		// A CHAR longer than 255 bytes keeps the top of its size, inverted, in two bits of its real type.
		const borrowed = 0x30
		realType, size := byte(f.uint(1)), uint16(f.uint(1))
		layout.Storage, layout.Size = realType|borrowed, size|uint16(^realType&borrowed)<<4
	}
	return layout
}
