package entry

import (
	"slices"

	"github.com/canal-server/canal-server/internal/change"
	canalpb "github.com/canal-server/canal-server/proto"
)

// largeRow is the size from which it pays to measure a row before writing it.
const largeRow = 16 << 10

func (e *Encoder) appendRowChange(dst []byte, ev *change.Event, eventType canalpb.EventType) ([]byte, error) {
	e.rows.Open(ev)
	out, err := e.appendRows(dst, ev, eventType)
	if readErr := e.rows.Close(); err == nil {
		err = readErr
	}
	if err != nil {
		return dst, err
	}
	return out, nil
}

// appendRows has to write the count and the size of the rows before the rows themselves.
// It guesses both from the first row, and the rows move only if the truth takes another number of bytes.
func (e *Encoder) appendRows(dst []byte, ev *change.Event, eventType canalpb.EventType) (_ []byte, err error) {
	t := change.Derive(ev.Table, newTemplate)
	e.before = slices.Grow(e.before[:0], len(t.columns))[:len(t.columns)]
	unread := e.rows.Unread()
	if !e.rows.Next() {
		return dst, nil
	}
	rowBytes := unread - e.rows.Unread()
	guess := e.guessRow(t, ev.Kind, rowBytes)
	o := opening{entryType: canalpb.EntryType_ROWDATA, eventType: eventType, names: t.names, rows: 1}
	if rowBytes < unread {
		o.rows = unread / rowBytes
	}
	o.storeSize = o.rows * guess

	start := len(dst)
	dst = e.appendOpening(dst, ev, &o)
	store := len(dst)
	dst = append(appendNumber(dst, tagTableID, ev.ID), tagChangeType, byte(eventType), tagIsDDL, 0)
	for o.rows = 1; ; o.rows++ {
		if dst, err = e.appendRow(dst, ev, t, guess); err != nil {
			return nil, err
		}
		if unread = e.rows.Unread(); !e.rows.Next() {
			break
		}
		guess = e.guessRow(t, ev.Kind, unread-e.rows.Unread())
	}
	o.storeSize = len(dst) - store
	e.opening = e.appendOpening(e.opening[:0], ev, &o)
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
	return size + e.rows.Before.TextSize() + e.rows.After.TextSize()
}

// written places a column, and the text inside it, in the output.
type written struct{ start, text, textEnd, end int }

func (e *Encoder) appendRow(dst []byte, ev *change.Event, t *template, guess int) (_ []byte, err error) {
	r := &e.rows
	dst, length := appendGap(append(slices.Grow(dst, guess), tagRow), guess)
	for n := range t.columns {
		if c := &t.columns[n]; r.Before.Has(int(c.index)) {
			if dst, e.before[n], err = appendColumn(dst, ev.Table, t, c, &r.Before); err != nil {
				return nil, err
			}
		}
	}
	for n := range t.columns {
		c := &t.columns[n]
		i := int(c.index)
		if !r.After.Has(i) {
			continue
		}
		start, old := len(dst), e.before[n]
		if r.Untouched(i) {
			dst = append(dst, dst[old.start:old.end]...)
		} else {
			var w written
			if dst, w, err = appendColumn(dst, ev.Table, t, c, &r.After); err != nil {
				return nil, err
			}
			same := r.Before.Has(i) && !r.Before.IsNull(i) && !r.After.IsNull(i) && string(dst[old.text:old.textEnd]) == string(dst[w.text:w.textEnd])
			if !same && !c.surrogate {
				markUpdated(dst, w, r.After.IsNull(i))
			}
		}
		dst[start] = tagAfter
	}
	return length.fill(dst, 0), nil
}

func markUpdated(dst []byte, w written, null bool) {
	at := w.text - 3
	if !null {
		at -= sizeOfBytes(w.textEnd-w.text) - (w.textEnd - w.text)
	}
	dst[at] = 1
}

func appendColumn(dst []byte, table *change.Table, t *template, c *column, im *change.Image) (_ []byte, w written, err error) {
	i := int(c.index)
	w.start = len(dst)
	if c.typeVaries {
		dst = appendHead(dst, table, i, im.SQLType(i))
	} else {
		dst = append(dst, t.text[c.head:c.tail]...)
	}
	w.text = len(dst)
	if im.IsNull(i) {
		dst[w.text-isNullFromEnd] = 1
		w.text -= valueFromEnd
		dst = dst[:w.text]
		w.textEnd = w.text
	} else {
		if dst, err = im.AppendText(dst, i); err != nil {
			return nil, w, err
		}
		n := len(dst) - w.text
		dst = gap{w.text - 1, w.text}.fill(dst, 0)
		w.text, w.textEnd = len(dst)-n, len(dst)
	}
	dst = append(dst, t.text[c.tail:c.end]...)
	n := len(dst)
	dst = gap{w.start + 1, w.start + 2}.fill(dst, 0)
	w.text, w.textEnd, w.end = w.text+len(dst)-n, w.textEnd+len(dst)-n, len(dst)
	return dst, w, nil
}
