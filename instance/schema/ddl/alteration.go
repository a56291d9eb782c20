package ddl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/model"
)

// alteration is all that one ALTER TABLE does to a definition. A CREATE TABLE is the alteration of an empty table.
// Its clauses do not run in turn: old names refer to the old table, while places and keys refer to the new one.
type alteration struct {
	session *Session
	columns []columnEdit
	drops   []columnDrop

	dropKey bool
	// key lists the columns of a PRIMARY KEY clause, which has IF NOT EXISTS when keyOptional is set.
	key                       []string
	keyOptional, keyHasPeriod bool
	// period lists the two columns of MariaDB's PERIOD FOR.
	period []string

	charset, convert charsetChoice

	addVersioning, dropVersioning bool
	// versionedColumn, in CREATE TABLE, makes the whole table versioned.
	versionedColumn bool
	cascades        bool
	// These bear on a generated key: its visibility changes, or the engine is set, perhaps to another than InnoDB.
	altersRowID, setsEngine, otherEngine bool
}

// columnEdit adds, redefines or renames a column.
type columnEdit struct {
	// old is empty for a new column.
	old, name string
	// spec is nil for RENAME COLUMN.
	spec  *columnSpec
	first bool
	after string
	// optional stands for IF EXISTS or IF NOT EXISTS.
	optional bool
}

func (e columnEdit) moves() bool { return e.first || e.after != "" }

type columnDrop struct {
	name     string
	optional bool
}

func errNoColumn(name string) error { return fmt.Errorf("it has no column %s", name) }

// applyTo returns the altered definition. CHARACTER SET DEFAULT stands for that of the database.
func (a *alteration) applyTo(old *model.Definition, database collation) (*model.Definition, error) {
	table := *old
	if a.session.Server.MariaDB {
		database.caseSensitive = false // it takes only the character set from there
	}
	b := builder{alteration: a, old: old.Columns, edits: a.editsInForce(old.Columns), convertTo: a.convert.or(database)}
	switch {
	case a.charset.given:
		b.tableDefault = a.charset.or(database)
	case a.convert.given:
		b.tableDefault = b.convertTo
	default:
		b.tableDefault = a.charset.or(defaultOf(old))
	}
	table.Charset, table.CaseSensitive = b.tableDefault.charset, b.tableDefault.isCaseSensitive()
	columns, err := b.newColumns()
	if err != nil {
		return nil, err
	}
	if err := b.setKey(columns); err != nil {
		return nil, err
	}
	if table.Columns, err = a.pinRowID(old, columns); err != nil {
		return nil, err
	}
	table.GeneratedKey = a.provesGeneratedKey(old, &table)
	table.Cascades = old.Cascades || a.cascades
	table.Versioned = (old.Versioned || a.addVersioning || a.versionedColumn && len(old.Columns) == 0) &&
		!a.dropVersioning && !slices.ContainsFunc(columns, isRowEnd)
	return &table, nil
}

func isRowEnd(c model.Column) bool { return c.RowEnd }
func isKey(c model.Column) bool    { return c.Key }

// editsInForce leaves out the edits whose IF [NOT] EXISTS fails.
func (a *alteration) editsInForce(old []model.Column) []columnEdit {
	var edits []columnEdit
	for i, e := range a.columns {
		named := func(earlier columnEdit) bool { return earlier.spec != nil && strings.EqualFold(earlier.name, e.name) }
		switch {
		case e.optional && e.old == "" && (model.IndexOf(old, e.name) >= 0 || slices.ContainsFunc(a.columns[:i], named)):
		case e.optional && e.old != "" && model.IndexOf(old, e.old) < 0:
		default:
			edits = append(edits, e)
		}
	}
	return edits
}

// builder makes the new columns of one table.
type builder struct {
	*alteration
	old                     []model.Column
	edits                   []columnEdit
	tableDefault, convertTo collation
}

func (b builder) define(e columnEdit) model.Column {
	spec := e.spec
	text := spec.charset.or(b.tableDefault)
	if b.convert.given && text.charset != binaryCharset {
		text = b.convertTo
		text.caseSensitive = text.caseSensitive || spec.binary
	}
	c := spec.column(text.charset, b.session)
	if i := model.IndexOf(b.old, e.old); i >= 0 && b.convert.given && spec.takesOldSize(b.session) {
		c = textToHold(b.old[i], text.charset, b.session)
	}
	c.Name, c.RowEnd, c.CaseSensitive = e.name, spec.rowEnd, c.Charset != "" && text.isCaseSensitive()
	oldTimestamp := c.Type == "timestamp" && !b.session.ExplicitTimestampDefaults && (!spec.generated || !b.session.Server.MariaDB)
	c.Nullable = spec.null == nullAllowed || spec.null == nullUnstated && !oldTimestamp
	c.Nullable = c.Nullable && !spec.rowStart && !spec.rowEnd
	return c
}

// newColumns first passes over the old columns, changing them in place, then adds and moves in the order written.
func (b builder) newColumns() ([]model.Column, error) {
	kept, err := b.keptColumns(b.old)
	if err != nil {
		return nil, err
	}
	columns := make([]model.Column, len(kept), len(kept)+len(b.edits))
	for i, c := range kept {
		if columns[i] = c; b.convert.given {
			columns[i] = convertColumn(c, b.convertTo, b.session)
		}
	}
	var toPlace []columnEdit
	edited := make([]bool, len(kept)) // a second edit of that name means a column that the statement adds
	for _, e := range b.edits {
		i := model.IndexOf(kept, e.old)
		if i < 0 || edited[i] {
			toPlace = append(toPlace, e)
			continue
		}
		if edited[i] = true; e.moves() {
			toPlace = append(toPlace, e)
		}
		if e.spec == nil {
			columns[i].Name = e.name
		} else {
			columns[i] = b.define(e)
		}
	}
	for _, e := range toPlace {
		if e.spec == nil || e.old != "" && model.IndexOf(columns, e.name) < 0 {
			return nil, errNoColumn(e.old)
		}
		if columns, err = place(columns, e, b.define(e)); err != nil {
			return nil, err
		}
	}
	return columns, checkNames(columns)
}

func (a *alteration) keptColumns(old []model.Column) ([]model.Column, error) {
	kept := slices.Clone(old)
	for _, drop := range a.drops {
		if i := model.IndexOf(kept, drop.name); i >= 0 {
			kept = slices.Delete(kept, i, i+1)
		} else if !drop.optional {
			return nil, errNoColumn(drop.name)
		}
	}
	return kept, nil
}

// place puts a column where an edit says. MariaDB lets a statement modify a column that it has just added.
func place(columns []model.Column, e columnEdit, c model.Column) ([]model.Column, error) {
	if e.old != "" {
		i := model.IndexOf(columns, e.name)
		columns = slices.Delete(columns, i, i+1)
	}
	at := len(columns)
	switch {
	case e.first:
		at = 0
	case e.after != "":
		if at = model.IndexOf(columns, e.after) + 1; at == 0 {
			return nil, errNoColumn(e.after)
		}
	}
	return slices.Insert(columns, at, c), nil
}

func checkNames(columns []model.Column) error {
	if len(columns) == 0 {
		return errors.New("it would have no columns")
	}
	seen := make(map[string]bool, len(columns))
	for _, c := range columns {
		name := strings.ToLower(c.Name)
		if seen[name] {
			return fmt.Errorf("it would have two columns named %s", c.Name)
		}
		seen[name] = true
	}
	return nil
}
