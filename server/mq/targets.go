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
	// stream is set for the results of a join.
	stream                   *change.Stream
	keySubject, valueSubject string
	// table is the definition that hashed belongs to.
	table  *change.Table
	hashed []int
	seed   int32
}

// tableName has the type of a change only where the topic depends on that.
type tableName struct {
	schema, table, kind string
	isDDL               bool
	stream              *change.Stream
}

// targets remembers where each table goes, for the life of one broker connection.
type targets struct {
	router *Router
	broker Broker
	notice func(string)
	format Format

	byName  map[tableName]*target
	byTopic map[string]Limits
	last    *target
}

func newTargets(router *Router, broker Broker, format Format, notice func(string)) *targets {
	return &targets{router: router, broker: broker, notice: notice, format: format, byName: map[tableName]*target{}, byTopic: map[string]Limits{}}
}

func (t *targets) of(ctx context.Context, ev *change.Event) (*target, error) {
	if t.last != nil && ev.Table != nil && t.last.table == ev.Table && !t.router.byType {
		return t.last, nil
	}
	var name tableName
	if name.schema, name.table = ev.Names(); ev.Table != nil {
		name.stream = ev.Table.Stream
	}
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
		if !name.isDDL { // statements are too rare to be worth a second target for each table
			t.byName[name] = to
		}
	}
	if ev.Table != nil && to.table != ev.Table {
		// Canal ignores the case of hashed columns in protobuf mode only.
		var missing []string
		to.table = ev.Table
		if to.hashed, missing = hashedColumns(ev.Table, to.columns, t.format == Protobuf); len(missing) > 0 {
			t.notice(fmt.Sprintf("canal.mq.partitionHash names %q, which %s.%s does not deliver in that spelling, so that counts as empty", missing, name.schema, name.table))
		}
	}
	t.last = to
	return to, nil
}

func (t *targets) find(ctx context.Context, name tableName) (to *target, err error) {
	to = &target{stream: name.stream}
	if to.route, err = t.router.route(name); err != nil {
		return nil, err
	}
	if t.router.HashDatabase {
		to.seed = javaHash([]byte(name.schema))
	}
	to.keySubject, to.valueSubject = to.topic+"-key", to.topic+"-value"
	shape := Shape{Partitions: to.partitions}
	if s := name.stream; s != nil {
		shape.Replicas, shape.Create = s.Replicas, s.Partitions > 0 || s.Replicas > 0
	}
	if to.limits, err = t.limits(ctx, to.topic, shape); err == nil && to.takesAll {
		to.spreadOver(to.limits.Partitions)
	}
	return to, err
}

func (t *targets) limits(ctx context.Context, topic string, shape Shape) (Limits, error) {
	limits, found := t.byTopic[topic]
	if !found {
		var err error
		if limits, err = t.broker.Limits(ctx, topic, shape); err != nil {
			return limits, fmt.Errorf("topic %s: %w", topic, err)
		}
		limits.MaxSize -= slack
		t.byTopic[topic] = limits
	}
	return limits, nil
}
