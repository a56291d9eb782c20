package change

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// UnsignedDigits is the precision of a decimal that holds any BIGINT UNSIGNED.
const UnsignedDigits = 20

// wide is a number in two's complement, lowest word first. It has room for maxDecimalDigits.
type wide [5]uint64

func (w *wide) multiplyAdd(factor, carry uint64) {
	for i, word := range w {
		high, low := bits.Mul64(word, factor)
		w[i], carry = bits.Add64(low, carry, 0)
		carry += high
	}
}

func (w *wide) negate() {
	for i, borrow := 0, uint64(0); i < len(w); i++ {
		w[i], borrow = bits.Sub64(0, w[i], borrow)
	}
}

// appendTo uses the fewest bytes that keep the sign.
func (w *wide) appendTo(dst []byte) []byte {
	top, sign := len(w)-1, uint64(int64(w[len(w)-1])>>63)
	for top > 0 && w[top] == sign && w[top-1]>>63 == sign>>63 {
		top--
	}
	dst = appendBig(dst, w[top], uint8(bits.Len64(w[top]^sign)/8+1))
	for top--; top >= 0; top-- {
		dst = binary.BigEndian.AppendUint64(dst, w[top])
	}
	return dst
}

// AppendUnscaled appends the digits of a DECIMAL or an unsigned integer as one number, in the fewest bytes of big-endian two's complement.
func (im *Image) AppendUnscaled(dst []byte, i int) ([]byte, error) {
	var n wide
	f := &im.reader.table.fields[i]
	if f.form != formDecimal {
		low, _ := im.Integer(i)
		n[0] = uint64(low)
		return n.appendTo(dst), nil
	}
	g := groupsOf(im.raw(i))
	for whole := f.size - f.scale; whole > 0; {
		digits := (whole-1)%groupDigits + 1
		n.multiplyAdd(powersOfTen[digits], g.next(digits))
		whole -= digits
	}
	for fraction := f.scale; fraction > 0; {
		digits := min(fraction, groupDigits)
		n.multiplyAdd(powersOfTen[digits], g.next(digits))
		fraction -= digits
	}
	if g.invalid {
		return dst, im.reader.table.columnError(i, errDecimal)
	}
	if g.invert != 0 {
		n.negate()
	}
	return n.appendTo(dst), nil
}

// AppendFixed appends a number with every digit of its scale, which Canal's text may lack.
func (im *Image) AppendFixed(dst []byte, i int) ([]byte, error) {
	out, err := im.AppendText(dst, i)
	for digits := len(out) - bytes.LastIndexByte(out, '.') - 1; err == nil && digits < int(im.reader.table.fields[i].scale); digits++ {
		out = append(out, '0')
	}
	return out, err
}
