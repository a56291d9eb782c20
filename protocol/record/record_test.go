package record_test

import (
	"strings"
	"testing"
	"time"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/avro"
	"github.com/canal-server/canal-server/protocol/debezium"
	"github.com/canal-server/canal-server/protocol/ksql"
	"github.com/canal-server/canal-server/protocol/record"
)

func TestEncodersDoNotAllocate(t *testing.T) {
	var columns []change.Column
	var values [][]byte
	for i, pair := range []string{
		"bigint=7", "bit(12)=9", "float=0.5", "double=1e300", "decimal(30,2)=-12.50", "year=2024", "date=2024-02-29", "time(6)=09:30:00.000001",
		"datetime(3)=2024-02-29 09:30:00.120", "timestamp(2)=2024-02-29 09:30:00.12", "enum('a')=1", "set('a','b')=3", "blob=bytes", "text=" + strings.Repeat("tea ", 50),
	} {
		declared, value, _ := strings.Cut(pair, "=")
		c := change.Column{Name: declared, Declared: declared, Key: i == 0}
		if c.Type, _, _ = strings.Cut(declared, "("); c.Type == "text" {
			c.Charset = "utf8mb4"
		}
		c.PrepareForQuery("")
		columns, values = append(columns, c), append(values, []byte(value))
	}
	table, err := change.NewTable("d", "t", columns, time.UTC)
	if err != nil {
		t.Fatal(err)
	}
	table.Stream = &change.Stream{Keyed: true}
	ev := &change.Event{Kind: change.Insert, Table: table, Log: &change.Log{Name: "bin.000001"}}
	if ev.Rows, err = table.AppendQueried(table.AppendInsertHead(nil), values); err != nil {
		t.Fatal(err)
	}
	for name, e := range map[string]record.Encoder{
		"avro": new(avro.Encoder), "debezium": new(debezium.Encoder), "ksql": &ksql.Encoder{Options: ksql.Options{Keys: true}},
	} {
		buffer, r := make([]byte, 0, 4096), new(record.Record)
		allocations := testing.AllocsPerRun(100, func() {
			for e.Open(ev); err == nil && e.Next(); {
				_, err = e.AppendRecord(buffer, r)
			}
			if err != nil || e.Close() != nil || r.Key == nil || len(r.Value) < 200 {
				t.Fatalf("%s: got %q, %v", name, r, err)
			}
		})
		if allocations > 0 {
			t.Errorf("%s: %v allocations for a row", name, allocations)
		}
	}
}
