package schema

import (
	"encoding/json"
	"hash/crc32"
	"math"
	"slices"
	"sync/atomic"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// revision is a table's or database's definition from a position on. It is also a line of the journal.
type revision struct {
	Name model.Name      `json:"name"`
	At   change.Position `json:"at,omitzero"`
	// Statement is the fingerprint of the DDL that made the definition, and Time its time.
	Statement string `json:"statement,omitempty"`
	Time      uint32 `json:"time,omitempty"`
	// Doubts counts what the definition leaves unknown.
	Doubts int32 `json:"doubts,omitempty"`
	// Cascades repeats that member of the definition, so that all tables can be checked without decoding any.
	Cascades bool `json:"cascades,omitempty"`
	// Definition is empty for a drop.
	Definition encoded `json:"definition,omitempty"`
}

// encoded is a definition as JSON, since most tables are never read and text costs the collector nothing.
type encoded string

// recent lets equal definitions, such as those of shards, share their text. Unlike package unique,
// it costs nothing for each definition that has no equal.
var recent [256]atomic.Pointer[encoded]

func shared(text []byte) encoded {
	slot := &recent[crc32.ChecksumIEEE(text)%uint32(len(recent))]
	held := slot.Load()
	if held == nil || *held != encoded(text) {
		held = new(encoded(text))
		slot.Store(held)
	}
	return *held
}

func (e encoded) MarshalJSON() ([]byte, error) { return []byte(e), nil }

func (e *encoded) UnmarshalJSON(text []byte) error {
	*e = shared(text)
	return nil
}

func newRevision(name model.Name, at change.Position, definition *model.Definition) revision {
	r := revision{Name: name, At: at, Doubts: doubts(definition)}
	if definition != nil {
		text, _ := json.Marshal(definition) // it is only strings and booleans
		r.Cascades, r.Definition = definition.Cascades, shared(text)
	}
	return r
}

func doubts(definition *model.Definition) (count int32) {
	switch {
	case definition == nil:
		return 0
	case definition.Unknown != "":
		return math.MaxInt32
	case definition.Charset == "":
		count++
	}
	for _, column := range definition.Columns {
		if column.Type == "" || (model.IsText(column.Type) && column.Charset == "") {
			count++
		}
	}
	return count
}

func (r revision) exists() bool { return r.Definition != "" }

func (r revision) decode() *model.Definition {
	if !r.exists() {
		return nil
	}
	definition := new(model.Definition)
	if err := json.Unmarshal([]byte(r.Definition), definition); err != nil {
		return &model.Definition{Unknown: "its stored definition cannot be read: " + err.Error()}
	}
	return definition
}

func search(revisions []revision, at change.Position) (index int, found bool) {
	return slices.BinarySearchFunc(revisions, at, func(r revision, at change.Position) int { return r.At.Compare(at) })
}

// inForce returns the last revision at or before a position. The zero revision stands for none.
func inForce(revisions []revision, at change.Position) revision {
	i, found := search(revisions, at)
	switch {
	case found:
		return revisions[i]
	case i > 0:
		return revisions[i-1]
	}
	return revision{}
}
