package flat

import (
	"strconv"
	"sync/atomic"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/jsontext"
)

// A template holds the bytes that a table's messages share, as long as their rows have the same columns.
type template struct {
	// These are the members that name the table.
	database, table string
	*columnsTemplate

	// narrowed is the template last used for a row image that lacks some columns.
	narrowed atomic.Pointer[template]
}

// A columnsTemplate is the part that is the same for a table's twins.
type columnsTemplate struct {
	source  *change.Table
	columns []column
	// varying lists the columns whose sqlType depends on the value.
	varying   []column
	namesSize int
	// These are the text between the parts that differ, in order.
	mysqlTypes, keys, sqlTypes string
}

type column struct {
	index int
	// name is a comma, the quoted name and a colon.
	name    string
	sqlType change.SQLType
	// holdsBytes or anyText is set if a value may need escapes.
	holdsBytes, anyText bool
}

func newTemplate(table *change.Table) *template {
	return &template{
		database:        string(jsontext.AppendString([]byte(`],"database":`), table.Schema)),
		table:           string(jsontext.AppendString([]byte(`,"table":`), table.Name)),
		columnsTemplate: change.DeriveFromColumns(table, allColumns),
	}
}

func allColumns(table *change.Table) *columnsTemplate {
	return someColumns(table, func(int) bool { return true })
}

func someColumns(table *change.Table, has func(column int) bool) *columnsTemplate {
	t := &columnsTemplate{source: table, columns: make([]column, 0, len(table.Columns))}
	var declared, keys []byte
	for i, definition := range table.Columns {
		if definition.Withheld || !has(i) {
			continue
		}
		name := jsontext.AppendString([]byte(","), definition.Name)
		usual, varies := table.SQLType(i)
		c := column{index: i, name: string(name) + ":", sqlType: usual, holdsBytes: table.HoldsBytes(i), anyText: table.MayHoldAnyText(i)}
		t.columns, t.namesSize = append(t.columns, c), t.namesSize+len(c.name)
		if varies {
			t.varying = append(t.varying, c)
		}
		if definition.Key {
			keys = append(keys, name...)
		}
		declared = jsontext.AppendString(append(declared, c.name...), definition.Declared)
	}
	pkNames := "null"
	if keys != nil {
		pkNames = "[" + string(keys[1:]) + "]"
	}
	t.mysqlTypes = `,"isDdl":false,"mysqlType":` + string(jsontext.CloseObject(declared, 0)) + `,"old":`
	t.keys = `,"pkNames":` + pkNames + `,"sql":"","sqlType":`
	t.sqlTypes = string(t.appendTypes(nil, func(c column) change.SQLType { return c.sqlType }))
	return t
}

// narrowedTo returns the template for the columns that an image has.
func (t *template) narrowedTo(image *change.Image) *template {
	if image.IsFull() {
		return t
	}
	narrowed := t.narrowed.Load()
	if narrowed == nil || !narrowed.hasJustTheColumnsOf(image, t.columns) {
		narrowed = &template{database: t.database, table: t.table, columnsTemplate: someColumns(t.source, image.Has)}
		t.narrowed.Store(narrowed)
	}
	return narrowed
}

func (t *columnsTemplate) hasJustTheColumnsOf(image *change.Image, all []column) bool {
	rest := t.columns
	for _, c := range all {
		listed := len(rest) > 0 && rest[0].index == c.index
		if listed != image.Has(c.index) {
			return false
		}
		if listed {
			rest = rest[1:]
		}
	}
	return true
}

// appendSQLTypes gives the types of a message's last row, as Canal does.
func (t *columnsTemplate) appendSQLTypes(dst []byte, last *change.Image) []byte {
	for _, c := range t.varying {
		if last.SQLType(c.index) != c.sqlType {
			return t.appendTypes(dst, func(c column) change.SQLType { return last.SQLType(c.index) })
		}
	}
	return append(dst, t.sqlTypes...)
}

func (t *columnsTemplate) appendTypes(dst []byte, typeOf func(column) change.SQLType) []byte {
	start := len(dst)
	for _, c := range t.columns {
		dst = strconv.AppendInt(append(dst, c.name...), int64(typeOf(c)), 10)
	}
	return jsontext.CloseObject(dst, start)
}

func (c *column) appendMember(dst []byte, image *change.Image) (_ []byte, err error) {
	if dst = append(dst, c.name...); image.IsNull(c.index) {
		return append(dst, "null"...), nil
	}
	if c.holdsBytes {
		dst, err = image.AppendSpelt(append(dst, '"'), c.index, jsontext.CodePoints)
		return append(dst, '"'), err
	}
	start := len(dst) + 1
	if dst, err = image.AppendText(append(dst, '"'), c.index); err != nil {
		return nil, err
	}
	if c.anyText {
		dst = jsontext.EscapeFrom(dst, start)
	}
	return append(dst, '"'), nil
}
