package property

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/canal-server/canal-server/instance/schema/model"
	canalpb "github.com/canal-server/canal-server/proto"
	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

var everyType = strings.Fields(`TINYINT SMALLINT MEDIUMINT INT BIGINT INT1_UNSIGNED INT2_UNSIGNED INT3_UNSIGNED INT(12)_ZEROFILL INT8_UNSIGNED
	FLOAT DOUBLE FLOAT(7,3) DOUBLE(30,20)_ZEROFILL DECIMAL(1) DECIMAL(30,30) DECIMAL(65) DECIMAL(65,30) DECIMAL(12,2)_ZEROFILL BIT BIT(9) BIT(64)
	YEAR DATE TIME TIME(1) TIME(4) TIME(6) DATETIME DATETIME(3) DATETIME(6) TIMESTAMP TIMESTAMP(5) TIMESTAMP(6) ENUM('b','a') SET('b','a')
	BINARY(255) BINARY(0) VARBINARY(300) CHAR(255) CHAR(0) TINYBLOB BLOB MEDIUMBLOB LONGBLOB TINYTEXT MEDIUMTEXT LONGTEXT JSON JSON JSON
	GEOMETRY POINT LINESTRING POLYGON MULTIPOINT MULTILINESTRING MULTIPOLYGON GEOMETRYCOLLECTION`)

// createEveryType returns the server's character sets.
func (w *writer) createEveryType(t *testing.T) (charsets [][][]byte) {
	var columns []string
	for _, declared := range everyType {
		columns = append(columns, strings.ReplaceAll(declared, "_", " ")+" NULL")
	}
	if w.server.MariaDB {
		columns = append(columns, "UUID", "INET4", "INET6", "TEXT COMPRESSED", "VARCHAR(300) COMPRESSED", "YEAR(2)")
	} else if w.server.Version >= 90000 {
		columns = append(columns, "VECTOR(3)")
	}
	charsets = w.query("SHOW CHARACTER SET")
	for _, charset := range charsets {
		for _, declared := range []string{"CHAR(20)", "VARCHAR(300)", "TEXT"} {
			columns = append(columns, fmt.Sprintf("%s CHARSET %s", declared, charset[0]))
		}
	}
	for some := range slices.Chunk(columns, 16) {
		if !w.createWith(some) {
			t.Fatalf("the server refuses %q", some)
		}
	}
	return charsets
}

// checkSameText has every row arrive from the binlog and then from a snapshot.
func checkSameText(t *testing.T, db *mysqld.Server, w *writer) {
	charsets := w.createEveryType(t)
	for range 20 {
		w.createWith([]string{w.generator.Column(), w.generator.Column(), w.generator.Column(), w.generator.Column()})
	}
	w.survey()

	server := rig.ForTest(t, rig.Example(db))
	client, err := server.Subscribe("example", "")
	check(t, err)
	defer client.Close()
	w.query("BEGIN")
	for _, target := range w.targets {
		for range 25 {
			w.try(w.generator.Insert(target))
		}
	}
	w.query("COMMIT")
	total := 0
	for _, rows := range w.survey() {
		total += len(rows)
	}
	_, err = server.Snapshot(t.Context(), "--no-wait", "example", "one.*")
	check(t, err)
	entries, err := client.Collect(func(entries []rig.Entry) bool {
		rows := 0
		for _, e := range entries {
			rows += len(e.Change.GetRowDatas())
		}
		return rows >= 2*total
	})
	check(t, err)

	logged, selected := w.cellsOf(entries, false), w.cellsOf(entries, true)
	for name, want := range logged {
		if !slices.Equal(want, selected[name]) {
			t.Errorf("%s differs (-binlog +snapshot):\n%s", name, cmp.Diff(want, selected[name]))
		}
	}
	t.Logf("seed %d: %d rows of %d types in %d character sets", *seed, total, len(w.types), len(w.charsets))
	if len(logged) < len(w.targets)*9/10 || len(w.charsets) < len(charsets)-1 {
		t.Error("too few rows were accepted to prove much")
	}
}

// createWith makes a table whose rows are read in the order in which they were written, as it has no key.
func (w *writer) createWith(columns []string) bool {
	var named []string
	for i, column := range columns {
		named = append(named, fmt.Sprint("c", i, " ", column))
	}
	return w.try(fmt.Sprintf("CREATE TABLE one.t%d (%s)", w.accepted, strings.Join(named, ", ")))
}

func (w *writer) cellsOf(entries []rig.Entry, ofSnapshot bool) map[model.Name][]string {
	cells := map[model.Name][]string{}
	for _, e := range entries {
		for _, row := range e.Change.GetRowDatas() {
			for _, c := range row.AfterColumns {
				if e.IsSnapshot() == ofSnapshot {
					cells[tableOf(e)] = append(cells[tableOf(e)], w.cellOf(c))
				}
			}
		}
	}
	return cells
}

// cellOf allows for the numbers in a document whose type a SELECT hides: a DECIMAL, which the generator
// puts beside a date, and on MySQL 5.7 a DOUBLE that is whole. Only their notation may differ.
func (w *writer) cellOf(c *canalpb.Column) string {
	value := c.GetValue()
	if c.GetMysqlType() == "json" && (w.server.Version < 80000 || strings.HasPrefix(value, `["2024-02-29"`)) {
		value = normalJSON(value)
	}
	return fmt.Sprintf("%d %s %s sqlType=%d key=%t updated=%t null=%t %q",
		c.GetIndex(), c.GetName(), c.GetMysqlType(), c.GetSqlType(), c.GetIsKey(), c.GetUpdated(), c.GetIsNull(), value)
}
