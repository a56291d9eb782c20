package sqlgen

import (
	"fmt"
	"strings"
)

var (
	integerTypes = strings.Fields("TINYINT SMALLINT MEDIUMINT INT INTEGER BIGINT INT1 INT2 INT3 INT4 INT8 MIDDLEINT")
	spatialTypes = strings.Fields("GEOMETRY POINT LINESTRING POLYGON MULTIPOINT MULTILINESTRING MULTIPOLYGON GEOMETRYCOLLECTION")
	// commonCharsets come up more often than their share of allCharsets.
	commonCharsets = strings.Fields("utf8mb4 utf8 utf8mb3 latin1 gbk binary")
	allCharsets    = strings.Fields(`armscii8 ascii big5 cp1250 cp1251 cp1256 cp1257 cp850 cp852 cp866 cp932 dec8 eucjpms euckr
		gb2312 gbk geostd8 greek hebrew hp8 keybcs2 koi8r koi8u latin1 latin2 latin5 latin7 macce macroman sjis swe7 tis620
		ucs2 ujis utf16 utf16le utf32 utf8 utf8mb4 gb18030`)
)

func (g *Generator) charset() string {
	switch {
	case g.oneIn(2):
		return pick(g, commonCharsets...)
	case g.server.MariaDB:
		return pick(g, allCharsets[:len(allCharsets)-1]...) // it lacks gb18030
	}
	return pick(g, allCharsets...)
}

func (g *Generator) collation() string {
	charset := g.charset()
	if charset == "binary" {
		return "'binary'"
	}
	return charset + "_bin"
}

// charsetClause returns an option for a database or table.
func (g *Generator) charsetClause() string {
	return g.sometimes(2, "DEFAULT ") + pick(g, "CHARSET="+g.charset(), "CHARACTER SET "+g.charset(), "COLLATE = "+g.collation())
}

// Column returns a type with attributes.
func (g *Generator) Column() string {
	if g.oneIn(25) {
		return pick(g, "INT", "VARCHAR(9)", "DECIMAL(6,2)") + g.sometimes(2, " GENERATED ALWAYS") + " AS (1 + (2))" + pick(g, "", " VIRTUAL", " STORED")
	}
	column := g.columnType() + pick(g, "", "", "", " NULL", " NOT NULL", " NULL DEFAULT NULL")
	if g.server.MariaDB || g.server.MySQLSince(80023) {
		column += g.sometimes(15, " INVISIBLE")
	}
	return column + g.sometimes(8, " COMMENT 'not null, first) -- '")
}

func (g *Generator) columnType() string {
	switch roll := g.rand.IntN(100); {
	case roll < 20:
		return pick(g, integerTypes...) + g.sometimes(2, g.size(1, 12)) + g.numberFlags()
	case roll < 32:
		return g.fractionalType() + g.numberFlags()
	case roll < 44:
		return pick(g, "DATE", "YEAR", "YEAR(4)", "TIME", "DATETIME", "TIME"+g.size(0, 6), "DATETIME"+g.size(0, 6), "TIMESTAMP"+g.size(0, 6))
	case roll < 76:
		return g.textType() + pick(g, "", "", " BINARY", " CHARACTER SET "+g.charset(), " CHARSET "+g.charset(),
			" COLLATE "+g.collation(), pick(g, " ASCII", " UNICODE", " BYTE"))
	case roll < 86:
		return pick(g, "BINARY", "BINARY"+g.size(0, 255), "VARBINARY"+g.size(0, 300), "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB",
			"LONG VARBINARY", "BLOB"+g.blobSize())
	case roll < 89:
		return pick(g, spatialTypes...)
	}
	choices := []string{
		"BOOL", "BOOLEAN", "BIT", "BIT" + g.size(1, 64), "JSON", "JSON",
		pick(g, "NCHAR", "NATIONAL CHAR", "NVARCHAR", "NATIONAL VARCHAR", "NCHAR VARYING", "NATIONAL CHAR VARYING") + g.size(1, 40),
	}
	if g.server.MariaDB {
		choices = append(choices, "UUID", "INET4", "INET6", "TEXT COMPRESSED", "VARCHAR(300) COMPRESSED", "BLOB COMPRESSED=zlib")
	} else if g.server.MySQLSince(90000) {
		choices = append(choices, "VECTOR"+g.size(1, 8))
	}
	return pick(g, choices...)
}

func (g *Generator) fractionalType() string {
	precision := 1 + g.rand.IntN(65)
	scale := g.rand.IntN(min(precision, 30) + 1)
	both := fmt.Sprintf("(%d,%d)", precision, scale)
	if g.oneIn(2) {
		return pick(g, "DECIMAL", "DEC", "NUMERIC", "FIXED") + pick(g, "", g.size(1, 65), both, both)
	}
	both = fmt.Sprintf("(%d,%d)", min(precision, 38), scale) // in a wider FLOAT, MySQL 5.7 can store infinity
	return pick(g, "FLOAT"+g.size(0, 53), pick(g, "FLOAT", "FLOAT4", "FLOAT8", "DOUBLE", "DOUBLE PRECISION", "REAL")+g.sometimes(3, both))
}

func (g *Generator) textType() string {
	return pick(g, "CHAR", "CHAR"+g.size(0, 255), "CHARACTER"+g.size(1, 9), "VARCHAR"+g.size(0, 300), "VARCHAR"+g.size(1, 40),
		"CHAR VARYING"+g.size(1, 40), "TINYTEXT", "TEXT", "MEDIUMTEXT", "LONGTEXT", pick(g, "LONG", "LONG VARCHAR"), "TEXT"+g.blobSize(),
		"ENUM('a', 'B c', \"it's\", '')", "SET('x','y','(z)')", pick(g, "ENUM"+members(300), "SET"+members(9), "SET"+members(64)))
}

// members lists enough of them that a value takes several bytes.
func members(count int) string {
	list := make([]string, count)
	for i := range list {
		list[i] = fmt.Sprintf("'m%d'", i)
	}
	return "(" + strings.Join(list, ",") + ")"
}

func (g *Generator) blobSize() string {
	return fmt.Sprintf("(%d)", pick(g, 0, 63, 64, 85, 86, 127, 128, 255, 256, 16383, 16384, 21846, 65535, 65536, 5592406, 16777216))
}

func (g *Generator) size(lowest, highest int) string {
	return fmt.Sprintf("(%d)", lowest+g.rand.IntN(highest-lowest+1))
}

func (g *Generator) numberFlags() string {
	return pick(g, "", "", "", " UNSIGNED", " UNSIGNED", " SIGNED", " ZEROFILL", " UNSIGNED ZEROFILL")
}
