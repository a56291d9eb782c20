package debezium

import (
	"strconv"
	"strings"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/jsontext"
)

type column struct {
	index int
	// member is a comma, the quoted name and a colon.
	member string
	schema schema
	write  writer

	labels []string
	// size is the microseconds in a time's unit, the fraction digits of a TIMESTAMP, or the bytes of a BIT.
	size int64
}

// A writer appends a value that is not NULL.
type writer func(e *Encoder, dst []byte, c *column, image *change.Image) ([]byte, error)

func (o Options) newColumn(table *change.Table, i int) column {
	definition := &table.Columns[i]
	c := column{index: i, member: string(jsontext.AppendName(nil, definition.Name))}
	switch class := table.Class(i); class {
	case change.ClassInteger:
		c.schema, c.write = o.integer(table.Bits(i))
	case change.ClassBit:
		c.schema, c.write, c.size = semantic("bytes", "data.Bits", "length", strconv.Itoa(int(definition.Size))), (*Encoder).bits, int64(definition.Size+7)/8
		if definition.Size == 1 {
			c.schema, c.write = schema{kind: "boolean"}, (*Encoder).boolean
		}
	case change.ClassYear:
		c.schema, c.write = semantic("int32", "time.Year"), (*Encoder).integer
	case change.ClassFloat, change.ClassDouble:
		c.schema, c.write = schema{kind: "double"}, (*Encoder).double
		if class == change.ClassFloat && !strings.Contains(definition.Declared, ",") {
			c.schema, c.write = schema{kind: "float"}, (*Encoder).number
		}
	case change.ClassDecimal:
		c.schema, c.write = o.decimal(definition)
	case change.ClassEnum, change.ClassSet:
		c.describeLabels(definition, class)
	case change.ClassBytes:
		c.schema, c.write = o.bytes(definition.Type)
	case change.ClassText:
		c.schema, c.write = schema{kind: "string"}, (*Encoder).text
		if definition.Type == "json" {
			c.schema, c.write = semantic("string", "data.Json"), (*Encoder).document
		}
	default:
		c.describeTime(class, definition.Scale)
	}
	c.schema = c.schema.as(definition.Name, definition.Nullable)
	return c
}

func decimalSchema(precision, scale int) schema {
	parameters := []string{"scale", strconv.Itoa(scale), "connect.decimal.precision", strconv.Itoa(precision)}
	return schema{kind: "bytes", name: "org.apache.kafka.connect.data.Decimal", version: 1, parameters: parameters}
}

func (o Options) integer(bits int) (schema, writer) {
	switch {
	case bits <= 16:
		return schema{kind: "int16"}, (*Encoder).number
	case bits <= 32:
		return schema{kind: "int32"}, (*Encoder).number
	case bits <= 64:
		return schema{kind: "int64"}, (*Encoder).number
	case o.PreciseUnsigned:
		return decimalSchema(change.UnsignedDigits, 0), (*Encoder).unscaled
	}
	return schema{kind: "int64"}, (*Encoder).integer
}

func (o Options) decimal(c *change.Column) (schema, writer) {
	switch o.Decimals {
	case "double":
		return schema{kind: "double"}, (*Encoder).decimalAsDouble
	case "string":
		return schema{kind: "string"}, (*Encoder).decimalAsString
	}
	return decimalSchema(int(c.Size), int(c.Scale)), (*Encoder).unscaled
}

func (o Options) bytes(dataType string) (schema, writer) {
	switch {
	case dataType == "point":
		shape := semantic("struct", "data.geometry.Point")
		shape.doc, shape.fields = "Geometry (POINT)", members("x:double y:double wkb:bytes? srid:int32?")
		return shape, (*Encoder).point
	case change.IsSpatial(dataType):
		shape := semantic("struct", "data.geometry.Geometry")
		shape.doc, shape.fields = "Geometry", members("wkb:bytes srid:int32?")
		return shape, (*Encoder).geometry
	case dataType == "vector":
		vector := semantic("array", "data.FloatVector")
		vector.items = &schema{kind: "float"}
		return vector, (*Encoder).vector
	case o.Binaries == "bytes":
		return schema{kind: "bytes"}, (*Encoder).binary
	}
	return schema{kind: "string"}, (*Encoder).binary
}

func (c *column) describeLabels(definition *change.Column, class change.ValueClass) {
	name := "data.Enum"
	if class == change.ClassSet {
		name = "data.EnumSet"
	}
	c.labels, c.write = definition.Members(), (*Encoder).choice
	var allowed []string
	for _, label := range c.labels {
		allowed = append(allowed, strings.ReplaceAll(label, ",", `\,`))
	}
	c.schema = semantic("string", name, "allowed", strings.Join(allowed, ","))
}

func (c *column) describeTime(class change.ValueClass, scale uint8) {
	switch c.write, c.size = (*Encoder).time, 1; {
	case class == change.ClassTimestamp:
		c.schema, c.write, c.size = semantic("string", "time.ZonedTimestamp"), (*Encoder).instant, int64(scale)
	case class == change.ClassDate:
		c.schema, c.size = semantic("int32", "time.Date"), change.MicrosPerDay
	case class == change.ClassTime:
		c.schema = semantic("int64", "time.MicroTime")
	case scale > 3:
		c.schema = semantic("int64", "time.MicroTimestamp")
	default:
		c.schema, c.size = semantic("int64", "time.Timestamp"), 1000
	}
}
