package change

import (
	"slices"
	"time"
)

// SnapshotRequest asks for the rows that tables already have. Its JSON form is stored.
type SnapshotRequest struct {
	// ID is the time of the request in microseconds, made unique. Requests are served in its order.
	ID int64 `json:"id"`
	// Tables is a list of patterns, as in a filter.
	Tables string `json:"tables"`
	// Where is an SQL condition, or empty.
	Where string `json:"where,omitempty"`
	// Rate is the most rows in a second, or zero.
	Rate    int    `json:"rate,omitempty"`
	Comment string `json:"comment,omitempty"`
}

// SnapshotProgress is how far a stream has got through its requests. It is immutable, and its JSON form is stored.
type SnapshotProgress struct {
	// Step rises with each change, so that two of these can be compared.
	Step    int64 `json:"step"`
	Request int64 `json:"request"`
	// Rows counts those of the whole request, and Done is set at its end.
	Rows int64 `json:"rows"`
	Done bool  `json:"done,omitempty"`

	// Tables are read in the order of their names, and have been up to Furthest. Again lists those before it
	// that unread rows have been renamed to.
	Furthest TableName   `json:"furthest,omitzero"`
	Again    []TableName `json:"again,omitempty"`

	// Started is zero once this table is finished.
	Schema  string `json:"schema,omitempty"`
	Table   string `json:"table,omitempty"`
	Started uint32 `json:"started,omitempty"`
	// After holds the last key that was read, as SQL. It counts only while Key still describes the table's key.
	// For a table that has none, it is a checksum of the rows so far.
	After []string `json:"after,omitempty"`
	Key   string   `json:"key,omitempty"`

	// Failures are the latest tables that could not be read.
	Failures []SnapshotFailure `json:"failures,omitempty"`
}

// TableName is a table's full name.
type TableName struct {
	Schema string `json:"schema"`
	Table  string `json:"table"`
}

// AddFailure is for a copy that is not yet shared.
func (p *SnapshotProgress) AddFailure(message string) {
	const kept = 10
	p.Failures = append(slices.Clone(p.Failures[max(len(p.Failures)-kept+1, 0):]), SnapshotFailure{Request: p.Request, Error: message})
}

// SnapshotFailure is why a request lacks a table.
type SnapshotFailure struct {
	Request int64  `json:"request"`
	Error   string `json:"error"`
}

// Finished reports whether a request has been served. The progress may be nil.
func (p *SnapshotProgress) Finished(request int64) bool {
	return p != nil && (p.Request > request || p.Request == request && p.Done)
}

// Later returns the further of two, either of which may be nil.
func (p *SnapshotProgress) Later(o *SnapshotProgress) *SnapshotProgress {
	if p == nil || o != nil && o.Step > p.Step {
		return o
	}
	return p
}

// SnapshotOrigin marks an event that comes from a query, and not from the binlog.
type SnapshotOrigin struct {
	// Started is when the reading of this table began.
	Started uint32
	Comment string
	// FirstRow numbers the event's first row. Numbers rise, and a row that is read again gets a new one.
	FirstRow int64
	// Polled is set for the rows of a polled destination.
	Polled bool
}

// RowNumbers gives out the numbers of queried rows. They follow the clock, so that they rise across restarts too.
type RowNumbers struct{ next int64 }

// Take returns the first of count new numbers.
func (n *RowNumbers) Take(count int) (first int64) {
	first = max(n.next, time.Now().UnixNano())
	n.next = first + int64(count)
	return first
}
