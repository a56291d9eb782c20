package change

import "cmp"

// Boundary is a place between two transactions, and so a place where reading can start.
type Boundary struct {
	Position
	// GTID is the set executed before this place. It is empty unless streaming by GTID.
	GTID string `json:"gtid,omitempty"`
	// Time and ServerID are those of the event before this place.
	Time     uint32 `json:"time"`
	ServerID uint32 `json:"serverId"`
	// FileCreated tells this file from one that took its name after the binlog was reset.
	FileCreated uint32 `json:"fileCreated,omitempty"`
}

func (b Boundary) String() string {
	if b.File == "" {
		return b.GTID
	}
	return b.Position.String()
}

// Checkpoint is all that a reader needs to carry on after a restart. Its JSON form is stored.
type Checkpoint struct {
	Boundary
	// Delivered is set while Boundary is held back. What lies between the two is read for the prepared
	// XA transactions and the DDL in it, but not delivered again.
	Delivered Position `json:"delivered,omitzero"`
	// Address is the source as it was configured.
	Address string `json:"address"`
	// Source identifies the server whose positions these are. It is empty in a cursor that Canal or an operator wrote.
	Source string `json:"source"`
	// Rewound is the time that the last change of server went back to. The next one need go no further.
	Rewound uint32 `json:"rewound,omitempty"`
	// History names the schema history that covers this place. It is empty until there is one.
	History string `json:"history,omitempty"`
	// Epoch rises when an operator moves the cursor, so that no copy from before can move it back.
	Epoch int64 `json:"epoch,omitempty"`
	// Snapshot is nil until one has been started.
	Snapshot *SnapshotProgress `json:"snapshot,omitempty"`
	// Join is nil while the joins' window is empty.
	Join *JoinProgress `json:"join,omitempty"`
	// Poll is nil unless the destination is polled.
	Poll *PollProgress `json:"poll,omitempty"`
}

// IsZero reports whether no place is known yet.
func (c Checkpoint) IsZero() bool { return c == Checkpoint{} }

// Reached returns the position before which all has been delivered.
func (c Checkpoint) Reached() Position { return cmp.Or(c.Delivered, c.Position) }

// CompareAge orders two checkpoints: by position if they are known to be on one server, and else by time.
func (c Checkpoint) CompareAge(o Checkpoint) int {
	if c.Address == o.Address && c.File != "" && o.File != "" && (c.Source == o.Source || c.Source == "" || o.Source == "") {
		return c.Compare(o.Position)
	}
	return cmp.Compare(c.Time, o.Time)
}

// Mark is an exact place in a stream: a checkpoint, and how much of the next transaction has gone by.
// Only the checkpoint is stored; the rest spares a running process from repeating rows when it reconnects.
type Mark struct {
	Checkpoint
	Step uint32
}

// Advance moves the mark past events.
func (m *Mark) Advance(events []Event) {
	if len(events) == 0 {
		return
	}
	last := len(events) - 1
	for i := last; i >= 0; i-- {
		if events[i].Resume != nil {
			m.Checkpoint = *events[i].Resume
			break
		}
	}
	m.Step = events[last].Step
	if events[last].Resume != nil {
		m.Step = 0
	}
}
