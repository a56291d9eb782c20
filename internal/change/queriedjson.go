package change

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/canal-server/canal-server/internal/change/javafloat"
)

// appendCanalJSON respells a document as the server prints it. Only strings and fractions differ.
func appendCanalJSON(dst, text []byte) []byte {
	var unescaped []byte
	for len(text) > 0 {
		switch b := text[0]; {
		case b == '"':
			unescaped, text = cutJSONString(unescaped[:0], text[1:])
			dst = appendQuoted(dst, unescaped)
		case b-'0' <= 9:
			rest := bytes.TrimLeft(text, "0123456789.eE+-")
			dst, text = appendCanalNumber(dst, text[:len(text)-len(rest)]), rest
		default:
			dst, text = append(dst, b), text[1:]
		}
	}
	return dst
}

// cutJSONString is lenient, as MySQL 5.7 leaves some control characters unescaped.
func cutJSONString(dst, text []byte) (unescaped, rest []byte) {
	for {
		special := bytes.IndexAny(text, `"\`)
		if special < 0 {
			return append(dst, text...), nil
		}
		if dst = append(dst, text[:special]...); text[special] == '"' || special == len(text)-1 {
			return dst, text[special+1:]
		}
		escape := text[special+1]
		text = text[special+2:]
		if i := strings.IndexByte("bfnrt", escape); i >= 0 {
			escape = "\b\f\n\r\t"[i]
		} else if escape == 'u' && len(text) >= 4 { // the server writes only control characters so
			code, _ := strconv.ParseUint(string(text[:4]), 16, 8)
			escape, text = byte(code), text[4:]
		}
		dst = append(dst, escape)
	}
}

// appendCanalNumber takes a fraction for a DOUBLE if the server could have printed one so, and else for a DECIMAL.
func appendCanalNumber(dst, text []byte) []byte {
	whole, fraction, isFraction := bytes.Cut(text, []byte("."))
	hasExponent := bytes.ContainsAny(text, "eE")
	if !isFraction && !hasExponent {
		return append(dst, text...)
	}
	n, _ := strconv.ParseFloat(string(text), 64) // what the server prints is in range
	if hasExponent || strconv.FormatFloat(n, 'f', -1, 64) == strings.TrimSuffix(string(text), ".0") {
		return javafloat.Append(dst, n, 64)
	}
	if len(whole)+len(fraction) > maxDecimalDigits {
		return append(dst, text...)
	}
	precision, scale := uint8(len(whole)+len(fraction)), uint8(len(fraction))
	stored, err := appendStoredDecimal(nil, text, false, precision, scale)
	if err == nil {
		var respelled []byte
		if respelled, err = appendDecimal(dst, stored, precision, scale); err == nil {
			return respelled
		}
	}
	return append(dst, text...)
}
