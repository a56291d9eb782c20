package instance

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/store/meta"
)

// saver lets one save run at a time, so that an older cursor never overwrites a newer one.
type saver struct {
	sync.Mutex
	saved []meta.Record
}

func cursorsOf(records []meta.Record) (cursors []change.Checkpoint) {
	for _, record := range records {
		cursors = append(cursors, record.Cursor, record.Overridden)
	}
	return cursors
}

func (in *Instance) saveEveryPeriod() {
	for tick := time.Tick(in.options.FlushPeriod); ; {
		select {
		case <-in.ctx.Done():
			return
		case <-tick:
		}
		if err := in.save(); in.health.report(savingPart, err) && err != nil {
			in.options.Log.Error(err.Error())
		}
	}
}

func (in *Instance) save() error {
	in.saver.Lock()
	defer in.saver.Unlock()
	return in.write()
}

// saveStart fails only if no cursor has ever been saved. Otherwise a full disk costs repeats, and need not stop delivery.
func (in *Instance) saveStart() error {
	in.saver.Lock()
	defer in.saver.Unlock()
	err := in.write()
	if slices.ContainsFunc(in.saver.saved, func(record meta.Record) bool { return !record.Cursor.IsZero() }) {
		return nil // the periodic save reports the fault
	}
	return err
}

// saveWith changes a subscription's record only if the change can be saved.
func (in *Instance) saveWith(s *subscription, record meta.Record) error {
	in.saver.Lock()
	defer in.saver.Unlock()
	swap := func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		s.record, record = record, s.record
	}
	swap()
	err := in.write()
	if err != nil {
		swap()
	}
	return err
}

// write saves the schema history first, so that no cursor is durable before the definitions that it needs.
func (in *Instance) write() error {
	var records []meta.Record
	for _, s := range in.copies() {
		records = append(records, s.record)
	}
	if in.damaged.Load() || slices.EqualFunc(records, in.saver.saved, meta.Record.Equal) {
		return nil
	}
	err := in.archive.Save(cursorsOf(records))
	if err == nil {
		err = in.options.Cursors.Save(records)
	}
	if err != nil {
		return fmt.Errorf("save the cursors: %w; until that works, a restart repeats all that was acked since the last save", err)
	}
	in.archive.Release(cursorsOf(in.saver.saved), cursorsOf(records))
	in.saver.saved = records
	return nil
}
