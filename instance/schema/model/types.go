package model

import "strings"

var memberEscapes = strings.NewReplacer("'", "''", `\`, `\\`, "\x00", `\0`, "\n", `\n`, "\r", `\r`)

// MemberList spells the labels of an ENUM or SET as they stand in the parentheses of a declared type.
func MemberList(labels []string) string {
	quoted := make([]string, len(labels))
	for i, label := range labels {
		quoted[i] = "'" + memberEscapes.Replace(label) + "'"
	}
	return strings.Join(quoted, ",")
}

// AsShown follows servers, which describe tables in utf8mb3 and write a question mark for what it lacks.
func AsShown(declared string) string {
	return strings.Map(func(r rune) rune {
		if r > 0xFFFF || r == '\uFFFD' {
			return '?'
		}
		return r
	}, declared)
}

// IsText reports whether a DATA_TYPE's values are characters.
func IsText(dataType string) bool {
	return strings.HasSuffix(dataType, "char") || strings.HasSuffix(dataType, "text")
}

// CharsetOf returns the character set, as definitions spell it, of a character set's or collation's name.
func CharsetOf(name string) string {
	charset, _, _ := strings.Cut(strings.ToLower(name), "_")
	if charset == "utf8" {
		return "utf8mb3"
	}
	return charset
}
