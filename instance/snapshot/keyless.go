package snapshot

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"time"

	"github.com/canal-server/canal-server/instance/source"
)

var errCopying = errors.New("the table is still being copied")

// copying is a table without a key, which only one SELECT can read whole. That runs into a file
// at the server's pace, beside the stream, and the chunks come from there.
type copying struct {
	file    *os.File
	pieces  *bufio.Reader // nil until the copy is complete
	cancel  context.CancelFunc
	outcome chan error
}

// pieceHead precedes a piece's rows in the file.
type pieceHead struct{ Count, Size uint32 }

func (s *step) startCopy() (*copying, error) {
	file, err := os.CreateTemp(s.SpillDir, "snapshot")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // it lives on until closed, so no crash can leave it behind
	ctx, cancel := context.WithCancel(s.ctx)
	c := &copying{file: file, cancel: cancel, outcome: make(chan error, 1)}
	server, t, query := s.Server, s.table, s.table.query(nil, s.Requests[0].Where)
	go func() {
		defer close(c.outcome)
		c.outcome <- c.fill(ctx, server, t, query)
	}()
	return c, nil
}

func (c *copying) fill(ctx context.Context, server *source.Server, t *table, query string) error {
	selector, err := server.NewSelector(ctx)
	if err != nil {
		return err
	}
	defer selector.Close()
	out := bufio.NewWriterSize(c.file, 256<<10)
	rows := cutter{table: t, put: func(p piece) error {
		if err := binary.Write(out, binary.LittleEndian, pieceHead{uint32(p.count), uint32(len(p.rows))}); err != nil {
			return err
		}
		_, err := out.Write(p.rows)
		return err
	}}
	if err := selector.Select(query, rows.add); err != nil {
		return err
	}
	return errors.Join(rows.flush(), out.Flush())
}

// close does nothing to a nil copy.
func (c *copying) close() {
	if c != nil {
		c.cancel()
		for range c.outcome { //nolint:revive // waits for the goroutine
		}
		c.file.Close()
	}
}

func (s *step) readCopy() (c chunk, err error) {
	t := s.table
	if t.copy == nil {
		if t.copy, err = s.startCopy(); err != nil {
			return c, err
		}
	}
	if t.copy.pieces == nil {
		select {
		case err = <-t.copy.outcome:
		case <-time.After(time.Millisecond):
			return c, errCopying
		}
		if err != nil {
			s.forgetTable()
			return c, err
		}
		t.copy.pieces = bufio.NewReader(io.NewSectionReader(t.copy.file, 0, 1<<62))
	}
	rate := s.Requests[0].Rate
	for c.began = time.Now(); c.size < chunkSize && (rate == 0 || c.scanned <= rate/10); {
		var head pieceHead
		if err = binary.Read(t.copy.pieces, binary.LittleEndian, &head); errors.Is(err, io.EOF) {
			c.last = true
			return c, nil
		}
		p := piece{rows: make([]byte, head.Size), count: int(head.Count)}
		if err == nil {
			_, err = io.ReadFull(t.copy.pieces, p.rows)
		}
		if err != nil {
			s.forgetTable()
			return c, err
		}
		c.pieces, c.scanned, c.size = append(c.pieces, p), c.scanned+p.count, c.size+len(p.rows)
	}
	return c, nil
}
