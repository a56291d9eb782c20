package charset

import (
	"slices"
	"strings"
)

// NamesCaseSensitive reports whether the collation of that name tells upper from lower case in text.
// Only the end of a name says so: utf8mb4_cs_0900_ai_ci is Czech.
func NamesCaseSensitive(collation string) bool {
	name := strings.TrimSuffix(strings.ToLower(collation), "_ks")
	return strings.HasSuffix(name, "_bin") || strings.HasSuffix(name, "_cs")
}

// IsCaseSensitive is NamesCaseSensitive for a collation's id.
func IsCaseSensitive(id int) bool {
	if id >= 2*noPad { // MariaDB's UCA 14 collations have a bit for it
		return id&1 != 0
	}
	id %= noPad
	return slices.Contains(sensitiveIDs, id) || slices.ContainsFunc(sensitiveRanges, func(r idRange) bool { return r.first <= id && id <= r.last })
}

var (
	sensitiveIDs    = []int{2, 20, 34, 42, 43, 46, 47, 49, 50, 52, 53, 55, 58, 61, 62, 93, 96, 98, 249, 311, 313, 315, 317, 319, 321, 323}
	sensitiveRanges = []idRange{{64, 75}, {77, 91}, {278, 304}, {307, 309}}
)
