package window

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

var (
	// ErrLost means that the store is damaged, or cannot go back to a moment.
	ErrLost = errors.New("the stored rows are not those that the cursor needs")
	// ErrUnwritable means that a write has failed, and not for lack of room. All that was synced is kept.
	ErrUnwritable = errors.New("a write has failed")
)

// explain puts in place of Pebble's error, or of its success, any fault that it has not been told of or does not return.
func (s *Store) explain(err error) error {
	switch fault := s.disk.blown(); {
	case errors.Is(fault, syscall.ENOSPC) || errors.Is(fault, syscall.EDQUOT):
		return fmt.Errorf("%w; make room, and it goes on", fault)
	case fault != nil:
		return fmt.Errorf("%w: %w", ErrUnwritable, fault)
	case pebble.IsCorruptionError(err):
		return fmt.Errorf("%w: %w", ErrLost, err)
	case s.damaged.Load():
		return fmt.Errorf("%w: a file is corrupt", ErrLost)
	}
	return err
}

// awaitRoom leaves some of the disk for the cursors, and holds writes back while compactions are behind.
// Pebble's own wait for those would never end once they fail.
func (s *Store) awaitRoom() error {
	const period, leastFree = 100 * time.Millisecond, 128 << 20
	if time.Since(s.measured) < period {
		return nil
	}
	if disk, err := s.disk.GetDiskUsage(s.dir); err == nil && disk.AvailBytes < leastFree {
		return fmt.Errorf("the disk of %s has under %d MiB free; make room, and it goes on", s.dir, leastFree>>20)
	}
	for ; s.db.Metrics().Levels[0].Sublevels >= mostSublevels; time.Sleep(period) {
		if err := s.explain(nil); err != nil {
			return err
		}
	}
	s.measured = time.Now()
	return nil
}
