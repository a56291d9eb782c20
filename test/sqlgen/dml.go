package sqlgen

import (
	"fmt"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/model"
)

// Target is a table that DML may change.
type Target struct {
	Name model.Name
	// Columns leaves out the generated ones, and is not empty.
	Columns []model.Column
	Rows    int
}

// manyRows is the size above which a table is made smaller, so that reading it back stays cheap.
const manyRows = 8

// Transaction returns the statements of one transaction on some of the targets. It may end in a rollback.
func (g *Generator) Transaction(targets []Target) []string {
	body := func() (statements []string) {
		for range 1 + g.rand.IntN(4) {
			statements = append(statements, g.dml(pick(g, targets...)))
		}
		return statements
	}
	var statements []string
	switch roll := g.rand.IntN(100); {
	case roll < 80:
		return []string{g.dml(pick(g, targets...))}
	case roll < 83:
		statements = append([]string{"XA START 'x'"}, body()...)
		return append(statements, "XA END 'x'", "XA PREPARE 'x'", pick(g, "XA COMMIT 'x'", "XA ROLLBACK 'x'"))
	}
	statements = append([]string{"BEGIN"}, body()...)
	if g.oneIn(4) {
		statements = append(statements, "SAVEPOINT s", g.dml(pick(g, targets...)), "ROLLBACK TO s")
	}
	return append(statements, pick(g, "COMMIT", "COMMIT", "COMMIT", "ROLLBACK"))
}

func (g *Generator) dml(t Target) string {
	some := fmt.Sprint(" ORDER BY ", model.Quote(pick(g, t.Columns...).Name), g.sometimes(2, " DESC"), " LIMIT ", 1+g.rand.IntN(3))
	switch roll := g.rand.IntN(100); {
	case t.Rows > manyRows, t.Rows > 0 && roll < 20:
		return "DELETE FROM " + t.Name.Quoted() + some
	case t.Rows > 0 && roll < 60:
		return "UPDATE IGNORE " + t.Name.Quoted() + " SET " + g.assignment(t) + g.sometimes(2, ", "+g.assignment(t)) + some
	case roll < 70:
		return "REPLACE " + g.newRows(t)
	case roll < 80:
		return "INSERT " + g.newRows(t) + " ON DUPLICATE KEY UPDATE " + g.assignment(t)
	}
	return g.Insert(t)
}

// Insert adds up to three rows.
func (g *Generator) Insert(t Target) string { return "INSERT IGNORE " + g.newRows(t) }

func (g *Generator) assignment(t Target) string {
	c := pick(g, t.Columns...)
	name := model.Quote(c.Name)
	if c.Type == "json" && !g.oneIn(3) { // these can be logged as partial updates
		path := pick(g, "'$.a'", "'$.b[0]'", "'$[1]'", `'$."汉 x"'`)
		return name + " = " + pick(g, "JSON_REMOVE("+name+", "+path+")", "JSON_SET("+name+", "+path+", "+g.integer(16, false)+")")
	}
	return name + " = " + g.value(c)
}

func (g *Generator) newRows(t Target) string {
	list := func(item func(model.Column) string) string {
		items := make([]string, len(t.Columns))
		for i, c := range t.Columns {
			items[i] = item(c)
		}
		return "(" + strings.Join(items, ", ") + ")"
	}
	rows := make([]string, pick(g, 1, 1, 2, 3))
	for i := range rows {
		rows[i] = list(g.value)
	}
	return "INTO " + t.Name.Quoted() + " " + list(func(c model.Column) string { return model.Quote(c.Name) }) + " VALUES " + strings.Join(rows, ", ")
}
