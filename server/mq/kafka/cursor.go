package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/server/mq"
)

const cursorVersion = 1

// cursor is the value of a record in the cursor topic.
type cursor struct {
	Version    int               `json:"version"`
	Checkpoint change.Checkpoint `json:"checkpoint"`
	Step       uint32            `json:"step"`
}

func (t *transactor) cursorMessage(at change.Mark) (mq.Message, error) {
	value, err := json.Marshal(cursor{cursorVersion, at.Checkpoint, at.Step})
	return mq.Message{Topic: t.CursorTopic, Key: []byte(t.TransactionalID), Value: value}, err
}

// Published first takes over the transactional id, which ends whatever an earlier producer left open.
func (t *transactor) Published(ctx context.Context) (mark change.Mark, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("read the cursor in topic %s: %w", t.CursorTopic, err)
		}
	}()
	compacted := map[string]*string{"cleanup.policy": new("compact"), "segment.bytes": new("16777216")}
	if err := t.create(ctx, t.CursorTopic, mq.Shape{Partitions: 1}, compacted); err != nil {
		return mark, err
	}
	if _, err := t.partitions(ctx, t.CursorTopic); err != nil {
		return mark, err
	}
	if _, _, err := t.client.ProducerID(ctx); err != nil {
		return mark, err
	}
	admin := kadm.NewClient(t.client)
	start, err := t.cursorOffset(admin.ListStartOffsets(ctx, t.CursorTopic))
	if err != nil {
		return mark, err
	}
	end, err := t.cursorOffset(admin.ListEndOffsets(ctx, t.CursorTopic))
	if err != nil {
		return mark, err
	}
	// The last record is nearly always it, but aborted ones may follow it.
	for from := end; from > start; {
		from = max(from-8*(end-from+1), start)
		if value, err := t.lastCommitted(ctx, from, end); value != nil || err != nil {
			return parseCursor(value, err)
		}
	}
	return mark, nil
}

func (t *transactor) cursorOffset(offsets kadm.ListedOffsets, err error) (int64, error) {
	listed, found := offsets.Lookup(t.CursorTopic, 0)
	if err == nil && !found { // which must not pass for an empty topic
		err = cmp.Or[error](offsets.Error(), kerr.UnknownTopicOrPartition)
	}
	return listed.Offset, errors.Join(err, listed.Err)
}

func parseCursor(value []byte, err error) (change.Mark, error) {
	var c cursor
	if err == nil && (json.Unmarshal(value, &c) != nil || c.Version != cursorVersion) {
		err = change.Haltf("it is not a cursor of format %d; run the release that wrote it, or delete the topic to go on from meta.dat", cursorVersion)
	}
	return change.Mark{Checkpoint: c.Checkpoint, Step: c.Step}, err
}

// lastCommitted reads up to end, which it can see because each transaction ends in a control record.
func (t *transactor) lastCommitted(ctx context.Context, from, end int64) (value []byte, err error) {
	reader, err := t.newClient(kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{t.CursorTopic: {0: kgo.NewOffset().At(from)}}))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	ctx, cancel := context.WithTimeout(ctx, 6*creationTime)
	defer cancel()
	for {
		fetches := reader.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		records := fetches.Records()
		for _, record := range records {
			if !record.Attrs.IsControl() {
				value = record.Value
			}
		}
		if slices.ContainsFunc(records, func(record *kgo.Record) bool { return record.Offset >= end-1 }) {
			return value, nil
		}
	}
}
