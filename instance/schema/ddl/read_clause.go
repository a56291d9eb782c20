package ddl

import (
	"cmp"
	"errors"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/model"
)

// tableOptions are the ways in which a list of options starts in ALTER TABLE. Storage engines may add "name = value".
var tableOptions = []string{
	"AUTOEXTEND_SIZE|AUTO_INCREMENT|AVG_ROW_LENGTH|CHAR|CHARACTER|CHARSET|CHECKSUM|COLLATE|COMMENT|COMPRESSION",
	"CONNECTION|DATA|DEFAULT|DELAY_KEY_WRITE|ENCRYPTION|ENGINE|ENGINE_ATTRIBUTE|INDEX|INSERT_METHOD|KEY_BLOCK_SIZE",
	"MAX_ROWS|MIN_ROWS|PACK_KEYS|PAGE_CHECKSUM|PASSWORD|ROW_FORMAT|SECONDARY_ENGINE|SECONDARY_ENGINE_ATTRIBUTE",
	"SEQUENCE|STATS_AUTO_RECALC|STATS_PERSISTENT|STATS_SAMPLE_PAGES|STORAGE|TABLESPACE|TABLE_CHECKSUM|TRANSACTIONAL",
	"UNION", "WITH SYSTEM VERSIONING",
}

// harmlessClauses start the clauses of ALTER TABLE that change nothing in a definition.
var harmlessClauses = []string{
	"ALGORITHM|LOCK|FORCE", "ALTER", "ENABLE|DISABLE KEYS", "DISCARD|IMPORT TABLESPACE", "WITH|WITHOUT VALIDATION",
	"RENAME INDEX|KEY", "DROP FOREIGN|CHECK", "DROP PERIOD [IF] [EXISTS] FOR",
}

// readClause reads a clause of ALTER TABLE.
func (a *alteration) readClause(c *scanner) error {
	switch {
	case c.at("ALTER [COLUMN] ? SET VISIBLE|INVISIBLE"):
		c.accept("ALTER [COLUMN]")
		a.altersRowID = strings.EqualFold(c.name(), model.RowID) || a.altersRowID
	case c.at(harmlessClauses...):
	case c.accept("ADD SYSTEM VERSIONING"):
		a.addVersioning = true
	case c.accept("DROP SYSTEM VERSIONING"):
		a.dropVersioning = true
	case c.accept("ADD"):
		return a.readAdd(c)
	case c.accept("DROP"):
		return a.readDrop(c)
	case c.accept("MODIFY [COLUMN]"):
		optional, ahead := c.accept("IF EXISTS"), *c
		return a.readColumn(c, columnEdit{old: ahead.columnName(), optional: optional})
	case c.accept("CHANGE [COLUMN]"):
		optional := c.accept("IF EXISTS")
		return a.readColumn(c, columnEdit{old: c.columnName(), optional: optional})
	case c.accept("RENAME COLUMN"):
		return a.readRename(c)
	case c.accept("CONVERT TO"):
		for a.convert.read(c) {
		}
		if !c.session.Server.MariaDB {
			a.charset = charsetChoice{} // on MySQL the later clause sets the default
		}
		return cmp.Or(a.convert.err, a.readOptions(c))
	case c.at("? ="):
		return a.readOptions(c)
	default:
		return c.unexpected("a clause of ALTER TABLE")
	}
	return nil
}

func (a *alteration) readAdd(c *scanner) error {
	c.accept("COLUMN")
	optional := c.accept("IF NOT EXISTS")
	if c.kind == group {
		return a.readElements(c.inside(), optional)
	}
	return a.readElement(c, optional)
}

func (a *alteration) readDrop(c *scanner) error {
	switch {
	case c.accept("PRIMARY KEY"):
		a.dropKey = true
	case c.accept("INDEX|KEY|CONSTRAINT [IF] [EXISTS]"):
		a.dropKey = isPrimary(c.name()) || a.dropKey
	default:
		c.accept("COLUMN")
		optional := c.accept("IF EXISTS")
		a.drops = append(a.drops, columnDrop{name: c.columnName(), optional: optional})
		if c.accept("RESTRICT|CASCADE"); !c.done() {
			return c.unexpected("the end of DROP COLUMN")
		}
	}
	return nil
}

func (a *alteration) readRename(c *scanner) error {
	edit := columnEdit{optional: c.accept("IF EXISTS")}
	edit.old = c.columnName()
	if !c.accept("TO") {
		return c.unexpected("TO")
	}
	if edit.name = c.columnName(); edit.name == "" || edit.old == "" {
		return c.unexpected("a column name")
	}
	a.columns = append(a.columns, edit)
	return nil
}

func (a *alteration) readElements(list scanner, optional bool) error {
	for element := range list.items() {
		if err := a.readElement(element, optional); err != nil {
			return err
		}
	}
	return nil
}

// readElement reads a column, index, constraint or period.
func (a *alteration) readElement(c *scanner, optional bool) error {
	c.skipConstraintName()
	switch {
	case c.accept("PRIMARY KEY"):
		a.keyOptional = c.accept("IF NOT EXISTS")
		return a.readKey(c)
	case c.at("FOREIGN KEY"):
		a.cascades = c.skipReference() || a.cascades
	case c.at("INDEX|KEY|UNIQUE|FULLTEXT|SPATIAL|CHECK", "VECTOR INDEX|KEY|()", "PERIOD FOR SYSTEM_TIME"):
	case c.accept("PERIOD [IF] [NOT] [EXISTS] FOR ?"):
		var err error
		a.period, err = c.columnList()
		return err
	default:
		return a.readColumn(c, columnEdit{optional: optional})
	}
	return nil
}

func (c *scanner) skipConstraintName() {
	if c.accept("CONSTRAINT [IF] [NOT] [EXISTS]") && !c.at("PRIMARY|UNIQUE|FOREIGN|CHECK") {
		c.columnName()
	}
}

func (a *alteration) readKey(c *scanner) error {
	c.until("()")
	if c.kind == group {
		parts := c.inside()
		parts.until("WITHOUT OVERLAPS")
		a.keyHasPeriod = !parts.done()
	}
	key, err := c.columnList()
	if a.keyHasPeriod && err == nil {
		key = key[:len(key)-1]
	}
	a.key = key
	return err
}

// columnList reads the names in a group such as (a, b(10) DESC).
func (c *scanner) columnList() ([]string, error) {
	var names []string
	if c.kind == group {
		list := c.inside()
		for item := range list.items() {
			names = append(names, item.columnName())
		}
	}
	if len(names) == 0 {
		return nil, c.unexpected("a list of columns")
	}
	return names, nil
}

// skipReference moves past a REFERENCES clause, and reports whether it has an action that changes rows.
func (c *scanner) skipReference() (cascades bool) {
	c.until("REFERENCES")
	c.take()
	c.tableName()
	c.accept("[()]")
	c.accept("MATCH ?")
	for c.accept("ON DELETE|UPDATE") {
		cascades = c.at("CASCADE", "SET NULL") || cascades
		c.accept("SET|NO ?", "?")
	}
	return cascades
}

var errQuery = errors.New("its columns come from a query, which the binlog holds only as text")

// readOptions picks, from table options and partitioning, the few that bear on columns.
func (a *alteration) readOptions(c *scanner) error {
	for !c.done() {
		switch {
		case a.charset.read(c), c.accept("= ?", "TABLESPACE|UNION [=] ?"):
		case c.accept("ENGINE [=]"):
			a.setsEngine, a.otherEngine = true, !strings.EqualFold(c.take().unquoted(), "InnoDB")
		case c.accept("WITH SYSTEM VERSIONING"):
			a.addVersioning = true
		case c.at("CREATE|DROP|ALTER"), c.kind == symbol && strings.ContainsAny(c.text, "()'\"`"):
			return c.unexpected("a table option or a semicolon")
		case c.atQuery():
			return errQuery
		default:
			c.take()
		}
	}
	return a.charset.err
}
