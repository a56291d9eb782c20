// Package record is what the formats that have a record for each row share.
package record

import (
	"slices"

	"github.com/canal-server/canal-server/internal/change"
)

// Record is one message. A nil Key or Value is Kafka's null.
type Record struct {
	Key, Value []byte
	// Header counts only if it has a name.
	Header Header
}

// Header is a name and value that go beside a message.
type Header struct {
	Name  string
	Value []byte
}

// Encoder walks the records of one event after another. It is for one goroutine.
//
//	for e.Open(ev); e.Next(); { ... e.AppendRecord(dst, &r) ... }
//	err := e.Close()
type Encoder interface {
	Open(*change.Event)
	// Next returns false after the last record, or on an error, which Close reports.
	Next() bool
	// AppendRecord appends the current record's bytes, and points the parts of a zero Record at them.
	AppendRecord(dst []byte, r *Record) ([]byte, error)
	// Rows is at the row of the current record, if the event has rows.
	Rows() *change.RowReader
	Close() error
}

// KeyOf lists the columns that tell a table's rows apart. There are none if any of them is withheld.
func KeyOf(table *change.Table) []int {
	key := change.KeyOf(table.Columns)
	if slices.ContainsFunc(key, func(i int) bool { return table.Columns[i].Withheld }) {
		return nil
	}
	return key
}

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

// Reuse empties a scratch buffer, and lets go of one that a rare large value has stretched.
func Reuse(scratch []byte) []byte {
	const most = 64 << 10
	if cap(scratch) > most {
		return nil
	}
	return scratch[:0]
}
