package mq

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/maxwell"
)

// Routing holds the settings that say where a change goes, as Canal writes them.
type Routing struct {
	Topic, DynamicTopic string
	// Partition is used when there is no PartitionHash.
	Partition     int
	PartitionHash string
	// Partitions is the modulus of a hash, unless TopicPartitions gives one for the topic.
	Partitions      int
	TopicPartitions string
	// AllPartitions makes the number that a topic has take the place of Partitions.
	AllPartitions bool
	HashDatabase  bool
	// DDLEverywhere copies a table's DDL to each partition that its rows can go to.
	DDLEverywhere bool
	// DDLTopic, if set, takes every statement.
	DDLTopic string
	// Spread is set for Maxwell's format, and takes the place of Partition and PartitionHash.
	Spread *Spread
	// ByKey takes their place too: a record's key chooses among all the partitions that its topic has.
	ByKey bool
}

// Spread is Maxwell's way to choose among all the partitions that a topic has.
type Spread struct {
	maxwell.Partitioning
	Murmur3 bool
}

// Router gives each table the topic and partitions that Canal gives it.
type Router struct {
	Routing
	topics []topicRule
	counts []countRule
	hashes []hashRule
	byType bool
	// Warnings name the rules that are unlikely to do what their author meant.
	Warnings []string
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

// NewRouter compiles the rules.
func NewRouter(routing Routing) (*Router, error) {
	r := &Router{Routing: routing, byType: strings.Contains(routing.Topic+routing.DynamicTopic+routing.DDLTopic, "{type}")}
	for _, list := range []struct {
		key, text string
		add       func(rule string) error
	}{
		{"canal.mq.dynamicTopic", routing.DynamicTopic, r.addTopicRule},
		{"canal.mq.dynamicTopicPartitionNum", routing.TopicPartitions, r.addCountRule},
		{"canal.mq.partitionHash", routing.PartitionHash, r.addHashRule},
	} {
		for _, rule := range splitRules(list.text) {
			if err := list.add(rule); err != nil {
				return nil, fmt.Errorf("%s: %w", list.key, err)
			}
		}
	}
	return r, nil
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

// route is where one table's changes go.
type route struct {
	topic string
	// partitions is how many the topic needs.
	partitions int
	// rows is the partition of every row, unless columns names those to hash. Statements go to statements.
	rows, statements int
	columns          []string
	// tableHash decides rows. If takesAll, the topic's own number of partitions is still to be applied to it.
	tableHash int32
	takesAll  bool
}

func (to *route) spreadOver(partitions int) {
	to.partitions, to.rows = partitions, partitionOf(to.tableHash, partitions)
}

func (r *Router) route(name tableName) (to route, err error) {
	schema, table := name.schema, name.table
	defer func() {
		if err != nil {
			err = change.Haltf("route %s.%s: %w", schema, table, err)
		}
	}()
	byKey := route{partitions: r.Partitions, tableHash: javaHash([]byte(table)), takesAll: true}
	if s := name.stream; s != nil {
		byKey.topic, byKey.partitions = s.Topic, cmp.Or(s.Partitions, r.Partitions)
		return byKey, nil
	}
	if to.topic, err = r.topicOf(name); err != nil {
		return to, err
	}
	if r.Spread != nil {
		to.partitions = r.Partitions
		return to, nil
	}
	if r.PartitionHash == "" && !r.ByKey {
		to.rows, to.statements, to.partitions = r.Partition, r.Partition, r.Partition+1
		return to, nil
	}
	count, err := firstMatch(r.counts, to.topic, func(rule *countRule) (namePattern, bool) { return rule.namePattern, true })
	if to.partitions = r.Partitions; count != nil {
		to.partitions = count.partitions
	}
	if err != nil || r.ByKey {
		byKey.topic, byKey.partitions = to.topic, to.partitions
		return byKey, err
	}
	hash, err := firstMatch(r.hashes, schema+"."+table, func(rule *hashRule) (namePattern, bool) { return rule.namePattern, true })
	if to.takesAll = r.AllPartitions && count == nil; hash != nil {
		to.tableHash, to.columns = javaHash([]byte(table)), hash.columns
		to.spreadOver(to.partitions)
	}
	return to, err
}

// topicOf tries the table's full name against every rule before it tries the schema's.
func (r *Router) topicOf(of tableName) (string, error) {
	if of.isDDL && r.DDLTopic != "" {
		return fillTemplate(r.DDLTopic, of), nil
	}
	topic, schema, table := r.Topic, of.schema, of.table
	for _, name := range []string{schema + "." + table, schema} {
		rule, err := firstMatch(r.topics, name, func(rule *topicRule) (namePattern, bool) {
			forTables := strings.Contains(rule.text, `\.`)
			return rule.namePattern, schema != "" && table != "" && (rule.expression == nil || forTables == strings.Contains(name, "."))
		})
		if err != nil {
			return "", err
		}
		if rule != nil {
			topic = cmp.Or(rule.topic, strings.ToLower(name))
			break
		}
	}
	switch {
	case topicVariable.MatchString(topic):
		return fillTemplate(topic, of), nil
	case r.DynamicTopic != "":
		return strings.ReplaceAll(topic, ".", "_"), nil
	}
	return topic, nil
}

var (
	topicVariable  = regexp.MustCompile(`[$%]\{(database|table|type)\}`)
	illegalInTopic = regexp.MustCompile(`[^\w.-]`)
)

// fillTemplate gives a statement that has no table, or no database, the template without that part.
func fillTemplate(template string, of tableName) string {
	names := map[string]string{"{database}": of.schema, "{table}": of.table, "{type}": of.kind}
	topic := topicVariable.ReplaceAllStringFunc(template, func(variable string) string {
		return illegalInTopic.ReplaceAllString(names[variable[1:]], "_")
	})
	if topic != template && (of.schema == "" || of.table == "") {
		return cmp.Or(strings.Trim(topic, "._-"), "canal")
	}
	return topic
}
