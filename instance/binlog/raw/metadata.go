package raw

import (
	"bytes"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// The optional fields of a table map.
const (
	fieldSigns = iota + 1
	fieldUsualCollation
	fieldCollations
	fieldNames
	fieldSetMembers
	fieldEnumMembers
	fieldGeometries
	fieldKey
	fieldKeyWithPrefixes
	fieldUsualMemberCollation
	fieldMemberCollations
)

// readOptional applies one optional field. Most have a value for each column of certain types only.
func (m *TableMap) readOptional(field int, f *fields, w writer) {
	switch field {
	case fieldSigns:
		m.readSigns(f, w)
	case fieldUsualCollation, fieldCollations:
		types := []byte{mysql.MYSQL_TYPE_STRING, mysql.MYSQL_TYPE_VARCHAR, mysql.MYSQL_TYPE_BLOB, mysql.MYSQL_TYPE_VECTOR, CompressedBlob, CompressedVarchar}
		if w.mariaDB {
			types = append(types, mysql.MYSQL_TYPE_GEOMETRY)
		}
		readCollations(f, m.ofType(types...), field == fieldUsualCollation)
	case fieldUsualMemberCollation, fieldMemberCollations:
		readCollations(f, m.ofType(mysql.MYSQL_TYPE_ENUM, mysql.MYSQL_TYPE_SET), field == fieldUsualMemberCollation)
	case fieldNames:
		m.HasNames = true
		for i := range m.Columns {
			m.Columns[i].Name = string(f.packedBytes())
		}
	case fieldSetMembers:
		readMembers(f, m.ofType(mysql.MYSQL_TYPE_SET))
	case fieldEnumMembers:
		readMembers(f, m.ofType(mysql.MYSQL_TYPE_ENUM))
	case fieldGeometries:
		for _, column := range m.ofType(mysql.MYSQL_TYPE_GEOMETRY) {
			column.Geometry = f.packed()
		}
	case fieldKey, fieldKeyWithPrefixes:
		for place := uint8(0); f.more(); place++ {
			if i := f.index(len(m.Columns)); !f.short {
				m.Columns[i].Key, m.Columns[i].KeyPlace = true, place
			}
			if field == fieldKeyWithPrefixes {
				f.packed()
			}
		}
	}
}

func (m *TableMap) ofType(types ...byte) (columns []*Column) {
	for i := range m.Columns {
		if slices.Contains(types, m.Columns[i].Storage) {
			columns = append(columns, &m.Columns[i])
		}
	}
	return columns
}

func (m *TableMap) readSigns(f *fields, w writer) {
	if !w.signsYears && len(m.ofType(mysql.MYSQL_TYPE_YEAR)) > 0 {
		return
	}
	types := []byte{
		mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_LONGLONG,
		mysql.MYSQL_TYPE_FLOAT, mysql.MYSQL_TYPE_DOUBLE, mysql.MYSQL_TYPE_NEWDECIMAL, mysql.MYSQL_TYPE_YEAR,
	}
	numbers := m.ofType(types...)
	signs := f.bytes((len(numbers) + 7) / 8)
	if f.short {
		return
	}
	m.HasSigns = true
	for i, column := range numbers {
		column.Unsigned = signs[i/8]<<(i%8)&0x80 != 0 && column.Storage != mysql.MYSQL_TYPE_YEAR
	}
}

// readCollations reads one collation for each column, or the usual one followed by the exceptions.
func readCollations(f *fields, columns []*Column, usualFirst bool) {
	if !usualFirst {
		for _, column := range columns {
			column.Collation = f.packed()
		}
		return
	}
	usual := f.packed()
	for _, column := range columns {
		column.Collation = usual
	}
	for f.more() {
		if i, collation := f.index(len(columns)), f.packed(); !f.short {
			columns[i].Collation = collation
		}
	}
}

func readMembers(f *fields, columns []*Column) {
	for _, column := range columns {
		for n := f.packed(); n > 0 && !f.short; n-- {
			column.Members = append(column.Members, bytes.Clone(f.packedBytes()))
		}
	}
}

// index reads a packed integer that must be below limit.
func (f *fields) index(limit int) int {
	i := f.packed()
	if i < 0 || i >= limit {
		f.bytes(-1)
	}
	return i
}
