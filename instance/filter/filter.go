// Package filter decides which tables, rows and columns a subscription receives.
// A client's filter can replace the white list, but never the black list or the filters of rows and fields.
package filter

import (
	"fmt"
	"maps"
	"regexp"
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
}

// Filter is immutable.
type Filter struct {
	allowed, blocked, client     *regex.Patterns
	allowedFields, blockedFields fieldLists
	strict                       bool
	rules                        []rule
	blockedColumns               *regex.Patterns
	where                        perTable[*condition.Condition]
	changed                      perTable[[]string]
	joined                       []change.TableName
}

// New compiles the configured lists.
func New(options Options) (f *Filter, err error) {
	f = &Filter{strict: options.Strict, joined: options.Joined}
	if f.allowed, err = regex.Compile(options.Tables); err != nil {
		return nil, fmt.Errorf("canal.instance.filter.regex: %w", err)
	}
	if f.blocked, err = regex.Compile(options.BlockedTables); err != nil {
		return nil, fmt.Errorf("canal.instance.filter.black.regex: %w", err)
	}
	if f.allowedFields, err = parseFieldLists(options.Fields); err != nil {
		return nil, fmt.Errorf("canal.instance.filter.field: %w", err)
	}
	if f.blockedFields, err = parseFieldLists(options.BlockedFields); err != nil {
		return nil, fmt.Errorf("canal.instance.filter.black.field: %w", err)
	}
	if f.rules, err = parseRules(options.Rules); err != nil {
		return nil, fmt.Errorf("canal.instance.filter.rules (Maxwell's filter): %w", err)
	}
	if f.blockedColumns, err = parseColumnNames(options.BlockedColumns); err != nil {
		return nil, fmt.Errorf("canal.instance.filter.black.columns (Maxwell's exclude_columns): %w", err)
	}
	if f.where, err = parsePerTable(options.Where, "condition", condition.Parse); err != nil {
		return nil, fmt.Errorf("%s: %w", keyWhere, err)
	}
	if f.changed, err = parsePerTable(options.Changed, "column/column", parseColumnList); err != nil {
		return nil, fmt.Errorf("%s: %w", keyChanged, err)
	}
	return f, nil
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

// Table judges a table.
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
func (f *Filter) Shows(t *change.Table) bool {
	return change.Derive(t, func(t *change.Table) *shown {
		allowed := f.allowed
		if t.Stream != nil {
			allowed = nil
		}
		verdict, err := f.judge(t.Schema, t.Name, allowed, f.client)
		return &shown{verdict.Passes() || err != nil && t.Stream != nil}
	}).passes
}

// shown is kept with a table, which only one reader, and so one filter, ever has.
type shown struct{ passes bool }

func (f *Filter) judge(schema, table string, allowed, client *regex.Patterns) (Verdict, error) {
	ruling, failure := f.rule(schema, table)
	matches := func(p *regex.Patterns, ifEmpty bool) bool {
		found, err := p.Match(schema + "." + table)
		if err != nil {
			failure = change.Haltf("%w", err)
		}
		return found || (p == nil && ifEmpty)
	}
	verdict := Dropped
	switch {
	case !ruling.passesSome() || matches(f.blocked, false) || !matches(client, true):
	case matches(allowed, true):
		verdict = Delivered
	case client != nil && f.strict:
		verdict = WithheldByList
	case client != nil:
		verdict = DeliveredBeyondList
	}
	return verdict, failure
}

// Column reports whether a column is delivered. As in Canal, a table's white list makes its black list void.
func (f *Filter) Column(schema, table, column string) bool {
	if blocked, err := f.blockedColumns.Match(column); blocked || err != nil {
		return false
	}
	key, column := f.fieldKey(schema, table), strings.ToLower(column)
	if allowed, listed := f.allowedFields[key]; listed {
		return allowed[column]
	}
	return !f.blockedFields[key][column]
}

// HidesColumns reports whether a filter may keep some of a table's values back.
func (f *Filter) HidesColumns(schema, table string) bool {
	ruling, _ := f.rule(schema, table) // a filter that fails passes nothing
	conditions, _ := f.where.of(schema, table)
	return f.lists(f.fieldKey(schema, table)) || f.blockedColumns != nil || len(ruling.tests)+len(conditions) > 0
}

// BlockedColumns lists, in lower case, the columns that the black list names in a table.
func (f *Filter) BlockedColumns(schema, table string) []string {
	return slices.Sorted(maps.Keys(f.blockedFields[f.fieldKey(schema, table)]))
}

func (f *Filter) lists(key string) bool {
	return f.allowedFields[key] != nil || f.blockedFields[key] != nil
}

// shadow matches the names that gh-ost and pt-online-schema-change give their copies of a table.
var shadow = regexp.MustCompile(`^_+(.+)_(new|old|gho|del)$`)

// fieldKey gives a copy the lists of its original, or a schema change would deliver every hidden value.
func (f *Filter) fieldKey(schema, table string) string {
	key := strings.ToLower(schema + "." + table)
	if !f.lists(key) && strings.HasPrefix(table, "_") {
		return strings.ToLower(schema + "." + shadow.ReplaceAllString(table, "$1"))
	}
	return key
}

// fieldLists holds sets of columns by table, all in lower case.
type fieldLists map[string]map[string]bool

// parseFieldLists refuses an item that Canal would ignore, since that would send a column meant to be hidden.
func parseFieldLists(text string) (fieldLists, error) {
	lists := fieldLists{}
	for item := range strings.SplitSeq(strings.ToLower(text), ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		table, columns, _ := strings.Cut(item, ":")
		table = strings.TrimSpace(table)
		if strings.Count(item, ":") != 1 || !strings.Contains(table, ".") || strings.TrimSpace(columns) == "" {
			return nil, fmt.Errorf("write %q as schema.table:column/column", item)
		}
		if lists[table] == nil {
			lists[table] = map[string]bool{}
		}
		for column := range strings.SplitSeq(columns, "/") {
			lists[table][strings.TrimSpace(column)] = true
		}
	}
	return lists, nil
}
