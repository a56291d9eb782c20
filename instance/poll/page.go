package poll

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
)

const (
	// A page aims at this size. It is held in memory, so that a slow consumer never keeps a SELECT open.
	pageSize     = 2 << 20
	rowOverhead  = 40
	mostPageRows = 16 << 10
)

// page holds, in order, all committed rows up to a place that the ledger lacks.
type page struct {
	rows   []row
	images []byte
	upTo   place
	// written tallies the rows by key, committed or not. Each committed one is then taken off.
	written []tally
	// scanned counts the committed rows that the source sent, and bytes their images.
	scanned, bytes int
}

type row struct {
	place
	start, end int
}

type tally struct {
	key
	rows int64
}

func (p *page) size() int { return len(p.images) + rowOverhead*len(p.rows) }

// look finds which keys have been written, and so where the page ends. No value from it is delivered.
func (f *feed) look(p *page, open string) error {
	limit, seen := f.limit, 0
	if !f.unique {
		limit += len(f.ledger.had)
	}
	*p = page{rows: p.rows[:0], written: p.written[:0], images: p.images[:0], upTo: end}
	query := fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY %[1]s LIMIT %[4]d", f.order.columns(), f.from(), open, limit)
	err := f.selector.SelectUncommitted(query, func(values [][]byte) error {
		k, err := f.keyOf(values)
		if n := len(p.written); n == 0 || p.written[n-1].key != k {
			p.written = append(p.written, tally{key: k})
		}
		p.written[len(p.written)-1].rows++
		seen++
		return err
	})
	if err != nil || seen < limit {
		return err
	}
	last := &p.written[len(p.written)-1]
	if p.upTo = (place{last.key, most}); f.unique {
		return nil
	}
	return f.selector.SelectUncommitted("SELECT COUNT(*) FROM "+f.from()+" WHERE "+f.compared("=", last.key), func(values [][]byte) (err error) {
		last.rows, err = new(axis).parse(values[0])
		return err
	})
}

// read must follow look: a row that was written by then is either read here, or left in the tally.
func (f *feed) read(p *page, open string) error {
	if p.upTo != end {
		open += " AND " + f.compared("<=", p.upTo.key)
	}
	keys, written, trimAt := len(f.axes()), p.written, 2*pageSize
	query := fmt.Sprintf("SELECT %s, %s FROM %s WHERE %s ORDER BY %[1]s", f.order.columns(), f.selected, f.from(), open)
	err := f.selector.Select(query, func(values [][]byte) error {
		k, err := f.keyOf(values)
		if err != nil {
			return err
		} else if k.compare(p.upTo.key) > 0 {
			return source.ErrEnough
		}
		for len(written) > 0 && written[0].compare(k) < 0 {
			written = written[1:]
		}
		if len(written) > 0 && written[0].key == k {
			written[0].rows--
		}
		if err := f.keep(p, k, values[keys:]); err != nil || p.size() < trimAt {
			return err
		}
		err = p.trim()
		trimAt = p.size() + pageSize
		return err
	})
	if p.sort(); errors.Is(err, source.ErrEnough) {
		return f.connect()
	}
	return err
}

func (f *feed) keep(p *page, k key, values [][]byte) error {
	images, err := f.definition.AppendQueried(p.images, values)
	if err != nil {
		return change.Haltf("%w; poll a query that casts the column or leaves it out", err)
	}
	r := row{place{k, most}, len(p.images), len(images)}
	if !f.unique {
		r.hash = hashOf(images[r.start:])
	}
	p.scanned, p.bytes, p.images = p.scanned+1, p.bytes+r.end-r.start, images[:r.start]
	if r.compare(p.upTo) <= 0 && !f.ledger.has(r.place) {
		p.rows, p.images = append(p.rows, r), images
	}
	return nil
}

// hashOf lies strictly between least and most. It is stored, and gives away no withheld value as a checksum would.
func hashOf(data []byte) int64 {
	sum := sha256.Sum256(data)
	return int64(binary.BigEndian.Uint64(sum[:]) >> 2)
}

func (p *page) sort() { slices.SortFunc(p.rows, func(a, b row) int { return a.compare(b.place) }) }

// trim ends the page early, even among rows that share a key. Only identical rows cannot be parted.
func (p *page) trim() error {
	p.sort()
	images, kept := make([]byte, 0, 2*pageSize), 0
	for ; kept < len(p.rows) && (len(images)+rowOverhead*kept < pageSize || p.rows[kept].place == p.rows[kept-1].place); kept++ {
		r := &p.rows[kept]
		images = append(images, p.images[r.start:r.end]...)
		r.start, r.end = len(images)-(r.end-r.start), len(images)
	}
	p.rows, p.images, p.upTo = p.rows[:kept], images, p.rows[kept-1].place
	if kept > 1 && p.rows[kept-2].place == p.upTo && p.size() > 8*pageSize {
		return change.Haltf("over %d MiB of its rows are identical; poll a query that tells them apart", 8*pageSize>>20)
	}
	return nil
}

// committedUpTo stays short of the first id or time that has a row which is yet to commit.
// The gap before that stays open too, as the same statement may still be filling it.
func (p *page) committedUpTo() place {
	before := beginning
	for i, t := range p.written {
		if t.compare(p.upTo.key) > 0 {
			break
		}
		if i > 0 && p.written[i-1].major != t.major {
			before = after(p.written[i-1].major)
		}
		if t.rows > 0 {
			return before
		}
	}
	return p.upTo
}
