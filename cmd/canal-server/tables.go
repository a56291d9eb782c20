package main

import (
	"regexp"
	"strings"
)

// tablePatterns turns names with wildcards into a filter's expressions, and leaves those that already are.
func tablePatterns(names []string) string {
	var patterns []string
	for _, name := range names {
		if !strings.ContainsAny(name, `\([|`) && !strings.HasPrefix(name, ".") {
			name = strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(name))
		}
		patterns = append(patterns, name)
	}
	return strings.Join(patterns, ",")
}
