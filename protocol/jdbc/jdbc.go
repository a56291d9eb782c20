// Package jdbc gives columns the types that Kafka Connect's JDBC source gives them, or wider ones where those would lose something.
// A value that its type cannot hold is refused, never changed.
package jdbc

import (
	"time"

	"github.com/canal-server/canal-server/internal/change"
)

// Options choose types that hold every value, in place of the JDBC source's.
type Options struct {
	UnsignedAsDecimal, TimesAsText bool
}

// Type is how a column's values are written.
type Type uint8

// The types. Those up to TimestampMicros are read with Column.Integer.
const (
	Int8 Type = iota
	Int16
	Int32
	Date
	TimeMillis
	Int64
	TimeMicros
	TimestampMillis
	TimestampMicros
	Float
	Double
	Decimal
	String
	Bytes
)

// IsInteger reports whether the type's values are whole numbers.
func (t Type) IsInteger() bool { return t <= TimestampMicros }

// Column is a delivered column, and its type.
type Column struct {
	Index int
	Name  string
	Type  Type
	// Precision and Scale are a Decimal's.
	Precision, Scale int

	class  change.ValueClass
	labels []string
}

// Columns lists those of a table that are delivered.
func (o Options) Columns(table *change.Table) (columns []Column) {
	for i := range table.Columns {
		if !table.Columns[i].Withheld {
			columns = append(columns, o.Column(table, i))
		}
	}
	return columns
}

// Column describes column i.
func (o Options) Column(table *change.Table, i int) Column {
	definition := &table.Columns[i]
	c := Column{Index: i, Name: definition.Name, Type: String, class: table.Class(i)}
	switch c.class {
	case change.ClassInteger, change.ClassBit:
		o.UnsignedAsDecimal = o.UnsignedAsDecimal || c.class == change.ClassBit // a mask uses its top bit like any other
		c.Type, c.Precision = o.integerType(table.Bits(i)), change.UnsignedDigits
	case change.ClassFloat:
		c.Type = Float
	case change.ClassDouble:
		c.Type = Double
	case change.ClassDecimal:
		c.Type, c.Precision, c.Scale = Decimal, int(definition.Size), int(definition.Scale)
	case change.ClassEnum, change.ClassSet:
		c.labels = definition.Members()
	case change.ClassBytes:
		c.Type = Bytes
	case change.ClassText:
	default:
		c.Type = o.timeType(c.class, definition.Scale > 3)
	}
	return c
}

func (o Options) integerType(bits int) Type {
	switch {
	case bits <= 8:
		return Int8
	case bits <= 16:
		return Int16
	case bits <= 32:
		return Int32
	case bits > 64 && o.UnsignedAsDecimal:
		return Decimal
	}
	return Int64
}

func (o Options) timeType(class change.ValueClass, micros bool) Type {
	switch {
	case class == change.ClassYear:
		return Date
	case o.TimesAsText && class != change.ClassTimestamp:
		return String
	case class == change.ClassDate:
		return Date
	case class == change.ClassTime && micros:
		return TimeMicros
	case class == change.ClassTime:
		return TimeMillis
	case micros:
		return TimestampMicros
	}
	return TimestampMillis
}

// MayBeZeroDate reports whether Integer can give null for a value that is not NULL.
func (c *Column) MayBeZeroDate() bool {
	return c.Type == Date || c.Type == TimestampMillis || c.Type == TimestampMicros
}

// Integer returns a value that is not NULL. A zero date counts as null.
func (c *Column) Integer(image *change.Image) (n int64, isNull bool, err error) {
	switch c.class {
	case change.ClassInteger, change.ClassBit:
		n, fits := image.Integer(c.Index)
		if !fits {
			err = image.Refuse(c.Index, "is too large for a long; set canal.mq.avro.unsignedBigint=decimal, and restart")
		}
		return n, false, err
	case change.ClassYear:
		year, _ := image.Integer(c.Index)
		return time.Date(int(year), 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro() / change.MicrosPerDay, year == 0, nil
	}
	const remedy = "; set canal.mq.avro.times=text, and restart"
	n, validity, err := image.Micros(c.Index)
	switch {
	case err != nil:
	case validity == change.Impossible:
		err = image.Refuse(c.Index, "is not a day of the calendar"+remedy)
	case c.class == change.ClassTime && (n < 0 || n >= change.MicrosPerDay):
		err = image.Refuse(c.Index, "is not a time of day"+remedy)
	case c.Type == Date:
		n /= change.MicrosPerDay
	case c.Type == TimeMillis || c.Type == TimestampMillis:
		n /= 1000
	}
	return n, validity == change.ZeroDate, err
}

// AppendBytes appends a String or Bytes, or the unscaled number of a Decimal.
func (c *Column) AppendBytes(dst []byte, image *change.Image) ([]byte, error) {
	switch {
	case c.Type == Decimal:
		return image.AppendUnscaled(dst, c.Index)
	case c.Type == Bytes:
		return image.AppendBytes(dst, c.Index)
	case c.class == change.ClassEnum || c.class == change.ClassSet:
		return image.AppendLabels(dst, c.Index, c.labels)
	}
	return image.AppendText(dst, c.Index)
}
