package change

// Domain says what a column's values are, and so what they can be compared with.
type Domain uint8

// The domains. Opaque values are JSON documents, geometries, vectors and network addresses.
const (
	Opaque Domain = iota
	// Exact values are integers, DECIMAL and BIT.
	Exact
	Floats
	Years
	// Dates may have a time of day.
	Dates
	Times
	Texts
	Bytes
	Enums
	Sets
)

// Domain is the same for a column of the binlog and for that column in a snapshot.
func (t *Table) Domain(i int) Domain {
	if c := &t.Columns[i]; c.Storage == typeGeometry || c.Storage == typeVector || c.Storage == typeJSON || c.Type == "json" || c.Type == "inet4" || c.Type == "inet6" {
		return Opaque
	}
	switch t.Class(i) {
	case ClassInteger, ClassBit, ClassDecimal:
		return Exact
	case ClassFloat, ClassDouble:
		return Floats
	case ClassYear:
		return Years
	case ClassDate, ClassDatetime, ClassTimestamp:
		return Dates
	case ClassTime:
		return Times
	case ClassEnum:
		return Enums
	case ClassSet:
		return Sets
	}
	switch name := t.Columns[i].Type; {
	case !t.HoldsBytes(i):
		return Texts
	case name == "" || IsBinary(name):
		return Bytes
	}
	return Opaque // a snapshot stores geometries as blobs
}
