package change

import (
	"fmt"
	"slices"

	"github.com/canal-server/canal-server/internal/change/charset"
)

// MySQL's and MariaDB's type codes.
const (
	typeTiny              = 1
	typeShort             = 2
	typeLong              = 3
	typeFloat             = 4
	typeDouble            = 5
	typeTimestamp         = 7
	typeLongLong          = 8
	typeInt24             = 9
	typeDate              = 10
	typeTime              = 11
	typeDatetime          = 12
	typeYear              = 13
	typeNewDate           = 14
	typeVarchar           = 15
	typeBit               = 16
	typeTimestamp2        = 17
	typeDatetime2         = 18
	typeTime2             = 19
	typeBlobCompressed    = 140
	typeVarcharCompressed = 141
	typeVector            = 242
	typeJSON              = 245
	typeDecimal           = 246
	typeEnum              = 247
	typeSet               = 248
	typeBlob              = 252
	typeVarString         = 253
	typeString            = 254
	typeGeometry          = 255
)

// A form is one way to turn stored bytes into text.
type form uint8

const (
	formSigned form = iota
	formUnsigned
	formSet
	formBit
	formFloat
	formDouble
	formDecimal
	formYear
	formDate
	formTime
	formDatetime
	formTimestamp
	formOldTime
	formOldDatetime
	formOldTimestamp

	// The values of the remaining forms follow their length.
	formText
	formBytes
	formBinary
	formCompressed
	formJSON
	formUUID
	formInet4
	formInet6
)

func (f form) hasLength() bool { return f >= formText }

// A field is all that reading a column takes. It is small because there may be tens of thousands of tables.
type field struct {
	form form
	// width is the bytes of the value, or of its length if the form has one.
	width uint8
	// size is the precision of a DECIMAL, the bytes of a BINARY, and the index of a text's character set in its table.
	size, scale uint8
	sqlType     SQLType
	// rareType replaces sqlType for NULL, or in an unsigned column for a value with its top bit set.
	rareType SQLType
}

func (t *Table) newField(c *Column) (field, error) {
	if !c.valid() {
		return field{}, fmt.Errorf("%w: type %d cannot have size %d and scale %d", ErrMalformed, c.Storage, c.Size, c.Scale)
	}
	size := uint8(c.Size)
	switch c.Storage {
	case typeTiny:
		return integerField(c, 1, sqlTinyInt, sqlSmallInt), nil
	case typeShort:
		return integerField(c, 2, sqlSmallInt, sqlInteger), nil
	case typeInt24:
		return integerField(c, 3, sqlInteger, sqlInteger), nil
	case typeLong:
		return integerField(c, 4, sqlInteger, sqlBigInt), nil
	case typeLongLong:
		return integerField(c, 8, sqlBigInt, sqlDecimal), nil
	case typeFloat:
		return plainField(formFloat, 4, sqlReal), nil
	case typeDouble:
		return plainField(formDouble, 8, sqlDouble), nil
	case typeDecimal:
		f := plainField(formDecimal, uint8(decimalWidth(size, c.Scale)), sqlDecimal)
		f.size, f.scale = size, c.Scale
		return f, nil
	case typeBit:
		return plainField(formBit, (size+7)/8, sqlBit), nil
	case typeEnum:
		return plainField(formUnsigned, size, sqlInteger), nil
	case typeSet:
		return field{form: formSet, width: size, sqlType: sqlBit, rareType: sqlBlob}, nil
	case typeYear:
		return plainField(formYear, 1, sqlVarchar), nil
	case typeDate, typeNewDate:
		return plainField(formDate, 3, sqlDate), nil
	case typeTime, typeTime2, typeDatetime, typeDatetime2, typeTimestamp, typeTimestamp2:
		return timeField(c.Layout), nil
	case typeJSON:
		return field{form: formJSON, width: size, sqlType: sqlVarchar, rareType: sqlOther}, nil
	case typeGeometry, typeVector:
		return plainField(formBytes, size, sqlBlob), nil
	case typeString, typeVarchar, typeVarString, typeVarcharCompressed, typeBlob, typeBlobCompressed:
		return t.stringField(c)
	}
	return field{}, Haltf("storage type %d cannot be read; rebuild the table with ALTER TABLE ... FORCE, or filter it out", c.Storage)
}

func (l Layout) valid() bool {
	switch l.Storage {
	case typeDecimal:
		return l.Size >= 1 && l.Size <= maxDecimalDigits && uint16(l.Scale) <= l.Size
	case typeBit:
		return l.Size >= 1 && l.Size <= 64
	case typeEnum, typeSet:
		return l.Size >= 1 && l.Size <= 8
	case typeTime, typeTime2, typeDatetime, typeDatetime2, typeTimestamp, typeTimestamp2:
		return l.Scale <= 6
	case typeJSON, typeGeometry, typeVector, typeBlob, typeBlobCompressed:
		return l.Size >= 1 && l.Size <= 4
	}
	return true
}

func plainField(f form, width uint8, sqlType SQLType) field {
	return field{form: f, width: width, sqlType: sqlType, rareType: sqlType}
}

func integerField(c *Column, width uint8, sqlType, wider SQLType) field {
	if c.Unsigned {
		return field{form: formUnsigned, width: width, sqlType: sqlType, rareType: wider}
	}
	return plainField(formSigned, width, sqlType)
}

func timeField(l Layout) field {
	var f field
	switch fraction := (l.Scale + 1) / 2; l.Storage {
	case typeTime2:
		f = plainField(formTime, 3+fraction, sqlTime)
	case typeDatetime2:
		f = plainField(formDatetime, 5+fraction, sqlTimestamp)
	case typeTimestamp2:
		f = plainField(formTimestamp, 4+fraction, sqlTimestamp)
	case typeTime:
		f = plainField(formOldTime, [...]uint8{3, 4, 4, 5, 5, 5, 6}[l.Scale], sqlTime)
	case typeDatetime:
		f = plainField(formOldDatetime, [...]uint8{8, 6, 6, 7, 7, 7, 8}[l.Scale], sqlTimestamp)
	case typeTimestamp:
		f = plainField(formOldTimestamp, 4+fraction, sqlTimestamp)
	}
	f.scale = l.Scale
	return f
}

// addressForms are MariaDB's types that the binlog shows as BINARY.
var addressForms = map[string]form{"uuid": formUUID, "inet4": formInet4, "inet6": formInet6}

func (t *Table) stringField(c *Column) (field, error) {
	f := plainField(formText, 1, sqlVarchar)
	switch c.Storage {
	case typeBlob, typeBlobCompressed:
		f = plainField(formText, uint8(c.Size), sqlClob)
	case typeString:
		f = plainField(formText, 1, sqlChar)
	}
	if c.Size > 255 {
		f.width = 2
	}
	address, isAddress := addressForms[c.Type]
	switch {
	case isAddress && c.Storage == typeString:
		return plainField(address, f.width, sqlChar), nil
	case isAddress: // this and the next are text that a query gave
		f = plainField(formText, f.width, sqlChar)
	case c.Type == "json":
		f.sqlType, f.rareType = sqlVarchar, sqlOther
	}
	if c.Charset == "" || c.Charset == "binary" {
		f = plainField(formBytes, f.width, sqlBlob)
		if c.Storage == typeString {
			f.form, f.size = formBinary, uint8(c.Size)
		}
	} else {
		set, ok := charset.Named(c.Charset)
		if !ok {
			return field{}, Haltf("character set %s is unknown; convert the column to utf8mb4, or filter the table out", c.Charset)
		}
		if !slices.Contains(t.charsets, set) {
			t.charsets = append(t.charsets, set)
		}
		f.size = uint8(slices.Index(t.charsets, set))
	}
	if c.Storage == typeVarcharCompressed || c.Storage == typeBlobCompressed {
		f.form = formCompressed
	}
	return f, nil
}
