package condition_test

import (
	"strings"
	"testing"
	"time"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/condition"
)

// The comparison with real databases is in test/e2e. Here is what is ours to decide.

// order is a row: each column's name, type and value.
var order = [][3]string{
	{"id", "bigint", "1234567"},
	{"total", "decimal(12,2)", "150.25"},
	{"price", "float(7,2)", "19.99"},
	{"ratio", "double", "0.25"},
	{"status", "varchar(20)", "Paid "},
	{"kind", "enum('web','shop')", "2"},
	{"tags", "set('b','a')", "3"},
	{"created", "datetime", "2024-02-29 12:30:00"},
	{"built", "year", "2024"},
	{"token", "uuid", "01234567-89ab-4def-8123-456789abcdef"},
	{"doc", "json", "1"},
	{"place", "point", "x"},
}

func openOrder(tb testing.TB) (*change.Table, *change.RowReader) {
	var columns []change.Column
	var values [][]byte
	for _, o := range order {
		c := change.Column{Name: o[0], Declared: o[1]}
		if c.Type, _, _ = strings.Cut(o[1], "("); c.Type == "varchar" {
			c.Charset = "utf8mb4"
		}
		c.PrepareForQuery("")
		columns, values = append(columns, c), append(values, []byte(o[2]))
	}
	table, err := change.NewTable("shop", "orders", columns, time.UTC)
	if err != nil {
		tb.Fatal(err)
	}
	rows, err := table.AppendQueried(table.AppendInsertHead(nil), values)
	row := new(change.RowReader)
	if row.Open(&change.Event{Kind: change.Insert, Table: table, Rows: rows}); err != nil || !row.Next() {
		tb.Fatal(err, row.Close())
	}
	return table, row
}

func bind(text string, table *change.Table) (*condition.Matcher, error) {
	c, err := condition.Parse(text)
	if err != nil {
		return nil, err
	}
	return c.Bind(table)
}

var holding = []string{
	"ID = 1234567",
	"status IN ('paid', 'sent') AND total >= 100",
	"BINARY status <> 'paid' AND status = BINARY 'Paid ' AND status <> 'páid'",
	"status LIKE 'p_i%' AND status NOT LIKE '%d'",
	"price = 19.99 AND ratio < total",
	"kind = 'SHOP' AND tags = 'b,a'",
	"created BETWEEN '2024-02-29' AND '2024-03-01' AND created > '0000-00-00'",
	"token = '01234567-89AB-4DEF-8123-456789ABCDEF'",
	"doc IS NOT NULL",
}

func TestRowsAreTestedWithoutAllocating(t *testing.T) {
	table, row := openOrder(t)
	for _, text := range holding {
		matcher, err := bind(text, table)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		var matches bool
		if allocations := testing.AllocsPerRun(10, func() { matches, err = matcher.Matches(row) }); !matches || err != nil || allocations > 0 {
			t.Errorf("%s: got %t and %v, with %v allocations", text, matches, err, allocations)
		}
	}
}

var refusals = map[string]string{
	"":                                "not SQL",
	"id = 1 LIMIT 1":                  "not SQL",
	"id = 1, id = 2":                  "a list",
	"created > NOW()":                 "NOW() is not supported",
	"id + 1 = 2":                      "not supported",
	"id IN (SELECT 1)":                "not supported",
	"orders.id = 1":                   "not supported",
	"id = ?":                          "not supported",
	"id NOT IN (1, NULL)":             "write IS NULL",
	"'status' = 'paid'":               "a column is needed",
	"status IN (paid)":                "only literals",
	"id = " + strings.Repeat("9", 99): "shorten",
	"status = paid":                   "no column paid",
	"status = 1":                      "text in 'quotes'",
	"status > 'a'":                    "write BINARY status",
	"id = '1x'":                       "a decimal number",
	"id LIKE '1%'":                    "is not text",
	"id = status":                     "cannot be compared",
	"kind = 'wbe'":                    "its labels",
	"kind = 2":                        "its labels",
	"tags = 'a,b'":                    "their order",
	"created > '2023-02-29'":          "a date such as",
	"created > 20240229":              "a date such as",
	"built = 24":                      "four digits",
	"token = '0123'":                  "a UUID",
	"doc = '1'":                       "only with IS NULL",
	"place = 'x'":                     "only with IS NULL",
}

func TestRefusals(t *testing.T) {
	table, _ := openOrder(t)
	for text, want := range refusals {
		if _, err := bind(text, table); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

// The row has no NULL, so exactly one of a condition and its negation holds.
func FuzzCondition(f *testing.F) {
	for _, text := range holding {
		f.Add(text)
	}
	for text := range refusals {
		f.Add(text)
	}
	table, row := openOrder(f)
	f.Fuzz(func(t *testing.T, text string) {
		plain, err := bind(text, table)
		negated, negatedErr := bind("NOT ("+text+"\n)", table)
		if err != nil || negatedErr != nil {
			return
		}
		holds, err := plain.Matches(row)
		if fails, negatedErr := negated.Matches(row); holds == fails || err != nil || negatedErr != nil {
			t.Errorf("it gives %t and %v, and its negation %t and %v", holds, err, fails, negatedErr)
		}
	})
}

func BenchmarkRow(b *testing.B) {
	table, row := openOrder(b)
	for _, text := range holding {
		matcher, _ := bind(text, table)
		b.Run(text, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if matches, err := matcher.Matches(row); !matches {
					b.Fatal(err)
				}
			}
		})
	}
}
