package poll

import (
	"context"
	"fmt"
	"slices"

	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
)

// Catalog describes the polled tables as the filter leaves them. It implements join.Catalog.
type Catalog struct {
	Context context.Context
	Options *Options
}

// Tables lists those that are delivered or joined.
func (c Catalog) Tables() (names []change.TableName, err error) {
	tables, err := c.Options.wanted()
	for _, t := range tables {
		names = append(names, change.TableName(t.name()))
	}
	return names, err
}

// Columns describes one as it is now.
func (c Catalog) Columns(name change.TableName) (columns []change.Column, err error) {
	tables := c.Options.Tables
	i := slices.IndexFunc(tables, func(t Table) bool { return change.TableName(t.name()) == name })
	if i < 0 {
		return nil, fmt.Errorf("%s.%s is not polled; add it to canal.instance.poll.tables", name.Schema, name.Table)
	}
	err = c.Options.describe(c.Context, tables[i:i+1], func(_ *source.Selector, sh *shape) error {
		columns = sh.definition.Columns
		return nil
	})
	return columns, err
}
