// Package text writes events for people: a line for each row or statement. Nothing in it can steer a terminal.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/entry"
)

// Encoder is for one goroutine.
type Encoder struct {
	rows           change.RowReader
	opening, value []byte
}

// Append appends an event's lines, without the last line break. On an error it returns dst as it was.
func (e *Encoder) Append(dst []byte, ev *change.Event) ([]byte, error) {
	switch {
	case ev.Kind == change.Query:
		return append(appendOpening(dst, ev), " "+printable(strings.Join(strings.Fields(ev.Statement.SQL), " "))...), nil
	case ev.HasRows():
		return e.rows.Read(dst, ev, e.appendRows)
	}
	return dst, nil
}

func appendOpening(dst []byte, ev *change.Event) []byte {
	schema, table := ev.Names()
	return fmt.Appendf(dst, "%s %s %-6s %s", time.Unix(int64(ev.Time), 0).Format(time.DateTime), printable(ev.Position().String()),
		entry.TypeOf(ev), printable(strings.Trim(schema+"."+table, ".")))
}

func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

// labels go before the values of a table's columns. That of a withheld one is empty.
type labels []string

func newLabels(table *change.Table) *labels {
	all := make(labels, len(table.Columns))
	for i := range all {
		if column := &table.Columns[i]; !column.Withheld {
			all[i] = " " + printable(column.Name) + "="
		}
	}
	return &all
}

func (e *Encoder) appendRows(dst []byte, ev *change.Event) (_ []byte, err error) {
	labels := *change.Derive(ev.Table, newLabels)
	for e.opening = appendOpening(e.opening[:0], ev); ; dst = append(dst, '\n') {
		dst = append(dst, e.opening...)
		for i, label := range labels {
			if dst, err = e.appendColumn(dst, label, i); err != nil {
				return nil, err
			}
		}
		if !e.rows.Next() {
			return dst, nil
		}
	}
}

// appendColumn shows both values of a column that an update changed.
func (e *Encoder) appendColumn(dst []byte, label string, i int) (_ []byte, err error) {
	latest := e.rows.Latest(i)
	if latest == nil || label == "" {
		return dst, nil
	}
	dst = append(dst, label...)
	if e.rows.Before.Has(i) && e.rows.After.Has(i) && !e.rows.Untouched(i) {
		if dst, err = e.appendValue(dst, &e.rows.Before, i); err != nil {
			return nil, err
		}
		dst = append(dst, "→"...)
	}
	return e.appendValue(dst, latest, i)
}

func (e *Encoder) appendValue(dst []byte, image *change.Image, i int) (_ []byte, err error) {
	if image.IsNull(i) {
		return append(dst, "NULL"...), nil
	}
	if e.value, err = image.AppendText(e.value[:0], i); err != nil {
		return nil, err
	}
	return appendUnambiguous(dst, e.value), nil
}

// appendUnambiguous quotes a value as Go does, if it must be. Only one that needs escapes takes the slow way.
func appendUnambiguous(dst, value []byte) []byte {
	quoted := len(value) == 0 || string(value) == "NULL"
	for _, r := range string(value) {
		switch {
		case r == ' ' || r == '→':
			quoted = true
		case r == '"' || r == '\\' || r < ' ' || r > '~' && !isHan(r) && (!unicode.IsGraphic(r) || unicode.IsSpace(r)):
			return strconv.AppendQuoteToGraphic(dst, string(value))
		}
	}
	if quoted {
		return append(append(append(dst, '"'), value...), '"')
	}
	return append(dst, value...)
}

func isHan(r rune) bool { return r >= 0x4e00 && r <= 0x9fff }
