package mq

import (
	"strings"

	"github.com/canal-server/canal-server/internal/regex"
)

// A namePattern is the matching part of a routing rule: a name, or a regular expression. Both ignore case.
type namePattern struct {
	text       string
	expression *regex.Patterns // nil for a name
}

// splitRules cuts at every comma and semicolon, even inside an expression, because Canal does.
func splitRules(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ';' })
}

func compileName(text string) (p namePattern, err error) {
	p.text = text
	if strings.ContainsAny(text, `*?+|(){}[]\$^`) {
		p.expression, err = regex.CompileOne(text)
	}
	return p, err
}

func (p namePattern) matches(name string) (bool, error) {
	if p.expression == nil {
		return strings.EqualFold(p.text, name), nil
	}
	return p.expression.Match(name)
}

// firstMatch returns the first rule that fits and whose pattern matches a name, or nil.
func firstMatch[R any](rules []R, name string, pattern func(*R) (p namePattern, fits bool)) (*R, error) {
	for i := range rules {
		if p, fits := pattern(&rules[i]); fits {
			if found, err := p.matches(name); found || err != nil {
				return &rules[i], err
			}
		}
	}
	return nil, nil
}
