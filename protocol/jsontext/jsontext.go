// Package jsontext writes JSON strings as Canal's library does, which encoding/json does not:
// only quotes, backslashes and control characters are escaped.
package jsontext

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"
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

// escapes holds what stands for each byte that cannot stand for itself.
var escapes = func() (table [256]string) {
	const hex = "0123456789abcdef"
	for b := range 0x20 {
		table[b] = `\u00` + string(hex[b>>4]) + string(hex[b&15])
	}
	table['"'], table['\\'] = `\"`, `\\`
	table['\b'], table['\t'], table['\n'], table['\f'], table['\r'] = `\b`, `\t`, `\n`, `\f`, `\r`
	return table
}()

// spellings has each byte or its escape at the end of a little-endian word, and the length of that in the first byte.
var spellings = func() (table [256]uint64) {
	for b, escape := range escapes {
		var word [8]byte
		word[0], word[7] = byte(max(len(escape), 1)), byte(b)
		copy(word[8-len(escape):], escape)
		table[b] = binary.LittleEndian.Uint64(word[:])
	}
	return table
}()

// EscapeFrom escapes the text at the end of dst where it lies, since most text needs no escape and so no copy.
func EscapeFrom(dst []byte, start int) []byte {
	start += plainPrefix(dst[start:])
	extra := 0
	for _, b := range dst[start:] {
		extra += int(byte(spellings[b])) - 1
	}
	if extra == 0 {
		return dst
	}
	from, to := len(dst), len(dst)+extra
	dst = slices.Grow(dst, extra)[:to]
	// Binary data would mispredict a branch on each byte, so whole words are written while they cannot reach unread text.
	for to-from >= 8 {
		from--
		word := spellings[dst[from]]
		binary.LittleEndian.PutUint64(dst[to-8:], word)
		to -= int(byte(word))
	}
	for from < to {
		from--
		if escape := escapes[dst[from]]; escape == "" {
			to--
			dst[to] = dst[from]
		} else {
			to -= copy(dst[to-len(escape):], escape)
		}
	}
	return dst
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
