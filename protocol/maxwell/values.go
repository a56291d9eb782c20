package maxwell

import (
	"bytes"
	"encoding/base64"
	"math/bits"
	"strings"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/jsontext"
	"github.com/canal-server/canal-server/protocol/record"
)

// A class is one way to write a value.
type class uint8

const (
	number class = iota
	decimal
	year
	document
	set

	// The values of the remaining classes are in quotes.
	clock
	date
	binary
	shape
	text
	enum
)

var classes = map[string]class{
	"decimal": decimal, "year": year, "json": document, "set": set, "enum": enum, "time": clock, "date": date, "datetime": date, "timestamp": date,
}

func classOf(table *change.Table, i int) class {
	switch c, special := classes[table.Columns[i].Type]; {
	case special:
		return c
	case change.IsSpatial(table.Columns[i].Type):
		return shape
	case table.HoldsBytes(i):
		return binary
	case table.MayHoldAnyText(i):
		return text
	}
	return number
}

// Texts gives values as Maxwell's filter and partitioning see them. Its zero value is ready.
type Texts struct {
	nullZeroDates bool
	text, bytes   []byte
}

// Of returns the text of column i, which the image must have. It is valid until the next call.
func (t *Texts) Of(table *change.Table, image *change.Image, i int) (_ []byte, isNull bool, err error) {
	t.text, isNull, err = t.appendText(record.Reuse(t.text), &templateOf(table, false).all[i], image)
	return t.text, isNull, err
}

func (t *Texts) appendJSON(dst []byte, c *column, image *change.Image) (out []byte, err error) {
	var isNull bool
	switch {
	case image.IsNull(c.index):
		isNull = true
	case c.class == number:
		return image.AppendText(dst, c.index)
	case c.class == text:
		out, err = image.AppendText(append(dst, '"'), c.index)
		return jsontext.CloseString(out, len(dst), err)
	case c.class == set:
		labels, err := c.chosen(image)
		return appendStrings(dst, labels), err
	case c.class < clock:
		out, isNull, err = t.appendText(dst, c, image)
	default:
		if out, isNull, err = t.appendText(append(dst, '"'), c, image); c.class == enum && err == nil {
			out = jsontext.EscapeFrom(out, len(dst)+1)
		}
		out = append(out, '"')
	}
	if isNull {
		return append(dst, "null"...), nil
	}
	return out, err
}

// appendText appends a value without quotes or escapes, and nothing for one that counts as null.
func (t *Texts) appendText(dst []byte, c *column, image *change.Image) (out []byte, isNull bool, err error) {
	if image.IsNull(c.index) {
		return dst, true, nil
	}
	switch c.class {
	case enum:
		n := image.Choice(c.index)
		if n == 0 {
			return dst, true, nil
		} else if n > uint64(len(c.labels)) {
			return dst, false, c.errNoLabel()
		}
		return append(dst, c.labels[n-1]...), false, nil
	case set:
		labels, err := c.chosen(image)
		return append(dst, "["+strings.Join(labels, ", ")+"]"...), false, err
	case decimal:
		out, err = image.AppendFixed(dst, c.index)
		return out, false, err
	case binary, shape:
		if t.bytes, err = image.AppendBytes(t.bytes[:0], c.index); err != nil || c.class == binary {
			return base64.StdEncoding.AppendEncode(dst, t.bytes), false, err
		}
		out, ok := appendShape(dst, t.bytes)
		if !ok {
			err = change.Haltf("column %s holds a geometry that cannot be read; add it to canal.instance.filter.black.field, and restart", c.path)
		}
		return out, false, err
	}
	if out, err = image.AppendText(dst, c.index); err != nil {
		return dst, false, err
	}
	switch value := out[len(dst):]; c.class {
	case year:
		if value[0] == '0' {
			out = out[:len(dst)+1]
		}
	case document:
		out = out[:len(dst)+jsontext.Compact(value)]
	case date:
		if t.nullZeroDates && bytes.HasPrefix(value, []byte("0000-00-00")) {
			return dst, true, nil
		}
	}
	return out, false, nil
}

func (c *column) chosen(image *change.Image) (labels []string, err error) {
	for rest := image.Choice(c.index); rest != 0; rest &= rest - 1 {
		n := bits.TrailingZeros64(rest)
		if n >= len(c.labels) {
			return nil, c.errNoLabel()
		}
		labels = append(labels, c.labels[n])
	}
	return labels, nil
}

func (c *column) errNoLabel() error {
	return change.Haltf("column %s: %w", c.path, change.ErrNoLabel)
}
