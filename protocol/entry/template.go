package entry

import (
	"slices"

	"github.com/canal-server/canal-server/internal/change"
)

// A template holds the bytes that all entries of one table share.
type template struct {
	names   string // the header's schemaName and tableName fields
	text    []byte // each column's head and tail
	columns []column
}

// A column's head runs from its tag to the length of its value, and its tail is its mysqlType field.
// The head is that of a short, unchanged value of the usual sqlType.
type column struct {
	head, tail, end uint32 // offsets into the template's text
	index           uint16
	typeVaries      bool
	surrogate       bool
}

// Places in a head, counted back from its end.
const (
	updatedFromEnd = 5
	isNullFromEnd  = 3
	valueFromEnd   = 2
)

func newTemplate(t *change.Table) *template {
	names := appendBytes(appendBytes(nil, tagSchemaName, valid(t.Schema)), tagTableName, valid(t.Name))
	var text []byte
	columns := make([]column, 0, len(t.Columns))
	for i := range t.Columns {
		c := &t.Columns[i]
		if c.Withheld {
			continue
		}
		sqlType, varies := t.SQLType(i)
		head := len(text)
		text = appendHead(text, t, i, sqlType)
		tail := len(text)
		text = appendBytes(text, tagMySQLType, valid(c.Declared))
		columns = append(columns, column{uint32(head), uint32(tail), uint32(len(text)), uint16(i), varies, c.Surrogate})
	}
	return &template{names: string(names), text: slices.Clone(text), columns: columns}
}

func appendHead(dst []byte, t *change.Table, i int, sqlType change.SQLType) []byte {
	dst = appendNumber(append(dst, tagBefore, 0), tagIndex, uint64(i))
	dst = appendNumber(dst, tagSQLType, uint64(sqlType))
	dst = appendBytes(dst, tagName, valid(t.Columns[i].Name))
	dst = appendFlag(dst, tagIsKey, t.Columns[i].Key)
	return append(dst, tagUpdated, 0, tagIsNull, 0, tagValue, 0)
}
