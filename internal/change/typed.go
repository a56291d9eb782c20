package change

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/internal/change/charset"
)

// HoldsBytes reports whether column i's values are bytes and not text.
func (t *Table) HoldsBytes(i int) bool { return t.fields[i].sqlType == sqlBlob }

// AppendBytes appends the value of a column that HoldsBytes.
func (im *Image) AppendBytes(dst []byte, i int) ([]byte, error) {
	value, padding, err := im.bytes(i)
	return append(append(dst, value...), padding...), err
}

// AppendSpelt is AppendBytes with a text in place of each byte.
func (im *Image) AppendSpelt(dst []byte, i int, spelling *charset.Spelling) ([]byte, error) {
	value, padding, err := im.bytes(i)
	return spelling.Append(spelling.Append(dst, value), padding), err
}

var zeros [math.MaxUint8]byte

// bytes gives apart the zeros that end a BINARY, which the binlog drops.
func (im *Image) bytes(i int) (value, padding []byte, err error) {
	r := im.reader
	switch f, raw := &r.table.fields[i], im.raw(i); f.form {
	case formBinary:
		return raw, zeros[:max(int(f.size)-len(raw), 0)], nil
	case formCompressed:
		if value, err = r.inflater.inflate(raw); err != nil {
			return nil, nil, r.table.columnError(i, err)
		}
		return value, nil, nil
	default:
		return raw, nil, nil
	}
}

// Choice returns an ENUM's number, counted from 1, or a SET's bits.
func (im *Image) Choice(i int) uint64 { return littleEndian(im.raw(i)) }

var memberUnescapes = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\r`, "\r", `\0`, "\x00")

// Members lists the labels of an ENUM or SET.
func (c *Column) Members() (labels []string) {
	start := -1
	for i := 0; i < len(c.Declared); i++ {
		switch {
		case c.Declared[i] != '\'':
		case start < 0:
			start = i + 1
		case strings.HasPrefix(c.Declared[i:], "''"):
			i++
		default:
			labels, start = append(labels, memberUnescapes.Replace(c.Declared[start:i])), -1
		}
	}
	return labels
}

// KeyOf lists the columns of the primary key in the order of its index.
func KeyOf(columns []Column) (key []int) {
	for i := range columns {
		if columns[i].Key {
			key = append(key, i)
		}
	}
	slices.SortStableFunc(key, func(a, b int) int { return cmp.Compare(columns[a].KeyPlace, columns[b].KeyPlace) })
	return key
}

// IsInteger reports whether a Column's Type is one of the five sizes of integer.
func IsInteger(dataType string) bool {
	return slices.Contains([]string{"tinyint", "smallint", "mediumint", "int", "bigint"}, dataType)
}
