package charset

import (
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

func unicodeForm(name string, maxBytes int, convert func(dst, src []byte) []byte) *Charset {
	return &Charset{Name: name, MaxBytes: maxBytes, convert: convert}
}

// AppendCodePoints appends each byte of src as the code point of the same number, which is ISO 8859-1.
// That is not MySQL's latin1.
func AppendCodePoints(dst, src []byte) []byte {
	for len(src) > 0 {
		n := asciiPrefix(src)
		dst = append(dst, src[:n]...)
		// Binary data has no long runs, so it does not pay to look for the next one at once.
		mixed := src[n:min(n+64, len(src))]
		dst = appendMixed(dst, mixed)
		src = src[n+len(mixed):]
	}
	return dst
}

// codePoints has the UTF-8 of each byte's code point, with the first of two bytes in the low half.
var codePoints = func() (table [256]uint16) {
	for b := range table {
		table[b] = binary.LittleEndian.Uint16(append([]byte(string(rune(b))), 0))
	}
	return table
}()

// appendMixed takes at most 64 bytes. It avoids a branch on each, which random data would mispredict half of the time.
func appendMixed(dst, src []byte) []byte {
	var out [257]byte // so that no index needs a check
	var n uint8
	for _, b := range src {
		binary.LittleEndian.PutUint16(out[n:][:2], codePoints[b])
		n += 1 + b>>7
	}
	return append(dst, out[:n]...)
}

func asciiPrefix(src []byte) int {
	n := 0
	for len(src)-n >= 8 && binary.LittleEndian.Uint64(src[n:])&0x8080808080808080 == 0 {
		n += 8
	}
	for n < len(src) && src[n] < utf8.RuneSelf {
		n++
	}
	return n
}

func appendValid(dst, src []byte) []byte {
	if utf8.Valid(src) {
		return append(dst, src...)
	}
	for len(src) > 0 {
		r, size := utf8.DecodeRune(src)
		dst, src = utf8.AppendRune(dst, r), src[size:]
	}
	return dst
}

func appendUCS2(dst, src []byte) []byte {
	for ; len(src) >= 2; src = src[2:] {
		dst = utf8.AppendRune(dst, rune(binary.BigEndian.Uint16(src)))
	}
	return markLeftover(dst, src)
}

func utf16In(order binary.ByteOrder) func(dst, src []byte) []byte {
	return func(dst, src []byte) []byte {
		for ; len(src) >= 2; src = src[2:] {
			r := rune(order.Uint16(src))
			if utf16.IsSurrogate(r) && len(src) >= 4 {
				if pair := utf16.DecodeRune(r, rune(order.Uint16(src[2:]))); pair != utf8.RuneError {
					r, src = pair, src[2:]
				}
			}
			dst = utf8.AppendRune(dst, r)
		}
		return markLeftover(dst, src)
	}
}

func appendUTF32(dst, src []byte) []byte {
	for ; len(src) >= 4; src = src[4:] {
		dst = utf8.AppendRune(dst, rune(binary.BigEndian.Uint32(src)))
	}
	return markLeftover(dst, src)
}

func markLeftover(dst, leftover []byte) []byte {
	if len(leftover) == 0 {
		return dst
	}
	return utf8.AppendRune(dst, utf8.RuneError)
}
