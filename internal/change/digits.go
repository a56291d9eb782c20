package change

import (
	"encoding/binary"
	"math/bits"
)

// Most of a row is numbers, and these functions take a third of the time of strconv's.

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

const asciiZeros = 0x3030303030303030

// eightDigits gives the digits of n < 1e8, one in each byte with the first lowest. It halves all lanes at once:
// into two of four digits, four of two, and eight of one.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x7f_0000007f
	return splitPairs(hundreds | (fours-100*hundreds)<<16)
}

// splitPairs turns four 16-bit lanes below 100 into their eight digits.
func splitPairs(pairs uint64) uint64 {
	tens := pairs * 103 >> 10 & 0x000f_000f_000f_000f
	return tens | (pairs-10*tens)<<8
}

// appendLast appends the last count of eight digits.
func appendLast(dst []byte, digits uint64, count int) []byte {
	return binary.LittleEndian.AppendUint64(dst, (digits|asciiZeros)>>((64-8*count)&63))[:len(dst)+count]
}

func appendUint(dst []byte, n uint64) []byte {
	switch {
	case n < 10:
		return append(dst, '0'+byte(n))
	case n < 1e8:
		digits := eightDigits(n)
		return appendLast(dst, digits, 8-bits.TrailingZeros64(digits)/8)
	}
	return appendLast(appendUint(dst, n/1e8), eightDigits(n%1e8), 8)
}

func appendInt(dst []byte, n int64) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	return appendUint(dst, uint64(n))
}

// appendPadded appends n, which fits in width digits, with leading zeros. The width is at most 9.
func appendPadded(dst []byte, n uint64, width int) []byte {
	if width > 8 {
		dst, n, width = append(dst, '0'+byte(n/1e8)), n%1e8, 8
	}
	return appendLast(dst, eightDigits(n), width)
}
