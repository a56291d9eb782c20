// Package text writes events for people: a line for each row or statement. Nothing in it can steer a terminal.
package text

import (
	"bytes"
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
	rows  change.RowReader
	value []byte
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

func (e *Encoder) appendRows(dst []byte, ev *change.Event) (_ []byte, err error) {
	for opening := appendOpening(nil, ev); ; dst = append(dst, '\n') {
		dst = append(dst, opening...)
		for i := range ev.Table.Columns {
			if dst, err = e.appendColumn(dst, &ev.Table.Columns[i], i); err != nil {
				return nil, err
			}
		}
		if !e.rows.Next() {
			return dst, nil
		}
	}
}

// appendColumn shows both values of a column that an update changed.
func (e *Encoder) appendColumn(dst []byte, column *change.Column, i int) (_ []byte, err error) {
	latest := e.rows.Latest(i)
	if latest == nil || column.Withheld {
		return dst, nil
	}
	dst = append(dst, " "+printable(column.Name)+"="...)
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
	ambiguous := func(r rune) bool { return !unicode.IsGraphic(r) || unicode.IsSpace(r) || r == '"' || r == '→' }
	if len(e.value) == 0 || string(e.value) == "NULL" || bytes.ContainsFunc(e.value, ambiguous) {
		return strconv.AppendQuoteToGraphic(dst, string(e.value)), nil
	}
	return append(dst, e.value...), nil
}
