package window

import (
	"errors"
	"slices"
)

const (
	// reservation is how many serials are set aside with one write.
	reservation = 1 << 36
	// mostRetiredVoids is how many pile up before all rows are read to be rid of them.
	mostRetiredVoids = 256
)

// Moment names a state of a store.
type Moment struct {
	Store  string
	Serial uint64
}

// ledger is what a store knows of itself.
type ledger struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// No serial is over Reserved, and the rows of moments before Floor may have expired.
	Reserved uint64 `json:"reserved"`
	Floor    uint64 `json:"floor"`
	Void     []void `json:"void"`
}

// void is the serials after one, up to and including another.
type void struct {
	After   uint64 `json:"after"`
	Through uint64 `json:"through"`
}

// Now names the present state.
func (s *Store) Now() Moment { return Moment{s.ID, s.serial} }

// Tick begins a later moment.
func (s *Store) Tick() error {
	if s.serial++; s.serial < s.Reserved {
		return nil
	}
	s.Reserved += reservation
	return s.Remember(ledgerName, s.ledger)
}

// Revert makes void every row that was added after a moment.
func (s *Store) Revert(to Moment) error {
	if to.Store != s.ID || to.Serial < s.Floor || s.isVoid(to.Serial) {
		return ErrLost
	}
	if err := s.pruneVoids(); err != nil {
		return err
	}
	s.Void = append(slices.DeleteFunc(s.Void, func(v void) bool { return v.After >= to.Serial }), void{to.Serial, s.Reserved})
	s.serial, s.Reserved = s.Reserved+1, s.Reserved+reservation
	return errors.Join(s.Remember(ledgerName, s.ledger), s.Sync())
}

// pruneVoids deletes the rows of voids that no moment can fall in any more, and then forgets those.
// No Search may be open, as it would still see the rows.
func (s *Store) pruneVoids() error {
	retired := slices.IndexFunc(s.Void, func(v void) bool { return v.Through >= s.Floor })
	if retired < 0 {
		retired = len(s.Void)
	}
	if retired < mostRetiredVoids {
		return nil
	}
	if err := s.apply(); err != nil {
		return err
	}
	rows, err := s.db.NewIter(nil)
	if err != nil {
		return s.explain(err)
	}
	for found := rows.First(); found && err == nil; found = rows.Next() {
		if _, serial := splitSuffix(rows.Key()); s.isVoid(serial) { // a note's is zero, which never is
			err = errors.Join(s.batch.Delete(rows.Key(), nil), s.applyIfFull())
		}
	}
	if err = s.explain(errors.Join(err, rows.Close())); err == nil {
		s.Void = slices.Delete(s.Void, 0, retired)
	}
	return err
}

func (s *Store) isVoid(serial uint64) bool {
	i, _ := slices.BinarySearchFunc(s.Void, serial, func(v void, serial uint64) int {
		if v.Through < serial {
			return -1
		}
		return 1
	})
	return i < len(s.Void) && s.Void[i].After < serial
}

// Retire gives up the moments before one, so that rows which only they need may be dropped. It reports whether that is news.
func (s *Store) Retire(before Moment) bool {
	if before.Store != s.ID || before.Serial <= s.Floor {
		return false
	}
	s.Floor = before.Serial
	return s.Remember(ledgerName, s.ledger) == nil
}
