package ddl

import (
	"errors"

	"github.com/canal-server/canal-server/instance/schema/model"
)

// effect is one step of a statement that succeeded on the server.
type effect interface {
	apply(*draft)
	undo(*draft)
}

// tableSource gives a new table its definition.
type tableSource interface {
	definition(d *draft, table model.Name) *model.Definition
}

type createTable struct {
	name        model.Name
	source      tableSource
	ifNotExists bool
}

func (e createTable) apply(d *draft) {
	switch {
	case e.ifNotExists && d.get(e.name) != nil:
	case e.ifNotExists && !known(d.database(e.name)):
		d.setTable(e.name, unknown("it may have existed before CREATE TABLE IF NOT EXISTS, as the tables of its database are not known"))
	default:
		d.setTable(e.name, e.source.definition(d, e.name))
	}
}

func (e createTable) undo(d *draft) {
	if !e.ifNotExists {
		d.setTable(e.name, nil)
	}
}

func (a *alteration) definition(d *draft, table model.Name) *model.Definition {
	database := d.databaseDefault(table)
	definition, err := a.applyTo(database.empty(), database)
	if err != nil {
		return unknown("its CREATE TABLE is not valid: " + err.Error())
	}
	return definition
}

type likeTable struct{ original model.Name }

func (s likeTable) definition(d *draft, _ model.Name) *model.Definition {
	definition := *d.source(s.original)
	definition.Cascades = false // foreign keys are not copied
	return &definition
}

// unparsed stands for DDL that could have done anything to a table.
type unparsed struct {
	name model.Name
	err  error
}

func (e unparsed) definition(*draft, model.Name) *model.Definition {
	return unknown("a statement on it cannot be followed: " + e.err.Error())
}

func (e unparsed) apply(d *draft) { d.setTable(e.name, e.definition(d, e.name)) }
func (e unparsed) undo(d *draft)  { e.apply(d) }

type alterTable struct {
	name       model.Name
	alteration *alteration
	ifExists   bool
}

func (e alterTable) apply(d *draft) {
	e.replace(d, "an ALTER TABLE does not fit its definition: ", func(old *model.Definition) (*model.Definition, error) {
		return e.alteration.applyTo(old, e.databaseDefault(d))
	})
}

// databaseDefault is unknown for a table outside the session's database: servers differ on which of the two counts.
func (e alterTable) databaseDefault(d *draft) collation {
	database := d.databaseDefault(e.name)
	if e.alteration.convert.given && database != d.databaseDefault(model.Name{Schema: e.alteration.session.Schema}) {
		return collation{}
	}
	return database
}

func (e alterTable) undo(d *draft) { e.replace(d, "a later ALTER TABLE ", e.alteration.undoFrom) }

func (e alterTable) replace(d *draft, failure string, next func(*model.Definition) (*model.Definition, error)) {
	if e.ifExists && d.get(e.name) == nil {
		return
	}
	definition := d.source(e.name)
	if known(definition) {
		var err error
		if definition, err = next(definition); err != nil {
			definition = unknown(failure + err.Error())
		}
	}
	d.setTable(e.name, definition)
}

type renameTable struct {
	from, to model.Name
	ifExists bool
}

func (e renameTable) apply(d *draft) {
	switch from := d.get(e.from); {
	case e.ifExists && from == nil:
	case e.ifExists && !known(from) && known(d.get(e.to)): // it would have failed had the table existed
		d.setTable(e.from, nil)
	default:
		move(d, e.from, e.to)
	}
}

func (e renameTable) undo(d *draft) {
	if !e.ifExists {
		move(d, e.to, e.from)
		return
	}
	doubt := unknown("a later rename with IF EXISTS may or may not have moved it")
	d.setTable(e.from, doubt)
	d.setTable(e.to, doubt)
}

func move(d *draft, from, to model.Name) {
	definition := d.source(from)
	d.setTable(from, nil)
	d.setTable(to, definition)
}

type dropTable struct{ name model.Name }

func (e dropTable) apply(d *draft) { d.setTable(e.name, nil) }
func (e dropTable) undo(d *draft)  { d.setTable(e.name, unknown("a later statement drops it")) }

type createDatabase struct {
	name        model.Name
	collation   collation
	ifNotExists bool
}

func (e createDatabase) apply(d *draft) {
	if !e.ifNotExists || d.get(e.name) == nil {
		d.setDatabase(e.name, nil)
		d.set(e.name, e.collation.empty())
	}
}

func (e createDatabase) undo(d *draft) {
	if !e.ifNotExists {
		d.setDatabase(e.name, nil)
	}
}

type alterDatabase struct {
	name      model.Name
	collation collation
}

// apply leaves an unknown database as it is, for its tables stay unknown.
func (e alterDatabase) apply(d *draft) {
	if known(d.get(e.name)) {
		d.set(e.name, e.collation.empty())
	}
}

func (e alterDatabase) undo(d *draft) { alterDatabase{name: e.name}.apply(d) }

type dropDatabase struct{ name model.Name }

func (e dropDatabase) apply(d *draft) { d.setDatabase(e.name, nil) }

func (e dropDatabase) undo(d *draft) {
	d.setDatabase(e.name, unknown("a later statement drops the database"))
}

var errFailed = errors.New("it failed part of the way on the server")

// afterFailure returns the effects of a statement that was logged with an error. MariaDB logs a failed
// CREATE OR REPLACE because the old table is gone; what else a failure left behind cannot be known.
func afterFailure(effects []effect) []effect {
	var left []effect
	for _, e := range effects {
		switch e := e.(type) {
		case createTable:
			if len(left) > 0 {
				return effects[:1]
			}
			left = append(left, unparsed{e.name, errFailed})
		case alterTable:
			left = append(left, unparsed{e.name, errFailed})
		case dropTable:
			left = append(left, unparsed{e.name, errFailed})
		case renameTable:
			left = append(left, unparsed{e.from, errFailed}, unparsed{e.to, errFailed})
		case unparsed:
			left = append(left, e)
		}
	}
	return left
}
