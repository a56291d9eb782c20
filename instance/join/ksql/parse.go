package ksql

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	maxText    = 64 << 10
	maxSources = 16
	maxWindow  = 10 * 366 * 24 * time.Hour
)

var (
	units     = map[string]time.Duration{"MILLISECOND": time.Millisecond, "SECOND": time.Second, "MINUTE": time.Minute, "HOUR": time.Hour, "DAY": 24 * time.Hour}
	topicName = regexp.MustCompile(`^[\w.-]{1,249}$`)
)

// Parse reads statements that are separated by semicolons.
func Parse(text string) (streams []Stream, err error) {
	if len(text) > maxText {
		return nil, fmt.Errorf("the statements have %d bytes, and the limit is %d; spread them over several destinations", len(text), maxText)
	}
	t := newTokens(text)
	for t.current != "" {
		if t.accept(";") {
			continue
		}
		s := t.stream()
		if t.current != "" && !t.accept(";") {
			t.refuse("JOIN, EMIT CHANGES or a semicolon")
		}
		if slices.ContainsFunc(streams, func(earlier Stream) bool { return strings.EqualFold(earlier.Name, s.Name) }) {
			t.failf("two streams are called %s; rename one", s.Name)
		}
		streams = append(streams, s)
	}
	return streams, t.err
}

func (t *tokens) stream() (s Stream) {
	t.expect("CREATE STREAM")
	if s.Name = t.name(); t.accept("WITH") {
		t.properties(&s)
	}
	t.expect("AS SELECT")
	for more := true; more; more = t.accept(",") {
		s.Items = append(s.Items, t.item())
	}
	t.expect("FROM")
	for t.source(&s); len(s.Joins) == 0 || t.atJoin(); {
		t.join(&s)
	}
	if t.accept("EMIT") {
		t.expect("CHANGES")
	}
	return s
}

func (t *tokens) properties(s *Stream) {
	t.expect("(")
	for more := true; more; more = t.accept(",") {
		switch {
		case t.property("KAFKA_TOPIC"):
			if s.Topic = t.text(); !topicName.MatchString(s.Topic) {
				t.failf("KAFKA_TOPIC is %q; use letters, digits, dots, _ and -", s.Topic)
			}
		case t.property("VALUE_FORMAT"):
			if s.Format = strings.ToUpper(t.text()); s.Format != "AVRO" && s.Format != "JSON" {
				t.failf("VALUE_FORMAT is %q; choose AVRO or JSON, or leave it out for canal.mq.format", s.Format)
			}
		case t.property("PARTITIONS"):
			s.Partitions = t.number()
		case t.property("REPLICAS"):
			s.Replicas = t.number()
		default:
			t.refuse("KAFKA_TOPIC, VALUE_FORMAT, PARTITIONS or REPLICAS")
		}
	}
	t.expect(")")
}

func (t *tokens) property(name string) bool {
	found := t.accept(name)
	if found {
		t.expect("=")
	}
	return found
}

func (t *tokens) item() (item Item) {
	if item.All = t.accept("*"); item.All {
		return item
	}
	if item.Name = t.name(); t.accept(".") {
		if item.Alias, item.Name, item.All = item.Name, "", t.accept("*"); item.All {
			return item
		}
		item.Name = t.name()
	}
	item.As = t.alias()
	return item
}

func (t *tokens) alias() string {
	if t.accept("AS") || t.atName() {
		return t.name()
	}
	return ""
}

func (t *tokens) column() (c Column) {
	if c.Name = t.name(); t.accept(".") {
		c.Alias, c.Name = c.Name, t.name()
	}
	return c
}

func (t *tokens) source(s *Stream) {
	name := t.column()
	source := Source{Schema: name.Alias, Table: name.Name, Alias: cmp.Or(t.alias(), name.Name)}
	if slices.ContainsFunc(s.Sources, func(earlier Source) bool { return strings.EqualFold(earlier.Alias, source.Alias) }) {
		t.failf("stream %s has two sources called %s; give each an alias of its own", s.Name, source.Alias)
	}
	if s.Sources = append(s.Sources, source); len(s.Sources) > maxSources {
		t.failf("stream %s has over %d sources, which is the limit", s.Name, maxSources)
	}
}

func (t *tokens) atJoin() bool {
	return slices.Contains([]string{"INNER", "LEFT", "JOIN"}, strings.ToUpper(t.current))
}

func (t *tokens) join(s *Stream) {
	j := Join{Left: t.accept("LEFT")}
	if j.Left {
		t.accept("OUTER")
	} else {
		t.accept("INNER")
	}
	t.expect("JOIN")
	t.source(s)
	if t.expect("WITHIN"); t.accept("(") {
		j.Before = t.duration()
		t.expect(",")
		j.After = t.duration()
		t.expect(")")
	} else {
		j.Before = t.duration()
		j.After = j.Before
	}
	if j.HasGrace = t.accept("GRACE"); j.HasGrace {
		t.expect("PERIOD")
		j.Grace = t.duration()
	}
	t.expect("ON")
	enclosed := t.accept("(")
	j.On[0] = t.column()
	t.expect("=")
	if j.On[1] = t.column(); enclosed {
		t.expect(")")
	}
	s.Joins = append(s.Joins, j)
}

func (t *tokens) duration() time.Duration {
	n := t.number()
	unit := units[strings.TrimSuffix(strings.ToUpper(t.current), "S")]
	switch {
	case unit == 0:
		t.refuse("MILLISECONDS, SECONDS, MINUTES, HOURS or DAYS")
	case n < 0 || time.Duration(n) > maxWindow/unit:
		t.failf("%d %s is not between zero and ten years", n, t.current)
	}
	t.next()
	return time.Duration(n) * unit
}
