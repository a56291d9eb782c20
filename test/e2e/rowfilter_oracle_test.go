package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

// A sampledColumn takes its rows from values, and its literals from those and from nearby. Both are separated by |.
// Columns of one group can be compared with each other.
type sampledColumn struct{ name, declared, group, values, nearby string }

// The texts avoid what only a collation decides: é beside e, and the order of letters.
var sampledColumns = []sampledColumn{
	{"i", "TINYINT", "exact", "-128|-10|-1|0|1|9|10|127", "1000|-0.5|9.5|'10'|TRUE|1e1"},
	{"l", "BIGINT", "exact", "-9223372036854775808|-1|0|9007199254740992|9007199254740993", "18446744073709551615"},
	{"u", "BIGINT UNSIGNED", "exact", "0|10|9223372036854775808|18446744073709551614|18446744073709551615", "-1|18446744073709551616"},
	{"n", "DECIMAL(40,20)", "exact", "-10|-1.5|-1.05|-1|0|0.00000000000000000001|0.1|1.5|10|9007199254740992.5", "1.50|.1|-0.0|0.10000000000000000001"},
	{"b", "BIT(10)", "bit", "0|1|10|1023", "5"},
	{"f", "FLOAT", "float", "-1.5|0|0.1|0.5|16777216|1e30", "16777217|0.10000000149011612"},
	{"g", "DOUBLE", "float", "-1e300|-1.5|0|1e-300|0.1|0.5|1e30", "0.10000000000000000001|0.3"},
	{"y", "YEAR", "year", "0|1901|2024|2155", "2000"},
	{"d", "DATE", "date", "'1000-01-01'|'2024-02-29'|'2024-03-01'|'9999-12-31'", "'2024-02-29 00:00:00'"},
	{"dt", "DATETIME(6)", "date", "'2024-02-29'|'2024-02-29 00:00:00.000001'|'2024-02-29 12:30:00'|'2024-02-29 12:30:00.5'", "'2024-02-29 12:30'|'2024-03-01'"},
	{"ts", "TIMESTAMP(2) NULL", "date", "'1970-01-02'|'2024-02-29'|'2024-02-29 12:30:00.5'|'2037-12-31 23:59:59.99'", "'2024-02-29 12:30:00'"},
	{"tm", "TIME(3)", "time", "'-838:59:59'|'-01:00:00'|'-00:00:00.5'|'00:00:00'|'00:00:59'|'09:59:59.999'|'100:00:00'", "'9:00:00'|'00:01:00'"},
	{"s", "VARCHAR(20)", "text", `''|'a'|'A'|'a '|'ab'|'aXb'|'a%b'|'é'|'É'|'汉b'|'it''s; a, b'|'a\\b'`, "'AB'"},
	{"c", "CHAR(4)", "text", "''|'a'|'AB'|'Ж'|'ж'", "'a '"},
	{"sb", "VARCHAR(9) BINARY", "text", "''|'a'|'A'|'a '|'aB'|'ab'|'é'|'É'", "'AB'"},
	{"eb", "ENUM('a','A','é') COLLATE utf8mb4_bin", "text", "'a'|'A'|'é'", "''"},
	{"cs", "CHAR(2) COLLATE latin1_general_cs", "cased", "'a'|'A'|'aB'|'ab'", "'AB'"},
	{"w", "TEXT CHARSET latin1", "latin", "'ab'|'é'|'Éb'|'€'", "'éB'"},
	{"z", "VARCHAR(9) CHARSET gbk", "gbk", "'汉'|'汉b'|'字'|'A'", "'a'"},
	{"e", "ENUM('paid','New','a','é')", "text", "'paid'|'New'|'a'|'é'", "''"},
	{"m", "SET('b','a','c')", "text", "''|'a'|'b,a'|'b,a,c'|'c'", "'b'"},
	{"v", "VARBINARY(9)", "bytes", "''|'a'|'A'|'a '|'ab'|x'610000'|x'ff'|'é'", "x'00'"},
	{"p", "BINARY(3)", "bytes", "'a'|'abc'|x'ff00ff'", "x'610000'"},
}

type sampler struct{ *rand.Rand }

func (s sampler) pick(choices string) string {
	all := strings.Split(choices, "|")
	return all[s.IntN(len(all))]
}

func (s sampler) condition(depth int) string {
	switch s.IntN(1 + 3*depth) {
	case 0:
		return s.test()
	case 1:
		return "NOT (" + s.condition(depth-1) + ")"
	}
	return fmt.Sprintf(s.pick("%s %s %s|(%s %s %s)"), s.condition(depth-1), s.pick("AND|OR"), s.condition(depth-1))
}

func (s sampler) test() string {
	c, other := sampledColumns[s.IntN(len(sampledColumns))], sampledColumns[s.IntN(len(sampledColumns))]
	literal := func() string { return s.pick(c.values + "|" + c.nearby) }
	name, not := c.name, s.pick("|NOT ")
	isText := c.group == "text" || c.group == "latin" || c.group == "cased" || c.group == "gbk"
	ordered, operator := !isText, s.pick("=|<>")
	if c.group == "text" && s.IntN(3) == 0 {
		name, ordered = "BINARY "+name, true
	}
	if ordered {
		operator = s.pick("=|!=|<|<=|>|>=")
	}
	switch form := s.IntN(8); {
	case other.group == c.group:
		return name + operator + other.name
	case form == 0:
		return c.name + " IS " + not + "NULL"
	case form == 1:
		return fmt.Sprintf("%s %sIN (%s, %s, %s)", name, not, s.pick(c.values), s.pick(c.values), s.pick(c.values))
	case form == 2 && ordered:
		return fmt.Sprintf("%s %sBETWEEN %s AND %s", name, not, s.pick(c.values), s.pick(c.values))
	case form == 3:
		return literal() + operator + name
	case form == 4 && c.group == "exact":
		return not + name
	case form < 6 && (isText || c.group == "bytes"):
		const part = `||%|%|_|a|B|é|\%`
		return fmt.Sprintf("%s %sLIKE '%s%s%s'", name, not, s.pick(part), s.pick(part), s.pick(part))
	}
	return name + operator + literal()
}

func (s sampler) rows(count int) string {
	rows := make([]string, count)
	for r := range rows {
		values := []string{fmt.Sprint(r)}
		for _, c := range sampledColumns {
			values = append(values, s.pick(c.values+"|NULL"))
		}
		rows[r] = "(" + strings.Join(values, ",") + ")"
	}
	return strings.Join(rows, ",")
}

// A mirror holds, for each condition, the rows that a consumer would have.
type mirror []map[string]bool

func (m mirror) apply(t *testing.T, entries []rig.Entry) {
	for _, line := range rowsIn(entries) {
		var kind, row string
		var k int
		if _, err := fmt.Sscanf(line, "%s d.t k=%d r=%s", &kind, &k, &row); err != nil {
			continue // the fence
		}
		if m[k][row] == (kind == "INSERT") {
			t.Fatalf("%s does not fit what came before it", line)
		}
		if m[k][row] = true; kind == "DELETE" {
			delete(m[k], row)
		}
	}
}

// Column k says which of many conditions a row is for, so that one server tries them all.
func TestConditionsAgreeWithTheDatabase(t *testing.T) {
	t.Parallel()
	const conditionCount, rowCount = 600, 24
	onServers(t, "", func(t *testing.T, version mysqld.Version) {
		s := sampler{rand.New(rand.NewPCG(1, 1))}
		var declared, assignments, conditions, alternatives, keys []string
		for _, c := range sampledColumns {
			declared = append(declared, c.name+" "+c.declared)
			assignments = append(assignments, fmt.Sprintf("t.%s = pool.%[1]s", c.name))
		}
		held := make(mirror, conditionCount)
		for k := range held {
			held[k], conditions, keys = map[string]bool{}, append(conditions, s.condition(k%3)), append(keys, fmt.Sprintf("(%d)", k))
			alternatives = append(alternatives, fmt.Sprintf("k = %d AND (%s)", k, conditions[k]))
		}
		const utc, options = "SET time_zone = '+00:00'; USE d;", "CHARSET utf8mb4 COLLATE utf8mb4_general_ci;"
		columns := strings.Join(declared, ",")
		fill := func(half string) string {
			return "INSERT INTO t SELECT k, pool.* FROM ks, pool WHERE r % 2 = " + half + ";"
		}
		db := database(t, mysqld.Options{Version: version})
		_, client := serveDatabaseD(t, db, utc+"CREATE TABLE pool (r INT, "+columns+") "+options+"INSERT INTO pool VALUES "+s.rows(rowCount)+";"+
			"CREATE TABLE t (k INT, r INT, "+columns+", PRIMARY KEY (k, r)) "+options+
			"CREATE TABLE ks (k INT); INSERT INTO ks VALUES "+strings.Join(keys, ",")+";"+fill("0"),
			`canal.instance.filter.regex=d\\.t,d\\.fence`, "canal.instance.filter.field=d.t:k/r", "canal.instance.snapshot=initial",
			"canal.instance.filter.where=d.t: "+strings.ReplaceAll(strings.Join(alternatives, " OR "), `\`, `\\`))
		oracle, err := db.Connect()
		must(t, err)
		defer oracle.Close()
		_, err = oracle.Execute("SET time_zone = '+00:00'")
		must(t, err)
		selected := func() (all [][]string, count int) {
			for k, condition := range conditions {
				result, err := oracle.Execute(fmt.Sprintf("SELECT CONCAT(r) FROM d.t WHERE k = %d AND (%s) IS TRUE ORDER BY 1", k, condition))
				if err != nil {
					t.Fatalf("%s: %v", condition, err)
				}
				var rows []string
				for _, row := range result.Values {
					rows = append(rows, string(row[0].AsString()))
				}
				all, count = append(all, rows), count+len(rows)
			}
			return all, count
		}
		check := func(stage string, enough func(entries []rig.Entry, wanted int) bool) {
			want, count := selected()
			entries, err := client.Collect(func(entries []rig.Entry) bool { return enough(entries, count) })
			if held.apply(t, entries); err != nil {
				t.Error(err)
			}
			for k := range conditions {
				if diff := cmp.Diff(want[k], slices.Sorted(maps.Keys(held[k]))); diff != "" {
					t.Errorf("after %s, the rows where %s (-database +ours):\n%s", stage, conditions[k], diff)
				}
			}
			if t.Logf("after %s, %d rows match", stage, count); t.Failed() || count < conditionCount {
				t.FailNow()
			}
		}
		check("the snapshot", func(entries []rig.Entry, wanted int) bool { return len(rowsIn(entries)) >= wanted })
		for _, script := range []string{
			fill("1"),
			fmt.Sprintf("UPDATE t JOIN pool ON pool.r = (t.r + 1) %% %d SET %s;", rowCount, strings.Join(assignments, ",")),
			"DELETE FROM t WHERE r % 3 = 0;",
		} {
			must(t, db.Exec(utc+script+"INSERT INTO fence VALUES (0)"))
			check(script[:6], func(entries []rig.Entry, _ int) bool {
				return slices.ContainsFunc(entries, func(e rig.Entry) bool { return e.Table() == "d.fence" && len(e.Change.GetRowDatas()) > 0 })
			})
		}
	})
}
