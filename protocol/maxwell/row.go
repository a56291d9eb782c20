package maxwell

import (
	"bytes"
	"strconv"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/jsontext"
)

func (e *Encoder) appendValue(dst []byte) (_ []byte, err error) {
	if e.template == nil {
		return e.appendEffect(dst), nil
	}
	dst = append(dst, e.head...)
	switch part := e.ev.Part; {
	case part == nil || e.OmitCommitInfo:
	case part.Last && e.rows.Unread() == 0:
		dst = append(dst, `,"commit":true`...)
	case !e.OmitRowOffset:
		dst = strconv.AppendInt(append(dst, `,"xoffset":`...), part.FirstRow+int64(e.rows.Count)-1, 10)
	}
	if dst = append(dst, e.tail...); !e.ev.HasRows() {
		return append(dst, `,"data":{}}`...), nil
	}
	if e.KeyValues {
		dst = e.appendName(dst, "primary_key")
		start := len(dst)
		if dst, err = e.appendKeyParts(dst, func(*keyPart) string { return "," }, ""); err != nil {
			return nil, err
		}
		dst = jsontext.CloseArray(dst, start)
	}
	if e.KeyColumns {
		dst = append(e.appendName(dst, "primary_key_columns"), e.template.keyColumns...)
	}
	return e.appendRow(append(dst, `,"data":`...))
}

func (e *Encoder) appendRow(dst []byte) (_ []byte, err error) {
	data, before, isUpdate := &e.rows.After, &e.rows.Before, e.ev.Kind == change.Update
	if e.ev.Kind == change.Delete {
		data = before
	}
	opening, changed := len(dst), false
	e.old = e.old[:0]
	for i := range e.template.shown {
		c, start := &e.template.shown[i], len(dst)
		if !data.Has(c.index) {
			continue
		}
		if c.class == number && !data.IsNull(c.index) { // the most common value is spared two calls
			dst, err = data.AppendText(append(dst, c.name...), c.index)
		} else {
			dst, err = e.appendMember(dst, c, data)
		}
		if err != nil {
			return nil, err
		}
		if !isUpdate || e.rows.Untouched(c.index) || !before.Has(c.index) {
			continue
		}
		kept := len(e.old)
		if e.old, err = e.appendMember(e.old, c, before); err != nil {
			return nil, err
		}
		if bytes.Equal(e.old[kept:], dst[start:]) {
			e.old = e.old[:kept]
		} else {
			changed = true
		}
	}
	for i := 0; isUpdate && !data.IsFull() && i < len(e.template.shown); i++ {
		if c := &e.template.shown[i]; e.rows.Latest(c.index) == before {
			if dst, err = e.appendMember(dst, c, before); err != nil {
				return nil, err
			}
		}
	}
	if dst = jsontext.CloseObject(dst, opening); changed {
		e.old = jsontext.CloseObject(e.old, 0)
		dst = append(append(dst, `,"old":`...), e.old...)
	}
	return append(dst, '}'), nil
}

func (e *Encoder) appendMember(dst []byte, c *column, image *change.Image) ([]byte, error) {
	out, err := e.texts.appendJSON(append(dst, c.name...), c, image)
	// A JSON document that is null is a value.
	if e.OmitNulls && err == nil && string(out[len(dst)+len(c.name):]) == "null" && (c.class != document || image.IsNull(c.index)) {
		return out[:len(dst)], nil
	}
	return out, err
}
