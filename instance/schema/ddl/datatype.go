package ddl

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change/charset"
)

// dataType is a type without its aliases. A binary string type goes by the name of its text twin.
type dataType struct {
	name string
	// length and scale are negative when not written.
	length             int64
	scale              int
	unsigned, zerofill bool
	twoDigitYear       bool
	members            []string
	// inBytes marks the members that were written in hexadecimal or binary, and so are in the column's character set.
	inBytes []bool
}

// integerWidths holds the default display widths, signed and unsigned.
var integerWidths = map[string][2]int64{
	"tinyint": {4, 3}, "smallint": {6, 5}, "mediumint": {9, 8}, "int": {11, 10}, "bigint": {20, 20},
}

var binaryTwins = map[string]string{
	"char": "binary", "varchar": "varbinary",
	"tinytext": "tinyblob", "text": "blob", "mediumtext": "mediumblob", "longtext": "longblob",
}

// textTypes are in order of size: each has one more byte for the length.
var textTypes = []string{"tinytext", "text", "mediumtext", "longtext"}

func textCapacity(size int) int64 { return 1<<(8*(size+1)) - 1 }

func smallestText(bytes int64) string {
	size := 0
	for size < len(textTypes)-1 && bytes > textCapacity(size) {
		size++
	}
	return textTypes[size]
}

// column spells the type as the server does. The charset is empty when unknown, and so is a type that depends on it.
func (t dataType) column(charset string, s *Session) model.Column {
	if _, isString := binaryTwins[t.name]; isString {
		return t.stringColumn(charset, s)
	}
	c := model.Column{Type: t.name, Declared: t.name}
	switch t.name {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "float", "double":
		c.Declared += t.numberSize(s) + t.numberFlags()
		c.Unsigned = t.unsigned
	case "bit":
		c.Declared += size(max(t.length, 1))
	case "time", "datetime", "timestamp":
		c.Declared += size(int64(t.scale))
	case "year":
		c.Declared += t.yearSize(s)
	case "enum", "set":
		c.Declared += t.memberList(charset)
		c.Charset = charset
	case "vector":
		c.Declared += cmp.Or(size(t.length), "(2048)")
	case "geometrycollection":
		if s.Server.MySQLSince(80011) {
			c.Type, c.Declared = "geomcollection", "geomcollection"
		}
	}
	return c
}

func size(n int64) string {
	if n <= 0 {
		return ""
	}
	return fmt.Sprintf("(%d)", n)
}

func (t dataType) numberSize(s *Session) string {
	widths, isInteger := integerWidths[t.name]
	switch {
	case t.name == "decimal":
		return fmt.Sprintf("(%d,%d)", cmp.Or(max(t.length, 0), 10), max(t.scale, 0))
	case !isInteger && t.length > 0 && t.scale >= 0:
		return fmt.Sprintf("(%d,%d)", t.length, t.scale)
	case !isInteger:
		return ""
	case s.Server.MySQLSince(80019) && !t.zerofill && (t.name != "tinyint" || t.length != 1 || t.unsigned):
		return ""
	case t.unsigned:
		return cmp.Or(size(t.length), size(widths[1]))
	}
	return cmp.Or(size(t.length), size(widths[0]))
}

func (t dataType) numberFlags() string {
	switch {
	case t.zerofill:
		return " unsigned zerofill"
	case t.unsigned:
		return " unsigned"
	}
	return ""
}

func (t dataType) yearSize(s *Session) string {
	switch {
	case s.Server.MySQLSince(80019):
		return ""
	case t.twoDigitYear:
		return "(2)"
	}
	return "(4)"
}

func (t dataType) memberList(charsetName string) string {
	members := make([]string, len(t.members))
	for i, member := range t.members {
		if text, known := charset.Named(charsetName); known && i < len(t.inBytes) && t.inBytes[i] {
			member = string(text.AppendUTF8(nil, []byte(member)))
		}
		members[i] = member
	}
	return "(" + model.AsShown(model.MemberList(members)) + ")"
}

func (t dataType) stringColumn(charset string, s *Session) model.Column {
	name := t.stringName(cmp.Or(maxCharBytes(charset), 1), s)
	if charset == "" && name != t.stringName(4, s) {
		return model.Column{}
	}
	c := model.Column{Type: name, Charset: charset}
	if charset == binaryCharset {
		c = model.Column{Type: binaryTwins[name]}
	}
	switch c.Declared = c.Type; {
	case slices.Contains(textTypes, name):
	case t.length < 0:
		c.Declared += "(1)"
	default:
		c.Declared += fmt.Sprintf("(%d)", t.length)
	}
	return c
}

// stringName picks the TEXT type that holds a TEXT(n), or a VARCHAR(n) that is too long to be one.
func (t dataType) stringName(charBytes int64, s *Session) string {
	longestVarchar := int64(65535)
	if s.Server.MariaDB {
		longestVarchar = 65532
	}
	bytes := t.length * charBytes
	if t.name == "text" && (bytes > 0 || bytes == 0 && s.Server.MySQLSince(80000)) || t.name == "varchar" && bytes > longestVarchar {
		return smallestText(bytes)
	}
	return t.name
}
