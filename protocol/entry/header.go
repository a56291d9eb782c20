package entry

import (
	"strconv"

	"github.com/canal-server/canal-server/internal/change"
	canalpb "github.com/canal-server/canal-server/proto"
)

// An opening describes an entry up to the first byte of its storeValue.
type opening struct {
	entryType canalpb.EntryType
	eventType canalpb.EventType // zero if absent
	names     string            // the header's schemaName and tableName fields
	rows      int               // zero if absent
	storeSize int
}

func (e *Encoder) appendOpening(dst []byte, ev *change.Event, o *opening) []byte {
	return o.appendAround(dst, e.buildHeader(ev, o))
}

func (o *opening) appendAround(dst, header []byte) []byte {
	dst = appendNumber(dst, tagEntry, uint64(sizeOfBytes(len(header))+2+sizeOfBytes(o.storeSize)))
	dst = append(appendBytes(dst, tagHeader, header), tagEntryType, byte(o.entryType))
	return appendNumber(dst, tagStoreValue, uint64(o.storeSize))
}

var oneRow = appendNumberProp(nil, "rowsCount", 1)

// buildHeader's result is valid until the next call.
func (e *Encoder) buildHeader(ev *change.Event, o *opening) []byte {
	if ev.Log != e.log {
		e.header = appendBytes(append(e.header[:0], tagVersion, 1), tagLogfileName, valid(ev.Log.Name))
		e.log, e.logEnd = ev.Log, len(e.header)
	}
	h := appendNumber(e.header[:e.logEnd], tagLogfileOffset, uint64(ev.Offset))
	h = append(append(h, e.origin.of(ev)...), o.names...)
	h = appendNumber(h, tagEventLength, uint64(ev.Length))
	if o.eventType != 0 {
		h = append(h, tagEventType, byte(o.eventType))
	}
	if g := ev.GTID; g != nil && g.Current != "" {
		h = appendProp(h, "curtGtid", g.Current)
		h = appendNumberProp(h, "curtGtidSn", g.SequenceNumber)
		h = appendNumberProp(h, "curtGtidLct", g.LastCommitted)
	}
	if o.rows == 1 {
		h = append(h, oneRow...)
	} else if o.rows != 0 {
		h = appendNumberProp(h, "rowsCount", int64(o.rows))
	}
	if ev.Snapshot != nil {
		h = appendProp(h, "snapshot", "true")
	}
	if g := ev.GTID; g != nil && g.Executed != "" {
		h = appendBytes(h, tagGTID, g.Executed)
	}
	e.header = h
	return h
}

// origin is the fields that the headers of one second's events share.
type origin struct {
	serverID, time uint32
	fields         []byte
}

func (o *origin) of(ev *change.Event) []byte {
	if o.fields == nil || ev.Time != o.time || ev.ServerID != o.serverID {
		f := appendBytes(appendNumber(o.fields[:0], tagServerID, uint64(ev.ServerID)), tagEncoding, "UTF-8")
		f = append(appendNumber(f, tagExecuteTime, uint64(ev.Time)*1000), tagSourceType, byte(canalpb.Type_MYSQL))
		*o = origin{ev.ServerID, ev.Time, f}
	}
	return o.fields
}

func appendProp[S string | []byte](dst []byte, key string, value S) []byte {
	dst = appendNumber(dst, tagProp, uint64(sizeOfBytes(len(key))+sizeOfBytes(len(value))))
	return appendBytes(appendBytes(dst, tagPropKey, key), tagPropValue, value)
}

func appendNumberProp(dst []byte, key string, n int64) []byte {
	var buffer [20]byte
	return appendProp(dst, key, strconv.AppendInt(buffer[:0], n, 10))
}
