// Package regex matches names against the expressions of filters and routing rules.
package regex

import (
	"fmt"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"

	"github.com/canal-server/canal-server/internal/change"
)

// MatchTimeout stops an expression that backtracks without end.
const MatchTimeout = time.Second

// Patterns is a list of expressions in Canal's dialect: Perl's, ignoring case, each matching a whole name.
// Go's own engine lacks the look-ahead that Canal's users write. A nil Patterns is an empty list.
type Patterns struct {
	expression *regexp2.Regexp
}

// Compile reads a comma-separated list.
func Compile(list string) (*Patterns, error) { return compile(Split(list)) }

// CompileOne reads one expression.
func CompileOne(expression string) (*Patterns, error) { return compile([]string{expression}) }

func compile(pieces []string) (*Patterns, error) {
	if len(pieces) == 0 {
		return nil, nil
	}
	for _, piece := range pieces {
		if _, err := CompileExact(piece); err != nil {
			return nil, err
		}
	}
	return CompileExact(`(?is)\A(?:(?:` + strings.Join(pieces, `)|(?:`) + `))\z`)
}

// CompileExact reads an expression that minds case, and may match any part of a name.
func CompileExact(text string) (*Patterns, error) {
	expression, err := regexp2.Compile(text, regexp2.OptionMaxBacktrackingStackSize(100_000+10*len(text))) // each name in a list takes room
	if err != nil {
		return nil, fmt.Errorf("%q is not a regular expression: %w", text, err)
	}
	expression.MatchTimeout = MatchTimeout
	return &Patterns{expression}, nil
}

// Matches reports whether one expression, which has been compiled before, matches name.
func Matches(expression, name string) bool {
	p, _ := CompileOne(expression)
	matches, _ := p.Match(name)
	return matches
}

// Match reports whether any expression matches name. Its error is a halt.
func (p *Patterns) Match(name string) (bool, error) {
	if p == nil {
		return false, nil
	}
	matches, err := p.expression.MatchString(name)
	if err != nil {
		return false, change.Haltf("matching %s against a filter took over %s; simplify its nested repetitions", name, MatchTimeout)
	}
	return matches, nil
}

// Split cuts at commas, except those that are part of an expression, as in t_\d{1,2}.
func Split(list string) (pieces []string) {
	start, depth, inClass := 0, 0, false
	cut := func(end int) {
		if piece := strings.TrimSpace(list[start:end]); piece != "" {
			pieces = append(pieces, piece)
		}
		start = end + 1
	}
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '(' || c == '{':
			depth++
		case c == ')' || c == '}':
			depth--
		case c == ',' && depth <= 0:
			cut(i)
		}
	}
	cut(len(list))
	return pieces
}

// Admits is Match, except that an empty list matches anything.
func (p *Patterns) Admits(text string) (bool, error) {
	found, err := p.Match(text)
	return found || p == nil, err
}
