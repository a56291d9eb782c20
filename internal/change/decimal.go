package change

import "fmt"

// A DECIMAL is stored as big-endian groups of nine digits, counted outwards from the point, so the first and the
// last group may be shorter. The top bit is set for a positive number, and a negative one has all bits inverted.
const (
	groupDigits      = 9
	maxDecimalDigits = 81 // a column has at most 65, but a computed value inside JSON may have more
)

var (
	groupWidths = [groupDigits + 1]uint8{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}

	errDecimal = fmt.Errorf("%w: not a DECIMAL", ErrMalformed)
)

func decimalWidth(precision, scale uint8) int {
	whole := precision - scale
	return int(whole/groupDigits*4 + groupWidths[whole%groupDigits] + scale/groupDigits*4 + groupWidths[scale%groupDigits])
}

// decimalGroups reads the groups of a DECIMAL in turn.
type decimalGroups struct {
	rest    []byte
	invert  uint32 // all ones for a negative number
	flip    uint32 // what to invert in the next group, aligned to the top
	invalid bool
}

func groupsOf(raw []byte) decimalGroups {
	g := decimalGroups{rest: raw}
	if raw[0] < 0x80 {
		g.invert = 1<<32 - 1
	}
	g.flip = g.invert ^ 1<<31
	return g
}

func (g *decimalGroups) next(digits uint8) uint64 {
	width := groupWidths[digits]
	n := bigEndian(g.rest[:width]) ^ uint64(g.flip>>((32-8*width)&31))
	g.rest, g.flip = g.rest[width:], g.invert
	g.invalid = g.invalid || n >= powersOfTen[digits]
	return n
}

// appendDecimal follows Canal, which leaves out a short last group that is zero: 1.50, but 1.0 for 1.00.
func appendDecimal(dst, raw []byte, precision, scale uint8) ([]byte, error) {
	g := groupsOf(raw)
	if g.invert != 0 {
		dst = append(dst, '-')
	}

	var leading uint64
	whole := precision - scale
	for whole > 0 && leading == 0 {
		digits := (whole-1)%groupDigits + 1
		leading, whole = g.next(digits), whole-digits
	}
	for dst = appendUint(dst, leading); whole > 0; whole -= groupDigits {
		dst = appendPadded(dst, g.next(groupDigits), groupDigits)
	}

	if scale > 0 {
		dst = append(dst, '.')
	}
	for range scale / groupDigits {
		dst = appendPadded(dst, g.next(groupDigits), groupDigits)
	}
	if digits := scale % groupDigits; digits > 0 {
		if last := g.next(digits); last != 0 {
			dst = appendPadded(dst, last, int(digits))
		} else if scale < groupDigits {
			dst = append(dst, '0')
		}
	}
	if g.invalid {
		return dst, errDecimal
	}
	return dst, nil
}

// AppendDecimal appends Canal's text for a DECIMAL that is not a column's, and so may have any size.
func AppendDecimal(dst, raw []byte, precision, scale int) ([]byte, error) {
	if precision < 1 || precision > maxDecimalDigits || scale > precision || len(raw) != decimalWidth(uint8(precision), uint8(scale)) {
		return dst, errDecimal
	}
	return appendDecimal(dst, raw, uint8(precision), uint8(scale))
}
