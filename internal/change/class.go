package change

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
