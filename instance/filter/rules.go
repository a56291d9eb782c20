package filter

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/regex"
	"github.com/canal-server/canal-server/protocol/maxwell"
)

// A rule is one item of a filter in Maxwell's syntax. Everything starts included, and the last rule that matches wins.
type rule struct {
	includes, final bool
	// A nil pattern matches anything.
	schema, table, value *regex.Patterns
	// column is empty for a rule about whole tables.
	column      string
	valueTerm   string
	matchesNull bool
}

func (r rule) testsLike(other rule) bool {
	return r.includes == other.includes && r.column == other.column && r.valueTerm == other.valueTerm
}

func (r rule) namesAnyOf(tables []string) (bool, error) {
	for _, table := range tables {
		if named, err := r.table.Admits(table); named || err != nil {
			return named, err
		}
	}
	return false, nil
}

type rules []rule

const (
	slashed = `/(?:[^/\\]|\\.)*/`
	term    = `\s*(\*|` + slashed + "|`[^`]*`" + `|"[^"]*"|'[^']*'|[\pL\pN_-]+)\s*`
)

var ruleSyntax = regexp.MustCompile(`^\s*((?i)include|exclude|blacklist)\s*:` + term + `\.` + term + `(?:\.` + term + `=` + term + `)?(?:,|$)`)

func parseRules(text string) (list rules, err error) {
	for strings.TrimSpace(text) != "" {
		m := ruleSyntax.FindStringSubmatch(text)
		if m == nil {
			return nil, fmt.Errorf("cannot read %q; write rules such as exclude: *.*, include: shop./^order_\\d+$/, exclude: shop.user.state=test", strings.TrimSpace(text))
		}
		text = text[len(m[0]):]
		r := rule{includes: strings.EqualFold(m[1], "include"), column: unquoted(m[4]), valueTerm: m[5], matchesNull: m[5] == "*" || strings.EqualFold(unquoted(m[5]), "null")}
		r.final = strings.EqualFold(m[1], "blacklist") && r.column == ""
		var errs [3]error
		r.schema, errs[0] = compileTerm(m[2])
		r.table, errs[1] = compileTerm(m[3])
		r.value, errs[2] = compileTerm(m[5])
		if err := errors.Join(errs[:]...); err != nil {
			return nil, err
		}
		list = append(list, r)
	}
	return list, nil
}

func unquoted(term string) string {
	if term != "" && strings.ContainsAny(term[:1], "/`\"'") {
		return term[1 : len(term)-1]
	}
	return term
}

// compileTerm leaves a quoted name unescaped, as Maxwell does.
func compileTerm(term string) (*regex.Patterns, error) {
	switch {
	case term == "" || term == "*":
		return nil, nil
	case term[0] == '/':
		return regex.CompileExact(unquoted(term))
	}
	return regex.CompileExact("^" + unquoted(term) + "$")
}

// ruling is what the rules say of one table: whether its rows start included, and the rules that test them.
type ruling struct {
	included bool
	tests    []rule
}

func (r ruling) passesNone() bool {
	return !r.included && !slices.ContainsFunc(r.tests, func(test rule) bool { return test.includes })
}

// on gives the rulings that a table must pass. A schema change's copy has a second one, in which it goes by its original's name too.
func (list rules) on(schema, table string) ([]ruling, error) {
	own, err := list.onNames(schema, table)
	names := withOriginals(table)
	if len(names) == 1 || err != nil {
		return []ruling{own}, err
	}
	asCopy, err := list.onNames(schema, names...)
	return []ruling{own, asCopy}, err
}

// onNames judges a table that has any of some names, or a database if its one name is empty. With an error, nothing passes.
func (list rules) onNames(schema string, names ...string) (ruling, error) {
	result, isDatabase := ruling{included: true}, names[0] == ""
	for _, r := range list {
		inSchema, schemaErr := r.schema.Admits(schema)
		isTable, tableErr := r.namesAnyOf(names)
		switch err := errors.Join(schemaErr, tableErr); {
		case err != nil:
			return ruling{}, err
		case !inSchema || !isTable && !isDatabase:
		case r.final && (!isDatabase || r.table == nil):
			return ruling{}, nil
		case r.column != "":
			result.tests = append(result.tests, r)
		default:
			result = ruling{included: r.includes}
		}
	}
	return result, nil
}

// ruleTest applies the rules on columns to the rows of one table.
type ruleTest struct {
	ruling
	table *change.Table
	// columns has the one that each test reads, or -1.
	columns []int
	text    maxwell.Texts
}

func newRuleTest(r ruling, table *change.Table) *ruleTest {
	t := &ruleTest{ruling: r, table: table}
	for _, test := range r.tests {
		t.columns = append(t.columns, slices.IndexFunc(table.Columns, func(c change.Column) bool { return c.Name == test.column }))
	}
	return t
}

func (t *ruleTest) passes(row *change.RowReader) (bool, error) {
	for n, test := range slices.Backward(t.tests) {
		i := t.columns[n]
		if i < 0 || row.Latest(i) == nil {
			continue
		}
		text, isNull, err := t.text.Of(t.table, row.Latest(i), i)
		if err != nil {
			return false, err
		}
		matches := test.matchesNull
		if !isNull {
			if matches, err = test.value.Admits(string(text)); err != nil {
				return false, fmt.Errorf("the rule on column %s takes over %s; simplify its nested repetitions", test.column, regex.MatchTimeout)
			}
		}
		if matches {
			return test.includes, nil
		}
	}
	return t.included, nil
}
