package change

// JoinProgress names the state of a stream's joins at a checkpoint. It is immutable, and its JSON form is stored.
type JoinProgress struct {
	Store  string `json:"store"`
	Serial uint64 `json:"serial"`
	// Newest has the time of the newest row on each side of each join.
	Newest []SideTime `json:"newest,omitempty"`
}

// Later returns the further of two, either of which may be nil.
func (p *JoinProgress) Later(o *JoinProgress) *JoinProgress {
	if p == nil || o != nil && o.Store == p.Store && o.Serial > p.Serial {
		return o
	}
	return p
}

// SideTime is in milliseconds since the epoch.
type SideTime struct {
	Side uint32 `json:"side"`
	Time int64  `json:"time"`
}

// Stream describes a table that is the result of a join. Its rows are only ever inserted.
type Stream struct {
	// Keyed is set if the first column is the one that was joined on. Its values are not unique.
	Keyed bool
	// Topic is never empty. Format is AVRO, JSON or empty, and the numbers may be zero.
	Topic, Format        string
	Partitions, Replicas int
}
