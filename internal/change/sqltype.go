package change

// SQLType is a constant of java.sql.Types, as Canal reports it beside each value.
type SQLType int16

const (
	sqlBit       SQLType = -7
	sqlTinyInt   SQLType = -6
	sqlBigInt    SQLType = -5
	sqlChar      SQLType = 1
	sqlDecimal   SQLType = 3
	sqlInteger   SQLType = 4
	sqlSmallInt  SQLType = 5
	sqlReal      SQLType = 7
	sqlDouble    SQLType = 8
	sqlVarchar   SQLType = 12
	sqlDate      SQLType = 91
	sqlTime      SQLType = 92
	sqlTimestamp SQLType = 93
	sqlOther     SQLType = 1111
	sqlBlob      SQLType = 2004
	sqlClob      SQLType = 2005
)

// SQLType is the usual type of column i, and whether [Image.SQLType] can give another for some value.
func (t *Table) SQLType(i int) (usual SQLType, varies bool) {
	f := &t.fields[i]
	return f.sqlType, f.rareType != f.sqlType
}

// SQLType is the type of column i's value. An unsigned value that Java's signed type cannot hold
// has the next wider one, and a NULL SET or JSON has its own.
func (im *Image) SQLType(i int) SQLType {
	f, rare := &im.reader.table.fields[i], im.IsNull(i)
	if f.form == formUnsigned {
		rare = im.cells[i].state == stored && im.reader.data[im.cells[i].end-1] >= 0x80
	}
	if rare {
		return f.rareType
	}
	return f.sqlType
}
