package text

import "testing"

func TestValuesAreQuotedOnlyIfAmbiguous(t *testing.T) {
	for value, want := range map[string]string{
		"12.5": "12.5", "茶é": "茶é", "": `""`, "NULL": `"NULL"`, "a b": `"a b"`, "a→b": `"a→b"`,
		`a "b"`: `"a \"b\""`, `a\b`: `"a\\b"`, "\x1b[2J": `"\x1b[2J"`, "\x7f": `"\x7f"`, "a\u202eb": `"a\u202eb"`, "a\u3000b": "\"a\u3000b\"",
	} {
		if got := string(appendUnambiguous(nil, []byte(value))); got != want {
			t.Errorf("%q is shown as %s, want %s", value, got, want)
		}
	}
}
