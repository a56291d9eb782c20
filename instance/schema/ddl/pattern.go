package ddl

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/model"
)

// accept moves past the first of the patterns that matches here, and reports whether one did.
//
// A pattern is a list of elements, each matching one token: a keyword or symbol, "?" for any token, "()" for a group,
// "<string>" for a string, or alternatives such as "INDEX|KEY". An element in square brackets is optional.
func (c *scanner) accept(patterns ...string) bool {
	return slices.ContainsFunc(patterns, c.acceptOne)
}

func (c *scanner) acceptOne(pattern string) bool {
	ahead := *c
	for element := range strings.SplitSeq(pattern, " ") {
		switch {
		case ahead.matches(strings.Trim(element, "[]")):
			ahead.advance()
		case element[0] != '[':
			return false
		}
	}
	*c = ahead
	return true
}

// at is accept without moving.
func (c *scanner) at(patterns ...string) bool {
	ahead := *c
	return ahead.accept(patterns...)
}

func (t token) matches(element string) bool {
	switch element {
	case "?":
		return t.kind != end
	case "()":
		return t.kind == group
	case "<string>":
		return t.kind == literal
	}
	for choice := range strings.SplitSeq(element, "|") {
		if len(choice) == len(t.text) && strings.EqualFold(choice, t.text) {
			return true
		}
	}
	return false
}

// until moves to the first match of a pattern, or to the end, and returns a scanner over what it passed.
func (c *scanner) until(patterns ...string) scanner {
	passed := *c
	for !c.done() && !c.at(patterns...) {
		if c.take().text == "." {
			c.take() // a keyword after a dot is a name
		}
	}
	passed.src = c.src[:c.start]
	if passed.start == c.start {
		passed.token, passed.pos = token{}, c.start
	}
	return passed
}

// items yields the comma-separated parts of the rest of the text.
func (c *scanner) items() iter.Seq[*scanner] {
	return func(yield func(*scanner) bool) {
		for more := !c.done(); more; more = c.accept(",") {
			if item := c.until(","); !yield(&item) {
				return
			}
		}
	}
}

// unquoted returns the name that a token spells. It is a copy, as definitions outlive the statement.
func (t token) unquoted() string {
	if t.kind != quoted && t.kind != literal {
		return strings.Clone(t.text)
	}
	quote := t.text[:1]
	return strings.Clone(strings.ReplaceAll(t.text[1:len(t.text)-1], quote+quote, quote))
}

// name moves past an identifier and returns it, or returns "" if there is none.
func (c *scanner) name() string {
	if c.kind != word && c.kind != quoted {
		return ""
	}
	return c.take().unquoted()
}

// columnName is name for a column, which may follow those of its database and table.
func (c *scanner) columnName() string {
	name := c.name()
	for c.accept(".") {
		name = c.name()
	}
	return name
}

// tableName moves past a table's name. Its Table is empty if there is none.
func (c *scanner) tableName() model.Name {
	c.accept(".")
	first := c.name()
	if c.accept(".") {
		return model.Name{Schema: first, Table: c.name()}
	}
	return model.Name{Schema: c.session.Schema, Table: first}
}

// unexpected describes the current token as a syntax error. Strings stay out of it, as they may be secret.
func (c *scanner) unexpected(wanted string) error {
	found := "something else"
	switch {
	case c.done():
		found = "nothing"
	case c.kind == word, c.kind == quoted, len(c.text) == 1:
		found = fmt.Sprintf("%.64q", c.text)
	}
	return fmt.Errorf("expected %s but found %s", wanted, found)
}
