package change

// PollLog stands for the binlog's file in the positions of a polled destination. Their offsets count its checkpoints.
const PollLog = "poll"

// PollProgress is how far a polled destination has read. It is immutable, and its JSON form is stored.
type PollProgress struct {
	Version int          `json:"version"`
	Tables  []PollOffset `json:"tables,omitempty"`
}

// PollOffset says which rows of one table or query have been delivered.
type PollOffset struct {
	TableName
	// Basis sums up the query and the columns, without which the rest means nothing.
	Basis string `json:"basis"`
	// Done is the place up to which no more rows are expected. Had packs the places of those delivered after it.
	Done [3]int64 `json:"done"`
	Had  []byte   `json:"had,omitempty"`
	// Witnesses are the lowest and the highest row as they were last seen, where ids are unique.
	Witnesses [2]PollWitness `json:"witnesses,omitzero"`
}

// PollWitness is an id with hashes of its row's columns and values.
type PollWitness struct {
	ID     int64 `json:"id"`
	Shape  int64 `json:"shape"`
	Values int64 `json:"values"`
}

// size is about the bytes that one progress does not share with the one before.
func (p *PollProgress) size() (size int) {
	const offsetSize = 144
	if p == nil {
		return 0
	}
	for i := range p.Tables {
		size = max(size, len(p.Tables[i].Had))
	}
	return size + offsetSize*len(p.Tables)
}
