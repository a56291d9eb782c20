package poll

import (
	"fmt"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/instance/snapshot"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
)

const (
	keyIncrementing = "canal.instance.poll.incrementing.column.name"
	keyTimestamp    = "canal.instance.poll.timestamp.column.name"
	keyGrace        = "canal.instance.poll.grace.ms"

	alias = "polled"
)

// Table is a table or view or, with a Query, the name that its rows are given.
type Table struct {
	Schema, Table string
	Query         string
	// Incrementing is empty for the AUTO_INCREMENT column, if there is one. Timestamp may be empty.
	Incrementing, Timestamp string
}

func (t Table) name() model.Name { return model.Name{Schema: t.Schema, Table: t.Table} }

// from ends a query with a line of its own, since it may end in a comment.
func (t Table) from() string {
	if t.Query == "" {
		return t.name().Quoted() + " AS " + alias
	}
	return "(" + t.Query + "\n) AS " + alias
}

// enter lets a query leave out the schema of its name.
func (t Table) enter(s *source.Selector) error {
	if t.Query == "" {
		return nil
	}
	return s.Exec("USE " + model.Quote(t.Schema))
}

// explain names the table in an error, and makes a halt of one that will not heal.
func (t Table) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case source.IsRefusal(err):
		return change.Haltf("poll %s: %w; correct canal.instance.poll.*, or create the table and GRANT SELECT on it and run canal-server resume", t.name(), err)
	}
	return fmt.Errorf("poll %s: %w", t.name(), err)
}

// shape is how to read a table while its columns stay as they are.
type shape struct {
	Table
	order
	columns    []column
	definition *change.Table
	selected   string
	// basis changes when a place would no longer mean the same rows.
	basis string
}

func (o *Options) shapeOf(s *source.Selector, t Table) (_ *shape, err error) {
	sh := &shape{Table: t}
	if sh.columns, err = t.describe(s); err != nil {
		return nil, err
	}
	if sh.order, err = t.orderOf(sh.columns); err != nil {
		return nil, err
	}
	declared := make([]model.Column, len(sh.columns))
	for i, c := range sh.columns {
		declared[i] = c.Column
	}
	columns, expressions, err := snapshot.Selected(t.name(), declared, o.Server.IsMariaDB(), o.Filter)
	if err != nil {
		return nil, err
	}
	for i, c := range sh.columns {
		if c.computed {
			expressions[i] = "CONVERT(" + expressions[i] + " USING utf8mb4)"
		} else if c.Type == "enum" || c.Type == "set" { // through a view, MySQL 5.7 casts the label and not the number
			expressions[i] = model.Quote(c.Name) + " | 0"
		}
	}
	if sh.definition, err = change.NewTable(t.Schema, t.Table, columns, o.Zone); err != nil {
		return nil, change.Haltf("%w; poll a query that converts the column or leaves it out", err)
	}
	sum := hashOf(fmt.Append(nil, strings.Fields(t.Query), strings.ToLower(sh.order.columns()), sh.major.isTime))
	sh.selected, sh.basis = strings.Join(expressions, ", "), fmt.Sprintf("%x", sum)
	return sh, nil
}

// hasChanged reports whether DDL has come since the shape was made.
func (sh *shape) hasChanged(s *source.Selector) (bool, error) {
	columns, err := sh.describe(s)
	return err == nil && !slices.Equal(columns, sh.columns), err
}
