package schema

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/change/charset"
)

// The names of columns that servers add: Alibaba RDS to a table without a key, and MariaDB for each long unique key.
const (
	rdsRowID         = "__#alibaba_rds_row_id#__"
	uniqueHashPrefix = "DB_ROW_HASH_"
)

// match checks a definition against a table map and joins the two. What the map logs wins where both could be right.
func match(definition *model.Definition, tableMap *raw.TableMap, server model.Server) (*Shape, error) {
	switch {
	case definition == nil:
		return nil, errors.New("it has no definition")
	case definition.Unknown != "":
		return nil, errors.New(definition.Unknown)
	}
	miscounted := fmt.Errorf("its rows have %d columns, and its definition %d", len(tableMap.Columns), len(definition.Columns))
	if len(tableMap.Columns) < len(definition.Columns) {
		return nil, miscounted
	}
	shape := &Shape{Columns: make([]change.Column, len(tableMap.Columns)), RowEnd: -1}
	for i, declared := range definition.Columns {
		column, err := matchColumn(declared, tableMap.Columns[i], tableMap, server)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", declared.Name, err)
		}
		if shape.Columns[i] = column; declared.RowEnd {
			shape.RowEnd = i
		}
	}
	if !shape.addHidden(definition, tableMap, server) {
		return nil, miscounted
	}
	return shape, nil
}

// addHidden accounts for the columns that servers put after the declared ones, and reports whether that is all of them.
func (s *Shape) addHidden(definition *model.Definition, tableMap *raw.TableMap, server model.Server) bool {
	hidden, columns := tableMap.Columns[len(definition.Columns):], s.Columns[len(definition.Columns):]
	if definition.Versioned && len(hidden) < 2 {
		return false
	}
	keyless := !slices.ContainsFunc(definition.Columns, func(c model.Column) bool { return c.Key })
	for i, logged := range hidden {
		column := change.Column{Type: "bigint", Declared: "bigint", Nullable: logged.Nullable, Withheld: true, Layout: logged.Layout}
		mayBe := func(prefix string) bool {
			return logged.Storage == mysql.MYSQL_TYPE_LONGLONG && (!tableMap.HasNames || strings.HasPrefix(logged.Name, prefix))
		}
		switch {
		case definition.Versioned && i < 2 && logged.Storage == mysql.MYSQL_TYPE_TIMESTAMP2:
			column.Type, s.RowEnd = "timestamp", len(definition.Columns)+1
		case server.MariaDB && mayBe(uniqueHashPrefix):
			s.guessed = !tableMap.HasNames
		case keyless && len(hidden) == 1 && mayBe(rdsRowID):
			column.Name, column.Key, column.Surrogate, column.Withheld = rdsRowID, true, true, false
			s.guessed = !tableMap.HasNames
		default:
			return false
		}
		columns[i] = column
	}
	return true
}

func matchColumn(declared model.Column, logged raw.Column, tableMap *raw.TableMap, server model.Server) (column change.Column, err error) {
	if tableMap.HasNames {
		if err := checkFullMetadata(declared, logged); err != nil {
			return column, err
		}
		declared.Name = logged.Name
	}
	if declared.Type == "" {
		if declared, err = withLoggedType(declared, logged, tableMap.HasSigns, server); err != nil {
			return column, err
		}
	}
	column = declared.Readable()
	column.Nullable, column.Layout = logged.Nullable, logged.Layout
	if tableMap.HasSigns && isNumber(declared.Type) && logged.Unsigned != declared.Unsigned {
		column.Unsigned, column.Declared = logged.Unsigned, withSign(declared.Declared, logged.Unsigned)
	}
	text := loggedCharset(logged)
	if text != nil {
		column.CaseSensitive = charset.IsCaseSensitive(logged.Collation)
	}
	if model.IsText(declared.Type) {
		if logged.Collation == 0 {
			text, _ = charset.Named(declared.Charset)
		}
		if text == nil {
			return column, errors.New("its character set is not known")
		}
		column.Charset = text.Name
	}
	arguments := argumentsOf(declared.Declared)
	if isOldTime(logged.Storage) {
		scale, _ := strconv.Atoi(arguments) // none is zero
		column.Scale = uint8(scale)
	}
	stored, found := storedAs(sqlType{declared.Type, arguments}), typeOf(column.Layout, text)
	if found.name != stored.name || (found.isExact() && found.arguments != stored.arguments) {
		return column, fmt.Errorf("it is declared %s, but the binlog has %s", declared.Declared, found)
	}
	return column, nil
}

// checkFullMetadata compares what only binlog_row_metadata=FULL logs.
func checkFullMetadata(declared model.Column, logged raw.Column) error {
	switch {
	case !strings.EqualFold(declared.Name, logged.Name):
		return fmt.Errorf("the binlog calls it %s", logged.Name)
	case declared.Key && !logged.Key: // the reverse proves nothing: where there is no primary key, a unique one is logged
		return errors.New("the binlog has it outside the primary key")
	case declared.Type == "" || logged.Members == nil || loggedCharset(logged) == nil:
		return nil
	}
	if members := loggedMembers(logged); model.AsShown(declared.Declared) != model.AsShown(sqlType{declared.Type, members}.String()) {
		return fmt.Errorf("the binlog gives it the members %.200s", members)
	}
	return nil
}

// storedAs returns the type that a table map shows for a declared one.
func storedAs(declared sqlType) sqlType {
	switch {
	case declared.name == "uuid", declared.name == "inet6":
		return sqlType{"binary", "16"}
	case declared.name == "inet4":
		return sqlType{"binary", "4"}
	case change.IsSpatial(declared.name):
		return sqlType{name: "geometry"}
	}
	return declared
}

func argumentsOf(declared string) string {
	_, rest, _ := strings.Cut(declared, "(")
	arguments, _, _ := strings.Cut(rest, ")")
	return arguments
}

func withSign(declared string, unsigned bool) string {
	declared, _, _ = strings.Cut(declared, " unsigned")
	if unsigned {
		declared += " unsigned"
	}
	return declared
}
