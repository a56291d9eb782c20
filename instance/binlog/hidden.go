package binlog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/ddl"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// mayShowPreface reports whether a statement's text can show nothing that a filter hides.
func (d *decoder) mayShowPreface() bool {
	mapped := d.tables.mapped
	return !slices.ContainsFunc(mapped, func(m mapping) bool { return !m.textAllowed }) &&
		!slices.ContainsFunc(d.tx.preface, func(e change.Event) bool { return d.readsHiddenTable(e.Statement.SQL, mapped[0].schema) })
}

const identifier = "(?:`((?:[^`]|``)+)`|([\\w$[:^ascii:]]+))"

var qualifiedName = regexp.MustCompile(identifier + `(?:\s*\.\s*` + identifier + `)?`)

// readsHiddenTable looks at the tables that DML only reads, of which the binlog says nothing.
// In a statement with a join or a subquery, any word that names a table counts.
func (d *decoder) readsHiddenTable(sql, defaultSchema string) bool {
	if !mentionsSelect(sql) && len(ddl.Parse(sql, ddl.Session{Schema: defaultSchema}).Tables) <= 1 {
		return false
	}
	for sql != "" {
		found := qualifiedName.FindStringSubmatch(sql)
		if found == nil {
			break
		}
		_, sql, _ = strings.Cut(sql, found[0])
		first, second := strings.ReplaceAll(found[1], "``", "`")+found[2], strings.ReplaceAll(found[3], "``", "`")+found[4]
		if d.hides(model.Name{Schema: defaultSchema, Table: first}) || second != "" && d.hides(model.Name{Schema: first, Table: second}) {
			return true
		}
	}
	return false
}

func mentionsSelect(sql string) bool {
	const word = "select"
	for i := range len(sql) - len(word) {
		if sql[i]|0x20 == 's' && sql[i+2]|0x20 == 'l' && strings.EqualFold(sql[i:i+len(word)], word) {
			return true
		}
	}
	return false
}

func (d *decoder) hides(name model.Name) bool {
	if !d.Schema.Knows(name) {
		return false
	}
	verdict, _ := d.Filter.Table(name.Schema, name.Table) // a filter that fails passes nothing
	return !verdict.Passes() || d.hidesPartOf(name)
}
