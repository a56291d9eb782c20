package sqlgen

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/model"
)

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

var shapes = map[string]string{
	"geometry": "POINT(%d 1.5)", "point": "POINT(%d -2)", "linestring": "LINESTRING(%d 0, 1 1)", "polygon": "POLYGON((0 0, %d 9, 9 0, 0 0))",
	"multipoint": "MULTIPOINT(%d 0, 1 1)", "multilinestring": "MULTILINESTRING((%d 0, 1 1))", "multipolygon": "MULTIPOLYGON(((0 0, %d 9, 9 0, 0 0)))",
	"geometrycollection": "GEOMETRYCOLLECTION(POINT(%d 1))", "geomcollection": "GEOMETRYCOLLECTION(POINT(%d 1))",
}

// value returns an expression for a column, often at a limit of its type.
// It may not fit: a session that is not strict then stores the nearest value that does.
func (g *Generator) value(c model.Column) string {
	switch {
	case c.Nullable && g.oneIn(8):
		return "NULL"
	case integerBits[c.Type] > 0:
		return g.integer(integerBits[c.Type], c.Unsigned)
	case shapes[c.Type] != "":
		return fmt.Sprintf("ST_GeomFromText('"+shapes[c.Type]+"')", g.rand.IntN(99))
	}
	var size, scale int
	_, _ = fmt.Sscanf(strings.TrimPrefix(c.Declared, c.Type), "(%d,%d", &size, &scale) // either may be absent
	switch c.Type {
	case "decimal":
		return g.sometimes(2, "-") + "0" + g.digits(size-scale) + "." + g.digits(scale)
	case "float", "double":
		return g.float()
	case "bit":
		return g.integer(size, true)
	case "enum":
		return strconv.Itoa(g.rand.IntN(strings.Count(c.Declared, ",") + 2))
	case "set":
		return g.integer(strings.Count(c.Declared, ",")+1, true)
	case "year", "date", "time", "datetime", "timestamp":
		return "'" + g.temporal(c.Type) + "'"
	case "json":
		return g.jsonValue()
	case "vector":
		return fmt.Sprintf("STRING_TO_VECTOR('[%g]')", float32(g.rand.NormFloat64()))
	case "inet4":
		return fmt.Sprintf("x'%x'", g.bytes(4))
	case "uuid", "inet6":
		b := g.bytes(16)
		if c.Type == "uuid" && c.Key { // MariaDB orders UUIDs consistently only if they are standard, of versions 1 to 7
			b[6], b[8] = (1+b[6]>>4%7)<<4|b[6]&15, b[8]&63|128
		}
		return fmt.Sprintf("x'%x'", b)
	}
	length := g.rand.IntN(pick(g, 4, 20, 20, 20, 300) + 1)
	switch {
	case c.Charset == "":
		return fmt.Sprintf("x'%x'", g.bytes(length))
	case g.server.MariaDB && c.Type == "longtext" && !g.oneIn(4): // it may be JSON, which is checked
		return literal(g.document(2))
	}
	return fmt.Sprintf("CONVERT(%s USING %s)", literal(g.text(length)), c.Charset)
}

func (g *Generator) integer(bits int, unsigned bool) string {
	top := uint64(1) << 63
	n := pick(g, 0, top, top-1, math.MaxUint64, g.rand.Uint64(), g.rand.Uint64(), g.rand.Uint64()>>g.rand.IntN(64))
	if unsigned {
		return strconv.FormatUint(n>>(64-bits), 10)
	}
	return strconv.FormatInt(int64(n)>>(64-bits), 10)
}

func (g *Generator) digits(most int) string {
	digits := make([]byte, pick(g, most, g.rand.IntN(most+1)))
	alphabet := pick(g, "0123456789", "0123456789", "9", "00001")
	for i := range digits {
		digits[i] = pick(g, []byte(alphabet)...)
	}
	return string(digits)
}

func (g *Generator) float() string {
	limit := pick(g, 0, 1e7, 1e-3, math.MaxFloat32, math.MaxFloat64, math.SmallestNonzeroFloat32, math.SmallestNonzeroFloat64)
	random := g.rand.Float64() * math.Pow10(g.rand.IntN(60)-30)
	return g.sometimes(2, "-") + strconv.FormatFloat(pick(g, limit, random, random, float64(g.rand.IntN(9999))/100), 'e', -1, 64)
}

func (g *Generator) temporal(dataType string) string {
	date := func(firstYear, years int) string {
		return fmt.Sprintf("%04d-%02d-%02d", firstYear+g.rand.IntN(years), 1+g.rand.IntN(12), 1+g.rand.IntN(28))
	}
	clock := func(hours int) string {
		return fmt.Sprintf("%02d:%02d:%02d.%s0", g.rand.IntN(hours), g.rand.IntN(60), g.rand.IntN(60), g.digits(6))
	}
	random, limits := date(1, 9999)+" "+clock(24), []string{"0000-00-00", "2024-00-00", "1000-01-01", "9999-12-31 23:59:59.499999"}
	switch dataType {
	case "year":
		random, limits = strconv.Itoa(1901+g.rand.IntN(255)), []string{"0000", "1901", "2155"}
	case "time":
		random, limits = g.sometimes(2, "-")+clock(pick(g, 1, 24, 838)), []string{"00:00:00", "838:59:59", "-838:59:59", "-00:00:00.000001"}
	case "timestamp":
		random, limits = date(1971, 67)+" "+clock(24), []string{"0000-00-00", "1970-01-01 00:00:01", "2038-01-19 03:14:07.499999"}
	}
	return pick(g, random, random, pick(g, limits...))
}

// bytes favours zeros and spaces, which servers strip or pad with.
func (g *Generator) bytes(length int) []byte {
	b := make([]byte, length)
	for i := range b {
		b[i] = pick(g, 0, ' ', byte(g.rand.Uint32()), byte(g.rand.Uint32()))
	}
	return b
}

// scripts are ranges of code points, so that every character set finds some of its own.
var scripts = [][2]rune{
	{0, 0x7F},
	{' ', '~'},
	{0x80, 0xFF},
	{0x100, 0x17F},
	{0x391, 0x45F},
	{0x531, 0x64A},
	{0xE01, 0xE3A},
	{0x10D0, 0x10F0},
	{0x2010, 0x20AC},
	{0x3041, 0x30F6},
	{0x4E00, 0x9FA5},
	{0xAC00, 0xD7A3},
	{0xFF01, 0xFF9F},
	{0x1F600, 0x1F64F},
}

func (g *Generator) text(length int) string {
	text := make([]rune, length)
	for i := range text {
		script := pick(g, scripts...)
		text[i] = script[0] + g.rand.Int32N(script[1]-script[0]+1)
	}
	return string(text) + g.sometimes(8, " ")
}

// literal is written in hexadecimal, which means the same in every sql_mode.
func literal(text string) string { return fmt.Sprintf("_utf8mb4 x'%x'", text) }

func (g *Generator) jsonValue() string {
	if g.oneIn(6) { // values that only SQL can put in a document
		return fmt.Sprintf("JSON_ARRAY(DATE '2024-02-29', TIMESTAMP '2001-02-03 04:05:06.7', TIME '-12:00:01', 1%s.5, x'%x')", g.digits(9), g.bytes(3))
	}
	return literal(g.document(2))
}

func (g *Generator) document(depth int) string {
	switch roll := g.rand.IntN(100); {
	case depth > 0 && roll < 50:
		return `{"a": ` + g.document(depth-1) + `, "b": [` + g.document(depth-1) + `], "汉 x": ` + g.document(depth-1) + "}"
	case depth > 0 && roll < 80:
		return "[" + g.document(depth-1) + ", " + g.document(depth-1) + "]"
	}
	text, _ := json.Marshal(g.text(g.rand.IntN(9))) // a string always encodes
	return pick(g, "null", "true", "false", "{}", "[]", string(text), string(text), g.float(), g.integer(pick(g, 16, 32, 64), g.oneIn(2)))
}
