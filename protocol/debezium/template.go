package debezium

import (
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/jsontext"
	"github.com/canal-server/canal-server/protocol/record"
)

// version is the release whose records these are.
const version = "3.4.1.Final"

// A template holds the bytes that a table's records share.
type template struct {
	columns, key []column
	keyColumns   []int
	// keyHead and valueHead come before the key's payload, and before the old row.
	keyHead, valueHead []byte
	// These are the constant stretches of the member "source".
	sourceHead, database, table []byte
}

func newTemplate(table *change.Table, options Options) *template {
	t := &template{keyColumns: record.KeyOf(table)}
	for i := range table.Columns {
		if !table.Columns[i].Withheld {
			t.columns = append(t.columns, options.newColumn(table, i))
		}
	}
	for _, i := range t.keyColumns {
		t.key = append(t.key, options.newColumn(table, i))
	}
	name := options.Prefix + "." + table.Schema + "." + table.Name
	if options.KeySchema {
		t.keyHead = escapeAsJackson(structOf(name+".Key", t.key).head(), 0)
	}
	if options.ValueSchema {
		t.valueHead = envelope(name, t.columns).head()
	}
	t.valueHead = append(t.valueHead, `{"before":`...)
	t.sourceHead = append(jsontext.AppendString([]byte(`,"source":{"version":"`+version+`","connector":"mysql","name":`), options.Prefix), `,"ts_ms":`...)
	t.database = append(jsontext.AppendString([]byte(`","db":`), table.Schema), `,"sequence":null`...)
	t.table = append(jsontext.AppendString([]byte(`,"table":`), table.Name), `,"server_id":`...)
	return t
}
