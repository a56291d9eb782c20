package charset

import (
	"bytes"
	"strings"
	"testing"
)

func FuzzCodePoints(f *testing.F) {
	for b := range 256 {
		f.Add(append([]byte("012345678"[:b%10]), byte(b), 'a'))
	}
	f.Add(bytes.Repeat([]byte("plain text \x00\xff\x80\"\\"), 40))
	f.Fuzz(func(t *testing.T, src []byte) {
		var want strings.Builder
		for _, b := range src {
			want.WriteRune(rune(b))
		}
		roomy := append(bytes.Clone(src), "trailing\xff"...)[:len(src)]
		if got := CodePoints.Append(nil, roomy); string(got) != want.String() || CodePoints.Size(src) != len(got) {
			t.Errorf("%q gave %q", src, got)
		}
		plain := bytes.IndexFunc(append(bytes.Clone(src), 0), func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' })
		if got := PlainPrefix(roomy); got != plain {
			t.Errorf("%q has %d plain bytes, not %d", src, plain, got)
		}
	})
}
