package raw

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/canal-server/canal-server/internal/change"
)

type frameList [][]byte

func (l *frameList) Ready() bool { return len(*l) > 0 }

func (l *frameList) Next() (frame []byte, err error) {
	if !l.Ready() {
		return nil, io.EOF
	}
	frame, *l = (*l)[0], (*l)[1:]
	return frame, nil
}

// bareFrame has no checksum, like an event inside a compressed transaction.
func bareFrame(t Type, end int64, flags uint16, body string) []byte {
	header := make([]byte, headerSize)
	header[4] = byte(t)
	binary.LittleEndian.PutUint32(header[9:], uint32(headerSize+len(body)))
	binary.LittleEndian.PutUint32(header[13:], uint32(end))
	binary.LittleEndian.PutUint16(header[17:], flags)
	return slices.Concat(header, []byte(body))
}

func frame(t Type, end int64, flags uint16, body string) []byte {
	unsigned := bareFrame(t, end, flags, body+"....")
	unsigned = unsigned[:len(unsigned)-checksumSize]
	return binary.LittleEndian.AppendUint32(unsigned, crc32.ChecksumIEEE(unsigned))
}

func rotateTo(file string, offset uint64) []byte {
	return frame(typeRotate, 0, flagArtificial, string(binary.LittleEndian.AppendUint64(nil, offset))+file)
}

// formatFrame is 76 bytes long.
func formatFrame(end int64) []byte {
	return frame(typeFormat, end, 0, "\x04\x00"+"8.0.33"+strings.Repeat("\x00", 44)+"\x01")
}

// xidFrame is 31 bytes long.
func xidFrame(end int64) []byte { return frame(TypeXID, end, 0, "12345678") }

func payloadBody(events ...[]byte) string {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return "\x02\x01\x00\x00" + string(encoder.EncodeAll(slices.Concat(events...), nil))
}

func queryBody(text string) string { return strings.Repeat("\x00", 14) + text }

func readAll(frames frameList) (events []Event, err error) {
	for r := NewReader(&frames); r.Ready(); {
		e, err := r.Next()
		if err != nil && !errors.Is(err, io.EOF) {
			return events, err
		}
		if e != nil {
			events = append(events, *e)
			events[len(events)-1].Body = bytes.Clone(e.Body)
		}
	}
	return events, nil
}

func TestOffsets(t *testing.T) {
	const wrap = 1 << 32
	payload := payloadBody(bareFrame(TypeQuery, 0, 0, queryBody("BEGIN")), bareFrame(TypeXID, 0, 0, "12345678"))
	for name, c := range map[string]struct {
		start  uint64
		frames frameList
		want   []int64 // where the events of the file start
	}{
		"from the head":            {4, frameList{formatFrame(80), xidFrame(111)}, []int64{4, 80}},
		"from further on":          {500, frameList{formatFrame(0), xidFrame(531)}, []int64{500}},
		"from further, encrypted":  {500, frameList{formatFrame(0), frame(typeStartEncryption, 0, flagIgnorable, strings.Repeat("k", 17)), xidFrame(531)}, []int64{500}},
		"past 4 GiB":               {wrap - 40, frameList{formatFrame(0), xidFrame(wrap - 9), xidFrame(wrap + 22), xidFrame(wrap + 53)}, []int64{wrap - 40, wrap - 9, wrap + 22}},
		"ending at 4 GiB":          {wrap - 31, frameList{formatFrame(0), xidFrame(wrap), xidFrame(wrap + 31)}, []int64{wrap - 31, wrap}},
		"past 8 GiB, in leaps":     {4, frameList{formatFrame(80), xidFrame(3 << 30), xidFrame(6 << 30), xidFrame(9 << 30)}, []int64{4, 3<<30 - 31, 6<<30 - 31, 9<<30 - 31}},
		"a new file after 4 GiB":   {wrap - 9, frameList{formatFrame(0), xidFrame(wrap + 22), rotateTo("b.2", 4), formatFrame(80), xidFrame(111)}, []int64{wrap - 9, 4, 80}},
		"ends left out":            {500, frameList{formatFrame(0), xidFrame(0), xidFrame(562)}, []int64{500, 531}},
		"heartbeats":               {500, frameList{formatFrame(0), frame(typeHeartbeat, 500, 0, "b.1"), frame(typeHeartbeatV2, 0, 0, ""), xidFrame(531)}, []int64{500}},
		"events the server adds":   {500, frameList{formatFrame(0), frame(typeMariaGTIDList, 500, flagArtificial, "\x00\x00\x00\x00"), xidFrame(531)}, []int64{500}},
		"a compressed transaction": {500, frameList{formatFrame(0), frame(typePayload, int64(523+len(payload)), 0, payload)}, []int64{500, 500}},
	} {
		events, err := readAll(append(frameList{rotateTo("b.1", c.start)}, c.frames...))
		var got []int64
		for _, e := range events {
			if e.Length > 0 {
				got = append(got, e.Offset)
			}
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %d, %v, want %d", name, got, err, c.want)
		}
	}
}

func TestDamagedEvents(t *testing.T) {
	flipped := xidFrame(111)
	flipped[headerSize] ^= 1
	inner := bareFrame(TypeXID, 0, 0, "12345678")
	for _, c := range []struct {
		frame []byte
		want  string
		halts bool // or else the link may be at fault, and a retry may help
	}{
		{flipped, "at b.1:80 fails its checksum", false},
		{xidFrame(111)[:30], "after b.1:80 is cut short", false},
		{frame(TypeQuery, 108, 0, "short"), "type 2 at b.1:80 is malformed", true},
		{frame(typeCompressedQuery, 200, 0, queryBody("\x84\xff\xff\xff\xff")), "is malformed", true},
		{frame(typePayload, 200, 0, "\x02\x01\x07\x00"), "is malformed", true},
		{frame(typePayload, 200, 0, payloadBody(inner[:22])), "unpack the compressed transaction", true},
		{frame(typePayload, 200, 0, "\x02\x01\x00\x00"+"\x28\xb5\x2f\xfd\x00\x98\x09\x00\x00x"), "window size exceeded", true},
	} {
		_, err := readAll(frameList{rotateTo("b.1", 4), formatFrame(80), c.frame})
		if !strings.Contains(fmt.Sprint(err), c.want) || change.IsHalt(err) != c.halts {
			t.Errorf("got %v, want %q and halts=%t", err, c.want, c.halts)
		}
	}
}

func TestCompressedTransactionIsStreamed(t *testing.T) {
	const count = 256
	frames := frameList{rotateTo("b.1", 4), formatFrame(80)}
	event := bareFrame(typeWriteV2, 0, 0, strings.Repeat("r", 256<<10))
	frames = append(frames, frame(typePayload, 1<<20, 0, payloadBody(slices.Repeat([][]byte{event}, count)...)))
	seen := 0
	size := allocated(func() {
		for r := NewReader(&frames); r.Ready(); {
			if e, _ := r.Next(); e != nil && bytes.Equal(e.Body, event[headerSize:]) {
				seen++
			}
		}
	})
	if seen != count || size > 24<<20 {
		t.Errorf("%d events of %d, 64 MiB in all, took %d bytes", seen, count, size)
	}
}

func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func FuzzEvent(f *testing.F) {
	const tableID, uuid = "\x01\x00\x00\x00\x00\x00\x01\x00", "0123456789abcdef"
	const one, two = "\x01\x00\x00\x00\x00\x00\x00\x00", "\x02\x00\x00\x00\x00\x00\x00\x00"
	for kind, body := range map[Type]string{
		TypeQuery:           one + "\x01\x00\x00\x0d\x00" + "\x04\x2d\x00\x2d\x00\x2d\x00\x0c\x01d\x00\x10\x01" + "d\x00SAVEPOINT `a`",
		TypeTableMap:        tableID + "\x01d\x00\x01t\x00" + "\x03\x03\x0f\xfe\x04\x0a\x00\xf7\x01\x06" + "\x01\x01\x80\x02\x01\x2d\x04\x06\x01a\x01b\x01c\x06\x03\x01\x01x\x08\x01\x00",
		typeUpdateV2:        tableID + "\x02\x00\x01\x01\x01\x00\x01\x00\x02",
		typeCompressedWrite: tableID + "\x01\x01" + "\x81\x00\x78\x9c\x03\x00\x00\x00\x00\x01",
		TypeUserVar:         "\x01\x00\x00\x00v\x00\x04\x2d\x00\x00\x00\x04\x00\x00\x00\x02\x01\x81\x05",
		typeGTID:            "\x00" + uuid + two + "\x02" + one + two,
		typeTaggedGTID:      "\x02\x76\x00\x00\x02\x02" + uuid + "\x04\x02\x06\x02t",
		typePreviousGTIDs:   one + uuid + one + one + two,
		typeMariaGTID:       one + "\x00\x00\x00\x00\x40",
		typeMariaGTIDList:   "\x01\x00\x00\x00" + one + two,
		typePayload:         payloadBody(bareFrame(TypeQuery, 0, 0, queryBody("BEGIN"))),
	} {
		f.Add(byte(kind), body)
	}
	f.Fuzz(func(t *testing.T, kind byte, body string) {
		limit := uint64(4<<20 + 8<<10*len(body))
		if Type(kind) == typePayload {
			limit += 3 * maxWindow
		}
		size := allocated(func() {
			events, _ := readAll(frameList{rotateTo("b.1", 4), formatFrame(80), frame(Type(kind), 0, 0, body)})
			for i := range events {
				if _, err := describe(&events[i], NewExecuted("")); err != nil && !change.IsHalt(err) {
					t.Errorf("%v does not halt", err)
				}
			}
		})
		if size > limit {
			t.Errorf("%d bytes took %d", len(body), size)
		}
	})
}

// describe decodes all of an event, and gives a word or two for those that say what a transaction did.
func describe(e *Event, executed *Executed) (string, error) {
	switch e.Type {
	case TypeQuery, TypeLoadQuery:
		query, err := e.Query()
		query.Session()
		if e.Control == Begin || e.Control == XAStart || e.IsCommit() { // MariaDB logs fewer of these
			return "", err
		}
		return string(query.Text[:min(len(query.Text), 16)]), err
	case TypeTableMap:
		_, err := e.TableMap()
		head, _ := e.TableMapHead()
		schema, table := head.Names()
		return schema + "." + table, err
	case TypeIntVar, TypeRand, TypeUserVar:
		return e.Assignment()
	case TypeRowsQuery, TypeAnnotateRows:
		return string(e.RowsQuery()), nil
	case TypeXAPrepare:
		return fmt.Sprint("prepare ", e.CommitsAtOnce()), nil
	}
	if e.HasRows() {
		rows, err := e.Rows()
		return fmt.Sprintf("%s of %d", map[change.Kind]string{change.Insert: "insert", change.Update: "update", change.Delete: "delete"}[rows.Kind], len(rows.Images)), err
	}
	return "", executed.Follow(e)
}

func TestReadyHoldsAtTheEndOfACompressedTransaction(t *testing.T) {
	payload := payloadBody(bareFrame(TypeQuery, 0, 0, queryBody("BEGIN")), bareFrame(TypeXID, 0, 0, "12345678"))
	r := NewReader(&frameList{rotateTo("b.1", 500), formatFrame(0), frame(typePayload, int64(523+len(payload)), 0, payload)})
	for r.Ready() {
		if _, err := r.Next(); err != nil {
			t.Fatalf("it was ready, and yet asked for another frame: %v", err)
		}
	}
}
