package maxwell

import (
	"strconv"
	"strings"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/jsontext"
	"github.com/canal-server/canal-server/protocol/record"
)

// appendEffect appends a DDL record.
func (e *Encoder) appendEffect(dst []byte) []byte {
	s := e.ev.Statement
	dst = record.AppendKnown(append(dst, `{"type":"`+TypeOf(e.ev)+`"`...), "database", s.Schema)
	switch effect := s.Effect; {
	case s.Table != "":
		if dst = record.AppendKnown(dst, "table", s.Table); effect.Action == change.Altered {
			dst = appendDefinition(dst, "old", effect.Before)
		}
		dst = appendDefinition(dst, "def", effect.After)
	case effect.After != nil:
		dst = record.AppendKnown(dst, "charset", effect.After.Charset)
	}
	dst = strconv.AppendInt(append(dst, `,"ts":`...), int64(e.ev.Time)*1000, 10)
	return append(e.appendPlace(record.AppendKnown(dst, "sql", s.SQL)), '}')
}

func appendDefinition(dst []byte, name string, d *change.Definition) []byte {
	if d == nil {
		return dst
	}
	dst = jsontext.AppendName(dst, name)
	opening := len(dst)
	dst = record.AppendKnown(record.AppendKnown(record.AppendKnown(dst, "database", d.Schema), "charset", d.Charset), "table", d.Table)
	dst = jsontext.AppendName(dst, "columns")
	start := len(dst)
	for i := range d.Columns {
		dst = appendColumn(append(dst, ','), &d.Columns[i])
	}
	var key []string
	for _, i := range change.KeyOf(d.Columns) {
		key = append(key, d.Columns[i].Name)
	}
	return jsontext.CloseObject(appendStrings(jsontext.AppendName(jsontext.CloseArray(dst, start), "primary-key"), key), opening)
}

func appendColumn(dst []byte, c *change.Column) []byte {
	opening := len(dst)
	dst = record.AppendKnown(record.AppendKnown(dst, "type", c.Type), "name", c.Name)
	if change.IsInteger(c.Type) {
		dst = strconv.AppendBool(jsontext.AppendName(dst, "signed"), !c.Unsigned)
	}
	switch c.Type {
	case "enum", "set":
		dst = appendStrings(jsontext.AppendName(dst, "enum-values"), c.Members())
	case "time", "datetime", "timestamp":
		digits := byte('0')
		if _, arguments, found := strings.Cut(c.Declared, "("); found {
			digits = arguments[0]
		}
		dst = append(jsontext.AppendName(dst, "column-length"), digits)
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		dst = record.AppendKnown(dst, "charset", "binary")
	default:
		dst = record.AppendKnown(dst, "charset", c.Charset)
	}
	return jsontext.CloseObject(dst, opening)
}
