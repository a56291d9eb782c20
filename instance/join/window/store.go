// Package window keeps the rows that joins may yet match, on disk, by key and time.
//
// Nothing is changed in place. Each row gets the next serial number, so the state at any earlier moment is the rows
// up to some serial. Going back to such a moment only notes that the serials after it are void.
package window

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	formatVersion = 1
	// reservation is how many serials are set aside with one write.
	reservation = 1 << 36
	batchSize   = 256 << 10
	leastFree   = 128 << 20
)

// ErrLost means that the store is damaged, or cannot go back to a moment.
var ErrLost = errors.New("the stored rows are not those that the cursor needs")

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

// Store is for one goroutine.
type Store struct {
	db    *pebble.DB
	batch *pebble.Batch
	ledger
	// No moment after synced has been handed on, unless the store is an old copy or has lost the end of its log.
	serial, synced uint64
	unsynced       bool
	key            []byte
	dir            string
	// dropped has the first segment that each shelf still keeps.
	dropped map[uint32]int64
	// damaged is set by any of Pebble's goroutines.
	damaged atomic.Bool
	// measured is when the disk last had room.
	measured time.Time
}

// Open goes back to a moment. With the zero one it starts an empty store in place of whatever is there.
func Open(dir string, at Moment) (s *Store, err error) {
	if at == (Moment{}) {
		if err := os.RemoveAll(dir); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	s = &Store{dir: dir, dropped: map[uint32]int64{}, ledger: ledger{Version: formatVersion, ID: rand.Text()[:10]}}
	if s.db, err = pebble.Open(dir, options(func() { s.damaged.Store(true) })); err != nil {
		return nil, lostIfCorrupt(err)
	}
	if s.batch = s.db.NewBatch(); at == (Moment{}) {
		at.Store = s.ID
	} else {
		err = errors.Join(s.Recall(ledgerName, &s.ledger), s.Recall(syncedName, &s.synced))
	}
	if err == nil && s.Version != formatVersion {
		err = fmt.Errorf("%w: they have format %d, and this release reads %d", ErrLost, s.Version, formatVersion)
	}
	if err == nil && at.Serial > s.synced {
		err = ErrLost
	}
	if err == nil {
		err = s.Revert(at)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func lostIfCorrupt(err error) error {
	if pebble.IsCorruptionError(err) {
		return fmt.Errorf("%w: %w", ErrLost, err)
	}
	return err
}

// Close drops what has not been synced.
func (s *Store) Close() error { return errors.Join(s.batch.Close(), s.db.Close()) }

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
	s.Void = append(slices.DeleteFunc(s.Void, func(v void) bool { return v.After >= to.Serial }), void{to.Serial, s.Reserved})
	s.serial, s.Reserved = s.Reserved+1, s.Reserved+reservation
	return errors.Join(s.Remember(ledgerName, s.ledger), s.Sync())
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

// apply makes what has been added visible to searches.
func (s *Store) apply() error {
	if s.damaged.Load() {
		return fmt.Errorf("%w: a file is corrupt", ErrLost)
	}
	if s.batch.Empty() {
		return nil
	}
	// Pebble ends the process when a write fails, so it must not get as far as a full disk.
	if time.Since(s.measured) > 100*time.Millisecond {
		if disk, err := vfs.Default.GetDiskUsage(s.dir); err == nil && disk.AvailBytes < leastFree {
			return fmt.Errorf("the disk of %s has under %d MiB free; make room, and it goes on", s.dir, leastFree>>20)
		}
		s.measured = time.Now()
	}
	s.unsynced = true
	defer s.batch.Reset()
	return s.db.Apply(s.batch, pebble.NoSync)
}

// Sync makes all that has been added durable.
func (s *Store) Sync() error {
	if s.synced != s.serial {
		if err := s.Remember(syncedName, s.serial); err != nil {
			return err
		}
		s.synced = s.serial
	}
	if err := s.apply(); err != nil || !s.unsynced {
		return err
	}
	s.unsynced = false
	return s.db.LogData(nil, pebble.Sync)
}

const ledgerName, syncedName = "ledger", "synced"

// Remember stores a note as JSON, outside of time: going back does not undo it.
func (s *Store) Remember(name string, note any) error {
	text, err := json.Marshal(note)
	if err != nil {
		return err
	}
	return s.batch.Set(noteKey(name), text, nil)
}

// Recall leaves note as it is if there is none of that name.
func (s *Store) Recall(name string, note any) error {
	if err := s.apply(); err != nil {
		return err
	}
	text, closer, err := s.db.Get(noteKey(name))
	if errors.Is(err, pebble.ErrNotFound) {
		return nil
	} else if err != nil {
		return lostIfCorrupt(err)
	}
	defer closer.Close()
	return json.Unmarshal(text, note)
}

// Forever is later than any row.
const Forever = math.MaxInt64
