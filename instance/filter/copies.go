package filter

import (
	"regexp"

	"github.com/canal-server/canal-server/internal/regex"
)

// copyName matches the names that gh-ost and pt-online-schema-change give their copies of a table.
var copyName = regexp.MustCompile(`^_(.+)_(?:new|old|gho|del)$`)

// withOriginals lists a table, followed by those that it may be a copy of.
// What withholds from those withholds from it, or a schema change would deliver all that was hidden.
func withOriginals(table string) []string {
	names := []string{table}
	if match := copyName.FindStringSubmatch(table); match != nil {
		// A further underscore may be the tool's, as the first name was taken, or the original's.
		for original := match[1]; original != ""; original = original[1:] {
			if names = append(names, original); original[0] != '_' {
				break
			}
		}
	}
	return names
}

func matchesTableOrOriginal(p *regex.Patterns, schema, table string) (bool, error) {
	for _, name := range withOriginals(table) {
		if found, err := p.Match(schema + "." + name); found || err != nil {
			return found, err
		}
	}
	return false, nil
}
