package raw

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

const (
	// spoolMemory is how much a Spool holds before it moves to disk.
	spoolMemory = 1 << 20

	spoolHeaderSize = 1 + 1 + 2 + 4 + 4 + 8 + 4 + 4
)

// Spool holds the events of one transaction until its outcome is known. It need not survive a restart:
// no checkpoint passes the transaction meanwhile, so the binlog would give it again.
type Spool struct {
	dir string
	// first carries what all the events share.
	first Event

	file    *os.File
	written int64
	tail    []byte
}

// NewSpool makes a spool that spills into dir.
func NewSpool(dir string) *Spool { return &Spool{dir: dir} }

// Size is a place that Truncate can go back to.
func (s *Spool) Size() int64 { return s.written + int64(len(s.tail)) }

// Add copies an event.
func (s *Spool) Add(e *Event) error {
	s.first = Event{Log: e.Log, writer: e.writer}
	le := binary.LittleEndian
	s.tail = le.AppendUint16(append(s.tail, byte(e.Type), byte(e.Control)), e.Flags)
	s.tail = le.AppendUint32(le.AppendUint32(s.tail, e.Time), e.ServerID)
	s.tail = le.AppendUint32(le.AppendUint64(s.tail, uint64(e.Offset)), e.Length)
	s.tail = le.AppendUint32(s.tail, uint32(len(e.Body)))
	if len(s.tail)+len(e.Body) <= spoolMemory {
		s.tail = append(s.tail, e.Body...)
		return nil
	}
	err := errors.Join(s.spill(s.tail), s.spill(e.Body))
	s.tail = s.tail[:0]
	if err != nil {
		return fmt.Errorf("hold a large transaction on disk until it commits: %w", err)
	}
	return nil
}

func (s *Spool) spill(data []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "spool"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil { // it lives on until closed, and no crash can leave it behind
			return err
		}
	}
	n, err := s.file.WriteAt(data, s.written)
	s.written += int64(n)
	return err
}

// Truncate forgets the events added since the spool had that size.
func (s *Spool) Truncate(size int64) {
	s.written = min(s.written, size)
	s.tail = s.tail[:size-s.written]
}

// Replay gives each event to use, in order.
func (s *Spool) Replay(use func(*Event) error) error {
	var events io.Reader = bytes.NewReader(s.tail)
	if s.written > 0 {
		events = io.MultiReader(bufio.NewReaderSize(io.NewSectionReader(s.file, 0, s.written), 64<<10), events)
	}
	e, header := s.first, make([]byte, spoolHeaderSize)
	for {
		if _, err := io.ReadFull(events, header); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		f := fields{rest: header}
		e.Type, e.Control, e.Flags = Type(f.uint(1)), Control(f.uint(1)), uint16(f.uint(2))
		e.Time, e.ServerID, e.Offset, e.Length = uint32(f.uint(4)), uint32(f.uint(4)), int64(f.uint(8)), uint32(f.uint(4))
		size := f.int(4)
		e.Body = slices.Grow(e.Body[:0], size)[:size]
		if _, err := io.ReadFull(events, e.Body); err != nil {
			return err
		}
		if err := use(&e); err != nil {
			return err
		}
	}
}

// Close frees the spool. It does nothing to a nil one.
func (s *Spool) Close() {
	if s != nil && s.file != nil {
		_ = s.file.Close()
	}
}
