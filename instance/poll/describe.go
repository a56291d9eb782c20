package poll

import (
	"fmt"
	"slices"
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
		if j := find(origins[origin], string(field.OrgName)); j >= 0 && describedAlike(origins[origin][j].Type, c.Type) {
			c = origins[origin][j].Column
		} else if columns[i].computed = model.IsText(c.Type); columns[i].computed {
			c.Charset = "utf8mb4"
		}
		c.Name, c.Nullable = string(field.Name), field.Flag&mysql.NOT_NULL_FLAG == 0
		columns[i].Column = c
	}
	return columns, nil
}

// describedAlike reports whether a result may describe a column of one type as the other. It tells no kinds of string apart.
func describedAlike(a, b string) bool { return a == b || !model.IsScalar(a) && !model.IsScalar(b) }

// declaredType is wide enough for any value of an expression, which may exceed what the server announces.
func declaredType(field *mysql.Field) string {
	const binaryCollation, mostFractionDigits = 63, 6
	switch name := model.TypeOfCode(field.Type); {
	case change.IsInteger(name) && field.Flag&mysql.UNSIGNED_FLAG != 0:
		return name + " unsigned"
	case name == "decimal":
		return fmt.Sprintf("decimal(65,%d)", field.Decimal)
	case name == "bit":
		return "bit(64)"
	case strings.Contains(name, "time") && field.Decimal > 0:
		return fmt.Sprintf("%s(%d)", name, min(field.Decimal, mostFractionDigits))
	case model.IsScalar(name) || name == "json" || name == "geometry":
		return name
	case field.Charset == binaryCollation:
		return "longblob"
	}
	return "longtext"
}
