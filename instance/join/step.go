package join

import (
	"errors"
	"time"

	"github.com/canal-server/canal-server/instance/join/ksql"
	"github.com/canal-server/canal-server/instance/join/window"
)

const (
	left, right = 0, 1
	// shelvesOfStep are one for each side, and one for the left rows that wait to be found unmatched.
	shelvesOfStep = 3
)

// step is one JOIN clause, with the meaning that Kafka Streams gives it. Times are in milliseconds.
// All that changes in it is the time of each side's newest row, so going back takes only those and the store's moment.
type step struct {
	store *window.Store
	sides [2]side
	outer bool
	// With waits, an unmatched left row is padded once its window and grace have passed, and otherwise at once.
	waits                       bool
	waiting                     window.Shelf
	before, after, grace, keeps int64
	// padding is the number of cells in a right record.
	padding int

	search window.Search
	joined record
	out    func(joined record, time int64) error
}

type side struct {
	shelf window.Shelf
	// key is the cell that is joined on.
	key    int
	newest int64
}

func newStep(store *window.Store, clause ksql.Join, firstShelf uint32) *step {
	if !clause.HasGrace {
		clause.Grace = max(24*time.Hour-2*clause.Before, 0)
	}
	s := &step{
		store: store, outer: clause.Left, waits: clause.Left && clause.HasGrace,
		before: clause.Before.Milliseconds(), after: clause.After.Milliseconds(), grace: clause.Grace.Milliseconds(),
	}
	s.keeps = s.before + s.after + s.grace
	segment := max(s.keeps, time.Minute.Milliseconds())
	s.sides[left].shelf = window.Shelf{ID: firstShelf, Segment: segment}
	s.sides[right].shelf = window.Shelf{ID: firstShelf + 1, Segment: segment}
	s.waiting = window.Shelf{ID: firstShelf + 2, Segment: segment}
	return s
}

// now is stream time, which moves only when rows arrive.
func (s *step) now() int64 { return max(s.sides[left].newest, s.sides[right].newest) }

// add takes a record on one side. Records of the other side may follow only after a call of pause.
func (s *step) add(on int, r record, time int64) error {
	own, other := &s.sides[on], &s.sides[1-on]
	key, outer := r.cell(own.key), s.outer && on == left
	switch {
	case key == nil && outer:
		return s.pad(r, time)
	case key == nil:
		return nil
	}
	if err := s.padOverdue(time); err != nil {
		return err
	}
	own.newest = max(own.newest, time)
	from, to := time-s.before, time+s.after
	if on == right {
		from, to = time-s.after, time+s.before
	}
	matched := false
	err := s.search.Each(s.store, other.shelf, key, max(from, other.newest-s.keeps), min(to, other.newest), func(match window.Row) error {
		if matched = true; on == left {
			s.joined = append(append(s.joined[:0], r...), match.Value...)
		} else {
			s.joined = append(append(s.joined[:0], match.Value...), r...)
		}
		return s.out(s.joined, max(time, match.Time))
	})
	if err == nil && time >= own.newest-s.keeps {
		err = s.store.Add(own.shelf, key, time, r)
	}
	switch {
	case err != nil || matched || !outer:
		return err
	case s.waits && to >= s.now():
		return s.store.Add(s.waiting, nil, time, r)
	}
	return s.pad(r, time)
}

func (s *step) pause() error { return s.search.Close() }

func (s *step) pad(r record, time int64) error {
	s.joined = append(s.joined[:0], r...).withNulls(s.padding)
	return s.out(s.joined, time)
}

var errMatched = errors.New("the row has been matched")

// padOverdue deals with the waiting rows whose grace ends as stream time moves on.
func (s *step) padOverdue(now int64) (err error) {
	if !s.waits || now <= s.now() {
		return nil
	}
	var waiting, matches window.Search
	defer func() { err = errors.Join(err, waiting.Close(), matches.Close()) }()
	wait, candidates := s.after+s.grace, &s.sides[right]
	return waiting.Each(s.store, s.waiting, nil, s.now()-wait, min(now-wait-1, s.sides[left].newest), func(row window.Row) error {
		key := record(row.Value).cell(s.sides[left].key)
		err := matches.Each(s.store, candidates.shelf, key, row.Time-s.before, min(row.Time+s.after, candidates.newest), func(match window.Row) error {
			if match.Serial > row.Serial {
				return errMatched
			}
			return nil
		})
		switch {
		case errors.Is(err, errMatched):
			return nil
		case err != nil:
			return err
		}
		return s.pad(row.Value, row.Time)
	})
}

// expire drops the rows that no later moment needs, given the newest time of each side at one.
func (s *step) expire(newest [2]int64) error {
	return errors.Join(
		s.store.Drop(s.sides[left].shelf, newest[left]-s.keeps),
		s.store.Drop(s.sides[right].shelf, newest[right]-s.keeps),
		s.store.Drop(s.waiting, max(newest[left], newest[right])-s.keeps))
}
