package snapshot

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"time"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
)

var errCopying = errors.New("the table is still being copied")

// copying is a table without a key, which only one SELECT can read whole. That runs into a file
// at the server's pace, beside the stream, and the chunks come from there.
type copying struct {
	file    *os.File
	pieces  *bufio.Reader // nil until the copy is complete
	cancel  context.CancelFunc
	outcome chan error

	// resumed is the checksum of the rows that were delivered before. If the copy opens with the same rows,
	// start is where the rest begin.
	resumed []string
	start   int64

	// overtaken is set once the binlog ahead is known to change or delete rows of the table,
	// and vetted once it has then been searched for DDL.
	overtaken, vetted bool
}

// pieceHead precedes a piece's rows in the file.
type pieceHead struct {
	Count, Size uint32
	// End is the offset after the rows, and Sum the CRC of all up to there.
	End int64
	Sum uint32
}

func (h pieceHead) checksum() []string { return []string{fmt.Sprintf("%d:%08x", h.End, h.Sum)} }

func (s *step) startCopy() (*copying, error) {
	file, err := os.CreateTemp(s.SpillDir, "snapshot")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // it lives on until closed, so no crash can leave it behind
	ctx, cancel := context.WithCancel(s.ctx)
	c := &copying{file: file, cancel: cancel, outcome: make(chan error, 1), resumed: s.progress.After}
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
	var head pieceHead
	rows := cutter{table: t, put: func(p piece) error {
		head = pieceHead{
			Count: uint32(p.count), Size: uint32(len(p.rows)),
			End: head.End + int64(binary.Size(head)+len(p.rows)), Sum: crc32.Update(head.Sum, crc32.IEEETable, p.rows),
		}
		if slices.Equal(head.checksum(), c.resumed) {
			c.start = head.End
		}
		if err := binary.Write(out, binary.LittleEndian, head); err != nil {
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
		<-c.outcome //nolint:errcheck // only waits for the goroutine
		c.file.Close()
	}
}

// isCopied reports whether rows that have been selected wait in a file. The table may be nil.
func (t *table) isCopied() bool { return t != nil && t.copy != nil && !t.exhausted }

// holdsStream keeps a change to a copied row from coming before that row, which would then undo it.
func (s *step) holdsStream() (holds bool, err error) {
	if !s.table.isCopied() {
		return false, nil
	}
	if !s.table.copy.overtaken && s.at.Compare(s.end) < 0 {
		s.table.copy.overtaken, err = s.rewrites(s.Schema.Fold(s.table.name))
	}
	return s.table.copy.overtaken, err
}

// rewrites reports whether the binlog between here and its end may update or delete a table's rows.
func (s *step) rewrites(name model.Name) (bool, error) {
	isTable := map[uint64]bool{}
	for e, err := range s.Server.Scan(s.ctx, change.Boundary{Position: s.at}) {
		switch {
		case err != nil || e.Position().Compare(s.end) >= 0:
			return false, err
		case e.Control == raw.XACommit: // whose rows may lie before here
			return true, nil
		case e.Type == raw.TypeTableMap:
			head, _ := e.TableMapHead() // the stream will halt at a malformed event
			schema, table := head.Names()
			isTable[head.ID] = s.Schema.Fold(model.Name{Schema: schema, Table: table}) == name
		case e.HasRows():
			if rows, _ := e.Rows(); isTable[rows.TableID] && rows.Kind != change.Insert {
				return true, nil
			}
		}
	}
	return false, nil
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
		t.copy.pieces = bufio.NewReader(io.NewSectionReader(t.copy.file, t.copy.start, 1<<62))
	}
	rate := s.Requests[0].Rate
	for c.began = time.Now(); c.size < chunkSize && (rate == 0 || c.scanned <= rate/10); {
		var head pieceHead
		if err = binary.Read(t.copy.pieces, binary.LittleEndian, &head); errors.Is(err, io.EOF) {
			c.last = true
			return c, nil
		}
		p := piece{rows: make([]byte, head.Size), count: int(head.Count), after: head.checksum()}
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
