package mq

import (
	"fmt"
	"slices"
	"strconv"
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

type topicRule struct {
	namePattern
	topic string // empty for a rule whose topic is the name that it matched
}

type countRule struct {
	namePattern
	partitions int
}

type hashRule struct {
	namePattern
	columns []string // nil for a hash of the table's name
}

// compile keeps the spaces around a pattern, as trimming them would move messages that Canal sent elsewhere.
func (r *Router) compile(pattern string) (namePattern, error) {
	if pattern != strings.TrimSpace(pattern) {
		r.Warnings = append(r.Warnings, fmt.Sprintf("the routing rule %q matches nothing, here as in Canal; remove the space around it", pattern))
	}
	return compileName(pattern)
}

func (r *Router) addTopicRule(text string) (err error) {
	var rule topicRule
	if topic, pattern, named := strings.Cut(text, ":"); named {
		rule.topic, text = strings.TrimSpace(topic), strings.TrimSpace(pattern)
	}
	if schema, found := strings.CutSuffix(text, `\.*`); found {
		r.Warnings = append(r.Warnings, fmt.Sprintf(`canal.mq.dynamicTopic: %s is read as %s\..*, each table of that schema; in Canal it matches nothing`, text, schema))
		text = schema + `\..*`
	}
	rule.namePattern, err = r.compile(text)
	r.topics = append(r.topics, rule)
	return err
}

func cutLast(text string) (before, after string) {
	if colon := strings.LastIndexByte(text, ':'); colon >= 0 {
		return text[:colon], text[colon+1:]
	}
	return text, ""
}

func (r *Router) addCountRule(text string) (err error) {
	pattern, count := cutLast(text)
	rule := countRule{partitions: r.Partitions}
	if n, err := strconv.ParseUint(count, 10, 31); err == nil && n > 0 {
		rule.partitions = int(n)
	} else {
		r.Warnings = append(r.Warnings, fmt.Sprintf("canal.mq.dynamicTopicPartitionNum: %q has no count, so canal.mq.partitionsNum holds; write topic:count", text))
	}
	rule.namePattern, err = r.compile(pattern)
	r.counts = append(r.counts, rule)
	return err
}

func (r *Router) addHashRule(text string) (err error) {
	pattern, columns := cutLast(text)
	rule := hashRule{columns: slices.Collect(strings.FieldsFuncSeq(columns, func(r rune) bool { return r == '^' }))}
	rule.namePattern, err = r.compile(pattern)
	r.hashes = append(r.hashes, rule)
	return err
}
