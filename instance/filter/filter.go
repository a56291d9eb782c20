// Package filter decides which tables, rows and columns a subscription receives.
// A client's filter can replace the white list, but never the black list or the filters of rows and fields.
// An expression that takes too long to match is a halt, and passes nothing.
package filter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/condition"
	"github.com/canal-server/canal-server/internal/regex"
)

// Options are the lists as Canal's settings write them.
type Options struct {
	Tables, BlockedTables string
	Fields, BlockedFields string
	// Strict keeps Tables in force beside a client's filter.
	Strict bool
	// Rules and BlockedColumns are as Maxwell writes its filter and exclude_columns. They hold beside the lists.
	Rules, BlockedColumns string
	// Where gives tables a condition, and Changed the columns of which an update must change one.
	Where, Changed string
	// Joined tables are read even if no white list has them. An empty schema stands for any.
	Joined []change.TableName
	// Inherited, if set, withholds too, by all but its Tables and Changed.
	Inherited *Options
}

// Filter is immutable.
type Filter struct {
	allowed, client *regex.Patterns
	strict          bool
	// All limits hold at once.
	limits  []limits
	changed perTable[[]string]
	joined  []change.TableName
}

// limits are the settings that withhold data, whatever a white list says.
type limits struct {
	blocked *regex.Patterns
	fields  fields
	rules   rules
	where   perTable[*condition.Condition]
}

// New compiles the configured lists.
func New(options Options) (f *Filter, err error) {
	f = &Filter{strict: options.Strict, joined: options.Joined}
	if f.allowed, err = regex.Compile(options.Tables); err != nil {
		return nil, fmt.Errorf("canal.instance.filter.regex: %w", err)
	}
	if f.changed, err = parsePerTable(options.Changed, "column/column", parseColumnList); err != nil {
		return nil, fmt.Errorf("%s: %w", keyChanged, err)
	}
	for o := &options; o != nil; o = o.Inherited {
		l, err := parseLimits(o)
		if err != nil {
			return nil, err
		}
		f.limits = append(f.limits, l)
	}
	return f, nil
}

func parseLimits(options *Options) (l limits, err error) {
	if l.blocked, err = regex.Compile(options.BlockedTables); err != nil {
		return l, fmt.Errorf("canal.instance.filter.black.regex: %w", err)
	}
	if l.rules, err = parseRules(options.Rules); err != nil {
		return l, fmt.Errorf("canal.instance.filter.rules (Maxwell's filter): %w", err)
	}
	if l.where, err = parsePerTable(options.Where, "condition", condition.Parse); err != nil {
		return l, fmt.Errorf("%s: %w", keyWhere, err)
	}
	l.fields, err = parseFields(options)
	return l, err
}

// WithClient returns the filter of a client that subscribed with a list of its own.
func (f Filter) WithClient(list string) (_ *Filter, err error) {
	f.client, err = regex.Compile(list)
	return &f, err
}

// Verdict is what becomes of a table.
type Verdict uint8

// The verdicts. The last two are for a table that a client asked for and the configured white list leaves out.
const (
	Dropped Verdict = iota
	Delivered
	OnlyJoined
	DeliveredBeyondList
	WithheldByList
)

// Passes reports whether the table's changes are delivered.
func (v Verdict) Passes() bool { return v == Delivered || v == DeliveredBeyondList }

// IsRead reports whether they are delivered or joined.
func (v Verdict) IsRead() bool { return v.Passes() || v == OnlyJoined }

// Table judges a table. With an error, it is Dropped.
func (f *Filter) Table(schema, table string) (Verdict, error) {
	verdict, err := f.judge(schema, table, f.allowed, f.client)
	if err == nil && !verdict.Passes() && slices.ContainsFunc(f.joined, func(name change.TableName) bool {
		return strings.EqualFold(name.Table, table) && (name.Schema == "" || strings.EqualFold(name.Schema, schema))
	}) {
		if verdict, err = f.judge(schema, table, nil, nil); verdict.Passes() {
			verdict = OnlyJoined
		}
	}
	return verdict, err
}

// Shows reports whether rows that have been read are delivered. A join's result needs no place in the configured white list.
func (f *Filter) Shows(t *change.Table) (bool, error) {
	s := change.Derive(t, func(t *change.Table) *shown {
		allowed := f.allowed
		if t.Stream != nil {
			allowed = nil
		}
		verdict, err := f.judge(t.Schema, t.Name, allowed, f.client)
		return &shown{verdict.Passes(), err}
	})
	return s.passes, s.err
}

// shown is kept with a table, which only one reader, and so one filter, ever has.
type shown struct {
	passes bool
	err    error
}

func (f *Filter) judge(schema, table string, allowed, client *regex.Patterns) (Verdict, error) {
	for _, l := range f.limits {
		if rulings, err := l.rules.on(schema, table); slices.ContainsFunc(rulings, ruling.passesNone) {
			return Dropped, err
		}
		if blocked, err := matchesTableOrOriginal(l.blocked, schema, table); blocked || err != nil {
			return Dropped, err
		}
	}
	if wanted, err := client.Admits(schema + "." + table); !wanted {
		return Dropped, err
	}
	switch listed, err := allowed.Admits(schema + "." + table); {
	case listed:
		return Delivered, nil
	case err != nil || client == nil:
		return Dropped, err
	case f.strict:
		return WithheldByList, nil
	}
	return DeliveredBeyondList, nil
}

// Database reports whether DDL on a database is delivered.
func (f *Filter) Database(schema string) (bool, error) {
	for _, l := range f.limits {
		if ruling, err := l.rules.onNames(schema, ""); !ruling.included {
			return false, err
		}
	}
	return true, nil
}
