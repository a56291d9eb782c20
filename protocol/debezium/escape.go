package debezium

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// escapeAsJackson respells the JSON from start on as the converter's library does, since a key's bytes choose its partition:
// with upper-case hex digits, and with characters beyond 16 bits as surrogates.
func escapeAsJackson(dst []byte, start int) []byte {
	for i := start; i < len(dst); i++ {
		switch {
		case dst[i] == '\\':
			if i++; dst[i] == 'u' {
				copy(dst[i+1:], bytes.ToUpper(dst[i+1:i+5]))
			}
		case dst[i] >= 0xf0:
			r, size := utf8.DecodeRune(dst[i:])
			high, low := utf16.EncodeRune(r)
			dst = slices.Replace(dst, i, i+size, fmt.Appendf(nil, `\u%X\u%X`, high, low)...)
		}
	}
	return dst
}
