package main

import (
	"fmt"
	"strings"
)

// A load is a kind of backlog. In each, the first column of a table is id, and its statement is a transaction.
type load struct {
	name string
	// Of the size that is asked for, it has one part in divisor as rows; and one of those in sieve is delivered.
	divisor, sieve int
	script         func(rows int) string
	// live replaces a script whose transactions are not statements of their own, where each must be timed.
	live string
	// flags are the database's, and settings the destination's.
	flags, settings []string
}

func (l load) rowsOf(size int) int { return size / max(l.divisor, 1) }

// misfit says why the load cannot go through an outlet, if it cannot.
func (l load) misfit(o outlet) string {
	if l.name == "tables" && strings.HasPrefix(o.name, "avro") {
		return "not run: Avro takes a topic for each table"
	}
	return ""
}

func (l load) liveScript(size int) string {
	if l.live != "" {
		return l.live
	}
	return l.script(l.rowsOf(size))
}

const compress = "SET binlog_transaction_compression = ON;"

var gtidFlags = []string{"--gtid-mode=ON", "--enforce-gtid-consistency=ON"}

var oltp = load{name: "oltp", script: orders(1), live: liveOrders(1)}

var loads = []load{
	{name: "bulk", script: orders(1000), live: liveOrders(1000)},
	oltp,
	{name: "narrow", script: inserts("v INT", "i * 31", 1000)},
	{name: "wide", divisor: 10, script: wideRows},
	{name: "json", divisor: 2, script: inserts("doc JSON", `JSON_OBJECT('user', JSON_OBJECT('name', CONCAT('顾客 ', i), 'age', i % 90, 'vip', i % 7 = 0),
		'tags', JSON_ARRAY('a', 'b', MD5(i)), 'score', i / 7e0, 'lines', JSON_ARRAY(JSON_OBJECT('sku', i, 'price', 9.5, 'note', 'says "fragile"'),
		JSON_OBJECT('sku', i + 1, 'price', i / 1e2, 'note', NULL)))`, 100)},
	{
		name: "blobs", divisor: 2000, script: inserts("data MEDIUMBLOB", "REPEAT(RANDOM_BYTES(1024), 1024)", 1),
		settings: []string{"kafka.max.request.size=" + fmt.Sprint(largestMessage)},
	},
	{name: "charsets", script: inserts("a VARCHAR(100) CHARACTER SET gbk, b VARCHAR(100) CHARACTER SET latin1, c TEXT CHARACTER SET gbk",
		"CONCAT('浙江省杭州市西湖区文三路', i, '号'), CONCAT('Crème brûlée à l''été, señor, n° ', i), REPEAT('订单已发货，请注意查收。OK ', 1 + i % 5)", 100)},
	{
		name: "floats", settings: []string{"canal.instance.timezone=America/New_York"},
		script: inserts("a FLOAT, b FLOAT, c DOUBLE, d DOUBLE, e DATETIME(6), f TIMESTAMP(6) NULL, g TIMESTAMP(3) NULL, h TIME(4)",
			"SQRT(i), i / 7e0, LN(i + 1), i * 1.1e20, FROM_UNIXTIME(i * 997.123457), FROM_UNIXTIME(1 + i * 7919.654321 % 2e9), NOW(3), SEC_TO_TIME(i % 86400 + 0.1234)", 100),
	},
	{name: "tables", divisor: 5, script: manyTables},
	{name: "gtid", divisor: 2, script: oltp.script, live: oltp.live, flags: gtidFlags, settings: []string{"canal.instance.gtidon=true"}},
	{name: "compressed", script: func(rows int) string { return compress + orders(100)(rows) }, live: compress + liveOrders(100)},
	{name: "filtered", sieve: 100, script: mostlyNoise, settings: []string{"canal.instance.filter.regex=bench.t"}},
	{name: "ddl", divisor: 50, script: ddlStorm},
}

// orders makes half inserts and half updates, of the 16 columns in schema.sql.
func orders(perStatement int) func(int) string {
	return func(rows int) string { return fmt.Sprintf("CALL bench.fill(%d, %d)", rows/2, perStatement) }
}

func liveOrders(rows int) string {
	return orders(rows)(2*rows) + strings.Repeat("; UPDATE bench.orders SET quantity = quantity + 1", 1+mostCommits)
}

// insertion gives rows whose values are worked out from i.
func insertion(table, values string, first, count int) string {
	return fmt.Sprintf("INSERT INTO %s SELECT i, %s FROM (SELECT %d + n AS i FROM numbers WHERE n < %d) ids;\n", table, values, first, count)
}

func inserts(columns, values string, perStatement int) func(int) string {
	return func(rows int) string {
		var script strings.Builder
		fmt.Fprintf(&script, "USE bench; CREATE TABLE t (id INT PRIMARY KEY, %s);", columns)
		for first := 0; first < rows; first += perStatement {
			script.WriteString(insertion("t", values, first, perStatement))
		}
		return script.String()
	}
}

func wideRows(rows int) string {
	var columns, values []string
	for i := 1; i < 200; i++ {
		columns = append(columns, fmt.Sprintf("column_%d %s", i, []string{"INT", "VARCHAR(12)", "DECIMAL(10,2)", "DATE"}[i%4]))
		values = append(values, []string{"i", "HEX(i * 77)", "IF(i % 3, i / 8, NULL)", "FROM_DAYS(730000 + i % 9999)"}[i%4])
	}
	return inserts(strings.Join(columns, ", "), strings.Join(values, ", "), 100)(rows)
}

const (
	smallColumns = "(id INT PRIMARY KEY, amount DECIMAL(10,2), note VARCHAR(40))"
	smallValues  = "i / 4, MD5(i)"
)

func manyTables(rows int) string {
	const tables = 5000
	var script strings.Builder
	script.WriteString("USE bench; SET GLOBAL innodb_file_per_table = OFF;")
	for i := range tables {
		fmt.Fprintf(&script, "CREATE TABLE t%d %s;", i, smallColumns)
	}
	for i := range rows {
		fmt.Fprintf(&script, "INSERT INTO t%d VALUES (%d, 12.5, MD5(%[2]d));", i%tables, i)
	}
	return script.String()
}

func mostlyNoise(rows int) string {
	const perStatement = 10
	var script strings.Builder
	script.WriteString("USE bench; CREATE TABLE t " + smallColumns + "; CREATE TABLE noise LIKE t;")
	for first := 0; first < rows; first += perStatement {
		table := "noise"
		if first/perStatement%100 == 99 {
			table = "t"
		}
		script.WriteString(insertion(table, smallValues, first, perStatement))
	}
	return script.String()
}

func ddlStorm(rows int) string {
	const perStatement = 10
	var script strings.Builder
	script.WriteString("USE bench; CREATE TABLE t (id INT PRIMARY KEY, amount DECIMAL(10,2), note0 VARCHAR(40));")
	for n := range rows / perStatement {
		fmt.Fprintf(&script, "ALTER TABLE t CHANGE note%d note%d VARCHAR(40);%s", n, n+1, insertion("t", smallValues, n*perStatement, perStatement))
	}
	return script.String()
}
