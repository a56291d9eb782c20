package schema

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/change/charset"
)

// sqlType is a type's name and what stands in its parentheses.
type sqlType struct{ name, arguments string }

func (t sqlType) String() string {
	if t.arguments == "" {
		return t.name
	}
	return t.name + "(" + t.arguments + ")"
}

// isExact reports whether a table map gives this type's arguments.
func (t sqlType) isExact() bool {
	return t.arguments != "" || t.name == "time" || t.name == "datetime" || t.name == "timestamp"
}

var blobSizes = map[uint16]string{1: "tiny", 3: "medium", 4: "long"}

// typeOf names the type that a layout stores. Text is nil for a string of bytes.
func typeOf(layout change.Layout, text *charset.Charset) sqlType {
	fixed, large, length := "binary", "blob", int(layout.Size)
	if layout.Storage == raw.CompressedVarchar {
		length-- // the compression header
	}
	if text != nil {
		fixed, large, length = "char", "text", length/text.MaxBytes
	}
	switch layout.Storage {
	case mysql.MYSQL_TYPE_STRING:
		return sqlType{fixed, strconv.Itoa(length)}
	case mysql.MYSQL_TYPE_VARCHAR, raw.CompressedVarchar:
		return sqlType{"var" + fixed, strconv.Itoa(length)}
	case mysql.MYSQL_TYPE_BLOB, raw.CompressedBlob:
		return sqlType{name: blobSizes[layout.Size] + large}
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		return sqlType{"decimal", fmt.Sprintf("%d,%d", layout.Size, layout.Scale)}
	case mysql.MYSQL_TYPE_BIT:
		return sqlType{"bit", strconv.Itoa(int(layout.Size))}
	}
	t := sqlType{name: model.TypeOfCode(layout.Storage)}
	if t.name == "" {
		t.name = fmt.Sprintf("type %d", layout.Storage)
	}
	if layout.Scale > 0 {
		t.arguments = strconv.Itoa(int(layout.Scale))
	}
	return t
}

func isNumber(dataType string) bool {
	return change.IsInteger(dataType) || dataType == "float" || dataType == "double" || dataType == "decimal"
}

func isOldTime(storage byte) bool {
	return storage == mysql.MYSQL_TYPE_TIME || storage == mysql.MYSQL_TYPE_DATETIME || storage == mysql.MYSQL_TYPE_TIMESTAMP
}

// loggedCharset returns nil for bytes, and where no character set was logged.
func loggedCharset(logged raw.Column) *charset.Charset {
	if text, known := charset.OfCollation(logged.Collation); known && text.Name != "binary" {
		return text
	}
	return nil
}

// loggedMembers spells the labels of an ENUM or SET as the arguments of its type.
func loggedMembers(logged raw.Column) string {
	text, labels := cmp.Or(loggedCharset(logged), utf8), make([]string, len(logged.Members))
	for i, member := range logged.Members {
		labels[i] = string(text.AppendUTF8(nil, member))
	}
	return model.MemberList(labels)
}

// withLoggedType completes a column that is known by name only, if the table map says enough to read its values.
// Display widths are not logged, so the type is spelled without one.
func withLoggedType(column model.Column, logged raw.Column, hasSigns bool, server model.Server) (model.Column, error) {
	text := loggedCharset(logged)
	t := typeOf(logged.Layout, text)
	_, knownCollation := charset.OfCollation(logged.Collation)
	if (change.IsInteger(t.name) && !hasSigns) || (change.IsBinary(t.name) && !knownCollation) || (server.MariaDB && isOldTime(logged.Storage)) {
		return column, errors.New("its type is not known, and the binlog does not give it")
	}
	if t.name == "geometry" && logged.Geometry >= 0 && logged.Geometry < len(change.SpatialTypes) {
		t.name = change.SpatialTypes[logged.Geometry]
	}
	if logged.Members != nil {
		t.arguments = loggedMembers(logged)
	}
	column.Type, column.Declared, column.Unsigned = t.name, t.String(), logged.Unsigned
	if logged.Unsigned {
		column.Declared += " unsigned"
	}
	return column, nil
}

// loggedDefinition makes a definition from the names in a table map. It returns nil where they were not logged.
func loggedDefinition(tableMap *raw.TableMap, server model.Server) *model.Definition {
	if !tableMap.HasNames {
		return nil
	}
	definition := new(model.Definition)
	for _, logged := range tableMap.Columns {
		if server.MariaDB && strings.HasPrefix(logged.Name, uniqueHashPrefix) {
			break
		}
		definition.Columns = append(definition.Columns, model.Column{Name: logged.Name, Key: logged.Key, KeyPlace: logged.KeyPlace, Nullable: logged.Nullable})
	}
	return definition
}
