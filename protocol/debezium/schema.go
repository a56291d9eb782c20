package debezium

import (
	"slices"
	"strconv"
	"strings"

	"github.com/canal-server/canal-server/protocol/jsontext"
	"github.com/canal-server/canal-server/protocol/record"
)

// schema is one of Kafka Connect's.
type schema struct {
	kind     string
	fields   []schema
	items    *schema
	optional bool
	name     string
	version  byte
	doc      string
	// parameters has names and values in turn.
	parameters      []string
	fallback, field string
}

func (s schema) head() []byte { return append(s.appendTo([]byte(`{"schema":`)), `,"payload":`...) }

func (s schema) appendTo(dst []byte) []byte {
	dst = jsontext.AppendString(append(dst, `{"type":`...), s.kind)
	if s.items != nil {
		dst = s.items.appendTo(append(dst, `,"items":`...))
	}
	if s.kind == "struct" {
		dst = append(dst, `,"fields":`...)
		start := len(dst)
		for _, field := range s.fields {
			dst = field.appendTo(append(dst, ','))
		}
		dst = jsontext.CloseArray(dst, start)
	}
	dst = record.AppendKnown(strconv.AppendBool(append(dst, `,"optional":`...), s.optional), "name", s.name)
	if s.version > 0 {
		dst = append(append(dst, `,"version":`...), '0'+s.version)
	}
	if dst = record.AppendKnown(dst, "doc", s.doc); s.parameters != nil {
		dst = append(dst, `,"parameters":`...)
		start := len(dst)
		for pair := range slices.Chunk(s.parameters, 2) {
			dst = jsontext.AppendString(jsontext.AppendName(dst, pair[0]), pair[1])
		}
		dst = jsontext.CloseObject(dst, start)
	}
	return append(record.AppendKnown(record.AppendKnown(dst, "default", s.fallback), "field", s.field), '}')
}

func (s schema) as(field string, optional bool) schema {
	s.field, s.optional = field, optional
	return s
}

// members reads "name:type" for each, with a question mark after one that is optional.
func members(list string) (fields []schema) {
	for member := range strings.FieldsSeq(list) {
		member, optional := strings.CutSuffix(member, "?")
		name, kind, _ := strings.Cut(member, ":")
		fields = append(fields, schema{kind: kind}.as(name, optional))
	}
	return fields
}

// semantic is one of Debezium's own types.
func semantic(kind, name string, parameters ...string) schema {
	return schema{kind: kind, name: "io.debezium." + name, version: 1, parameters: parameters}
}

func structOf(name string, columns []column) schema {
	s := schema{kind: "struct", name: name}
	for _, c := range columns {
		s.fields = append(s.fields, c.schema)
	}
	return s
}

func envelope(name string, columns []column) schema {
	snapshot := semantic("string", "data.Enum", "allowed", "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental")
	snapshot.fallback = "false"
	source := semantic("struct", "connector.mysql.Source")
	source.fields = slices.Concat(members("version:string connector:string name:string ts_ms:int64"), []schema{snapshot.as("snapshot", true)},
		members("db:string sequence:string? ts_us:int64? ts_ns:int64? table:string? server_id:int64 gtid:string? file:string pos:int64 row:int32 thread:int64? query:string?"))
	transaction := schema{kind: "struct", name: "event.block", version: 1, fields: members("id:string total_order:int64 data_collection_order:int64")}
	row := structOf(name+".Value", columns)
	return schema{kind: "struct", name: name + ".Envelope", version: 2, fields: append(
		[]schema{row.as("before", true), row.as("after", true), source.as("source", false), transaction.as("transaction", true)},
		members("op:string ts_ms:int64? ts_us:int64? ts_ns:int64?")...)}
}
