package window

import (
	"encoding/binary"
	"math"

	"github.com/cockroachdb/pebble/v2"
)

// Shelf is a set of rows. It is cut into segments of time, so that old rows are dropped without being read.
type Shelf struct {
	// ID is not zero.
	ID uint32
	// Segment is a length of time. Times are not negative.
	Segment int64
}

// Row is a stored row. Its Value is valid only until the search goes on.
type Row struct {
	Time   int64
	Serial uint64
	Value  []byte
}

// A key is a prefix that Bloom filters know, and for a row a suffix. Its last byte is the length of the suffix.
//
//	shelf:4 segment:8 length key 0 | time:8 serial:8 17
const suffixSize = 17

func (shelf Shelf) appendSegment(dst []byte, segment int64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(dst, shelf.ID), uint64(segment))
}

func (shelf Shelf) appendKey(dst []byte, segment int64, key []byte, time int64, serial uint64) []byte {
	dst = append(append(binary.AppendUvarint(shelf.appendSegment(dst, segment), uint64(len(key))+1), key...), 0)
	return append(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(time)), serial), suffixSize)
}

func splitSuffix(key []byte) (time int64, serial uint64) {
	suffix := key[len(key)-suffixSize:]
	return int64(binary.BigEndian.Uint64(suffix)), binary.BigEndian.Uint64(suffix[8:])
}

func noteKey(name string) []byte { return Shelf{}.appendKey(nil, 0, []byte(name), 0, 0) }

// Add stores a row. A Search that has begun does not see it.
func (s *Store) Add(shelf Shelf, key []byte, time int64, value []byte) error {
	if err := s.Tick(); err != nil {
		return err
	}
	s.key = shelf.appendKey(s.key[:0], time/shelf.Segment, key, time, s.serial)
	if err := s.batch.Set(s.key, value, nil); err != nil {
		return err
	}
	return s.applyIfFull()
}

// Forever is later than any row.
const Forever = math.MaxInt64

// Drop removes the segments that end before a time.
func (s *Store) Drop(shelf Shelf, before int64) error {
	// Deletions that overlap would take memory by the square of their number.
	from, to := s.dropped[shelf.ID], before/shelf.Segment
	if to <= from {
		return nil
	}
	s.dropped[shelf.ID] = to
	return s.batch.DeleteRange(append(shelf.appendSegment(nil, from), 0), append(shelf.appendSegment(nil, to), 0), nil)
}

// Search looks at the rows that a store had when it was first used. Its zero value is ready, and so is one that has been closed.
type Search struct {
	iterator *pebble.Iterator
	key      []byte
}

// Each visits the rows that have a key, from one time up to and including another, oldest first, until visit returns an error.
func (q *Search) Each(s *Store, shelf Shelf, key []byte, from, to int64, visit func(Row) error) (err error) {
	if from = max(from, 0); from > to {
		return nil
	}
	if q.iterator == nil {
		if err = s.apply(); err == nil {
			q.iterator, err = s.db.NewIter(&pebble.IterOptions{UseL6Filters: true})
		}
	}
	for segment := from / shelf.Segment; err == nil && segment <= to/shelf.Segment; segment++ {
		q.key = shelf.appendKey(q.key[:0], segment, key, from, 0)
		for found := q.iterator.SeekPrefixGE(q.key); found; found = q.iterator.Next() {
			var row Row
			if row.Time, row.Serial = splitSuffix(q.iterator.Key()); row.Time > to {
				break
			}
			if s.isVoid(row.Serial) {
				continue
			}
			if row.Value, err = q.iterator.ValueAndErr(); err != nil {
				return s.explain(err)
			}
			if err := visit(row); err != nil {
				return err
			}
		}
		if err = q.iterator.Error(); err != nil {
			return s.explain(err)
		}
	}
	return err
}

// Close lets the next use see later rows.
func (q *Search) Close() (err error) {
	if q.iterator != nil {
		err, q.iterator = q.iterator.Close(), nil
	}
	return err
}
