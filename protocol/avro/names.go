package avro

import (
	"fmt"
	"slices"
)

// Name is what a column or table is called in a schema. It spells out each character that Avro forbids,
// so that names which differ only in those stay apart.
func Name(name string) string {
	var legal []byte
	for i, r := range name {
		if r == '_' || r|0x20 >= 'a' && r|0x20 <= 'z' || i > 0 && r >= '0' && r <= '9' {
			legal = append(legal, byte(r))
		} else {
			legal = fmt.Appendf(legal, "_u%04x", r)
		}
	}
	return string(legal)
}

// recordName also avoids the names of Avro's own types, which a record may not have.
func recordName(table string) string {
	if slices.Contains([]string{"null", "boolean", "int", "long", "float", "double", "bytes", "string"}, table) {
		return table + "_"
	}
	return table
}
