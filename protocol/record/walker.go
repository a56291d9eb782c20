package record

import (
	"github.com/canal-server/canal-server/internal/change"
)

// Role is what a record says of its row.
type Role uint8

// The roles. An update that changes a key has Leaving, Tombstone and Arriving; a delete has Changed and Tombstone.
const (
	Changed Role = iota
	Leaving
	Tombstone
	Arriving
)

// Walker gives an Encoder all but AppendRecord, for events that have rows.
type Walker struct {
	Event *change.Event
	Role  Role

	rows    change.RowReader
	key     []int
	removal Removal
	// pending has a bit for each role that the row still has to give.
	pending uint8
}

// Removal says which records remove a key.
type Removal uint8

// The removals.
const (
	DeleteAndTombstone Removal = iota
	OnlyDelete
	OnlyTombstone
)

// Start opens an event, given its table's KeyOf.
func (w *Walker) Start(ev *change.Event, key []int, removal Removal) {
	w.Event, w.key, w.removal, w.pending = ev, key, removal, 0
	w.rows.Open(ev)
}

// Next implements Encoder.
func (w *Walker) Next() bool {
	if w.pending == 0 {
		if !w.rows.Next() {
			return false
		}
		w.pending = w.roles()
	}
	for w.Role = Changed; w.pending&(1<<w.Role) == 0; {
		w.Role++
	}
	w.pending &^= 1 << w.Role
	return true
}

func (w *Walker) roles() (roles uint8) {
	deleted := Changed
	switch {
	case w.Event.Kind == change.Update && w.keyChanges():
		roles, deleted = 1<<Arriving, Leaving
	case w.Event.Kind != change.Delete:
		return 1 << Changed
	}
	if w.removal != OnlyTombstone {
		roles |= 1 << deleted
	}
	if w.removal != OnlyDelete {
		roles |= 1 << Tombstone
	}
	return roles
}

func (w *Walker) keyChanges() bool {
	for _, i := range w.key {
		if w.rows.After.Has(i) && !w.rows.Untouched(i) {
			return true
		}
	}
	return false
}

// Image is the side of the row that has the current record's key.
func (w *Walker) Image() *change.Image {
	if w.Event.Kind == change.Delete || w.Role == Leaving || w.Role == Tombstone {
		return &w.rows.Before
	}
	return &w.rows.After
}

// Rows implements Encoder.
func (w *Walker) Rows() *change.RowReader { return &w.rows }

// Close implements Encoder.
func (w *Walker) Close() error {
	w.Event = nil
	return w.rows.Close()
}
