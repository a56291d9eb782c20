package mq

import (
	"context"
	"fmt"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/maxwell"
)

// target is a route, with what the broker and the table's definition add to it.
type target struct {
	route
	limits Limits
	// table is the definition that hashed belongs to.
	table  *change.Table
	hashed []int
	seed   int32
}

// tableName has the type of a change only where the topic depends on that.
type tableName struct {
	schema, table, kind string
	isDDL               bool
}

// targets remembers where each table goes, for the life of one broker connection.
type targets struct {
	router *Router
	broker Broker
	notice func(string)
	// ignoreCase is how Canal compares hashed column names, in protobuf mode only.
	ignoreCase bool

	byName  map[tableName]*target
	byTopic map[string]Limits
	last    *target
}

func (t *targets) of(ctx context.Context, ev *change.Event) (*target, error) {
	if t.last != nil && ev.Table != nil && t.last.table == ev.Table && !t.router.byType {
		return t.last, nil
	}
	var name tableName
	name.schema, name.table = ev.Names()
	if name.isDDL = ev.Kind == change.Query; t.router.byType {
		name.kind = maxwell.TypeOf(ev)
	}
	to, found := t.byName[name]
	if !found {
		var err error
		if to, err = t.find(ctx, name); err != nil {
			return nil, err
		}
		const remembered = 100_000 // names come and go with temporary tables
		if len(t.byName) >= remembered {
			clear(t.byName)
		}
		t.byName[name] = to
	}
	if ev.Table != nil && to.table != ev.Table {
		var missing []string
		to.table = ev.Table
		if to.hashed, missing = hashedColumns(ev.Table, to.columns, t.ignoreCase); len(missing) > 0 {
			t.notice(fmt.Sprintf("canal.mq.partitionHash names %q, which %s.%s does not deliver in that spelling, so that counts as empty", missing, name.schema, name.table))
		}
	}
	t.last = to
	return to, nil
}

func (t *targets) find(ctx context.Context, name tableName) (to *target, err error) {
	to = new(target)
	if to.route, err = t.router.route(name); err != nil {
		return nil, err
	}
	if t.router.HashDatabase {
		to.seed = javaHash([]byte(name.schema))
	}
	if to.limits, err = t.limits(ctx, to.topic, to.partitions); err == nil && to.takesAll {
		to.spreadOver(to.limits.Partitions)
	}
	return to, err
}

func (t *targets) limits(ctx context.Context, topic string, partitions int) (Limits, error) {
	limits, found := t.byTopic[topic]
	if !found {
		var err error
		if limits, err = t.broker.Limits(ctx, topic, partitions); err != nil {
			return limits, fmt.Errorf("topic %s: %w", topic, err)
		}
		limits.MaxSize -= slack
		t.byTopic[topic] = limits
	}
	return limits, nil
}
