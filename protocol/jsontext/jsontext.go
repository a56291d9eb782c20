// Package jsontext writes JSON strings as Canal's library does, which encoding/json does not:
// only quotes, backslashes and control characters are escaped.
package jsontext

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/canal-server/canal-server/internal/change/charset"
)

// AppendString appends text in quotes. Bytes that are not UTF-8 are replaced.
func AppendString(dst []byte, text string) []byte {
	start := len(dst) + 1
	dst = append(append(dst, '"'), strings.ToValidUTF8(text, "\uFFFD")...)
	return append(EscapeFrom(dst, start), '"')
}

// CloseString escapes the text after the quote at dst[quote] and ends the string, unless appending that text has failed.
func CloseString(dst []byte, quote int, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return append(EscapeFrom(dst, quote+1), '"'), nil
}

// AppendBase64 appends bytes as a string.
func AppendBase64(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

// AppendName appends a comma, the quoted name and a colon.
func AppendName(dst []byte, name string) []byte {
	return append(AppendString(append(dst, ','), name), ':')
}

// CloseObject makes an object of the members from start on, each of which begins with a comma.
func CloseObject(dst []byte, start int) []byte { return enclose(dst, start, "{}") }

// CloseArray does the same for the elements of an array.
func CloseArray(dst []byte, start int) []byte { return enclose(dst, start, "[]") }

func enclose(dst []byte, start int, brackets string) []byte {
	if len(dst) == start {
		return append(dst, brackets...)
	}
	dst[start] = brackets[0]
	return append(dst, brackets[1])
}

// AppendNames opens an object with the members that name a table.
func AppendNames(dst []byte, schema, table string) []byte {
	dst = AppendString(append(dst, `{"database":`...), schema)
	return AppendString(append(dst, `,"table":`...), table)
}

// escape returns what stands for a byte of UTF-8.
func escape(b byte) string {
	if i := strings.IndexByte("\"\\\b\t\n\f\r", b); i >= 0 {
		return `\` + `"\btnfr`[i:i+1]
	}
	if b < ' ' {
		return fmt.Sprintf(`\u%04x`, b)
	}
	return string([]byte{b})
}

var escapes = charset.NewSpelling(escape)

// CodePoints is charset.CodePoints, escaped.
var CodePoints = charset.NewSpelling(func(b byte) string {
	if b < utf8.RuneSelf {
		return escape(b)
	}
	return string(rune(b))
})

// EscapeFrom escapes the text at the end of dst where it lies, since most text needs no escape and so no copy.
func EscapeFrom(dst []byte, start int) []byte {
	start += plainPrefix(dst[start:])
	end := len(dst)
	extra := escapes.Size(dst[start:]) - (end - start)
	if extra == 0 {
		return dst
	}
	dst = slices.Grow(dst, extra)[:end+extra]
	copy(dst[start+extra:], dst[start:end])
	return escapes.Append(dst[:start], dst[start+extra:])
}

// plainPrefix counts leading bytes that need no escape, eight at a time.
func plainPrefix(text []byte) (n int) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; n+8 <= len(text); n += 8 {
		word := binary.LittleEndian.Uint64(text[n:])
		if ((word-ones*0x20)|((word^(ones*'"'))-ones)|((word^(ones*'\\'))-ones))&^word&tops != 0 {
			break
		}
	}
	return n
}

// Compact removes the spaces between a document's tokens, and returns its new length.
func Compact(document []byte) (length int) {
	inString, escaped := false, false
	for _, b := range document {
		if b != ' ' || inString {
			document[length] = b
			length++
		}
		inString, escaped = inString != (b == '"' && !escaped), b == '\\' && !escaped
	}
	return length
}
