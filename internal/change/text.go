package change

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"

	"github.com/canal-server/canal-server/internal/change/charset"
	"github.com/canal-server/canal-server/internal/change/javafloat"
)

// AppendText appends Canal's text for column i, which is always valid UTF-8.
// The image must have the column, and it must not be NULL.
func (im *Image) AppendText(dst []byte, i int) (_ []byte, err error) {
	r := im.reader
	f, raw := &r.table.fields[i], im.raw(i)
	switch f.form {
	case formSigned:
		return appendInt(dst, signed(raw)), nil
	case formUnsigned, formSet:
		return appendUint(dst, littleEndian(raw)), nil
	case formBit:
		return appendUint(dst, bigEndian(raw)), nil
	case formFloat:
		return javafloat.Append(dst, float64(math.Float32frombits(uint32(littleEndian(raw)))), 32), nil
	case formDouble:
		return appendDouble(dst, raw), nil
	case formYear:
		return appendYear(dst, raw[0]), nil
	case formText:
		return r.table.charsets[f.size].AppendUTF8(dst, raw), nil
	case formBytes, formBinary:
		return im.AppendSpelt(dst, i, charset.CodePoints)
	case formDecimal:
		dst, err = appendDecimal(dst, raw, f.size, f.scale)
	case formDate:
		dst, err = appendDate(dst, raw)
	case formTime:
		dst, err = appendTime(dst, raw, f.scale)
	case formDatetime:
		dst, err = appendDatetime(dst, raw, f.scale)
	case formTimestamp:
		dst, err = r.appendTimestamp(dst, raw, f.scale)
	case formOldTime:
		dst, err = appendOldTime(dst, raw, f.scale)
	case formOldDatetime:
		dst, err = appendOldDatetime(dst, raw, f.scale)
	case formOldTimestamp:
		dst, err = r.appendOldTimestamp(dst, raw, f.scale)
	case formCompressed:
		if r.table.HoldsBytes(i) {
			return im.AppendSpelt(dst, i, charset.CodePoints)
		}
		raw, err = r.inflater.inflate(raw)
		dst = r.table.charsets[f.size].AppendUTF8(dst, raw)
	case formJSON:
		dst, err = im.appendDocument(dst, i)
	case formUUID, formInet4, formInet6:
		dst, err = appendAddress(dst, raw, f.form)
	}
	if err != nil {
		return dst, r.table.columnError(i, err)
	}
	return dst, nil
}

func appendDouble(dst, raw []byte) []byte {
	return javafloat.Append(dst, math.Float64frombits(littleEndian(raw)), 64)
}

// TextSize estimates the length of column i's text, so that room for a long value can be made before it is written.
// It is exact for long bytes and UTF-8, and zero if the column is absent or NULL.
func (im *Image) TextSize(i int) int {
	raw, t := im.raw(i), im.reader.table
	switch f := t.fields[i].form; {
	case im.cells[i].state == diffs:
		return len(raw) + len(im.reader.Before.raw(i))
	case f == formBytes, f == formText && !strings.HasPrefix(t.Columns[i].Charset, "utf8"):
		return len(raw) + countNonASCII(raw)
	}
	return len(raw)
}

func countNonASCII(text []byte) (n int) {
	const topBits = 0x8080808080808080
	for ; len(text) >= 8; text = text[8:] {
		n += bits.OnesCount64(binary.LittleEndian.Uint64(text) & topBits)
	}
	n += bits.OnesCount64(littleEndian(text) & topBits)
	return n
}

// MayHoldAnyText reports whether column i's text can have more than digits, signs and the punctuation of times.
func (t *Table) MayHoldAnyText(i int) bool { return t.fields[i].form.hasLength() }
