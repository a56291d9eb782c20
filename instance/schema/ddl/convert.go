package ddl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

func hasCharset(c model.Column) bool {
	_, isText := binaryTwins[c.Type]
	return (isText || c.Type == "enum" || c.Type == "set") && c.Charset != binaryCharset
}

// convertColumn returns what CONVERT TO CHARACTER SET makes of a column: a type that holds as many characters.
func convertColumn(c model.Column, to collation, s *Session) model.Column {
	if !hasCharset(c) {
		return c
	}
	converted, charset := c, to.charset
	switch length := characters(c); {
	case c.Type == "enum" || c.Type == "set", c.Type == "longtext" && charset != binaryCharset:
		converted.Charset = charset
	case slices.Contains(textTypes, c.Type):
		converted = textToHold(c, charset, s)
	default:
		converted = dataType{name: c.Type, length: length}.stringColumn(charset, s)
	}
	if converted.Type == "" {
		return withoutType(c)
	}
	c.Type, c.Declared, c.Charset = converted.Type, converted.Declared, converted.Charset
	c.CaseSensitive = to.isCaseSensitive()
	return c
}

// textToHold returns the smallest TEXT type with room for as many characters as a column has.
func textToHold(c model.Column, charset string, s *Session) model.Column {
	length := characters(c)
	if length < 0 {
		return model.Column{}
	}
	return dataType{name: "text", length: max(length, 1)}.stringColumn(charset, s)
}

// characters returns how long a column's values can be, or -1 if that is not known. For a number, time, ENUM or SET
// it is enough to know that the smallest TEXT holds them.
func characters(c model.Column) int64 {
	size := slices.IndexFunc(textTypes, func(text string) bool { return c.Type == text || c.Type == binaryTwins[text] })
	var length int64
	switch {
	case c.Type == "", size >= 0 && hasCharset(c) && c.Charset == "":
		return -1
	case size >= 0:
		return textCapacity(size) / max(maxCharBytes(c.Charset), 1)
	case c.Type == "json" || change.IsSpatial(c.Type):
		return textCapacity(len(textTypes) - 1)
	case strings.HasSuffix(c.Type, "char") || strings.HasSuffix(c.Type, "binary") || c.Type == "decimal":
		if _, err := fmt.Sscanf(c.Declared, c.Type+"(%d", &length); err != nil {
			return -1
		}
	}
	return length
}

// takesOldSize reports whether a redefined column ignores the size in its new type's name when the same statement
// has CONVERT TO. MySQL 8 then picks the TEXT or BLOB type that fits the old column.
func (t dataType) takesOldSize(s *Session) bool {
	return s.Server.MySQLSince(80000) && t.length < 0 && t.name != "longtext" && slices.Contains(textTypes, t.name)
}

// unconvertColumn returns what is sure of a column before CONVERT TO CHARACTER SET.
func unconvertColumn(c model.Column, to charsetChoice) model.Column {
	mayBeBinary := to.name == "" || to.name == binaryCharset
	switch {
	case slices.Index(textTypes, c.Type) > 0:
		return withoutType(c)
	case mayBeBinary && (strings.HasSuffix(c.Type, "binary") || strings.HasSuffix(c.Type, "blob")):
		return withoutType(c)
	case mayBeBinary || hasCharset(c):
		c.Charset, c.CaseSensitive = "", false
	}
	return c
}

func withoutType(c model.Column) model.Column {
	return model.Column{Name: c.Name, Key: c.Key, KeyPlace: c.KeyPlace, RowEnd: c.RowEnd}
}
