package avro

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/jdbc"
	"github.com/canal-server/canal-server/protocol/jsontext"
)

// Schema is an Avro record of some of a table's columns.
type Schema struct {
	// Text is what a registry is given.
	Text   string
	fields []field
}

type field struct {
	jdbc.Column
	nullable bool
}

// NewSchema makes every field nullable, with the default null. So a column that is added or dropped leaves the schema
// compatible in both directions, and an older record claims no value for it. The namespace may be empty.
func NewSchema(namespace, name string, columns []jdbc.Column) (*Schema, error) {
	return newSchema(namespace, name, columns, func(*jdbc.Column) bool { return true })
}

func newSchema(namespace, name string, columns []jdbc.Column, nullable func(*jdbc.Column) bool) (*Schema, error) {
	s, fullName := new(Schema), Name(name)
	text := fmt.Appendf(nil, `{"type":"record","name":%q`, fullName)
	if namespace != "" {
		text, fullName = fmt.Appendf(text, `,"namespace":%q`, namespace), namespace+"."+fullName
	}
	text = append(text, `,"fields":`...)
	start := len(text)
	var names []string
	for _, c := range columns {
		f, name := field{c, nullable(&c)}, Name(c.Name)
		if slices.Contains(names, name) {
			return nil, change.Haltf("two columns have the Avro name %s; rename one, or add it to canal.instance.filter.black.field, and restart", name)
		}
		layout := `,{"name":%q,"type":%s}`
		if f.nullable {
			layout = `,{"name":%q,"type":["null",%s],"default":null}`
		}
		text, names, s.fields = fmt.Appendf(text, layout, name, typeOf(&c)), append(names, name), append(s.fields, f)
	}
	s.Text = string(fmt.Appendf(jsontext.CloseArray(text, start), `,"connect.name":%q}`, fullName))
	return s, nil
}

func logical(base, connect, name string) string {
	return fmt.Sprintf(`{"type":%q,"connect.version":1,"connect.name":"org.apache.kafka.connect.data.%s","logicalType":%q}`, base, connect, name)
}

var types = [...]string{
	jdbc.Int8: `{"type":"int","connect.type":"int8"}`, jdbc.Int16: `{"type":"int","connect.type":"int16"}`, jdbc.Int32: `"int"`, jdbc.Int64: `"long"`,
	jdbc.Float: `"float"`, jdbc.Double: `"double"`, jdbc.String: `"string"`, jdbc.Bytes: `"bytes"`,
	jdbc.Date: logical("int", "Date", "date"), jdbc.TimeMillis: logical("int", "Time", "time-millis"), jdbc.TimestampMillis: logical("long", "Timestamp", "timestamp-millis"),
	jdbc.TimeMicros: `{"type":"long","logicalType":"time-micros"}`, jdbc.TimestampMicros: `{"type":"long","logicalType":"timestamp-micros"}`,
}

func typeOf(c *jdbc.Column) string {
	if c.Type != jdbc.Decimal {
		return types[c.Type]
	}
	return strings.TrimSuffix(logical("bytes", "Decimal", "decimal"), "}") +
		fmt.Sprintf(`,"scale":%d,"precision":%d,"connect.parameters":{"scale":"%[1]d","connect.decimal.precision":"%[2]d"}}`, c.Scale, c.Precision)
}

// tableProperty is the member of a value's schema that names its table, which the record's name alone does not.
const tableProperty = "canal.table"

func (s *Schema) nameTable(table *change.Table) {
	text := jsontext.AppendName([]byte(strings.TrimSuffix(s.Text, "}")), tableProperty)
	s.Text = string(jsontext.AppendString(text, table.Schema+"."+table.Name)) + "}"
}

// TableOf returns the table whose rows a schema describes, or nothing for a key's, a join's or another program's.
func TableOf(schema string) (table string) {
	var members map[string]json.RawMessage
	if json.Unmarshal([]byte(schema), &members) != nil || json.Unmarshal(members[tableProperty], &table) != nil {
		return ""
	}
	return table
}
