package ddl

import (
	"errors"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

func (r *reader) createTable(replace bool, body func() tableSource) {
	ifNotExists := r.accept("IF NOT EXISTS")
	name := r.table()
	source := body()
	if r.Err != nil {
		source = unparsed{err: r.Err}
	}
	if replace {
		r.add(dropTable{name})
	}
	r.add(createTable{name: name, source: source, ifNotExists: ifNotExists})
}

func (r *reader) tableBody() tableSource {
	if r.accept("LIKE") {
		return likeTable{r.tableName()}
	}
	a := &alteration{session: r.session}
	if r.kind == group && !r.atQuery() {
		elements := r.inside()
		if elements.accept("LIKE") {
			return likeTable{elements.tableName()}
		}
		r.fail(a.readElements(elements, false))
		r.take()
	}
	r.fail(a.readOptions(&r.scanner))
	if len(a.columns) == 0 {
		r.fail(errors.New("it lists no columns"))
	}
	return a
}

// sequenceColumns are those of the one-row table in which MariaDB keeps a sequence.
const sequenceColumns = `next_not_cached_value bigint(21) NOT NULL, minimum_value bigint(21) NOT NULL,
	maximum_value bigint(21) NOT NULL, start_value bigint(21) NOT NULL, increment bigint(21) NOT NULL,
	cache_size bigint(21) unsigned NOT NULL, cycle_option tinyint(1) unsigned NOT NULL, cycle_count bigint(21) NOT NULL`

func (r *reader) sequenceBody() tableSource {
	a := &alteration{session: r.session}
	r.fail(a.readElements(newScanner(sequenceColumns, r.session), false))
	for !r.done() {
		if !a.charset.read(&r.scanner) && r.take().matches("AS") {
			r.fail(errors.New("sequences of a chosen type are not supported"))
		}
	}
	return a
}

// Clauses that end an ALTER TABLE, and in which commas part names instead of clauses.
var (
	repartitioning = []string{"PARTITION BY", "REMOVE PARTITIONING"}
	lastClauses    = append([]string{
		"ADD|DROP|DISCARD|IMPORT|TRUNCATE|COALESCE|REORGANIZE|ANALYZE|CHECK|OPTIMIZE|REBUILD|REPAIR PARTITION",
		"ORDER BY", "UPGRADE PARTITIONING", "SECONDARY_LOAD|SECONDARY_UNLOAD",
	}, repartitioning...)
	clauseEnds = append([]string{","}, repartitioning...)
)

func (r *reader) alterTable() {
	ifExists := r.accept("IF EXISTS")
	name := r.table()
	r.accept("WAIT ?", "NOWAIT")
	if r.at("ANALYZE|CHECK|OPTIMIZE|REPAIR PARTITION") {
		return // these are logged even when the table does not exist
	}
	a := &alteration{session: r.session}
	newName, class, options := name, change.OtherStatement, false
	for !r.done() && !r.at(lastClauses...) {
		clause := r.until(clauseEnds...)
		r.accept(",")
		if class == change.OtherStatement {
			class = clauseClass(clause)
		}
		switch {
		case clause.at(renameTableClause) && !clause.at(renamePartClause):
			clause.accept(renameTableClause)
			newName = r.tableFrom(&clause)
		case r.partitionAndTable(&clause, name):
		case clause.at(tableOptions...):
			options = true
			r.fail(a.readOptions(&clause))
		default:
			r.fail(a.readClause(&clause))
		}
	}
	if class != change.OtherStatement && !options {
		r.Class = class
	}
	if r.Class == change.RenameTable {
		r.Subject = newName
	}
	if r.Err != nil {
		r.add(unparsed{name: name, err: r.Err})
	} else {
		r.add(alterTable{name: name, alteration: a, ifExists: ifExists})
	}
	if r.server.Fold(newName) != r.server.Fold(name) {
		r.add(renameTable{from: name, to: newName, ifExists: ifExists})
	}
}

const (
	renameTableClause = "RENAME [TO|AS|=]"
	renamePartClause  = "RENAME COLUMN|INDEX|KEY"
)

// clauseClass returns Canal's class for a clause of ALTER TABLE, or OtherStatement where Canal gives none.
func clauseClass(c scanner) change.Class {
	switch {
	case c.at(renameTableClause) && !c.at(renamePartClause):
		return change.RenameTable
	case c.at("DROP INDEX|KEY|CONSTRAINT"):
		return change.DropIndex
	case !c.accept("ADD"):
		return change.AlterTable
	}
	c.skipConstraintName()
	switch {
	case c.at("INDEX|KEY|UNIQUE|PRIMARY|FULLTEXT|SPATIAL", "VECTOR INDEX|KEY"):
		return change.CreateIndex
	case c.at("FOREIGN|CHECK"):
		return change.OtherStatement
	}
	return change.AlterTable
}

// partitionAndTable reads a clause that moves rows between a partition of table and another table, if this is one.
func (r *reader) partitionAndTable(c *scanner, table model.Name) bool {
	switch {
	case c.accept("EXCHANGE PARTITION ? WITH TABLE"):
		r.tableFrom(c)
	case c.accept("CONVERT PARTITION ? TO TABLE"):
		r.add(createTable{name: r.tableFrom(c), source: likeTable{table}})
	case c.accept("CONVERT TABLE"):
		r.add(dropTable{r.tableFrom(c)})
	default:
		return false
	}
	return true
}
