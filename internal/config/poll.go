package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	keyPollTables       = "canal.instance.poll.tables"
	keyPollQueries      = "canal.instance.poll.queries"
	keyPollIncrementing = "canal.instance.poll.incrementing.column.name"
	keyPollTimestamp    = "canal.instance.poll.timestamp.column.name"
	maxPolled           = 256
)

// Poll says what to read with SELECT. A destination that has Tables reads no binlog.
type Poll struct {
	Tables          []PolledTable
	Interval, Grace time.Duration
}

// PolledTable is a table or view, or the name that a query's rows are given.
type PolledTable struct {
	Schema, Table           string
	Query                   string
	Incrementing, Timestamp string
}

func (t PolledTable) name() string { return t.Schema + "." + t.Table }

type pollDraft struct {
	tables, queries         []PolledTable
	incrementing, timestamp []polledColumn
}

// polledColumn has no table if it is for all that have none of their own.
type polledColumn struct{ table, column string }

func (d *draft) pollSettings() []setting {
	return []setting{
		{
			key: keyPollTables, toml: "poll.tables", value: once(list(&d.poll.tables, parsePolledName)),
			doc: "Tables and views to [poll](polling.md) in place of reading the binlog, each as `schema.table`.",
		},
		{
			key: keyPollQueries, toml: "poll.queries", value: sqlItems(parsed(&d.poll.queries, parsePolledQueries)),
			doc: "Queries to poll, as `schema.name: SELECT ...`, separated by semicolons.",
		},
		{
			key: keyPollIncrementing, toml: "poll.incrementing_column", value: once(list(&d.poll.incrementing, parsePolledColumn)),
			doc: "Integer column that rises with each new row, as `column` for all and `schema.table:column` for one. By default a table's AUTO_INCREMENT column.",
		},
		{
			key: keyPollTimestamp, toml: "poll.timestamp_column", value: once(list(&d.poll.timestamp, parsePolledColumn)),
			doc: "Column that holds when a row was last written, in the same form. With it, updates are seen too.",
		},
		{
			key: "canal.instance.poll.interval.ms", toml: "poll.interval_ms", fallback: "5000", value: duration(&d.instance.Poll.Interval, time.Millisecond, 1),
			doc: "Milliseconds between polls.",
		},
		{
			key: "canal.instance.poll.grace.ms", toml: "poll.grace_ms", fallback: "60000", value: duration(&d.instance.Poll.Grace, time.Millisecond, 1),
			doc: "Most milliseconds from when a row gets its id or time to when it is written. Its commit may come any time later.",
		},
	}
}

func parsePolledName(text string) (PolledTable, error) {
	schema, table, _ := strings.Cut(text, ".")
	if schema == "" || table == "" || strings.ContainsAny(text, "*\\`'\";") {
		return PolledTable{}, errors.New("write the name as schema.table, without quotes or patterns, and put commas between names")
	}
	return PolledTable{Schema: schema, Table: table}, nil
}

func parsePolledColumn(text string) (polledColumn, error) {
	if table, column, found := strings.Cut(text, ":"); found {
		return polledColumn{trim(table), trim(column)}, nil
	}
	return polledColumn{column: text}, nil
}

// sqlToQueryEnd matches up to a semicolon that is outside quotes and comments.
var sqlToQueryEnd = regexp.MustCompile(`^(?s)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|` + "`[^`]*`" + `|/\*.*?\*/|(?:--\s|#)[^\n]*|[^;])*`)

func parsePolledQueries(text string) (queries []PolledTable, err error) {
	for {
		if text = strings.TrimLeft(text, " \t\r\n;"); text == "" {
			return queries, nil
		}
		name, rest, _ := strings.Cut(text, ":")
		sql := sqlToQueryEnd.FindString(rest)
		query, err := parsePolledName(trim(name))
		if query.Query = strings.TrimSpace(sql); err != nil || query.Query == "" || strings.ContainsAny(query.name(), " \t\n") {
			return nil, fmt.Errorf("query %d needs a table name for its rows; write schema.name: SELECT and the rest", len(queries)+1)
		}
		queries, text = append(queries, query), rest[len(sql):]
	}
}

func (r *resolver) finishPoll() error {
	tables := slices.Concat(r.poll.tables, r.poll.queries)
	if len(tables) > maxPolled {
		return r.entry(keyPollTables).fail(fmt.Errorf("the limit is %d tables and queries; move some to another destination", maxPolled))
	}
	for i := range tables {
		t := &tables[i]
		if slices.ContainsFunc(tables[:i], func(earlier PolledTable) bool { return earlier.name() == t.name() }) {
			return r.entry(keyPollQueries).fail(fmt.Errorf("%s is polled twice; give the query another name", t.name()))
		}
		t.Incrementing, t.Timestamp = columnFor(*t, r.poll.incrementing), columnFor(*t, r.poll.timestamp)
	}
	if in := &r.instance; tables != nil && (in.Filter.DropRows || in.Filter.DropInserts) {
		return r.entry(keyPollTables).fail(errors.New("polled rows are inserts, which the destination drops; turn off canal.instance.filter.rows and filter.dml.insert"))
	}
	if r.instance.Poll.Tables = tables; tables == nil {
		r.instance.Poll = Poll{}
	}
	return errors.Join(r.checkPolledColumns(keyPollIncrementing, r.poll.incrementing), r.checkPolledColumns(keyPollTimestamp, r.poll.timestamp))
}

func columnFor(table PolledTable, columns []polledColumn) (column string) {
	for _, c := range columns {
		if c.table == table.name() {
			return c.column
		} else if c.table == "" {
			column = c.column
		}
	}
	return column
}

func (r *resolver) checkPolledColumns(key string, columns []polledColumn) error {
	for i, c := range columns {
		switch {
		case !slices.ContainsFunc(r.instance.Poll.Tables, func(t PolledTable) bool { return c.table == "" || c.table == t.name() }):
			return r.entry(key).fail(fmt.Errorf("item %d is for no table in %s or %s; correct it, or remove it", i+1, keyPollTables, keyPollQueries))
		case slices.ContainsFunc(columns[:i], func(earlier polledColumn) bool { return earlier.table == c.table }):
			return r.entry(key).fail(fmt.Errorf("item %d is a second column for the same tables; keep one, or poll a query that combines them", i+1))
		}
	}
	return nil
}
