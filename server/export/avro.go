package export

import (
	"fmt"
	"net/url"
	"time"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/avro"
	"github.com/canal-server/canal-server/protocol/jdbc"
)

// Flink's Avro reader knows no microseconds, so those stay numbers.
var avroTypes = map[jdbc.Type]string{
	jdbc.Int8: "INT", jdbc.Int16: "INT", jdbc.Int32: "INT", jdbc.Int64: "BIGINT", jdbc.Float: "FLOAT", jdbc.Double: "DOUBLE",
	jdbc.Date: "DATE", jdbc.TimeMillis: "TIME(3)", jdbc.TimestampMillis: "TIMESTAMP(3)", jdbc.TimeMicros: "BIGINT", jdbc.TimestampMicros: "BIGINT",
	jdbc.String: textType, jdbc.Bytes: bytesType, jdbc.Decimal: bytesType,
}

func avroFormat(d Destination) *format {
	return &format{changelog: "avro-confluent", fieldName: avro.Name, typeOf: func(c change.Column) string {
		table, err := change.NewTable("", "", []change.Column{c}, time.UTC)
		if err != nil { // no record can hold such a column
			return ""
		}
		field := d.Types.Column(table, 0)
		if field.Type == jdbc.Decimal && field.Precision <= mostDigits {
			return fmt.Sprintf("DECIMAL(%d, %d)", field.Precision, field.Scale)
		}
		return avroTypes[field.Type]
	}}
}

// avroOptions are for the part of a record that the prefix names. A login in the registry's address is left out.
func (s *script) avroOptions(prefix string) []option {
	var address url.URL
	if full, err := url.Parse(s.Registry); err == nil {
		address = url.URL{Scheme: full.Scheme, Host: full.Host, Path: full.Path}
	}
	return []option{{prefix + "format", s.format.changelog}, {prefix + s.format.changelog + ".url", address.String()}}
}
