package mq

import (
	"cmp"
	"fmt"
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
