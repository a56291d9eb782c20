package change

import (
	"math"
	"unicode/utf8"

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
	case formBytes:
		return charset.AppendCodePoints(dst, raw), nil
	case formBinary: // the binlog drops the zeros that end it
		return append(charset.AppendCodePoints(dst, raw), make([]byte, max(int(f.size)-len(raw), 0))...), nil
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
		dst, err = r.appendCompressed(dst, raw, f)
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

// TextSize estimates the length of the text of the columns that are not withheld, so that room for a large row
// can be made once. It reads every value, and is exact for long bytes and UTF-8.
func (im *Image) TextSize() int {
	size, t := 0, im.reader.table
	for i, f := range t.fields {
		if t.Columns[i].Withheld {
			continue
		}
		raw := im.raw(i)
		size += len(raw)
		switch {
		case f.form == formBytes:
			size += countNonASCII(raw)
		case f.form == formText && t.Columns[i].Charset != "utf8mb4":
			size += countNonASCII(raw)
		case im.cells[i].state == diffs:
			size += len(im.reader.Before.raw(i))
		}
	}
	return size
}

func countNonASCII(text []byte) (n int) {
	for _, b := range text {
		n += int(b / utf8.RuneSelf)
	}
	return n
}
