package maxwell_test

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/flat"
	"github.com/canal-server/canal-server/protocol/maxwell"
	"github.com/canal-server/canal-server/protocol/record"
)

const orderColumns = "orderId bigint, orderNo varchar(20), userId bigint, status tinyint, productMoney decimal(11,2), totalMoney decimal(11,2), " +
	"payMethod tinyint, isPay tinyint, areaId int, tradeSrc tinyint, tradeType int, isRefund tinyint, dataFlag tinyint, " +
	"createTime varchar(25), payTime varchar(25), modifiedTime timestamp"

func ordersTable(b *testing.B) *change.Table {
	var columns []change.Column
	for definition := range strings.SplitSeq(orderColumns, ", ") {
		c := change.Column{Key: columns == nil}
		c.Name, c.Declared, _ = strings.Cut(definition, " ")
		if c.Type, _, _ = strings.Cut(c.Declared, "("); c.Type == "varchar" {
			c.Charset = "utf8mb4"
		}
		c.PrepareForQuery("")
		columns = append(columns, c)
	}
	table, err := change.NewTable("shop", "orders", columns, time.UTC)
	if err != nil {
		b.Fatal(err)
	}
	return table
}

// insertAndUpdate returns two events of that many rows each.
func insertAndUpdate(b *testing.B, rows int) []change.Event {
	table := ordersTable(b)
	image := func(id, status int) []byte {
		values := fmt.Appendf(nil, "%[1]d|no%[1]X|%[2]d|%[3]d|99.73|310%[3]d.50|2|1|370200|1|6|0|1|2020-06-28 00:00:00|2020-06-29 00:00:00|2020-10-21 00:00:00", id, id/7, status)
		stored, err := table.AppendQueried(nil, bytes.Split(values, []byte("|")))
		if err != nil {
			b.Fatal(err)
		}
		return stored
	}
	part := &change.Part{Transaction: &change.Transaction{XID: 123456, HasXID: true}, Last: true}
	insert := change.Event{Kind: change.Insert, Time: 1798910039, Table: table, Part: part, Rows: table.AppendInsertHead(nil)}
	update := insert
	update.Kind, update.Rows = change.Update, slices.Concat(insert.Rows, insert.Rows[1:])
	for i := range rows {
		insert.Rows = append(insert.Rows, image(700_000+i, 0)...)
		update.Rows = slices.Concat(update.Rows, image(700_000+i, 0), image(700_000+i, 1))
	}
	return []change.Event{insert, update}
}

// BenchmarkBesideFlat includes Maxwell's record keys, which flat messages lack.
func BenchmarkBesideFlat(b *testing.B) {
	records := maxwell.Encoder{Keys: true}
	formats := []struct {
		name   string
		append func([]byte, *change.Event) ([]byte, error)
	}{
		{"flat", new(flat.Encoder).Append},
		{"maxwell", func(dst []byte, ev *change.Event) (_ []byte, err error) {
			for records.Open(ev); err == nil && records.Next(); {
				dst, err = records.AppendRecord(dst, new(record.Record))
			}
			return dst, cmp.Or(err, records.Close())
		}},
	}
	for _, rows := range []int{1, 60} {
		events := insertAndUpdate(b, rows)
		for _, format := range formats {
			b.Run(fmt.Sprintf("rows=%d/%s", rows, format.name), func(b *testing.B) {
				b.ReportAllocs()
				var dst []byte
				for b.Loop() {
					for i := range events {
						var err error
						if dst, err = format.append(dst[:0], &events[i]); err != nil {
							b.Fatal(err)
						}
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows*len(events)), "ns/row")
			})
		}
	}
}
