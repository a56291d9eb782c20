package raw

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/change/charset"
)

// Assignment spells an event of TypeIntVar, TypeRand or TypeUserVar as a SET statement.
func (e *Event) Assignment() (sql string, err error) {
	f := fields{rest: e.Body}
	switch e.Type {
	case TypeIntVar:
		const lastInsertID = 1
		name := "INSERT_ID"
		if f.int(1) == lastInsertID {
			name = "LAST_INSERT_ID"
		}
		sql = fmt.Sprintf("SET %s = %d", name, f.uint(8))
	case TypeRand:
		sql = fmt.Sprintf("SET SESSION rand_seed1 = %d , rand_seed2 = %d", f.uint(8), f.uint(8))
	default:
		sql = fmt.Sprintf("SET @%s := %s", variableName(string(f.bytes(f.int(4)))), variableValue(&f))
	}
	if f.short {
		return "", e.malformed()
	}
	return strings.ToValidUTF8(sql, "\uFFFD"), nil
}

func variableName(name string) string {
	if strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_") == "" {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

func variableValue(f *fields) string {
	const isReal, isInteger, isDecimal = 1, 2, 4
	if isNull := f.int(1) != 0; isNull {
		return "NULL"
	}
	kind, collation := f.int(1), f.int(4)
	value := fields{rest: f.bytes(f.int(4))}
	switch kind {
	case isReal:
		return strconv.FormatFloat(math.Float64frombits(value.uint(8)), 'E', -1, 64)
	case isInteger:
		if unsigned := f.more() && f.int(1)&1 != 0; unsigned {
			return strconv.FormatUint(value.uint(8), 10)
		}
		return strconv.FormatInt(int64(value.uint(8)), 10)
	case isDecimal:
		precision, scale := value.int(1), value.int(1)
		text, err := change.AppendDecimal(nil, value.rest, precision, scale)
		f.short = f.short || err != nil
		return string(text)
	}
	text, known := charset.OfCollation(collation)
	if !known || text.Name == "binary" {
		return fmt.Sprintf("X'%x'", value.rest)
	}
	return "'" + mysql.Escape(string(text.AppendUTF8(nil, value.rest))) + "'"
}
