package charset

import (
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

func unicodeForm(name string, maxBytes int, convert func(dst, src []byte) []byte) *Charset {
	return &Charset{Name: name, MaxBytes: maxBytes, convert: convert}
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
