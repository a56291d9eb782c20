package filter

import (
	"slices"
	"strings"
	"testing"
)

// whereCases give the patterns that a setting holds, or nothing if it is refused.
var whereCases = map[string]string{
	"a.b: n = 1": "a.b",
	"a.b:s IN ('x;', 'y\\'#', \"z,\");\n a\\.t_\\d{1,2} : `x;y` = 1;": `a.b a\.t_\d{1,2}`,
	`a\.(?:b|c): t > '10:00:00', a.d: n`:                              `a\.(?:b|c) a.d`,
	"n = 1":                                                           "",
	"b: n = 1":                                                        "",
	"a.b:":                                                            "",
	"a.(: n = 1":                                                      "",
	"a.b: n = 1, m = 2; a.c: n = 1":                                   "",
	"a.b: n = 1 a.c: n = 1":                                           "",
	"a.b: n = 1 # it's; a.c: n = 1":                                   "",
	"a.b: s = 'x; a.c: n = 1":                                         "",
	"a.b: n = 1； a.c: n = 1":                                          "",
}

func TestWhereSetting(t *testing.T) {
	for text, want := range whereCases {
		f, err := New(Options{Where: text})
		if (err != nil) != (want == "") || err == nil && strings.Join(f.RowPatterns(), " ") != want {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestBadChangedSettings(t *testing.T) {
	for _, text := range []string{"a.b", "a.b:", "a.b:x,y", "a.b:x//y", "a.b:x a.c:y"} {
		if _, err := New(Options{Changed: text}); err == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}

func FuzzPerTable(f *testing.F) {
	for text := range whereCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text += ";last.t: n"
		for _, options := range []Options{{Where: text}, {Changed: text}} {
			if f, err := New(options); err == nil && !slices.Contains(f.RowPatterns(), "last.t") {
				t.Errorf("%+v hides its last item", options)
			}
		}
	})
}
