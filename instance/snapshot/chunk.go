package snapshot

import (
	"errors"
	"slices"
	"time"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
)

const (
	// A chunk aims at this size and time. It is held in memory, so that a slow consumer never keeps a SELECT open.
	chunkSize = 4 << 20
	chunkTime = 100 * time.Millisecond
	// largestChunk cuts short one whose rows turn out to be large.
	largestChunk = 2 * chunkSize
	// pieceSize is about the size of one event.
	pieceSize = 16 << 10
	// conditionTime is how long the server may look for rows that meet a condition, while live changes wait.
	conditionTime = 400
)

type chunk struct {
	pieces []piece
	// scanned counts the rows that the server sent, and size their bytes.
	scanned, size int
	began         time.Time
	// last is set at the end of the table.
	last bool
}

// piece is the rows of one event.
type piece struct {
	rows  []byte
	count int
	// after is the key of the last row scanned.
	after []string
}

// cutter gathers rows into pieces.
type cutter struct {
	*table
	// flagged is set when each row's last value says whether it is wanted.
	flagged bool
	put     func(piece) error

	open    piece
	pending bool
	lastKey [][]byte
}

func (c *cutter) add(values [][]byte) (err error) {
	columns := len(c.definition.Columns)
	if len(values) < columns {
		return errors.New("the source sent a row with too few values")
	}
	if c.lastKey == nil {
		c.lastKey = make([][]byte, len(c.key))
	}
	for i, part := range c.key {
		c.lastKey[i] = append(c.lastKey[i][:0], values[part.Column]...)
		if c.definition.Columns[part.Column].Type == "uuid" && !isOrderedUUID(c.lastKey[i]) {
			c.disordered = true
		}
	}
	if c.pending = true; c.flagged && string(values[len(values)-1]) != "1" {
		return nil
	}
	if c.open.rows == nil {
		c.open.rows = c.definition.AppendInsertHead(make([]byte, 0, pieceSize))
	}
	before := len(c.open.rows)
	if c.open.rows, err = c.definition.AppendQueried(c.open.rows, values); err != nil {
		return change.Haltf("%w", err)
	}
	if c.open.count++; 3*len(c.open.rows)-2*before > pieceSize { // two more such rows would not fit
		return c.flush()
	}
	return nil
}

func (c *cutter) flush() error {
	if !c.pending {
		return nil
	}
	full := c.open
	if len(full.rows) < cap(full.rows)/2 { // the ring counts only the length
		full.rows = slices.Clone(full.rows)
	}
	full.after, c.open, c.pending = c.literals(c.lastKey), piece{}, false
	return c.put(full)
}

// read selects the table's next chunk.
func (s *step) read(name model.Name) (c chunk, err error) {
	if s.table == nil {
		if s.table, err = s.describe(name); err != nil {
			return c, err
		}
	}
	t, request, after := s.table, s.Requests[0], s.progress.After
	if t.key == nil {
		return s.readCopy()
	}
	if s.progress.Key != t.signature {
		after = nil
	}
	if request.Rate > 0 {
		t.limit = min(t.limit, request.Rate/10+1)
	}
	query := t.query(after, request.Where)
	searched := request.Where != "" && !t.scanning
	if searched {
		query = s.selector.WithTimeLimit(query, conditionTime)
	}
	c.began = time.Now()
	rows := cutter{table: t, flagged: t.scanning, put: func(p piece) error {
		if c.pieces, c.size = append(c.pieces, p), c.size+len(p.rows); c.size > largestChunk {
			return source.ErrEnough
		}
		return nil
	}}
	err = s.selector.Select(query, func(values [][]byte) error {
		c.scanned++
		return rows.add(values)
	})
	switch {
	case err == nil:
		c.last = c.scanned < t.limit
	case searched && source.IsTimeLimit(err):
		t.scanning = true // what came before the limit still counts
	case errors.Is(err, source.ErrEnough):
		s.disconnect()
	default:
		s.disconnect()
		return c, err
	}
	_ = rows.flush() // the chunk ends here anyway
	if len(c.pieces) > 0 && slices.Equal(c.pieces[len(c.pieces)-1].after, after) {
		return c, change.Haltf("the source sorts its key in one order and compares it in another; rebuild the table, or give the key another collation")
	}
	t.adjustLimit(c, searched && !t.scanning)
	return c, nil
}

// adjustLimit aims the next chunk at the right size and time. Rows that the server must first find and sort
// come no quicker in smaller chunks.
func (t *table) adjustLimit(c chunk, searched bool) {
	fullness := max(float64(c.size)/chunkSize, 1.0/8)
	if !searched && !t.isSorted() {
		fullness = max(fullness, min(float64(time.Since(c.began))/float64(chunkTime), 8))
	}
	t.limit = max(int(float64(c.scanned)/fullness), 1)
}
