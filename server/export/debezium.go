package export

import (
	"fmt"

	"github.com/canal-server/canal-server/internal/change"
)

func debeziumFormat(d Destination) *format {
	f := &format{changelog: "debezium-json", rows: "after", kind: "op", adding: []string{"c", "r", "u"}}
	if d.Debezium.ValueSchema {
		f.wrapper = "payload"
	}
	f.typeOf = func(c change.Column) string {
		switch {
		case c.Type == "bit" && c.Size == 1:
			return "BOOLEAN"
		case c.Type == "bit":
			return bytesType
		case c.Type == "date":
			return "INT"
		case c.Type == "time", c.Type == "datetime", c.Type == "bigint":
			return "BIGINT"
		case c.Type == "decimal" && d.Debezium.Decimals == "double":
			return "DOUBLE"
		case c.Type == "timestamp", holdsBytes(c) && d.Debezium.Binaries != "bytes":
			return textType
		}
		return ""
	}
	f.check = func(c change.Column) error {
		const why = "%s is a number in base64, which the engine cannot read; set canal.mq.debezium.%s"
		switch {
		case c.Type == "decimal" && d.Debezium.Decimals == "precise":
			return fmt.Errorf(why, c.Name, "decimal.handling.mode=string")
		case c.Type == "bigint" && c.Unsigned && d.Debezium.PreciseUnsigned:
			return fmt.Errorf(why, c.Name, "bigint.unsigned.handling.mode=long")
		}
		return nil
	}
	return f
}
