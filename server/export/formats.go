package export

import (
	"fmt"
	"strings"

	"github.com/canal-server/canal-server/internal/change"
)

// A format says where a message keeps its rows.
type format struct {
	// changelog is the name of Flink's reader.
	changelog string
	// rows is the member with the values after a change, and kind the one that has one of adding for an insert or an update.
	// Both are empty if the message is the row.
	rows, kind string
	adding     []string
	// wrapper is the member that holds those, if there is one.
	wrapper string
	// With sharesTopics, rows is an array, every value is text, and the members database and table say whose they are.
	sharesTopics bool
	// typeOf gives Flink's name for the type, or none where that is the usual one.
	typeOf func(change.Column) string
	// fieldName is nil if columns keep their names.
	fieldName func(string) string
	// check is nil if the engines can read every column.
	check func(change.Column) error
}

func (f *format) checkAll(t *table) error {
	for i := 0; i < len(t.columns) && f.check != nil; i++ {
		if err := f.check(t.columns[i]); err != nil {
			return fmt.Errorf("in %s.%s, %w", t.Schema, t.Table, err)
		}
	}
	return nil
}

func (f *format) isBare() bool { return f.rows == "" }

func (f *format) rename(columns []change.Column) {
	for i := 0; i < len(columns) && f.fieldName != nil; i++ {
		columns[i].Name = f.fieldName(columns[i].Name)
	}
}

var formats = map[string]func(Destination) *format{"flat": flatFormat, "maxwell": maxwellFormat, "avro": avroFormat, "debezium-json": debeziumFormat}

func flatFormat(Destination) *format {
	return &format{changelog: "canal-json", rows: "data", kind: "type", adding: []string{"INSERT", "UPDATE"}, sharesTopics: true, typeOf: flatType}
}

func maxwellFormat(Destination) *format {
	return &format{changelog: "maxwell-json", rows: "data", kind: "type", adding: []string{"insert", "update", "bootstrap-insert"}, typeOf: maxwellType}
}

const (
	textType  = "STRING"
	bytesType = "BYTES"
	// uint64Type is there because neither engine has unsigned integers.
	uint64Type = "DECIMAL(20, 0)"
	mostDigits = 38
)

func flatType(c change.Column) string {
	switch {
	case c.Type == "enum":
		return "INT"
	case c.Type == "set":
		return uint64Type
	case holdsBytes(c):
		return textType
	}
	return ""
}

func maxwellType(c change.Column) string {
	if c.Type == "set" {
		return "ARRAY<STRING>"
	}
	return ""
}

func holdsBytes(c change.Column) bool {
	return strings.HasSuffix(c.Type, "binary") || strings.HasSuffix(c.Type, "blob")
}

// sqlType is Flink's name for the type of a column's values. What no type holds in full is text, as a TIME of 800 hours is.
func (f *format) sqlType(c change.Column) string {
	if special := f.typeOf(c); special != "" {
		return special
	}
	switch kind := c.Type; {
	case kind == "bigint" && c.Unsigned, kind == "bit" && c.Size == 64:
		return uint64Type
	case kind == "int" && c.Unsigned, kind == "bigint", kind == "bit":
		return "BIGINT"
	case kind == "tinyint", kind == "smallint", kind == "mediumint", kind == "int", kind == "year":
		return "INT"
	case kind == "float", kind == "double", kind == "date":
		return strings.ToUpper(kind)
	case kind == "decimal" && c.Size <= mostDigits:
		return fmt.Sprintf("DECIMAL(%d, %d)", c.Size, c.Scale)
	case kind == "datetime", kind == "timestamp":
		return fmt.Sprintf("TIMESTAMP(%d)", c.Scale)
	case holdsBytes(c):
		return bytesType
	}
	return textType
}

// A dialect is what the engines spell differently when they take rows out of messages.
type dialect struct {
	quote   func(name string) string
	sqlType func(*format, change.Column) string
	// record names the type that has fields, and field is the operator that selects one.
	record, field string
}

// member is the expression for one of the message called m.
func (d dialect) member(f *format, name string) string {
	if f.wrapper != "" {
		return "m." + d.quote(f.wrapper) + d.field + d.quote(name)
	}
	return "m." + d.quote(name)
}

// messageColumns declares the members of a message that lead to its rows.
func (d dialect) messageColumns(f *format, t *table) string {
	rows := fmt.Sprintf("%s<%s>", d.record, list(t.columns, ", ", func(c change.Column) string {
		if f.sharesTopics { // another table's column of that name may have any type
			return d.quote(c.Name) + " " + textType
		}
		return d.quote(c.Name) + " " + d.sqlType(f, c)
	}))
	texts := []string{f.kind}
	if f.sharesTopics {
		rows, texts = "ARRAY<"+rows+">", append(texts, "database", "table")
	}
	members := d.quote(f.rows) + " " + rows + eachOnLine + list(texts, eachOnLine, func(name string) string { return d.quote(name) + " " + textType })
	if f.wrapper != "" {
		return fmt.Sprintf("%s %s<%s>", d.quote(f.wrapper), d.record, members)
	}
	return members
}

// rowColumns selects a row's values, given the expression for the row.
func (d dialect) rowColumns(f *format, t *table, row string) string {
	return list(t.columns, eachOnLine, func(c change.Column) string {
		value := row + d.field + d.quote(c.Name)
		if sqlType := d.sqlType(f, c); f.sharesTopics && sqlType != textType {
			value = fmt.Sprintf("CAST(%s AS %s)", value, sqlType)
		}
		return value + " AS " + d.quote(c.Name)
	})
}

// addsRows is the condition for the messages of a table's inserts and updates.
func (d dialect) addsRows(f *format, t *table) string {
	condition := fmt.Sprintf("%s IN (%s)", d.member(f, f.kind), list(f.adding, ", ", quoteText))
	if f.sharesTopics {
		condition += fmt.Sprintf(" AND %s = %s AND %s = %s", d.member(f, "database"), quoteText(t.Schema), d.member(f, "table"), quoteText(t.Table))
	}
	return condition
}
