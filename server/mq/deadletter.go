package mq

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/canal-server/canal-server/internal/change"
)

func (b *builder) key(ev *change.Event) json.RawMessage {
	if ev.Table == nil && ev.Statement == nil {
		return nil
	}
	key, _ := b.keys.AppendKey(nil, ev) // the row has been encoded once without an error
	return key
}

func (b *builder) describe(ev *change.Event) string {
	schema, table := ev.Names()
	return fmt.Sprintf("the change to %s.%s at %s, with key %.500s,", schema, table, ev.Position(), b.key(ev))
}

// deadLetter says where to find a change that was left out.
type deadLetter struct {
	Database string          `json:"database"`
	Table    string          `json:"table"`
	Key      json.RawMessage `json:"key"`
	Position string          `json:"position"`
	Topic    string          `json:"topic"`
	Size     int             `json:"size"`
	Limit    int             `json:"limit"`
}

func (b *builder) letter(ev *change.Event, to *target, size int) ([]byte, error) {
	if b.records == &b.maxwell {
		return b.maxwell.AppendDeadLetter(nil)
	}
	letter := deadLetter{Key: b.key(ev), Position: ev.Position().String(), Topic: to.topic, Size: size, Limit: to.limits.MaxSize}
	letter.Database, letter.Table = ev.Names()
	return json.Marshal(letter)
}

func (b *builder) tooLarge(ctx context.Context, ev *change.Event, to *target, size int) error {
	problem := fmt.Sprintf("%s takes %d bytes, and topic %s takes at most %d", b.describe(ev), size, to.topic, to.limits.MaxSize)
	if b.DeadLetterTopic == "" {
		return change.Haltf("%s; raise %s, or set canal.mq.deadLetterTopic to leave such rows out, and restart", problem, to.limits.SizeRemedy)
	}
	if _, err := b.targets.limits(ctx, b.DeadLetterTopic, Shape{Partitions: 1}); err != nil {
		return err
	}
	value, err := b.letter(ev, to, size)
	b.batch.letters = append(b.batch.letters, Message{Topic: b.DeadLetterTopic, Value: value})
	b.targets.notice(fmt.Sprintf("%s, so it is left out, and noted in topic %s", problem, b.DeadLetterTopic))
	return err
}
