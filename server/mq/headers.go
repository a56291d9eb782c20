package mq

import (
	"fmt"
	"strings"

	"github.com/canal-server/canal-server/internal/change"
)

func (b *builder) timeOf(ev *change.Event) int64 {
	if b.CommitTime {
		return ev.Committed
	}
	return 0
}

var snapshotHeaders = []Header{{Name: "canal.snapshot", Value: []byte("true")}}

func (b *builder) headers(ev *change.Event, piece int) (headers []Header) {
	if out, start := b.batch, len(b.batch.bytes); b.IDs {
		out.bytes = appendEventID(out.bytes, b.at.Checkpoint, ev, piece)
		headers = []Header{{Name: "canal.event.id", Value: out.bytes[start:]}, {Name: "canal.source", Value: []byte(b.at.Source)}}
	}
	switch {
	case ev.Snapshot == nil || b.Format == Maxwell || b.Format == Debezium: // whose values say it
		return headers
	case headers == nil:
		return snapshotHeaders
	}
	return append(headers, snapshotHeaders...)
}

// appendEventID names a row by the place before its transaction commits, so ids sort in delivery order even with XA.
func appendEventID(dst []byte, before change.Checkpoint, ev *change.Event, piece int) []byte {
	row := int64(piece)
	if ev.Snapshot != nil {
		row += ev.Snapshot.FirstRow
	}
	at := before.Reached()
	file := at.File[strings.LastIndexByte(at.File, '.')+1:]
	return fmt.Appendf(dst, "%010s-%013d-%010d-%019d", file, at.Offset, ev.Step, row)
}
