package filter

import "testing"

func TestWhichNewNamesKeepTheRowTests(t *testing.T) {
	for _, c := range []struct {
		options Options
		want    bool
	}{
		{Options{}, true},
		{Options{Where: `d.u: a > 1`}, true},
		{Options{Where: `d.[tu]: a > 1`}, true},
		{Options{Where: "d.t: a > 1; d.u: b = 2; d.u: (`a`>1)"}, true},
		{Options{Where: `d.t: a > 1`}, false},
		{Options{Where: `d.t: a > 1; d.u: a > 0`}, false},
		{Options{Where: `d.t: a > 1; d.t: b = 2; d.u: a > 1; d.u: a > 1`}, false},
		{Options{Where: `d.t: a = 1`, Rules: `exclude: d.u.a=2`}, false},
		{Options{Where: `d.u: a > 1`, Inherited: &Options{Where: `d.t: a > 2`}}, false},
		{Options{Rules: `exclude: d.t.a=1, exclude: d.u.a=1`}, true},
		{Options{Rules: `exclude: d.t.a=1, exclude: d.u.a=2`}, false},
		{Options{Rules: `exclude: d.*.a=1, include: d.u.b=2`}, false},
		{Options{Rules: `exclude: d.t, include: d.*.a=1`}, false},
	} {
		if got := compiled(t, c.options, "").KeepsRowTests("d", "t", "d", "u"); got != c.want {
			t.Errorf("%+v: got %t", c.options, got)
		}
	}
}

func TestRulesHoldForASchemaChangesCopy(t *testing.T) {
	for rules, want := range map[string]Verdict{
		`exclude: d.t`:                    Dropped,
		`blacklist: d.t`:                  Dropped,
		`exclude: *.*, include: d.t`:      Dropped,
		`exclude: *.*, include: d._t_gho`: Delivered,
		`exclude: d./^t/, include: d.t`:   Delivered,
		`exclude: d.t, include: d._t_gho`: Delivered,
		`exclude: d.t.a=1`:                Delivered,
	} {
		if got, err := compiled(t, Options{Rules: rules}, "").Table("d", "_t_gho"); got != want || err != nil {
			t.Errorf("%s: got %d and %v, want %d", rules, got, err, want)
		}
	}
	for _, rules := range []string{`exclude: d.t.a=1`, `exclude: *.*, include: d.t, exclude: d.*.a=1`} {
		f := compiled(t, Options{Rules: rules}, "")
		if !f.KeepsRowTests("d", "_t_gho", "d", "t") || !f.KeepsRowTests("d", "t", "d", "_t_del") {
			t.Errorf("%s: the swap would halt", rules)
		}
	}
}
