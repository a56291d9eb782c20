package maxwell

import (
	"encoding/hex"
	"strings"
	"testing"
)

func FuzzShape(f *testing.F) {
	for stored, want := range map[string]string{
		"00000000 01 01000000 0000000000000840 00000000000004c0": "POINT (3 -2.5)",
		"e6100000 00 00000001 4008000000000000 c004000000000000": "POINT (3 -2.5)",
		"00000000 01 07000000 00000000":                          "GEOMETRYCOLLECTION EMPTY",
		"00000000 01 02000000 ffffffff":                          "",
		"00000000 01 08000000":                                   "",
	} {
		seed, _ := hex.DecodeString(strings.ReplaceAll(stored, " ", ""))
		if got, ok := appendShape(nil, seed); ok != (want != "") || ok && string(got) != want {
			f.Errorf("%s: got %q, %t; want %q", stored, got, ok, want)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		if text, ok := appendShape(nil, stored); ok && (strings.ContainsAny(string(text), `"\`) || strings.Count(string(text), "(") != strings.Count(string(text), ")")) {
			t.Errorf("got %s", text)
		}
	})
}
