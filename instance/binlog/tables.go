package binlog

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/instance/schema"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// table is all that has been worked out from one table map. It holds until DDL names the table or the map changes.
type table struct {
	key    string
	schema string
	shape  string
	// definition is nil for a table whose rows are neither delivered nor joined.
	definition    *change.Table
	shown, joined bool
	// textAllowed is set when no filter hides anything that a statement on the table could show.
	textAllowed bool
	// rowEnd is the column that marks history in a system-versioned table, and -1 in any other.
	rowEnd int
	// test is nil if every row passes.
	test *filter.RowTest
}

type mapping struct {
	id uint64
	*table
}

// tables is keyed by name, not by table id, because a server with many tables keeps giving out new ids.
type tables struct {
	byKey  map[string]*table
	byName map[model.Name]*table
	// byShape holds the last definition made for each shape of table map, which the next may be a twin of.
	byShape map[string]*change.Table
	// mapped holds the tables of the current statement.
	mapped []mapping
	// rows reads the events that cannot be passed on unread.
	rows change.RowReader
	// runs and building are the buffers of sift.
	runs     []run
	building []byte
}

func newTables() tables {
	return tables{byKey: map[string]*table{}, byName: map[model.Name]*table{}, byShape: map[string]*change.Table{}}
}

func (t *tables) forget(name model.Name) {
	if old := t.byName[name]; old != nil {
		delete(t.byKey, old.key)
		delete(t.byName, name)
		delete(t.byShape, old.shape)
	}
}

func (t *tables) endStatement() { t.mapped = t.mapped[:0] }

func (t *tables) withID(id uint64) *table {
	for i := len(t.mapped) - 1; i >= 0; i-- {
		if t.mapped[i].id == id {
			return t.mapped[i].table
		}
	}
	return nil
}

func (d *decoder) tableMap(e *raw.Event) error {
	head, err := e.TableMapHead()
	if err != nil {
		return err
	}
	t := d.tables.byKey[string(head.Key)]
	if t == nil || t.shape != string(head.Shape) {
		var name model.Name
		name.Schema, name.Table = head.Names()
		t = &table{key: string(head.Key), schema: name.Schema, shape: string(head.Shape)}
		if err := d.describe(t, name, e); err != nil {
			return err
		}
		name = d.Schema.Fold(name)
		d.tables.forget(name)
		d.tables.byKey[t.key], d.tables.byName[name] = t, t
	}
	d.tables.mapped = append(d.tables.mapped, mapping{head.ID, t})
	return nil
}

func (d *decoder) describe(t *table, name model.Name, e *raw.Event) error {
	verdict, err := d.Filter.Table(name.Schema, name.Table)
	switch verdict {
	case filter.DeliveredBeyondList:
		d.Log.Warn("the client's filter is wider than canal.instance.filter.regex; set canal.instance.filter.strict=true to forbid that", "table", name)
	case filter.WithheldByList:
		d.Log.Warn("a table that the client's filter asks for is withheld, as canal.instance.filter.regex leaves it out", "table", name)
	}
	if t.shown, t.joined = verdict.Passes(), verdict.IsRead() && d.Joins.Reads(name.Schema, name.Table); err != nil || !t.shown && !t.joined {
		return err
	}
	t.textAllowed = t.shown && !d.hidesPartOf(name)
	if d.Drop.Inserts && d.Drop.Updates && d.Drop.Deletes {
		return nil
	}
	err = d.define(t, name, e)
	if d.Drop.UnprovedTables && errors.Is(err, schema.ErrUnproved) {
		d.Notice(fmt.Sprintf("rows are dropped, as canal.instance.filter.table.error allows: %v", err))
		return nil
	}
	return err
}

func (d *decoder) define(t *table, name model.Name, e *raw.Event) error {
	tableMap, err := e.TableMap()
	if err != nil {
		return err
	}
	shape, err := d.Schema.Resolve(d.ctx, schema.Sighting{Name: name, Map: tableMap, At: e.Position(), From: d.resumeBoundary()})
	if err != nil {
		return err
	}
	if err := d.Filter.Withhold(name.Schema, name.Table, shape.Columns); err != nil {
		return err
	}
	for _, blocked := range d.Filter.BlockedColumns(name.Schema, name.Table) {
		if !slices.ContainsFunc(shape.Columns, func(c change.Column) bool { return strings.EqualFold(c.Name, blocked) }) {
			d.Notice(fmt.Sprintf("canal.instance.filter.black.field names %s, which table %s lacks; if it was renamed or is misspelt, its values are being delivered", blocked, name))
		}
	}
	t.rowEnd = shape.RowEnd
	if alike := d.tables.byShape[t.shape]; alike != nil && slices.Equal(alike.Columns, shape.Columns) {
		t.definition = alike.Twin(name.Schema, name.Table)
	} else if t.definition, err = change.NewTable(name.Schema, name.Table, shape.Columns, d.Zone); err != nil {
		return change.Haltf("at %s: %w; upgrade canal-server, or add the table to canal.instance.filter.black.regex", e.Position(), err)
	}
	d.tables.byShape[t.shape] = t.definition
	t.test, err = d.Filter.Rows(t.definition)
	return err
}
