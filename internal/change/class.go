package change

import (
	"math/bits"
)

// ValueClass says which accessors give a column's typed value. AppendText serves them all.
type ValueClass uint8

// The classes, each with its accessors.
const (
	ClassInteger   ValueClass = iota // Integer, AppendUnscaled
	ClassBit                         // Integer, AppendUnscaled
	ClassYear                        // Integer
	ClassFloat                       // Float
	ClassDouble                      // Float
	ClassDecimal                     // AppendUnscaled, AppendFixed
	ClassDate                        // Micros
	ClassTime                        // Micros
	ClassDatetime                    // Micros
	ClassTimestamp                   // Micros
	ClassEnum                        // AppendLabels
	ClassSet                         // AppendLabels
	ClassBytes                       // AppendBytes
	ClassText
)

var formClasses = map[form]ValueClass{
	formSigned: ClassInteger, formUnsigned: ClassInteger, formBit: ClassBit, formYear: ClassYear, formSet: ClassSet,
	formFloat: ClassFloat, formDouble: ClassDouble, formDecimal: ClassDecimal, formDate: ClassDate,
	formTime: ClassTime, formDatetime: ClassDatetime, formTimestamp: ClassTimestamp,
	formOldTime: ClassTime, formOldDatetime: ClassDatetime, formOldTimestamp: ClassTimestamp,
}

// Class returns that of column i.
func (t *Table) Class(i int) ValueClass {
	switch class, found := formClasses[t.fields[i].form]; {
	case t.Columns[i].Storage == typeEnum:
		return ClassEnum
	case found:
		return class
	case t.HoldsBytes(i):
		return ClassBytes
	}
	return ClassText
}

// Bits is the width of the narrowest signed integer that holds every value of an integer or BIT column: at most 65.
func (t *Table) Bits(i int) int {
	switch f := &t.fields[i]; f.form {
	case formBit:
		return int(t.Columns[i].Size) + 1
	case formUnsigned:
		return 8*int(f.width) + 1
	default:
		return 8 * int(f.width)
	}
}

// Integer returns column i. If it does not fit, n has the bits of a uint64.
func (im *Image) Integer(i int) (n int64, fits bool) {
	switch raw := im.raw(i); im.reader.table.fields[i].form {
	case formSigned:
		return signed(raw), true
	case formBit:
		n = int64(bigEndian(raw))
	case formYear:
		if n = int64(raw[0]); n > 0 {
			n += 1900
		}
	default:
		n = int64(littleEndian(raw))
	}
	return n, n >= 0
}

// ErrNoLabel marks a value of an ENUM or SET that its definition lacks.
var ErrNoLabel = Haltf("it holds a label that is not known for this place in the binlog, as after DDL with sql_log_bin off; " +
	"add it to canal.instance.filter.black.field until the stream is past these rows, and restart")

// AppendLabels appends an ENUM's label, or those of a SET with commas between them, given the column's Members.
func (im *Image) AppendLabels(dst []byte, i int, labels []string) ([]byte, error) {
	t, n := im.reader.table, im.Choice(i)
	switch isSet := t.fields[i].form == formSet; {
	case n == 0:
		return dst, nil
	case isSet && bits.Len64(n) > len(labels), !isSet && n > uint64(len(labels)):
		return dst, t.columnError(i, ErrNoLabel)
	case !isSet:
		return append(dst, labels[n-1]...), nil
	}
	for ; n != 0; n &= n - 1 {
		dst = append(append(dst, labels[bits.TrailingZeros64(n)]...), ',')
	}
	return dst[:len(dst)-1], nil
}

// Refuse is the halt for a value of column i that a format cannot hold.
func (im *Image) Refuse(i int, why string) error {
	text, _ := im.AppendText(nil, i) // a value that has none is refused all the same
	return im.reader.table.columnError(i, Haltf("%s %s", text, why))
}

// Need returns the image that has column i: this one or, for what an update left alone, the row before it.
func (im *Image) Need(i int) (*Image, error) {
	switch r := im.reader; {
	case im.Has(i):
		return im, nil
	case r.Before.Has(i):
		return &r.Before, nil
	default:
		return nil, r.table.columnError(i, Haltf("%w, and this format needs whole rows; set binlog_row_image=FULL, "+
			"pass the rows already logged with canal-server skip, and take a snapshot", ErrAbsent))
	}
}
