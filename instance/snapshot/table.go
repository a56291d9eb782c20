package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/instance/schema/live"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
)

// table is how to select one table's rows. It holds until DDL names the table.
type table struct {
	name       model.Name
	definition *change.Table
	selected   string
	key        []live.KeyPart
	// signature changes when a stored key would no longer mean the same place.
	signature string

	// limit is the number of rows to ask for next.
	limit int
	// scanning is set once the condition has proved too slow as a WHERE. It is then selected as one more value.
	scanning bool
	// disordered is set once a key has been seen that the server cannot be trusted to order.
	disordered bool
	// exhausted is set once the last row has been read.
	exhausted bool
	// copy is the whole of a table that has no key.
	copy *copying
}

// Columns describes a table as a snapshot would read it now.
func Columns(ctx context.Context, server *source.Server, name change.TableName, passing *filter.Filter) ([]change.Column, error) {
	var dialect model.Server
	err := server.Query(ctx, func(conn *client.Conn) (err error) {
		dialect, err = live.Describe(conn)
		return err
	})
	if err != nil {
		return nil, err
	}
	t := &table{name: model.Name(name)}
	return t.describe(ctx, server, dialect, passing)
}

func (s *step) describe(name model.Name) (*table, error) {
	t := &table{name: name, limit: 64}
	columns, err := t.describe(s.ctx, s.Server, s.Schema.Dialect(), s.Filter)
	if err != nil {
		return nil, err
	}
	if t.definition, err = change.NewTable(name.Schema, name.Table, columns, s.Zone); err != nil {
		return nil, change.Haltf("%w", err)
	}
	return t, nil
}

func (t *table) describe(ctx context.Context, server *source.Server, dialect model.Server, passing *filter.Filter) ([]change.Column, error) {
	var definition *model.Definition
	err := server.Query(ctx, func(conn *client.Conn) (err error) {
		definition, t.key, err = live.ReadTable(conn, dialect, t.name)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case definition == nil:
		return nil, change.Haltf("the table is gone")
	case definition.Unknown != "":
		return nil, change.Haltf("%s", definition.Unknown)
	}
	columns, expressions, err := Selected(t.name, definition.Columns, dialect.MariaDB, passing)
	if err != nil {
		return nil, err
	}
	t.selected = strings.Join(expressions, ", ")
	for _, part := range t.key {
		c := columns[part.Column]
		t.signature += fmt.Sprintf("%s %s %s %s %t,", model.Quote(c.Name), c.Declared, c.Charset, part.Collation, part.Descending)
	}
	return columns, nil
}

// Selected returns columns as a query's rows hold them, and the SQL that selects the exact value of each.
// Withheld ones are read all the same: keys, rules and partitions need them.
func Selected(table model.Name, declared []model.Column, mariaDB bool, passing *filter.Filter) (columns []change.Column, expressions []string, err error) {
	for _, c := range declared {
		column := c.Readable()
		expression := column.PrepareForQuery(model.Quote(c.Name))
		if mariaDB && (c.Type == "float" || c.Type == "double") { // it prints -0 as 0
			expression = fmt.Sprintf("IF(%[1]s = 0 AND ATAN2(%[1]s, -1) < 0, '-0', %[1]s)", expression)
		}
		columns, expressions = append(columns, column), append(expressions, expression)
	}
	return columns, expressions, passing.Withhold(table.Schema, table.Table, columns)
}

// isSorted reports whether the server must go through the whole table for each chunk.
func (t *table) isSorted() bool {
	return slices.ContainsFunc(t.key, func(part live.KeyPart) bool { return part.Unordered })
}

var errDisordered = errors.New("its key has UUIDs that are not of versions 1 to 7, which MariaDB orders inconsistently, so rows may be missing; compare the counts")

// isOrderedUUID also accepts those that are zero where the version and variant belong.
func isOrderedUUID(text []byte) bool {
	const version, variant = 14, 19
	return len(text) == 36 && (text[version]-'1' < 7 && strings.IndexByte("89ab", text[variant]) >= 0 ||
		string(text[version:version+2]) == "00" && string(text[variant:variant+2]) == "00")
}
