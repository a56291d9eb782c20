package filter

import (
	"slices"

	"github.com/canal-server/canal-server/internal/condition"
)

// HidesPartOf reports whether a filter may keep some of a table's columns or rows back.
func (f *Filter) HidesPartOf(schema, table string) bool {
	return slices.ContainsFunc(f.limits, func(l limits) bool {
		return l.fields.mayHide(schema, table) || l.rowTestsOn(schema, table).mayHide()
	})
}

// KeepsRowTests reports whether rows that are tested under one name meet all the same tests under another.
func (f *Filter) KeepsRowTests(schema, table, newSchema, newTable string) bool {
	return !slices.ContainsFunc(f.limits, func(l limits) bool {
		return !l.rowTestsOn(schema, table).areAmong(l.rowTestsOn(newSchema, newTable))
	})
}

// rowTests are what one set of limits asks of a table's rows.
type rowTests struct {
	ruling     ruling
	conditions []*condition.Condition
	// unknown is set if a pattern took too long to match.
	unknown bool
}

func (l limits) rowTestsOn(schema, table string) rowTests {
	ruling, ruleErr := l.rules.onNames(schema, withOriginals(table)...)
	conditions, whereErr := l.where.of(schema, table)
	return rowTests{ruling, conditions, ruleErr != nil || whereErr != nil}
}

func (t rowTests) mayHide() bool { return t.unknown || len(t.ruling.tests)+len(t.conditions) > 0 }

// areAmong needs the rules to be the same and in the same order, since a further one can let rows in.
func (t rowTests) areAmong(others rowTests) bool {
	sameRules := t.ruling.included == others.ruling.included && slices.EqualFunc(t.ruling.tests, others.ruling.tests, rule.testsLike)
	return !t.unknown && (len(t.ruling.tests) == 0 || sameRules) && !slices.ContainsFunc(t.conditions, func(c *condition.Condition) bool {
		return !slices.ContainsFunc(others.conditions, c.Equal)
	})
}
