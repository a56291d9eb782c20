package entry

import (
	"slices"

	"github.com/canal-server/canal-server/internal/change"
)

// A template holds the bytes that all entries of one table share.
type template struct {
	names string // the header's schemaName and tableName fields
	*columnsTemplate
}

// A columnsTemplate is the part that is the same for a table's twins.
type columnsTemplate struct {
	table   *change.Table
	text    []byte // each column's head and tail
	columns []column
}

// A column's head runs from its tag to the length of its value, and its tail is its mysqlType field.
// The head is that of a short value of the usual sqlType in a before image.
type column struct {
	start, end  uint32 // in the template's text
	headSize    uint16
	index       uint16
	sqlType     change.SQLType
	typeVaries  bool
	whenUpdated byte // the value of the updated field for a changed value
}

// Places in a head, counted back from its end.
const (
	updatedFromEnd = 5
	isNullFromEnd  = 3
	valueFromEnd   = 2
)

func newTemplate(table *change.Table) *template {
	names := appendBytes(appendBytes(nil, tagSchemaName, valid(table.Schema)), tagTableName, valid(table.Name))
	return &template{string(names), change.DeriveFromColumns(table, newColumnsTemplate)}
}

func newColumnsTemplate(table *change.Table) *columnsTemplate {
	t := &columnsTemplate{table: table, columns: make([]column, 0, len(table.Columns))}
	for i := range table.Columns {
		if table.Columns[i].Withheld {
			continue
		}
		c := column{start: uint32(len(t.text)), index: uint16(i)}
		if !table.Columns[i].Surrogate {
			c.whenUpdated = 1
		}
		c.sqlType, c.typeVaries = table.SQLType(i)
		t.text = t.appendHead(append(t.text, tagBefore, 0), i, c.sqlType)
		c.headSize = uint16(len(t.text) - int(c.start))
		t.text = appendBytes(t.text, tagMySQLType, valid(table.Columns[i].Declared))
		c.end = uint32(len(t.text))
		t.columns = append(t.columns, c)
	}
	t.text = slices.Clone(t.text)
	return t
}

// appendHead appends a head without the column's tag and length.
func (t *columnsTemplate) appendHead(dst []byte, i int, sqlType change.SQLType) []byte {
	c := &t.table.Columns[i]
	dst = appendNumber(appendNumber(dst, tagIndex, uint64(i)), tagSQLType, uint64(sqlType))
	dst = appendFlag(appendBytes(dst, tagName, valid(c.Name)), tagIsKey, c.Key)
	return append(dst, tagUpdated, 0, tagIsNull, 0, tagValue, 0)
}

// appendColumn appends a column as a before image has it, and says where the value of its updated field is.
// It takes a short cut for the usual column, whose two lengths are one byte each.
func (t *columnsTemplate) appendColumn(dst []byte, c *column, im *change.Image) (_ []byte, updated int, err error) {
	i, start := int(c.index), len(dst)
	text := t.text[c.start:c.end]
	if len(text)+im.StoredSize(i) > 2+maxShort || c.typeVaries && im.SQLType(i) != c.sqlType {
		return t.appendAnyColumn(dst, c, im)
	}
	dst = appendShort(dst, text[:c.headSize])
	value := len(dst)
	if im.IsNull(i) {
		dst = markNull(dst)
	} else {
		if dst, err = im.AppendText(dst, i); err != nil {
			return nil, 0, err
		}
		dst[value-1] = byte(len(dst) - value)
	}
	dst = appendShort(dst, text[c.headSize:])
	length := len(dst) - start - 2
	if length > maxShort {
		return t.appendAnyColumn(dst[:start], c, im)
	}
	dst[start+1] = byte(length)
	return dst, value - updatedFromEnd, nil
}

func (t *columnsTemplate) appendAnyColumn(dst []byte, c *column, im *change.Image) (_ []byte, updated int, err error) {
	i, text := int(c.index), t.text[c.start:c.end]
	guess := im.TextSize(i)
	dst, length := appendGap(append(dst, tagBefore), len(text)+guess)
	if sqlType := im.SQLType(i); sqlType != c.sqlType {
		dst = t.appendHead(dst, i, sqlType)
	} else {
		dst = append(dst, text[2:c.headSize]...)
	}
	updated = len(dst) - updatedFromEnd
	if im.IsNull(i) {
		dst = markNull(dst)
	} else {
		var valueLength gap
		dst, valueLength = appendGap(dst[:len(dst)-1], guess)
		if dst, err = im.AppendText(dst, i); err != nil {
			return nil, 0, err
		}
		dst = valueLength.fill(dst)
	}
	dst = append(dst, text[c.headSize:]...)
	afterUpdated := len(dst) - updated
	dst = length.fill(dst)
	return dst, len(dst) - afterUpdated, nil
}

// markNull turns the head that dst ends in into that of a NULL, which has no value field.
func markNull(dst []byte) []byte {
	dst[len(dst)-isNullFromEnd] = 1
	return dst[:len(dst)-valueFromEnd]
}

// appendShort is append. Where it can it copies a fixed number of bytes, which needs no call, and drops the surplus.
func appendShort(dst, src []byte) []byte {
	const block = 32
	if n := len(dst); len(src) <= block && cap(src) >= block && cap(dst)-n >= block {
		// The compiler calls memmove for more than 16 bytes at a time.
		to, from := dst[n:n+block], src[:block]
		*(*[block / 2]byte)(to), *(*[block / 2]byte)(to[block/2:]) = [block / 2]byte(from), [block / 2]byte(from[block/2:])
		return dst[:n+len(src)]
	}
	return append(dst, src...)
}
