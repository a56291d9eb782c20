package filter

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/canal-server/canal-server/internal/regex"
)

// perTable is a setting whose items each give something to the tables that match a pattern.
type perTable[T any] []tableItem[T]

type tableItem[T any] struct {
	pattern string
	tables  *regex.Patterns
	value   T
}

// itemHead is strict, or a slip in one item would join the pattern of the next, which then would filter nothing.
var itemHead = regexp.MustCompile(`^((?:\(\?[a-z-]*:|\{[\d,]*\}|[^\s\pZ:;,'"` + "`" + `])+)\s*:`)

// parsePerTable reads items of the form "pattern: value", separated by semicolons or commas.
func parsePerTable[T any](text, form string, parse func(string) (T, error)) (items perTable[T], err error) {
	for {
		if text = strings.TrimLeft(text, " \t\r\n;,"); text == "" {
			return items, nil
		}
		head := itemHead.FindStringSubmatch(text)
		if head == nil || !strings.Contains(head[1], ".") {
			return nil, fmt.Errorf("cannot read %q; write each item as schema.table: %s", text, form)
		}
		item := tableItem[T]{pattern: head[1]}
		if item.tables, err = regex.CompileOne(item.pattern); err != nil {
			return nil, err
		}
		var value string
		if value, text, err = cutItem(text[len(head[0]):]); err == nil {
			item.value, err = parse(strings.TrimSpace(value))
		}
		if err != nil {
			return nil, fmt.Errorf("the item for %s: %w", item.pattern, err)
		}
		items = append(items, item)
	}
}

// cutItem cuts at the first separator that is outside quotes and parentheses.
func cutItem(text string) (value, rest string, err error) {
	var quote byte
	for i, depth := 0, 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0 && quote != '`' && c == '\\':
			i++
		case quote != 0:
		case c == '\'' || c == '"' || c == '`':
			quote = c
		case c == '#' || strings.HasPrefix(text[i:], "--") || strings.HasPrefix(text[i:], "/*"):
			return "", "", errors.New("it holds a comment, which could hide the items after it; remove that")
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ';' || c == ',' && depth == 0:
			return text[:i], text[i+1:], nil
		}
	}
	if quote != 0 {
		return "", "", fmt.Errorf("a %c is not closed; add the other", quote)
	}
	return text, "", nil
}

func parseColumnList(text string) ([]string, error) {
	names := strings.Split(text, "/")
	for i, name := range names {
		if names[i] = strings.Trim(name, " \t\r\n`"); names[i] == "" || strings.Contains(name, ":") {
			return nil, fmt.Errorf("write %q as column/column", text)
		}
	}
	return names, nil
}

func (p perTable[T]) of(schema, table string) (values []T, err error) {
	for _, item := range p {
		if found, err := matchesTableOrOriginal(item.tables, schema, table); err != nil {
			return nil, err
		} else if found {
			values = append(values, item.value)
		}
	}
	return values, nil
}

func (p perTable[T]) patterns() (patterns []string) {
	for _, item := range p {
		patterns = append(patterns, item.pattern)
	}
	return patterns
}
