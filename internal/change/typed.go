package change

import (
	"cmp"
	"slices"
	"strings"
)

// HoldsBytes reports whether column i's values are bytes and not text.
func (t *Table) HoldsBytes(i int) bool { return t.fields[i].sqlType == sqlBlob }

// AppendBytes appends the value of a column that HoldsBytes.
func (im *Image) AppendBytes(dst []byte, i int) (_ []byte, err error) {
	r := im.reader
	f, raw := &r.table.fields[i], im.raw(i)
	switch f.form {
	case formBinary:
		return append(append(dst, raw...), make([]byte, max(int(f.size)-len(raw), 0))...), nil
	case formCompressed:
		if raw, err = r.inflater.inflate(raw); err != nil {
			return dst, r.table.columnError(i, err)
		}
	}
	return append(dst, raw...), nil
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
