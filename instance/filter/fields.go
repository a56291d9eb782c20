package filter

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/regex"
)

// Column reports whether a column is delivered. With an error, it is not.
func (f *Filter) Column(schema, table, column string) (bool, error) {
	for _, l := range f.limits {
		if passes, err := l.fields.passes(schema, table, column); !passes {
			return false, err
		}
	}
	return true, nil
}

// Withhold marks those of a table's columns that are not delivered.
func (f *Filter) Withhold(schema, table string, columns []change.Column) error {
	for i := range columns {
		if passes, err := f.Column(schema, table, columns[i].Name); err != nil {
			return err
		} else if !passes {
			columns[i].Withheld = true
		}
	}
	return nil
}

// BlockedColumns lists, in lower case, the columns that a black list names in a table.
func (f *Filter) BlockedColumns(schema, table string) (columns []string) {
	for _, l := range f.limits {
		_, blocked := l.fields.listsOf(schema, table)
		columns = slices.AppendSeq(columns, maps.Keys(blocked))
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// fields are the filters of columns.
type fields struct {
	allowed, blocked fieldLists
	// blockedAnywhere holds in every table.
	blockedAnywhere *regex.Patterns
}

// passes lets a table's white list make its black list void, as in Canal.
func (f fields) passes(schema, table, column string) (bool, error) {
	if blocked, err := f.blockedAnywhere.Match(column); blocked || err != nil {
		return false, err
	}
	allowed, blocked := f.listsOf(schema, table)
	if column = strings.ToLower(column); allowed != nil {
		return allowed[column], nil
	}
	return !blocked[column], nil
}

func (f fields) mayHide(schema, table string) bool {
	allowed, blocked := f.listsOf(schema, table)
	return allowed != nil || blocked != nil || f.blockedAnywhere != nil
}

// listsOf gives a copy the lists of its original, unless it has its own.
func (f fields) listsOf(schema, table string) (allowed, blocked map[string]bool) {
	for _, name := range withOriginals(strings.ToLower(table)) {
		name = strings.ToLower(schema) + "." + name
		if allowed, blocked = f.allowed[name], f.blocked[name]; allowed != nil || blocked != nil {
			break
		}
	}
	return allowed, blocked
}

func parseFields(options *Options) (f fields, err error) {
	if f.allowed, err = parseFieldLists(options.Fields); err != nil {
		return f, fmt.Errorf("canal.instance.filter.field: %w", err)
	}
	if f.blocked, err = parseFieldLists(options.BlockedFields); err != nil {
		return f, fmt.Errorf("canal.instance.filter.black.field: %w", err)
	}
	if f.blockedAnywhere, err = parseColumnNames(options.BlockedColumns); err != nil {
		return f, fmt.Errorf("canal.instance.filter.black.columns (Maxwell's exclude_columns): %w", err)
	}
	return f, nil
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

var columnSyntax = regexp.MustCompile(`\s*` + slashed + `|[^,]+`)

// parseColumnNames reads a list of names and /expressions/, each of which must match a whole name.
func parseColumnNames(text string) (*regex.Patterns, error) {
	var pieces []string
	for _, item := range columnSyntax.FindAllString(text, -1) {
		if item = strings.TrimSpace(item); len(item) > 1 && item[0] == '/' && strings.HasSuffix(item, "/") {
			pieces = append(pieces, unquoted(item))
		} else if item != "" {
			pieces = append(pieces, regexp.QuoteMeta(item))
		}
	}
	if pieces == nil {
		return nil, nil
	}
	return regex.CompileExact(`\A(?:` + strings.Join(pieces, "|") + `)\z`)
}
