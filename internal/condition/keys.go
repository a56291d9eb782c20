package condition

import (
	"bytes"
	"encoding/binary"
	"unicode"
	"unicode/utf8"
)

// A keyFunc appends a key for a value's text. Keys compare as bytes the way that their values do in SQL.
// The text may lie in dst.
type keyFunc func(dst, text []byte) []byte

// numberKey is the sign, the count of whole digits, and the digits. It skips colons, so it serves TIME too.
func numberKey(dst, text []byte) []byte {
	const negative, zero, positive = 0, 1, 2
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	whole, fraction = bytes.TrimLeft(whole, "-0:"), bytes.TrimRight(fraction, "0")
	if len(whole)+len(fraction) == 0 {
		return append(dst, zero)
	}
	start := len(dst)
	dst = append(dst, positive, 0, 0)
	for _, digit := range whole {
		if digit != ':' {
			dst = append(dst, digit)
		}
	}
	binary.BigEndian.PutUint16(dst[start+1:], uint16(len(dst)-start))
	if dst = append(dst, fraction...); text[0] != '-' {
		return dst
	}
	for i := start; i < len(dst); i++ {
		dst[i] = ^dst[i]
	}
	dst[start] = negative
	return append(dst, 0xff) // so that -1 comes after -1.5
}

const zeroDate = "0000-00-00 00:00:00.000000"

func dateKey(dst, text []byte) []byte { return append(append(dst, text...), zeroDate[len(text):]...) }

func textKey(dst, text []byte) []byte { return foldedKey(dst, bytes.TrimRight(text, " ")) }

func unpaddedKey(dst, text []byte) []byte { return append(dst, bytes.TrimRight(text, " ")...) }

func foldedKey(dst, text []byte) []byte {
	for i := 0; i < len(text); {
		if c := text[i]; c < utf8.RuneSelf {
			if c-'A' <= 'Z'-'A' {
				c += 'a' - 'A'
			}
			dst, i = append(dst, c), i+1
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		dst, i = utf8.AppendRune(dst, unicode.ToLower(unicode.ToUpper(r))), i+size
	}
	return dst
}

func bytesKey(dst, text []byte) []byte { return append(dst, text...) }
