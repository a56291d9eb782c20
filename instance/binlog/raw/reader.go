package raw

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/canal-server/canal-server/internal/change"
)

const (
	headerSize   = 19
	checksumSize = 4
)

// Frames supplies whole events, as a replication connection does.
type Frames interface {
	// Next returns the next event's bytes, valid until the next call.
	Next() ([]byte, error)
	// Ready reports whether Next would return without waiting.
	Ready() bool
}

// Reader checks events, places them, unpacks the compressed ones and finds where transactions begin and end.
type Reader struct {
	frames  Frames
	log     *change.Log
	offset  int64
	writer  writer
	payload payload
	nesting nesting
	passed  change.Position
	event   Event
}

// NewReader reads from frames, which must begin with a rotate event, as every dump does.
func NewReader(frames Frames) *Reader {
	return &Reader{frames: frames, log: &change.Log{}}
}

// Next returns the next event, valid until the next call. It returns nil for one that only served the reader,
// such as a heartbeat, so that the caller can act before it waits again.
func (r *Reader) Next() (*Event, error) {
	e := &r.event
	var found bool
	var err error
	if r.payload.open() { // its end gives the caller a turn, as Ready has promised no wait
		found, err = r.payload.next(e)
	} else {
		found, err = r.nextFrame(e)
	}
	if err != nil || !found {
		return nil, err
	}
	if e.Type == typeCompressedQuery {
		if err := e.inflateQuery(); err != nil {
			return nil, err
		}
	}
	return e, r.nesting.follow(e)
}

// Passed returns a place up to which the server has said that it has nothing to send, as it skips by GTID.
func (r *Reader) Passed() change.Position { return r.passed }

// Ready reports whether Next would return without waiting.
func (r *Reader) Ready() bool { return r.payload.open() || r.frames.Ready() }

func (r *Reader) nextFrame(e *Event) (found bool, err error) {
	frame, err := r.frames.Next()
	if err != nil {
		return false, err
	}
	if len(frame) < headerSize || int(eventSize(frame)) != len(frame) {
		return false, fmt.Errorf("the event after %s:%d is cut short", r.log.Name, r.offset)
	}
	*e = Event{} // a literal with fields would be built on the stack, and stall the copy
	e.Log, e.Offset, e.writer = r.log, r.offset, r.writer
	e.setHeader(frame)
	e.Body = frame[headerSize:]

	switch e.Type {
	case typeHeartbeat:
		if end := int64(binary.LittleEndian.Uint32(frame[13:])); end > r.offset {
			r.passed = change.Position{File: r.log.Name, Offset: end}
		}
		return false, nil
	case typeHeartbeatV2:
		return false, nil
	case typeRotate:
		return false, r.rotate(e, frame)
	case typeFormat:
		if r.writer, err = e.format(); err != nil {
			return false, err
		}
		r.log = &change.Log{Name: r.log.Name, Created: e.Time}
		e.Log = r.log
	default:
		if err := r.verify(e, frame); err != nil {
			return false, err
		}
	}
	if e.Flags&flagArtificial != 0 && e.Type != typeFormat && e.Ignorable() {
		return false, nil
	}
	r.place(e, frame)
	if e.Type == typePayload {
		return false, r.payload.start(e)
	}
	return true, nil
}

func eventSize(header []byte) uint32 { return binary.LittleEndian.Uint32(header[9:]) }

func (e *Event) setHeader(header []byte) {
	e.Time = binary.LittleEndian.Uint32(header)
	e.Type = Type(header[4])
	e.ServerID = binary.LittleEndian.Uint32(header[5:])
	e.Flags = binary.LittleEndian.Uint16(header[17:])
}

func hasChecksum(frame []byte) bool {
	end := len(frame) - checksumSize
	return end >= headerSize && crc32.ChecksumIEEE(frame[:end]) == binary.LittleEndian.Uint32(frame[end:])
}

func (r *Reader) verify(e *Event, frame []byte) error {
	if !r.writer.checksums {
		return nil
	}
	if !hasChecksum(frame) {
		return fmt.Errorf("the event at %s fails its checksum; if this repeats, check the file with mysqlbinlog --verify-binlog-checksum", e.Position())
	}
	e.Body = e.Body[:len(e.Body)-checksumSize]
	return nil
}

func (r *Reader) rotate(e *Event, frame []byte) error {
	if e.Flags&flagArtificial == 0 {
		if err := r.verify(e, frame); err != nil {
			return err
		}
	} else if hasChecksum(frame) { // it comes before the format event that would say
		e.Body = e.Body[:len(e.Body)-checksumSize]
	}
	f := fields{rest: e.Body}
	r.offset = int64(f.uint(8))
	r.log = &change.Log{Name: string(f.rest)}
	if f.short {
		return e.malformed()
	}
	return nil
}

// place sets the event's offset from the 32 bits of its end that the header has.
func (r *Reader) place(e *Event, frame []byte) {
	end := binary.LittleEndian.Uint32(frame[13:])
	switch {
	case e.Type == typeFormat && r.offset > FirstOffset, e.Type == typeStartEncryption && end == 0:
		return // repeated from the file's head for a reader that starts further on
	case end == 0: // MariaDB 11.4 leaves it out inside a transaction
		r.offset += int64(len(frame))
	default:
		r.offset += int64(end - uint32(r.offset))
	}
	e.Length = uint32(len(frame))
	e.Offset = r.offset - int64(len(frame))
}

// FirstOffset is where a binlog file's first event starts.
const FirstOffset = 4
