package filter_test

import (
	"strings"
	"testing"

	"github.com/canal-server/canal-server/instance/filter"
)

// ruleCases give the tables that pass, and after | those that do not.
var ruleCases = map[string]string{
	"":                                    "a.b |",
	"EXCLUDE : * . * , Include:shop.t_1,": "shop.t_1 | shop.t_10 Shop.t_1 a.t_1",
	`exclude: shop./_\d{1,2}/`:            "shop.t shop.t_ | shop.t_1 shop.t_100x",
	"exclude: `a.b`.'t 1', exclude: 店.\"x,y\"": "ab.t | axb.t\u00a01 店.x,y",
	"blacklist: a.*, include: a.b":             "b.b | a.b",
	"exclude: a.*, include: a.b.n=1":           "a.b | a.c",
	"exclude: a.b.n=*":                         "a.b |",
}

func TestRules(t *testing.T) {
	for rules, tables := range ruleCases {
		f, err := filter.New(filter.Options{Rules: rules})
		if err != nil {
			t.Fatal(err)
		}
		want := true
		for name := range strings.SplitSeq(tables, " ") {
			schema, table, isTable := strings.Cut(strings.ReplaceAll(name, "\u00a0", " "), ".")
			if want = want && isTable; !isTable {
				continue
			}
			if verdict, err := f.Table(schema, table); err != nil || verdict.Passes() != want {
				t.Errorf("%s: %s gets %v, %v", rules, name, verdict, err)
			}
		}
	}
}

func TestBadRules(t *testing.T) {
	for _, rules := range []string{"shop.t", "exclude: shop", "exclude: shop.t*", "exclude: a.b include: a.c", "exclude: a./(/", "exclude: a.b.c", "drop: a.b"} {
		if _, err := filter.New(filter.Options{Rules: rules}); err == nil {
			t.Errorf("%s is accepted", rules)
		}
	}
}

func FuzzRules(f *testing.F) {
	for rules := range ruleCases {
		f.Add(rules)
	}
	f.Fuzz(func(t *testing.T, rules string) {
		if _, err := filter.New(filter.Options{Rules: rules}); err != nil {
			return
		}
		then, err := filter.New(filter.Options{Rules: strings.TrimRight(strings.TrimSpace(rules), ",") + ", exclude: *.*"})
		if err != nil {
			return
		}
		if verdict, _ := then.Table("a", "b"); verdict.Passes() {
			t.Error("the last rule does not win")
		}
	})
}
