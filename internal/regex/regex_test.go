package regex

import (
	"strings"
	"testing"
)

func TestPatterns(t *testing.T) {
	for _, c := range []struct{ list, matches, misses string }{
		{`.*`, "a.b", ""},
		{`.*\..*`, "a.b 库.表", ""},
		{`canal\..*`, "canal.t CANAL.T", "canal2.t xcanal.t"},
		{`canal\.canal.*`, "canal.canal canal.canal_1", "canal.test"},
		{`canal.test1`, "canal.test1", "canal.test12 canal.test"},
		{`canal\..*, mysql.test1,mysql.test2`, "canal.t mysql.test1 mysql.test2", "mysql.test3"},
		{`d\.t_\d{1,2},d\.u`, "d.t_1 d.t_12 d.u", "d.t_123 d.t_"},
		{`d\.[a,b]`, "d.a d.b", "d.c"},
		{`d\.foo|d\.foot`, "d.foo d.foot", "d.football"},
		{`d\.(?!tmp_).*`, "d.orders", "d.tmp_orders"},
	} {
		patterns, err := Compile(c.list)
		if err != nil {
			t.Fatal(err)
		}
		for want, names := range map[bool]string{true: c.matches, false: c.misses} {
			for name := range strings.FieldsSeq(names) {
				if got, err := patterns.Match(name); got != want || err != nil {
					t.Errorf("%s against %s: got %t, %v", name, c.list, got, err)
				}
			}
		}
	}
}
