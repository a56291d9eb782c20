//go:build interop

package interop

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

const flinkChanges = `
	CREATE TABLE shop.orders (id BIGINT PRIMARY KEY, item VARCHAR(40), quantity INT UNSIGNED, price DECIMAL(8,2), weight DOUBLE, due DATE, paid DATETIME(3));
	USE shop;
	INSERT INTO orders VALUES
		(1, 'teapot', 1, 6331.00, 0.5, '2024-02-29', NULL),
		(2, '龙井茶 🍵', 4000000000, -8.75, 1.25, NULL, '2024-02-29 09:30:00.120'),
		(3, 'a "quoted" \\ name', 3, 0.10, NULL, '1999-12-31', NULL),
		(4, NULL, 3, 5.00, 2.5, NULL, NULL),
		(5, 'gone', 5, 5.00, 2.5, NULL, NULL);
	UPDATE orders SET paid = '2024-03-01 00:00:00.007' WHERE id = 1;
	UPDATE orders SET due = NULL WHERE id = 3;
	UPDATE orders SET id = 6 WHERE id = 2;
	UPDATE orders SET price = price + 1;
	DELETE FROM orders WHERE id = 5;
`

// In the first a later row changes fewer columns than an earlier one, and in the second more.
const unevenUpdates = `
	UPDATE orders SET quantity = 3, price = price + 1;
	UPDATE orders SET item = 'teapot', price = price + 1;
`

func (p pipeline) testFlink(t *testing.T) {
	t.Run("flat", func(t *testing.T) { p.readWithFlink(t, "flat", "canal-json") })
	t.Run("maxwell", func(t *testing.T) { p.readWithFlink(t, "maxwell", "maxwell-json") })
}

func flinkCommand(t *testing.T) []string {
	artifacts := []string{"org.apache.flink:flink-connector-kafka:3.3.0-1.20"}
	for _, name := range []string{"json", "clients", "table-api-java", "table-runtime", "table-planner-loader", "connector-base"} {
		artifacts = append(artifacts, "org.apache.flink:flink-"+name+":1.20.1")
	}
	return javaCommand(t, "FlinkTable.java", artifacts...)
}

func (p pipeline) readWithFlink(t *testing.T, format, flinkFormat string) {
	command := flinkCommand(t)
	f := p.feed(t, "canal.instance.filter.regex=shop.orders", "canal.mq.format="+format)
	defer f.exec("DROP TABLE shop.orders")
	f.exec(flinkChanges + unevenUpdates + "INSERT INTO orders (id, item) VALUES (7, 'the end')")
	must(t, f.reader.Until(func(records []*kgo.Record) bool {
		return slices.ContainsFunc(records, func(r *kgo.Record) bool { return strings.Contains(string(r.Value), "the end") })
	}))

	selectText := func(textType string) string {
		var columns []string
		for _, name := range []string{"id", "item", "quantity", "price", "weight", "due", "paid"} {
			columns = append(columns, fmt.Sprintf("COALESCE(CAST(%s AS %s), 'NULL')", name, textType))
		}
		return "SELECT CONCAT_WS('|', " + strings.Join(columns, ", ") + ") FROM "
	}
	flink := start(t, command, fmt.Sprintf(`CREATE TABLE orders
		(id BIGINT, item STRING, quantity BIGINT, price DECIMAL(8,2), weight DOUBLE, due DATE, paid TIMESTAMP(3))
		WITH ('connector' = 'kafka', 'format' = '%s', 'properties.bootstrap.servers' = '%s', 'topic' = '%s',
			'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset')`, flinkFormat, p.broker.Addr, f.name), selectText("STRING")+"orders")
	must(t, flink.process.Wait())

	source, err := p.db.Query(selectText("CHAR") + "shop.orders ORDER BY id")
	must(t, err)
	var want []string
	for _, row := range source {
		want = append(want, "1 of "+row[0])
	}
	flink.expect(want...)
}
