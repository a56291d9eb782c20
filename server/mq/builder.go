package mq

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/flat"
)

// Content says what messages hold.
type Content struct {
	Format   Format
	OmitGTID bool
	// Keys and IDs each give every row a message of its own.
	Keys, IDs bool
	// DeadLetterTopic, if set, takes a note of each change that is too large, in place of a halt.
	DeadLetterTopic string
}

// batch is messages and the memory that holds them.
type batch struct {
	messages []Message
	bytes    []byte
	rows     int64
	// letters are notes for the dead-letter topic, which no format wraps.
	letters []Message
}

// builder turns events into the messages of a batch. To spread an event over partitions or to make it fit,
// it cuts the event itself into smaller ones, so a format only ever encodes a whole event.
type builder struct {
	Content
	targets *targets
	encoder encoder
	keys    flat.Encoder
	rows    change.RowReader

	// at is the place before the event that is being added.
	at    change.Mark
	batch *batch

	pieces  []piece
	scratch []byte
}

// piece is some of an event's rows, all for one partition.
type piece struct {
	partition int
	rows      []byte
}

// add appends all of an event's messages, or none.
func (b *builder) add(ctx context.Context, ev *change.Event) error {
	if ev.Kind == change.Progress {
		return nil
	}
	messages, letters := len(b.batch.messages), len(b.batch.letters)
	to, err := b.targets.of(ctx, ev)
	if err == nil {
		err = b.spread(ctx, ev, to)
	}
	if err != nil {
		b.batch.messages, b.batch.letters = b.batch.messages[:messages], b.batch.letters[:letters]
	}
	return err
}

func (b *builder) spread(ctx context.Context, ev *change.Event, to *target) error {
	switch {
	case ev.Table == nil:
		for _, partition := range b.statementPartitions(ev, to) {
			if err := b.emit(ctx, ev, to, partition, 0); err != nil {
				return err
			}
		}
		return nil
	case to.columns == nil && !b.Keys && !b.IDs:
		return b.emit(ctx, ev, to, to.rows, 0)
	}
	if err := b.cut(ev, to); err != nil {
		return change.Haltf("the event at %s cannot be delivered: %w", ev.Position(), err)
	}
	part := *ev
	for i, p := range b.pieces {
		part.Rows = p.rows
		if err := b.emit(ctx, &part, to, p.partition, i); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) statementPartitions(ev *change.Event, to *target) []int {
	switch {
	case !b.targets.router.DDLEverywhere || ev.Kind != change.Query || !ev.Statement.Class.IsTableDDL():
		return []int{to.statements}
	case to.columns == nil:
		return []int{to.rows}
	}
	all := make([]int, to.partitions)
	for i := range all {
		all[i] = i
	}
	return all
}

// cut sorts an event's rows into pieces: one for each partition, or for each row.
func (b *builder) cut(ev *change.Event, to *target) error {
	b.pieces = b.pieces[:0]
	b.rows.Open(ev)
	defer b.rows.Close()
	for b.rows.Next() {
		partition := to.rows
		if to.columns != nil {
			hash, err := hashRow(&b.rows, to.hashed, &b.scratch)
			if err != nil {
				return err
			}
			partition = partitionOf(to.seed^hash, to.partitions)
		}
		i := -1
		if !b.Keys && !b.IDs {
			i = slices.IndexFunc(b.pieces, func(p piece) bool { return p.partition == partition })
		}
		if i < 0 {
			i = len(b.pieces)
			b.pieces = slices.Grow(b.pieces, 1)[:i+1] // with the memory that this piece had last time
			b.pieces[i] = piece{partition, append(reuse(b.pieces[i].rows, 64<<10), b.rows.Head()...)}
		}
		b.pieces[i].rows = append(b.pieces[i].rows, b.rows.Row()...)
	}
	return b.rows.Close()
}

// reuse empties a buffer, and lets go of one that a rare large value has stretched.
func reuse(buffer []byte, most int) []byte {
	if cap(buffer) > most {
		return nil
	}
	return buffer[:0]
}

// emit appends an event as one message, or as several if it is too large. Piece is its number in the binlog's event.
func (b *builder) emit(ctx context.Context, ev *change.Event, to *target, partition, piece int) error {
	start := len(b.batch.bytes)
	m, err := b.encode(ev, piece)
	m.Topic, m.Partition = to.topic, partition
	switch {
	case err != nil:
		return change.Haltf("the event at %s cannot be delivered: %w", ev.Position(), err)
	case len(m.Value) == 0:
		return nil
	case partition >= to.limits.Partitions:
		return change.Haltf("%s belongs on partition %d of topic %s, which has %d; add partitions until it has %d, or lower canal.mq.partitionsNum, and restart",
			b.describe(ev), partition, to.topic, to.limits.Partitions, to.partitions)
	case m.size() <= to.limits.MaxSize:
		if b.batch.messages = append(b.batch.messages, m); ev.Table != nil {
			b.batch.rows += int64(b.encoder.Rows())
		}
		return nil
	}
	b.batch.bytes = b.batch.bytes[:start]
	halves := b.halve(ev)
	if halves == nil {
		return b.tooLarge(ctx, ev, to, m.size())
	}
	for i := range halves {
		if err := b.emit(ctx, &halves[i], to, partition, piece); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) encode(ev *change.Event, piece int) (m Message, err error) {
	out := b.batch
	start := len(out.bytes)
	if out.bytes, err = b.encoder.Append(out.bytes, ev); err != nil {
		return m, err
	}
	m.Value, start = out.bytes[start:], len(out.bytes)
	if b.Keys && (ev.Table != nil || ev.Statement != nil) {
		if out.bytes, err = b.keys.AppendKey(out.bytes, ev); len(out.bytes) > start {
			m.Key, start = out.bytes[start:], len(out.bytes)
		}
	}
	if b.IDs {
		out.bytes = appendEventID(out.bytes, b.at.Checkpoint, ev.Step, piece)
		m.Headers = []Header{{"canal.event.id", out.bytes[start:]}, {"canal.source", []byte(b.at.Source)}}
	}
	return m, err
}

// appendEventID names a row by the place before its transaction commits, so ids sort in delivery order even with XA.
func appendEventID(dst []byte, before change.Checkpoint, step uint32, row int) []byte {
	at := before.Reached()
	file := at.File[strings.LastIndexByte(at.File, '.')+1:]
	return fmt.Appendf(dst, "%010s-%013d-%010d-%08d", file, at.Offset, step, row)
}

// halve returns nil for an event that does not have two rows. The event has been read once without an error.
func (b *builder) halve(ev *change.Event) []change.Event {
	if ev.Table == nil {
		return nil
	}
	b.rows.Open(ev)
	defer b.rows.Close()
	second := 0
	for b.rows.Next() && b.rows.Unread() > 0 {
		if second = b.rows.Unread(); second <= len(ev.Rows)/2 {
			break
		}
	}
	if second == 0 {
		return nil
	}
	halves, middle := []change.Event{*ev, *ev}, len(ev.Rows)-second
	halves[0].Rows, halves[1].Rows = ev.Rows[:middle], slices.Concat(b.rows.Head(), ev.Rows[middle:])
	return halves
}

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

func (b *builder) tooLarge(ctx context.Context, ev *change.Event, to *target, size int) error {
	problem := fmt.Sprintf("%s takes %d bytes, and topic %s takes at most %d", b.describe(ev), size, to.topic, to.limits.MaxSize)
	if b.DeadLetterTopic == "" {
		return change.Haltf("%s; raise %s, or set canal.mq.deadLetterTopic to leave such rows out, and restart", problem, to.limits.SizeRemedy)
	}
	if _, err := b.targets.limits(ctx, b.DeadLetterTopic, 1); err != nil {
		return err
	}
	letter := deadLetter{Key: b.key(ev), Position: ev.Position().String(), Topic: to.topic, Size: size, Limit: to.limits.MaxSize}
	letter.Database, letter.Table = ev.Names()
	value, err := json.Marshal(letter)
	b.batch.letters = append(b.batch.letters, Message{Topic: b.DeadLetterTopic, Value: value})
	b.targets.notice(fmt.Sprintf("%s, so it is left out, and noted in topic %s", problem, b.DeadLetterTopic))
	return err
}
