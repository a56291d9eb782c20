package jsontext

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestOnlyWhatMustBeIsEscaped(t *testing.T) {
	const text, want = "\"\\\b\t\n\f\r\x00\x1f\x7f/<>&'\u2028汉😀", `"\"\\\b\t\n\f\r\u0000\u001f` + "\x7f/<>&'\u2028汉😀\""
	if got := string(AppendString(nil, text)); got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzAppendString(f *testing.F) {
	for b := range 0x80 {
		f.Add("012345678"[:b%9] + string(rune(b)) + "é 0123456789")
	}
	f.Add(strings.Repeat("\x00a\"é\n\x1f plain", 20))
	f.Fuzz(func(t *testing.T, text string) {
		var back string
		if err := json.Unmarshal(AppendString([]byte("\t"), text), &back); err != nil || back != strings.ToValidUTF8(text, "\uFFFD") {
			t.Errorf("%q came back as %q, %v", text, back, err)
		}
	})
}

func TestBytesAreSpeltAsTheirEscapedCodePoints(t *testing.T) {
	for b := range 256 {
		if got, want := CodePoints.Append(nil, []byte{byte(b)}), AppendString(nil, string(rune(b))); `"`+string(got)+`"` != string(want) {
			t.Errorf("byte %#x is %s, not %s", b, got, want)
		}
	}
}
