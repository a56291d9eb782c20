package entry_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/canal-server/canal-server/internal/change"
)

func integer(name, declared string, storage byte) change.Column {
	return change.Column{Name: name, Type: declared, Declared: declared, Layout: change.Layout{Storage: storage}}
}

func varchar(name string, length uint16) change.Column {
	return change.Column{
		Name: name, Type: "varchar", Declared: fmt.Sprintf("varchar(%d)", length), Charset: "utf8mb4",
		Layout: change.Layout{Storage: 15, Size: 4 * length},
	}
}

func newTable(tb testing.TB, zone *time.Location, columns ...change.Column) *change.Table {
	tb.Helper()
	table, err := change.NewTable("shop", "orders", columns, zone)
	if err != nil {
		tb.Fatal(err)
	}
	return table
}

// ordersTable is a typical table of 16 columns.
func ordersTable(tb testing.TB, zone *time.Location) *change.Table {
	money := func(name string) change.Column {
		return change.Column{Name: name, Type: "decimal", Declared: "decimal(11,2)", Layout: change.Layout{Storage: 246, Size: 11, Scale: 2}}
	}
	tiny := func(name string) change.Column { return integer(name, "tinyint", 1) }
	id := integer("orderId", "bigint", 8)
	id.Key = true
	return newTable(tb, zone, id, varchar("orderNo", 20), integer("userId", "bigint", 8), tiny("status"),
		money("productMoney"), money("totalMoney"), tiny("payMethod"), tiny("isPay"), integer("areaId", "int", 3),
		tiny("tradeSrc"), integer("tradeType", "int", 3), tiny("isRefund"), tiny("dataFlag"),
		varchar("createTime", 25), varchar("payTime", 25), integer("modifiedTime", "timestamp", 17))
}

// appendOrder appends the image of order i after a number of updates.
func appendOrder(dst []byte, i, updates uint64) []byte {
	text := func(s string) { dst = append(append(dst, byte(len(s))), s...) }
	money := func(cents uint64) {
		dst = append(binary.BigEndian.AppendUint32(dst, 1<<31|uint32(cents/100)), byte(cents%100))
	}
	dst = binary.LittleEndian.AppendUint64(append(dst, 0, 0), i)
	text("no" + strings.ToUpper(fmt.Sprintf("%x", uint32(i*2654435761))))
	dst = append(binary.LittleEndian.AppendUint64(dst, i*7%100003), byte(i%5+updates))
	money(i % 9973)
	money(i*31%9999991 + 100*updates)
	dst = binary.LittleEndian.AppendUint32(append(dst, byte(i%4), byte(i%2)), uint32(370200+i%99))
	dst = append(binary.LittleEndian.AppendUint32(append(dst, byte(i%3)), uint32(i%7)), 0, 1)
	text(time.Unix(int64(1593302400+i), 0).UTC().Format(time.DateTime))
	text(time.Unix(int64(1593388800+i), 0).UTC().Format(time.DateTime))
	return binary.BigEndian.AppendUint32(dst, uint32(1603238400+i))
}

var firstLog = &change.Log{Name: "mysql-bin.000001"}

func event(kind change.Kind) *change.Event {
	return &change.Event{Kind: kind, Time: 1798910039, ServerID: 1, Length: 8000, Offset: 123456789, Log: firstLog, ID: 1697}
}

func orders(table *change.Table, kind change.Kind, first, count uint64) *change.Event {
	ev := event(kind)
	ev.Table, ev.Rows = table, []byte{16, 0xff, 0xff}
	if kind == change.Update {
		ev.Rows = append(ev.Rows, 0xff, 0xff)
	}
	for i := range count {
		if ev.Rows = appendOrder(ev.Rows, first+i, 0); kind == change.Update {
			ev.Rows = appendOrder(ev.Rows, first+i, 1)
		}
	}
	return ev
}
