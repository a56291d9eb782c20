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
	"os"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	formatVersion = 1
	batchSize     = 256 << 10
)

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
	disk           fuse
	// dropped has the first segment that each shelf still keeps.
	dropped map[uint32]int64
	// damaged is set by any of Pebble's goroutines.
	damaged atomic.Bool
	// measured is when there last was room.
	measured time.Time
}

// Open goes back to a moment. With the zero one it starts an empty store in place of whatever is there.
func Open(dir string, at Moment) (*Store, error) { return open(vfs.Default, dir, at) }

func open(disk vfs.FS, dir string, at Moment) (s *Store, err error) {
	if at == (Moment{}) {
		if err := os.RemoveAll(dir); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	s = &Store{dir: dir, disk: fuse{FS: disk}, dropped: map[uint32]int64{}, ledger: ledger{Version: formatVersion, ID: rand.Text()[:10]}}
	if s.db, err = pebble.Open(dir, options(&s.disk, func() { s.damaged.Store(true) })); err != nil {
		return nil, s.explain(err)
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

// Close drops what has not been synced.
func (s *Store) Close() error { return errors.Join(s.batch.Close(), s.db.Close()) }

// apply makes what has been added visible to searches.
func (s *Store) apply() error {
	if err := s.explain(nil); err != nil || s.batch.Empty() {
		return err
	}
	if err := s.awaitRoom(); err != nil {
		return err
	}
	s.unsynced = true
	defer s.batch.Reset()
	return s.explain(s.db.Apply(s.batch, pebble.NoSync))
}

func (s *Store) applyIfFull() error {
	if s.batch.Len() < batchSize {
		return nil
	}
	return s.apply()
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
	return s.explain(s.db.LogData(nil, pebble.Sync))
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
		return s.explain(err)
	}
	defer closer.Close()
	return json.Unmarshal(text, note)
}
