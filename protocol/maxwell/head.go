package maxwell

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/canal-server/canal-server/protocol/jsontext"
)

func (e *Encoder) appendHead(dst []byte) []byte {
	ev, part := e.ev, e.ev.Part
	dst = append(dst, e.template.names...)
	if e.Query && part != nil && part.Query != "" {
		dst = jsontext.AppendString(append(dst, `,"query":`...), firstCharacters(part.Query, e.QueryLength))
	}
	seconds := ev.Time
	if ev.Snapshot != nil {
		seconds = ev.Snapshot.Started
	}
	dst = append(append(append(dst, `,"type":"`...), TypeOf(ev)...), `","ts":`...)
	dst = strconv.AppendUint(dst, uint64(seconds), 10)
	if !e.OmitCommitInfo && part != nil && part.HasXID {
		dst = strconv.AppendUint(append(dst, `,"xid":`...), part.XID, 10)
	}
	return dst
}

func firstCharacters(text string, most int) string {
	count := 0
	for i := range text {
		if count++; count > most && most > 0 {
			return text[:i]
		}
	}
	return text
}

func (e *Encoder) appendTail(dst []byte) []byte {
	ev := e.ev
	if ev.Snapshot == nil {
		if dst = e.appendPlace(dst); e.ServerID {
			dst = strconv.AppendUint(e.appendName(dst, "server_id"), uint64(ev.ServerID), 10)
		}
	}
	if e.ThreadID && ev.Part != nil && ev.Part.ThreadID != 0 {
		dst = strconv.AppendUint(e.appendName(dst, "thread_id"), ev.Part.ThreadID, 10)
	}
	if e.PushTime {
		now := time.Now().UnixMicro()
		dst = fmt.Appendf(e.appendName(dst, "push_ts"), "%d.%06d", now/1e6, now%1e6)
	}
	if ev.Snapshot != nil && ev.Snapshot.Comment != "" {
		dst = jsontext.AppendString(append(dst, `,"comment":`...), ev.Snapshot.Comment)
	}
	return dst
}

func (e *Encoder) appendPlace(dst []byte) []byte {
	if e.Position {
		dst = jsontext.AppendString(append(dst, `,"position":`...), e.ev.Position().String())
	}
	if gtid := e.ev.GTID; e.GTID && gtid != nil {
		dst = jsontext.AppendString(append(dst, `,"gtid":`...), cmp.Or(gtid.Current, gtid.Executed))
	}
	return dst
}

func (e *Encoder) appendName(dst []byte, name string) []byte {
	if e.CamelCase {
		name = camelCase(name)
	}
	return jsontext.AppendName(dst, name)
}
