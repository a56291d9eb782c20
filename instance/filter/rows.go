package filter

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/condition"
)

const keyWhere, keyChanged = "canal.instance.filter.where", "canal.instance.filter.changed"

// Drop is the kind of a row that is not delivered.
const Drop = change.Progress

// RowTest picks rows of one table by their values. It is for one goroutine.
type RowTest struct {
	table *change.Table
	// rules has only those that test a column.
	rules      []*ruleTest
	conditions []*condition.Matcher
	// watched has the columns of which an update must change one, and is empty if any update will do.
	watched []int
}

// RowPatterns lists the patterns of the tables that have a condition or watched columns.
func (f *Filter) RowPatterns() (patterns []string) {
	for _, l := range f.limits {
		patterns = append(patterns, l.where.patterns()...)
	}
	return append(patterns, f.changed.patterns()...)
}

// Rows returns nil for a table whose rows all pass. It halts on a filter that does not fit the table.
func (f *Filter) Rows(table *change.Table) (*RowTest, error) {
	t := &RowTest{table: table}
	for _, l := range f.limits {
		if err := t.limitBy(l); err != nil {
			return nil, err
		}
	}
	lists, err := f.changed.of(table.Schema, table.Name)
	if err != nil || len(t.rules)+len(t.conditions)+len(lists) == 0 {
		return nil, err
	}
	for _, name := range slices.Concat(lists...) {
		i, err := condition.Find(table, name)
		if err != nil {
			return nil, t.misfit(keyChanged, err)
		}
		t.watched = append(t.watched, i)
	}
	if len(t.watched) > 0 { // a consumer that missed a new key would keep the row under its old one
		t.watched = append(t.watched, change.KeyOf(table.Columns)...)
	}
	return t, nil
}

func (t *RowTest) limitBy(l limits) error {
	rulings, ruleErr := l.rules.on(t.table.Schema, t.table.Name)
	conditions, whereErr := l.where.of(t.table.Schema, t.table.Name)
	for _, ruling := range rulings {
		if len(ruling.tests) > 0 {
			t.rules = append(t.rules, newRuleTest(ruling, t.table))
		}
	}
	for _, c := range conditions {
		matcher, err := c.Bind(t.table)
		if err != nil {
			return t.misfit(keyWhere, err)
		}
		t.conditions = append(t.conditions, matcher)
	}
	return cmp.Or(ruleErr, whereErr)
}

func (t *RowTest) misfit(key string, err error) error {
	return change.Haltf("%s does not fit table %s.%s: %w", key, t.table.Schema, t.table.Name, err)
}

// Judge returns the kind as which the current row of an event is delivered, or Drop. The consumer sees a table
// that holds only the matching rows, so an update that moves a row in is an Insert, and one that moves it out a Delete.
func (t *RowTest) Judge(row *change.RowReader, kind change.Kind) (change.Kind, error) {
	for _, rules := range t.rules {
		if passes, err := rules.passes(row); !passes {
			return Drop, err
		}
	}
	is, err := t.all((*condition.Matcher).Matches, row)
	was := is
	if kind == change.Update && err == nil {
		was, err = t.all((*condition.Matcher).Matched, row)
	}
	switch {
	case err != nil:
		return Drop, fmt.Errorf("table %s.%s, %w", t.table.Schema, t.table.Name, err)
	case is && !was:
		return change.Insert, nil
	case was && !is:
		return change.Delete, nil
	case is && (kind != change.Update || t.changesWatched(row)):
		return kind, nil
	}
	return Drop, nil
}

func (t *RowTest) all(holds func(*condition.Matcher, *change.RowReader) (bool, error), row *change.RowReader) (bool, error) {
	for _, matcher := range t.conditions {
		if ok, err := holds(matcher, row); !ok {
			return false, err
		}
	}
	return true, nil
}

// changesWatched counts a column that was set, and whose old value the binlog leaves out, as changed.
func (t *RowTest) changesWatched(row *change.RowReader) bool {
	return len(t.watched) == 0 || slices.ContainsFunc(t.watched, func(i int) bool { return row.After.Has(i) && !row.Untouched(i) })
}
