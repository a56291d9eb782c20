package entry

import (
	"bytes"
	"slices"

	"github.com/canal-server/canal-server/internal/change"
	canalpb "github.com/canal-server/canal-server/proto"
)

const (
	// largeRow is the size from which it pays to measure a row before writing it.
	largeRow = 16 << 10
	// rowSlack covers what a measure leaves out, so that a huge row is not copied to make room for its last bytes.
	rowSlack = 1 << 10
)

// appendRows has to write the count and the size of the rows before the rows themselves.
// It guesses both from the first row, and the rows move only if the truth takes another number of bytes.
func (e *Encoder) appendRows(dst []byte, ev *change.Event) (_ []byte, err error) {
	t := change.Derive(ev.Table, newTemplate)
	e.before = slices.Grow(e.before[:0], len(t.columns))[:len(t.columns)]
	eventType, rowBytes := TypeOf(ev), len(e.rows.Row())
	unread := rowBytes + e.rows.Unread()
	guess := e.guessRow(t, ev.Kind, rowBytes)
	o := opening{entryType: canalpb.EntryType_ROWDATA, eventType: eventType, names: t.names, rows: 1}
	if rowBytes < unread {
		o.rows = unread / rowBytes
	}
	o.storeSize = o.rows * guess

	start := len(dst)
	header := e.buildHeader(ev, &o)
	dst = o.appendAround(dst, header)
	store := len(dst)
	dst = append(appendNumber(dst, tagTableID, ev.ID), tagChangeType, byte(eventType), tagIsDDL, 0)
	for {
		if dst, err = e.appendRow(dst, ev, t, guess); err != nil {
			return nil, err
		}
		if !e.rows.Next() {
			break
		}
		guess = e.guessRow(t, ev.Kind, len(e.rows.Row()))
	}
	if o.storeSize = len(dst) - store; o.rows != e.rows.Count {
		o.rows = e.rows.Count
		header = e.buildHeader(ev, &o)
	}
	e.opening = o.appendAround(e.opening[:0], header)
	return slices.Replace(dst, start, store, e.opening...), nil
}

// guessRow estimates the size of the current row, which took rowBytes in the binlog.
func (e *Encoder) guessRow(t *template, kind change.Kind, rowBytes int) int {
	size := len(t.text)
	if kind == change.Update {
		size *= 2
	}
	if rowBytes < largeRow {
		return size + rowBytes
	}
	for _, c := range t.columns {
		size += e.rows.Before.TextSize(int(c.index)) + e.rows.After.TextSize(int(c.index))
	}
	return size
}

// written is the place of a column in the output.
type written struct{ start, end int }

func (e *Encoder) appendRow(dst []byte, ev *change.Event, t *template, guess int) (_ []byte, err error) {
	dst, length := appendGap(append(slices.Grow(dst, guess+rowSlack), tagRow), guess)
	switch ev.Kind {
	case change.Insert:
		dst, err = e.appendInserted(dst, t)
	case change.Delete:
		dst, err = e.appendBefore(dst, t)
	default:
		if dst, err = e.appendBefore(dst, t); err == nil {
			dst, err = e.appendAfter(dst, t)
		}
	}
	if err != nil {
		return nil, err
	}
	return length.fill(dst), nil
}

func (e *Encoder) appendBefore(dst []byte, t *template) (_ []byte, err error) {
	for n := range t.columns {
		c, start := &t.columns[n], len(dst)
		if e.rows.Before.Has(int(c.index)) {
			if dst, _, err = t.appendColumn(dst, c, &e.rows.Before); err != nil {
				return nil, err
			}
		}
		e.before[n] = written{start, len(dst)}
	}
	return dst, nil
}

func (e *Encoder) appendInserted(dst []byte, t *template) (_ []byte, err error) {
	for n := range t.columns {
		c, start := &t.columns[n], len(dst)
		var updated int
		if !e.rows.After.Has(int(c.index)) {
			continue
		}
		if dst, updated, err = t.appendColumn(dst, c, &e.rows.After); err != nil {
			return nil, err
		}
		dst[start], dst[updated] = tagAfter, c.whenUpdated
	}
	return dst, nil
}

func (e *Encoder) appendAfter(dst []byte, t *template) (_ []byte, err error) {
	for n := range t.columns {
		c, start := &t.columns[n], len(dst)
		var updated int
		if !e.rows.After.Has(int(c.index)) {
			continue
		}
		before := dst[e.before[n].start:e.before[n].end]
		if e.rows.Untouched(int(c.index)) {
			dst = append(dst, before...)
		} else if dst, updated, err = t.appendColumn(dst, c, &e.rows.After); err != nil {
			return nil, err
		} else if !bytes.Equal(dst[start:], before) {
			dst[updated] = c.whenUpdated
		}
		dst[start] = tagAfter
	}
	return dst, nil
}
