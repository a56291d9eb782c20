package mq

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/canal-server/canal-server/internal/change"
)

// TopicOf returns the one topic that takes all of a table's rows.
func (r *Router) TopicOf(table change.TableName) (string, error) {
	inserts, err := r.topicOf(tableName{schema: table.Schema, table: table.Table, kind: "insert"})
	if updates, _ := r.topicOf(tableName{schema: table.Schema, table: table.Table, kind: "update"}); err == nil && updates != inserts {
		err = errors.New("a table's changes go to a topic for each type, and so lose their order; take ${type} out of canal.mq.topic and canal.mq.dynamicTopic")
	}
	return inserts, err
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
