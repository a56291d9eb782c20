package poll

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/canal-server/canal-server/instance/schema/live"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
)

// column is one column of a table, a view or a query's result.
type column struct {
	model.Column
	unique, autoIncrement bool
	// computed marks text that no table's definition describes.
	computed bool
}

// describe needs only SELECT.
func (t Table) describe(s *source.Selector) ([]column, error) {
	if t.Query != "" {
		return t.describeQuery(s)
	}
	columns, err := shownColumns(s, t.name())
	if err != nil {
		return nil, err
	}
	parts := map[string][]int{}
	err = s.Select("SHOW KEYS FROM "+t.name().Quoted(), func(values [][]byte) error {
		nonUnique, index, i := string(values[1]), string(values[2]), find(columns, string(values[4]))
		if nonUnique == "0" {
			parts[index] = append(parts[index], i)
		}
		return nil
	})
	for index, key := range parts {
		for place, i := range key {
			if i < 0 {
				continue
			}
			if columns[i].unique = columns[i].unique || len(key) == 1; index == "PRIMARY" {
				columns[i].Key, columns[i].KeyPlace = true, uint8(place)
			}
		}
	}
	return columns, err
}

func find(columns []column, name string) int {
	return slices.IndexFunc(columns, func(c column) bool { return strings.EqualFold(c.Name, name) })
}

func shownColumns(s *source.Selector, name model.Name) (columns []column, err error) {
	err = s.Select("SHOW FULL COLUMNS FROM "+name.Quoted(), func(values [][]byte) error {
		columns = append(columns, column{
			Column:        live.ShownColumn(string(values[0]), string(values[1]), string(values[2]), string(values[3]) == "YES"),
			autoIncrement: strings.Contains(string(values[6]), "auto_increment"),
		})
		return nil
	})
	return columns, err
}

// describeQuery takes a column's definition from its table where it has one, since a result's own description lacks much.
func (t Table) describeQuery(s *source.Selector) ([]column, error) {
	if err := t.enter(s); err != nil {
		return nil, err
	}
	// This proves that it is a query, before it is run bare.
	if _, err := s.Fields("SELECT 1 FROM " + t.from() + " LIMIT 0"); err != nil {
		return nil, err
	}
	fields, err := s.Fields(t.Query)
	if err != nil {
		return nil, err
	}
	columns, origins := make([]column, len(fields)), map[model.Name][]column{}
	for i, field := range fields {
		origin := model.Name{Schema: string(field.Schema), Table: string(field.OrgTable)}
		if _, known := origins[origin]; !known && origin.Schema != "" && origin.Table != "" {
			if origins[origin], err = shownColumns(s, origin); err != nil && !source.IsRefusal(err) {
				return nil, err
			}
		}
		c := live.ShownColumn("", declaredType(field), "", false)
		if j := find(origins[origin], string(field.OrgName)); j >= 0 && fixedType(origins[origin][j].Type) == fixedType(c.Type) {
			c = origins[origin][j].Column
		} else if columns[i].computed = model.IsText(c.Type); columns[i].computed {
			c.Charset = "utf8mb4"
		}
		c.Name, c.Nullable = string(field.Name), field.Flag&mysql.NOT_NULL_FLAG == 0
		columns[i].Column = c
	}
	return columns, nil
}

var fixedTypes = map[byte]string{
	mysql.MYSQL_TYPE_TINY: "tinyint", mysql.MYSQL_TYPE_SHORT: "smallint", mysql.MYSQL_TYPE_INT24: "mediumint", mysql.MYSQL_TYPE_LONG: "int",
	mysql.MYSQL_TYPE_LONGLONG: "bigint", mysql.MYSQL_TYPE_FLOAT: "float", mysql.MYSQL_TYPE_DOUBLE: "double", mysql.MYSQL_TYPE_NEWDECIMAL: "decimal",
	mysql.MYSQL_TYPE_BIT: "bit", mysql.MYSQL_TYPE_YEAR: "year", mysql.MYSQL_TYPE_DATE: "date", mysql.MYSQL_TYPE_TIME: "time",
	mysql.MYSQL_TYPE_DATETIME: "datetime", mysql.MYSQL_TYPE_TIMESTAMP: "timestamp",
}

// fixedType is empty for a type that results describe as some kind of string.
func fixedType(name string) string {
	for _, fixed := range fixedTypes {
		if fixed == name {
			return name
		}
	}
	return ""
}

// declaredType is wide enough for any value of an expression, which may exceed what the server announces.
func declaredType(field *mysql.Field) string {
	const binaryCollation, mostFractionDigits = 63, 6
	name := fixedTypes[field.Type]
	if change.IsInteger(name) {
		if field.Flag&mysql.UNSIGNED_FLAG != 0 {
			return name + " unsigned"
		}
		return name
	}
	switch name {
	case "decimal":
		return fmt.Sprintf("decimal(65,%d)", field.Decimal)
	case "bit":
		return "bit(64)"
	case "time", "datetime", "timestamp":
		if field.Decimal > 0 {
			return name + "(" + strconv.Itoa(int(min(field.Decimal, mostFractionDigits))) + ")"
		}
		return name
	case "":
	default:
		return name
	}
	switch {
	case field.Type == mysql.MYSQL_TYPE_JSON:
		return "json"
	case field.Type == mysql.MYSQL_TYPE_GEOMETRY:
		return "geometry"
	case field.Charset == binaryCollation:
		return "longblob"
	}
	return "longtext"
}

func (t Table) orderOf(columns []column) (o order, err error) {
	incrementing := t.Incrementing
	if i := slices.IndexFunc(columns, func(c column) bool { return c.autoIncrement }); i >= 0 {
		incrementing = cmp.Or(incrementing, columns[i].Name)
	}
	if incrementing == "" && t.Timestamp == "" {
		return o, change.Haltf("it has no AUTO_INCREMENT column; set %s or %s", keyIncrementing, keyTimestamp)
	}
	if incrementing != "" {
		i := find(columns, incrementing)
		if i < 0 || !strings.HasSuffix(columns[i].Type, "int") && !strings.Contains(columns[i].Declared, ",0)") {
			return o, change.Haltf("it has no integer column %s; correct %s", incrementing, keyIncrementing)
		}
		o = order{major: &axis{Column: columns[i].Column}, unique: columns[i].unique}
	}
	if t.Timestamp != "" {
		i := find(columns, t.Timestamp)
		if i < 0 || columns[i].Type != "timestamp" && columns[i].Type != "datetime" {
			return o, change.Haltf("it has no TIMESTAMP or DATETIME column %s; correct %s", t.Timestamp, keyTimestamp)
		}
		o = order{major: &axis{Column: columns[i].Column, isTime: true}, minor: o.major}
	}
	return o, nil
}
