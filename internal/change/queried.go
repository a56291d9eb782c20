package change

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Rows that come from a query are stored as the binlog would store them, so that one reader gives both the same text.
// The query must run with time_zone '+00:00' and character_set_results binary.

var queriedLayouts = map[string]Layout{
	"tinyint": {Storage: typeTiny}, "smallint": {Storage: typeShort}, "mediumint": {Storage: typeInt24}, "int": {Storage: typeLong}, "bigint": {Storage: typeLongLong},
	"float": {Storage: typeFloat}, "double": {Storage: typeDouble}, "decimal": {Storage: typeDecimal}, "bit": {Storage: typeBit},
	"enum": {Storage: typeEnum, Size: 2}, "set": {Storage: typeSet, Size: 8},
	"year": {Storage: typeYear}, "date": {Storage: typeDate}, "time": {Storage: typeTime2}, "datetime": {Storage: typeDatetime2}, "timestamp": {Storage: typeTimestamp2},
	"char": {Storage: typeString, Size: 1020}, "binary": {Storage: typeString},
	"varchar": {Storage: typeVarchar, Size: math.MaxUint16}, "varbinary": {Storage: typeVarchar, Size: math.MaxUint16},
	"uuid": {Storage: typeVarchar}, "inet4": {Storage: typeVarchar}, "inet6": {Storage: typeVarchar},
}

// PrepareForQuery gives a column a layout, and returns the SQL that selects its exact value, given its quoted name.
func (c *Column) PrepareForQuery(quoted string) (expression string) {
	var known bool
	if c.Layout, known = queriedLayouts[c.Type]; !known {
		c.Layout = Layout{Storage: typeBlob, Size: 4}
	}
	var first, second uint8
	_, arguments, _ := strings.Cut(c.Declared, "(")
	_, _ = fmt.Sscanf(arguments, "%d,%d", &first, &second) // those that are not there are zero
	switch c.Type {
	case "decimal", "bit", "binary":
		c.Size, c.Scale = uint16(first), second
	case "time", "datetime", "timestamp":
		c.Scale = first
	case "json", "uuid", "inet4", "inet6":
		c.Charset = "utf8mb4"
	}
	switch c.Storage {
	case typeFloat, typeDouble: // the server would round these
		return quoted + " * 1e0"
	case typeYear:
		if first == 2 {
			return "YEAR(" + quoted + ")"
		}
	case typeBit, typeEnum, typeSet:
		return "CAST(" + quoted + " AS UNSIGNED)"
	}
	return quoted
}

// AppendInsertHead appends what comes before the rows in the Rows of an Insert that has every column.
func (t *Table) AppendInsertHead(dst []byte) []byte {
	count := len(t.fields)
	if count <= 250 {
		dst = append(dst, byte(count))
	} else {
		dst = binary.LittleEndian.AppendUint16(append(dst, 0xfc), uint16(count))
	}
	return append(dst, bytes.Repeat([]byte{0xff}, (count+7)/8)...)
}

// AppendQueried appends the image of a row, given the text of each value, or nil for NULL.
func (t *Table) AppendQueried(dst []byte, values [][]byte) (_ []byte, err error) {
	dst, nulls := appendNullBits(dst, len(t.fields))
	for i, text := range values[:len(t.fields)] {
		f := &t.fields[i]
		switch {
		case text == nil:
			nulls.set(dst, i)
		case f.rareType == sqlOther:
			opened, length := openLong(dst)
			dst = length.close(appendCanalJSON(opened, text))
		case f.form.hasLength():
			dst = append(appendLittle(dst, uint64(len(text)), f.width), text...)
		default:
			if dst, err = f.appendParsed(dst, text); err != nil {
				return nil, t.columnError(i, err)
			}
		}
	}
	return dst, nil
}

// numerals reads the numbers in the server's text, each up to the next character that is not a digit.
type numerals struct{ rest []byte }

func (s *numerals) next() (n uint64) {
	for i, b := range s.rest {
		if b-'0' > 9 {
			s.rest = s.rest[i+1:]
			return n
		}
		n = n*10 + uint64(b-'0')
	}
	s.rest = nil
	return n
}

func (s *numerals) date() date   { return date{s.next(), s.next(), s.next()} }
func (s *numerals) clock() clock { return clock{s.next(), s.next(), s.next(), s.next()} }

func (d date) packed() uint64  { return (d.year*13+d.month)<<5 | d.day }
func (c clock) packed() uint64 { return c.hour<<12 | c.minute<<6 | c.second }

// withFraction undoes cutFraction.
func withFraction(whole, fraction uint64, scale uint8) uint64 {
	return whole<<((scale+1)/2*8) | fraction*powersOfTen[scale%2]
}

func (f *field) appendParsed(dst, text []byte) ([]byte, error) {
	s, sign := numerals{text}, uint64(1)
	if len(text) > 0 && text[0] == '-' {
		s.rest, sign = text[1:], math.MaxUint64
	}
	bias := uint64(1) << ((8*f.width - 1) & 63)
	switch f.form {
	case formSigned, formUnsigned, formSet:
		return appendLittle(dst, sign*s.next(), f.width), nil
	case formBit:
		return appendBig(dst, s.next(), f.width), nil
	case formFloat, formDouble:
		n, err := strconv.ParseFloat(string(text), 64)
		if f.form == formFloat {
			return appendLittle(dst, uint64(math.Float32bits(float32(n))), f.width), err
		}
		return appendLittle(dst, math.Float64bits(n), f.width), err
	case formDecimal:
		return appendStoredDecimal(dst, s.rest, sign != 1, f.size, f.scale)
	case formYear:
		return append(dst, byte(max(s.next(), 1900)-1900)), nil
	case formDate:
		d := s.date()
		return appendLittle(dst, d.year<<9|d.month<<5|d.day, f.width), nil
	case formTime:
		c := s.clock()
		return appendBig(dst, bias+sign*withFraction(c.packed(), c.fraction, f.scale), f.width), nil
	case formDatetime:
		d, c := s.date(), s.clock()
		return appendBig(dst, bias+withFraction(d.packed()<<17|c.packed(), c.fraction, f.scale), f.width), nil
	}
	d, c := s.date(), s.clock()
	seconds := time.Date(int(d.year), time.Month(d.month), int(d.day), int(c.hour), int(c.minute), int(c.second), 0, time.UTC).Unix()
	return appendBig(dst, withFraction(uint64(max(seconds, 0)), c.fraction, f.scale), f.width), nil // the zero TIMESTAMP is long before 1970
}

// appendStoredDecimal undoes appendDecimal.
func appendStoredDecimal(dst, text []byte, negative bool, precision, scale uint8) ([]byte, error) {
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	for len(whole) > 0 && whole[0] == '0' {
		whole = whole[1:]
	}
	left := int(precision - scale)
	if len(whole) > left || len(fraction) != int(scale) {
		return nil, errDecimal
	}
	start := len(dst)
	for left > 0 {
		digits := (left-1)%groupDigits + 1
		left -= digits
		present := max(len(whole)-left, 0)
		dst, whole = appendBig(dst, (&numerals{whole[:present]}).next(), groupWidths[digits]), whole[present:]
	}
	for len(fraction) > 0 {
		digits := min(len(fraction), groupDigits)
		dst, fraction = appendBig(dst, (&numerals{fraction[:digits]}).next(), groupWidths[digits]), fraction[digits:]
	}
	for i := start; negative && i < len(dst); i++ {
		dst[i] = ^dst[i]
	}
	dst[start] ^= 0x80
	return dst, nil
}
