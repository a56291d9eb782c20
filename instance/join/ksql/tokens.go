package ksql

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	blank = regexp.MustCompile(`^(?:[\s\p{Z}]|--.*|/\*(?s:.*?)\*/)*`)
	token = regexp.MustCompile("^(?:[\\pL\\pN_$]+|`(?:[^`]|``)+`|\"(?:[^\"]|\"\")+\"|'(?:[^']|'')*'|.)")
	word  = regexp.MustCompile(`^[\pL_][\pL\pN_$]*$`)
)

// tokens is a cursor that stops at its first error, so that a caller checks once, at the end.
type tokens struct {
	// current is empty at the end, and rest starts with it.
	current, rest string
	err           error
}

func newTokens(text string) *tokens {
	t := &tokens{rest: text}
	t.next()
	return t
}

func (t *tokens) next() (passed string) {
	passed, t.rest = t.current, t.rest[len(t.current):]
	t.rest = t.rest[len(blank.FindString(t.rest)):]
	t.current = token.FindString(t.rest)
	return passed
}

func (t *tokens) failf(format string, args ...any) {
	if t.err == nil {
		t.err = fmt.Errorf(format, args...)
	}
	t.current, t.rest = "", ""
}

// refuse is for SQL that may be valid in ksqlDB.
func (t *tokens) refuse(wanted string) {
	place := "at the end"
	if t.rest != "" {
		place = fmt.Sprintf("at %.30q", t.rest)
	}
	t.failf("%s: expected %s; only inner and left equi-joins WITHIN a time are run here, and canal-server export flink or export ksql hands the streams to an engine for any other SQL", place, wanted)
}

// accept passes a keyword or a sign, if it is next.
func (t *tokens) accept(text string) bool {
	found := strings.EqualFold(t.current, text)
	if found {
		t.next()
	}
	return found
}

func (t *tokens) expect(phrase string) {
	for text := range strings.FieldsSeq(phrase) {
		if !t.accept(text) {
			t.refuse(phrase)
		}
	}
}

func (t *tokens) isQuoted(quotes string) bool {
	return len(t.current) > 1 && strings.ContainsAny(t.current[:1], quotes)
}

func (t *tokens) unquote() string {
	text := t.next()
	quote := text[:1]
	return strings.ReplaceAll(text[1:len(text)-1], quote+quote, quote)
}

var reserved = regexp.MustCompile(`^(?i:AS|FROM|INNER|LEFT|RIGHT|FULL|OUTER|CROSS|JOIN|WITHIN|GRACE|ON|WHERE|EMIT|WINDOW|GROUP|PARTITION|HAVING|LIMIT|WITH|SELECT|DISTINCT|CASE)$`)

func (t *tokens) atName() bool {
	return t.isQuoted("`\"") || word.MatchString(t.current) && !reserved.MatchString(t.current)
}

func (t *tokens) name() string {
	switch {
	case !t.atName():
		t.refuse("a name")
	case t.isQuoted("`\""):
		return t.unquote()
	}
	return strings.ToUpper(t.next())
}

func (t *tokens) text() string {
	if t.isQuoted("'") {
		return t.unquote()
	}
	t.refuse("text in single quotes")
	return ""
}

func (t *tokens) number() int {
	n, err := strconv.ParseInt(strings.Trim(t.current, "'"), 10, 32)
	if err != nil {
		t.refuse("a whole number")
	}
	t.next()
	return int(n)
}
