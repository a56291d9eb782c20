// Package sqlgen makes random tables, DDL and DML for property tests. The same seed and catalogs give the same statements.
// It keeps no model of its own, so a caller may go on after the server refuses a statement, as it does with some.
package sqlgen

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/model"
)

// Generator writes SQL for one kind of server. Every table name that it writes has its database in front.
type Generator struct {
	// Versioning allows MariaDB's system versioning, under which a DELETE is logged as an UPDATE.
	Versioning bool

	rand    *rand.Rand
	server  model.Server
	schemas []string
}

// New returns a generator that works in the given databases, and creates them when they are missing.
func New(seed uint64, server model.Server, schemas ...string) *Generator {
	return &Generator{rand: rand.New(rand.NewPCG(seed, 0)), server: server, schemas: schemas}
}

// DDL returns the statements of one step from the catalog now: mostly one, several for an online schema change.
func (g *Generator) DDL(now model.Catalog) []string {
	var tables []model.Name
	for _, schema := range g.schemas {
		if now.Definition(model.Name{Schema: schema}) == nil {
			return []string{"CREATE DATABASE " + model.Quote(schema) + g.sometimes(2, " "+g.charsetClause())}
		}
		tables = append(tables, now.Tables(schema)...)
	}
	if len(tables) < 2 {
		return []string{g.CreateTable(g.freeName(tables))}
	}
	table := pick(g, tables...)
	if len(tables) > 6 {
		return []string{"DROP TABLE " + g.sometimes(2, "IF EXISTS ") + table.Quoted()}
	}
	switch roll := g.rand.IntN(100); {
	case roll < 60:
		return []string{g.AlterTable(table, now.Definition(table))}
	case roll < 72:
		return []string{g.CreateTable(g.freeName(tables))}
	case roll < 76:
		return g.cutOver(table, now.Definition(table))
	}
	return []string{g.otherStatement(table, pick(g, tables...), g.freeName(tables), now.Definition(table))}
}

func (g *Generator) otherStatement(table, other, free model.Name, definition *model.Definition) string {
	t, u, f := table.Quoted(), other.Quoted(), free.Quoted()
	column := model.Quote(pick(g, definition.Columns...).Name)
	choices := []string{
		"CREATE TABLE " + f + " LIKE " + t,
		"CREATE TABLE IF NOT EXISTS " + pick(g, u, f) + " (LIKE " + t + ")",
		"CREATE TABLE IF NOT EXISTS " + pick(g, u, f) + " (only_column INT)",
		"CREATE TABLE " + f + " AS SELECT * FROM " + t,
		"CREATE TABLE " + f + " (extra INT) SELECT " + column + ", 1.5 AS amount, 'x' AS label FROM " + t,
		"RENAME TABLE " + t + " TO " + f,
		"RENAME TABLE " + t + " TO " + f + ", " + u + " TO " + t + ", " + f + " TO " + u,
		"ALTER TABLE " + t + " RENAME " + pick(g, "", "TO ", "AS ") + f,
		"ALTER TABLE " + t + " RENAME " + f + ", ADD moved " + g.columnType(),
		"DROP TABLE IF EXISTS " + t + ", " + f,
		"TRUNCATE " + g.sometimes(2, "TABLE ") + t,
		"CREATE INDEX " + model.Quote(g.name()) + " ON " + t + " (" + column + ")",
		"DROP INDEX `PRIMARY` ON " + t,
		"ALTER DATABASE " + model.Quote(table.Schema) + " " + g.charsetClause(),
		pick(g, "DROP DATABASE ", "CREATE DATABASE IF NOT EXISTS ") + model.Quote(table.Schema),
	}
	if g.server.MariaDB {
		choices = append(choices,
			strings.Replace(g.CreateTable(table), "CREATE", "CREATE OR REPLACE", 1),
			"RENAME TABLE IF EXISTS "+pick(g, t+" TO "+f, f+" TO "+t))
	}
	return pick(g, choices...)
}

// cutOver changes a table as gh-ost and pt-online-schema-change do, without copying its rows.
func (g *Generator) cutOver(table model.Name, definition *model.Definition) []string {
	shadow := model.Name{Schema: table.Schema, Table: "_" + table.Table + pick(g, "_gho", "_new")}
	old := model.Name{Schema: table.Schema, Table: "_" + table.Table + "_del"}.Quoted()
	return []string{
		"CREATE /* shadow */ TABLE " + shadow.Quoted() + " LIKE " + table.Quoted(),
		g.AlterTable(shadow, definition),
		"RENAME /* swap */ TABLE " + table.Quoted() + " TO " + old + ", " + shadow.Quoted() + " TO " + table.Quoted(),
		"DROP TABLE IF EXISTS " + old,
	}
}

// CreateTable returns a CREATE TABLE with random columns, key and options.
func (g *Generator) CreateTable(name model.Name) string {
	var names, elements []string
	if g.oneIn(2) {
		names = []string{"id"}
		elements = []string{"id " + pick(g, "INT", "BIGINT UNSIGNED", "INT AUTO_INCREMENT", "CHAR(8)") + pick(g, " PRIMARY KEY", " KEY")}
	} else if g.oneIn(2) {
		names = []string{"id", "part"}
		elements = []string{"part SMALLINT", "id INT", g.sometimes(2, "CONSTRAINT pk ") + "PRIMARY KEY (ID, part)"}
	}
	for range 1 + g.rand.IntN(6) {
		column := g.unusedName(names)
		names = append(names, column)
		elements = append(elements, model.Quote(column)+" "+g.Column())
	}
	options := g.sometimes(4, " ENGINE=InnoDB") + g.sometimes(2, " "+g.charsetClause()) + g.sometimes(4, " COMMENT 'charset=gbk, as'")
	if g.Versioning && g.server.MariaDB {
		options += g.sometimes(8, " WITH SYSTEM VERSIONING")
	}
	return "CREATE TABLE " + name.Quoted() + " (" + strings.Join(elements, ", ") + ")" + options
}

var names = []string{
	"a", "b", "c", "d", "e", "f", "Mixed", "select", "first", "after", "key", "primary", "period", "comment", "charset",
	"two words", "back`tick", "it's", "列", "имя", "1st", "a,b", "(x)",
}

func (g *Generator) name() string { return pick(g, names...) }

func (g *Generator) unusedName(used []string) string {
	name := g.name()
	for slices.ContainsFunc(used, func(u string) bool { return strings.EqualFold(u, name) }) {
		name += fmt.Sprint(g.rand.IntN(10))
	}
	return name
}

func (g *Generator) freeName(tables []model.Name) model.Name {
	var used []string
	for _, t := range tables {
		used = append(used, t.Table)
	}
	return model.Name{Schema: pick(g, g.schemas...), Table: g.unusedName(used)}
}

func pick[T any](g *Generator, choices ...T) T { return choices[g.rand.IntN(len(choices))] }

func (g *Generator) oneIn(n int) bool { return g.rand.IntN(n) == 0 }

// sometimes returns text one time in n, and otherwise nothing.
func (g *Generator) sometimes(n int, text string) string {
	if g.oneIn(n) {
		return text
	}
	return ""
}
