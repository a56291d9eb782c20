package join

import (
	"errors"
	"slices"
	"time"

	"github.com/canal-server/canal-server/instance/join/ksql"
	"github.com/canal-server/canal-server/instance/join/window"
	"github.com/canal-server/canal-server/internal/change"
)

const (
	left, right = 0, 1
	// shelvesOfStep are one for each side, and one for the left rows that wait to be found unmatched.
	shelvesOfStep = 3
)

// step is one JOIN clause, with the meaning that Kafka Streams gives it. Times are in milliseconds.
// All that changes in it is stream time and the time of each side's newest row, so going back takes only those and the store's moment.
type step struct {
	store *window.Store
	sides [2]side
	outer bool
	// With waits, an unmatched left row is padded once its window and grace have passed, and otherwise at once.
	waits                       bool
	waiting                     window.Shelf
	before, after, grace, keeps int64
	// now is stream time, which moves only when rows arrive, with a key or without. It is kept only with waits.
	now int64
	// padding is the number of cells in a right record.
	padding int

	search window.Search
	joined record
	out    func(joined record, time int64) error
}

type side struct {
	shelf window.Shelf
	// key is the cell that is joined on.
	key int
	// newest is the time of the newest row that has a key. A row that is more than visible behind that matches no more.
	newest, visible int64
}

func newStep(store *window.Store, clause ksql.Join, firstShelf uint32) *step {
	s := &step{
		store: store, outer: clause.Left, waits: clause.Left && clause.HasGrace,
		before: clause.Before.Milliseconds(), after: clause.After.Milliseconds(), grace: clause.Lateness().Milliseconds(),
	}
	s.keeps = s.before + s.after + s.grace
	// Kafka Streams hides a row a millisecond early. Where one size is 0 that would lose a match that came within its grace.
	s.sides[left].visible, s.sides[right].visible = s.keeps-min(s.before, 1), s.keeps-min(s.after, 1)
	segment := max(s.keeps, time.Minute.Milliseconds())
	s.sides[left].shelf = window.Shelf{ID: firstShelf, Segment: segment}
	s.sides[right].shelf = window.Shelf{ID: firstShelf + 1, Segment: segment}
	s.waiting = window.Shelf{ID: firstShelf + 2, Segment: segment}
	return s
}

// add takes a record on one side. Records of the other side may follow only after a call of pause.
func (s *step) add(on int, r record, time int64) error {
	own, other := &s.sides[on], &s.sides[1-on]
	key, outer := r.cell(own.key), s.outer && on == left
	switch err := s.advance(time); {
	case err == nil && key == nil && outer:
		return s.pad(r, time)
	case err != nil || key == nil:
		return err
	}
	own.newest = max(own.newest, time)
	from, to := time-s.before, time+s.after
	if on == right {
		from, to = time-s.after, time+s.before
	}
	matched := false
	err := s.search.Each(s.store, other.shelf, key, max(from, other.newest-other.visible), min(to, other.newest), func(match window.Row) error {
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
	case s.waits && to >= s.now:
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

// advance moves stream time on, and deals with the waiting rows whose grace ends.
func (s *step) advance(now int64) (err error) {
	if !s.waits || now <= s.now {
		return nil
	}
	var waiting, matches window.Search
	defer func() { s.now, err = now, errors.Join(err, waiting.Close(), matches.Close()) }()
	wait, candidates := s.after+s.grace, &s.sides[right]
	return waiting.Each(s.store, s.waiting, nil, s.now-wait, min(now-wait-1, s.sides[left].newest), func(row window.Row) error {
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

// appendTimes and restore keep stream time under the number of the waiting shelf.
func (s *step) appendTimes(times []change.SideTime) []change.SideTime {
	for _, side := range s.sides {
		times = append(times, change.SideTime{Side: side.shelf.ID, Time: side.newest})
	}
	if s.waits {
		times = append(times, change.SideTime{Side: s.waiting.ID, Time: s.now})
	}
	return times
}

func (s *step) timesAt(at *change.JoinProgress) (times [shelvesOfStep]int64) {
	for i := 0; at != nil && i < len(at.Newest); i++ {
		if shelf := at.Newest[i].Side - s.sides[left].shelf.ID; shelf < shelvesOfStep {
			times[shelf] = at.Newest[i].Time
		}
	}
	return times
}

func (s *step) restore(to *change.JoinProgress) {
	times := s.timesAt(to)
	s.sides[left].newest, s.sides[right].newest, s.now = times[left], times[right], slices.Max(times[:])
}

// expire drops the rows that no moment later than a saved one needs.
func (s *step) expire(saved *change.JoinProgress) error {
	newest := s.timesAt(saved)
	return errors.Join(
		s.store.Drop(s.sides[left].shelf, newest[left]-s.keeps),
		s.store.Drop(s.sides[right].shelf, newest[right]-s.keeps),
		s.store.Drop(s.waiting, max(newest[left], newest[right])-s.keeps))
}
