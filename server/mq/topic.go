package mq

import (
	"errors"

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
