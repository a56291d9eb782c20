package change

import (
	"math"
	"math/bits"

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

// Float returns the value of a FLOAT or DOUBLE.
func (im *Image) Float(i int) float64 {
	raw := im.raw(i)
	if len(raw) == 4 {
		return float64(math.Float32frombits(uint32(littleEndian(raw))))
	}
	return math.Float64frombits(littleEndian(raw))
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
