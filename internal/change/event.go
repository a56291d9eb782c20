// Package change is the vocabulary that every other package shares: positions, tables, events and values.
// An event keeps its rows as the binlog wrote them; they are decoded only when a format asks.
// Tables and events are immutable once built, so goroutines share them without locks.
package change

// Kind says what an event reports.
type Kind uint8

// The kinds of event.
const (
	// Progress carries only a place to resume from. No consumer sees it.
	Progress Kind = iota
	Begin
	Commit
	Insert
	Update
	Delete
	// Query is a statement's text: DDL, or DML that was logged as text.
	Query
	// SnapshotStart and SnapshotEnd enclose the existing rows of a table. Their Table may have only its names.
	SnapshotStart
	SnapshotEnd
)

// Event is one step of a destination's stream.
type Event struct {
	Kind Kind
	// PartialJSON marks an Update whose after images may hold JSON diffs in place of documents.
	PartialJSON bool

	// Step counts the binlog events of the transaction up to this one, whether they passed the filter or not.
	Step uint32

	Time     uint32 // seconds since the epoch
	ServerID uint32
	Length   uint32 // of the binlog event, header and checksum included
	Thread   uint32 // that ran the transaction, or zero if the binlog does not say
	Offset   int64  // where the binlog event starts
	// Committed is when the transaction committed, or a query read the rows, in milliseconds since the epoch.
	Committed int64
	Log       *Log
	GTID      *GTID // nil unless streaming by GTID

	// ID is the thread id of a Begin, the transaction id of a Commit, and the table id of a row change.
	ID uint64

	Table *Table
	// Rows is the body of a rows event from its column count on: the count, the column bitmaps, the images.
	Rows []byte

	// Part is set for a row change from the binlog, in a stream that waits for each commit.
	Part *Part

	Statement *Statement
	// Snapshot is set for an event that is not from the binlog. Its position is where it joined the stream.
	Snapshot *SnapshotOrigin

	// Resume is set on the last event of a transaction: once this event is acked, a reader may start there.
	Resume *Checkpoint
}

// Position returns where the binlog event starts.
func (e *Event) Position() Position { return Position{File: e.Log.Name, Offset: e.Offset} }

// HasRows reports whether the event is an Insert, Update or Delete.
func (e *Event) HasRows() bool { return e.Kind >= Insert && e.Kind <= Delete }

// IsTableDDL reports whether the event is a statement that Canal treats as DDL on a table.
func (e *Event) IsTableDDL() bool { return e.Kind == Query && e.Statement.Class.IsTableDDL() }

// Names returns the schema and table that the event is about. Either may be empty.
func (e *Event) Names() (schema, table string) {
	switch {
	case e.Table != nil:
		return e.Table.Schema, e.Table.Name
	case e.Statement != nil:
		return e.Statement.Schema, e.Statement.Table
	}
	return "", ""
}

// Blame notes on a halt that this event caused it.
func (e *Event) Blame(err error) error {
	if e.Snapshot != nil && e.Snapshot.Polled && IsHalt(err) {
		return Haltf("%w; the row was polled, so correct it and run canal-server resume, or leave it out with canal.instance.filter.where", err)
	}
	if e.Snapshot != nil && IsHalt(err) {
		return Haltf("%w; the row is a snapshot's, which canal-server snapshot --cancel drops", err)
	}
	return HaltedBy(e.Position(), err)
}

// Undeliverable is the halt for an event that a format cannot write.
func (e *Event) Undeliverable(cause error) error {
	return e.Blame(Haltf("the event at %s cannot be delivered: %w", e.Position(), cause))
}

// Size is about the bytes of memory that the event holds.
func (e *Event) Size() int {
	const eventSize, checkpointSize = 136, 160
	size := eventSize + len(e.Rows)
	if e.Statement != nil {
		size += len(e.Statement.SQL)
	}
	if e.Part != nil {
		size += len(e.Part.Query)
	}
	if e.Resume != nil {
		size += checkpointSize + len(e.Resume.GTID) + e.Resume.Poll.size()
	}
	return size
}

// Log is the binlog file that an event was read from.
type Log struct {
	Name    string
	Created uint32 // seconds since the epoch
}

// GTID places a transaction among those its source has executed.
type GTID struct {
	// Executed is the whole set, this transaction included.
	Executed string
	// Current is this transaction alone. It is empty on MariaDB, which also has neither number below.
	Current                       string
	SequenceNumber, LastCommitted int64
}
