// Package schema knows which definition each row was written under.
//
// A History holds every table's definitions by binlog position, so any number of readers can be at different
// places and a statement can be read twice. A Tracker serves one reader: it applies DDL, checks each table map
// against the history, and looks ahead in the binlog for what the history lacks. What cannot be proved halts.
package schema

import (
	"slices"
	"sync"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// History is the definitions of one server's tables through an unbroken stretch of its binlog.
type History struct {
	id string

	mu sync.Mutex
	// start is the earliest position that the history covers, and startTime its time.
	start     change.Position
	startTime uint32
	// startSet stands in for a start that was known only as a GTID set.
	startSet string
	// revisions are by schema, then by table, in order of position.
	revisions map[string]map[string][]revision
	unsaved   []revision
}

func newHistory(id string, start change.Boundary) *History {
	h := &History{id: id, start: start.Position, startTime: start.Time, revisions: map[string]map[string][]revision{}}
	if start.File == "" {
		h.startSet = start.GTID
	}
	return h
}

func (h *History) covers(at change.Boundary, contains func(set, subset string) bool) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.start.File == "" {
		return contains(at.GTID, h.startSet)
	}
	return h.start.Compare(at.Position) <= 0
}

// graft adds all that a history of the same binlog, which starts later, has recorded up to a position.
func (h *History) graft(later *History, upTo change.Position) {
	later.mu.Lock()
	start, revisions := later.start, later.all()
	later.mu.Unlock()
	if start.File == "" {
		return
	}
	for _, r := range later.inForceAt(start) {
		r.At = start
		h.record(r)
	}
	for _, r := range revisions {
		if r.At.Compare(start) > 0 && r.At.Compare(upTo) <= 0 {
			h.record(r)
		}
	}
}

// of returns the revisions of one table or database. The caller holds mu.
func (h *History) of(name model.Name) []revision { return h.revisions[name.Schema][name.Table] }

// at returns the revision in force at a position.
func (h *History) at(name model.Name, at change.Position) revision {
	h.mu.Lock()
	defer h.mu.Unlock()
	return inForce(h.of(name), at)
}

func (h *History) knows(name model.Name) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.of(name) != nil
}

func (h *History) names() (names []model.Name) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, tables := range h.revisions {
		for _, revisions := range tables {
			names = append(names, revisions[0].Name)
		}
	}
	return names
}

// record stores what a statement did. Where the same statement is already recorded, the surer result stays.
func (h *History) record(r revision) {
	h.mu.Lock()
	defer h.mu.Unlock()
	old := inForce(h.of(r.Name), r.At)
	if old.Name != r.Name || old.At != r.At || (r.Doubts <= old.Doubts && r.Definition != old.Definition) {
		h.add(r)
	}
}

// improve stores a definition where the one in force is missing or less sure.
func (h *History) improve(r revision) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if old := inForce(h.of(r.Name), r.At); !old.exists() || r.Doubts < old.Doubts {
		h.add(r)
	}
}

// correct stores a definition in place of one that has turned out to be wrong.
func (h *History) correct(r revision) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.add(r)
}

func (h *History) add(r revision) {
	h.insert(r)
	h.unsaved = append(h.unsaved, r)
}

func (h *History) insert(r revision) {
	tables := h.revisions[r.Name.Schema]
	if tables == nil {
		tables = map[string][]revision{}
		h.revisions[r.Name.Schema] = tables
	}
	if i, found := search(tables[r.Name.Table], r.At); found {
		tables[r.Name.Table][i] = r
	} else {
		tables[r.Name.Table] = slices.Insert(tables[r.Name.Table], i, r)
	}
}

// all returns every revision. The caller holds mu.
func (h *History) all() (all []revision) {
	for _, tables := range h.revisions {
		for _, revisions := range tables {
			all = append(all, revisions...)
		}
	}
	return all
}

// forget drops what no reader at or after cursor needs, but for the last keep changes, which serve a rewind.
// The caller holds mu.
func (h *History) forget(cursor change.Position, keep int) {
	behind := slices.DeleteFunc(h.all(), func(r revision) bool { return r.At.Compare(h.start) <= 0 || r.At.Compare(cursor) > 0 })
	if len(behind) <= keep {
		return
	}
	slices.SortFunc(behind, func(a, b revision) int { return b.At.Compare(a.At) })
	h.start = behind[keep].At
	for _, r := range behind[keep:] {
		h.startTime = max(h.startTime, r.Time)
	}
	for schema, tables := range h.revisions {
		for table, revisions := range tables {
			first := inForce(revisions, h.start)
			tables[table] = slices.Clone(slices.DeleteFunc(revisions, func(r revision) bool {
				return r.At.Compare(h.start) <= 0 && (r.At != first.At || !r.exists())
			}))
			if len(tables[table]) == 0 {
				delete(tables, table)
			}
		}
		if len(tables) == 0 {
			delete(h.revisions, schema)
		}
	}
}

// inForceAt returns the revisions in force at a position, moved to the start of time.
func (h *History) inForceAt(at change.Position) (all []revision) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, tables := range h.revisions {
		for _, revisions := range tables {
			if r := inForce(revisions, at); r.exists() {
				r.At, r.Statement, r.Time = change.Position{}, "", 0
				all = append(all, r)
			}
		}
	}
	return all
}
