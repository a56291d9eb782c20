// Package javafloat writes numbers as Float.toString and Double.toString do in JDK 17, byte for byte.
// Their text always reads back as the same number, but is not always the shortest or the nearest that does.
package javafloat

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
)

// Append appends the text of f, which is a float32 if bitSize is 32 and a float64 if it is 64.
func Append(dst []byte, f float64, bitSize int) []byte {
	if math.IsNaN(f) {
		return append(dst, "NaN"...)
	}
	if math.Signbit(f) {
		dst, f = append(dst, '-'), -f
	}
	switch {
	case f == 0:
		return append(dst, "0.0"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case f >= 1 && f < 1e7: // none of Java's habits shows here
		if f == math.Trunc(f) {
			return append(strconv.AppendInt(dst, int64(f), 10), ".0"...)
		}
		return strconv.AppendFloat(dst, f, 'f', -1, bitSize)
	}
	var d decimal
	switch b := split(f, bitSize); {
	case b.shift >= 0 && b.top < 63:
		d.setWhole(b)
	default:
		d.setFraction(b, f, bitSize)
	}
	return d.appendTo(dst)
}

// binary is the number odd × 2^shift.
type binary struct {
	odd   uint64
	shift int
	top   int // the weight of the highest bit
	ulp   int // the weight of the lowest bit that the format has
	// subnormal numbers have fewer bits than the format's precision.
	subnormal bool
}

func split(f float64, bitSize int) binary {
	precision, least := 53, -1074
	if bitSize == 32 {
		precision, least = 24, -149
	}
	fraction, exponent := math.Frexp(f)
	mantissa := uint64(fraction * (1 << 53))
	zeros := bits.TrailingZeros64(mantissa)
	return binary{
		odd: mantissa >> zeros, shift: exponent - 53 + zeros, top: exponent - 1,
		ulp: max(exponent-precision, least), subnormal: exponent-precision < least,
	}
}

// decimal is the number d.ddd × 10^exponent.
type decimal struct {
	digits   [32]byte
	count    int
	exponent int
}

// setWhole keeps all digits of a whole number but those that weigh less than a quarter of its last bit.
func (d *decimal) setWhole(b binary) {
	n, unit := b.odd<<b.shift, uint64(1)
	for b.ulp > 2 && unit*10 <= 1<<(b.ulp-2) {
		unit *= 10
	}
	text := strconv.AppendUint(d.digits[:0], (n+unit/2)/unit*unit, 10)
	d.count, d.exponent = len(bytes.TrimRight(text, "0")), len(text)-1
}

func (d *decimal) setShortest(f float64, bitSize int) {
	text := strconv.AppendFloat(d.digits[:0], f, 'e', -1, bitSize)
	e := bytes.LastIndexByte(text, 'e')
	for _, digit := range text[e+2:] {
		d.exponent = d.exponent*10 + int(digit-'0')
	}
	if text[e+1] == '-' {
		d.exponent = -d.exponent
	}
	d.count = 1 + copy(text[1:], text[min(2, e):e])
}

func (d *decimal) appendTo(dst []byte) []byte {
	digits := d.digits[:d.count]
	switch point := d.exponent + 1; {
	case d.exponent < -3 || d.exponent >= 7:
		dst = appendFraction(append(dst, digits[0]), digits[1:])
		return strconv.AppendInt(append(dst, 'E'), int64(d.exponent), 10)
	case point <= 0:
		return append(append(dst, "0.00"[:2-point]...), digits...)
	case point >= len(digits):
		return append(append(append(dst, digits...), "000000"[:point-len(digits)]...), ".0"...)
	default:
		return appendFraction(append(dst, digits[:point]...), digits[point:])
	}
}

func appendFraction(dst, digits []byte) []byte {
	if len(digits) == 0 {
		return append(dst, ".0"...)
	}
	return append(append(dst, '.'), digits...)
}
