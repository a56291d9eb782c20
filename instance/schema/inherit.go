package schema

import (
	"slices"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// inherit settles what a survey of a new server has left open, from the history of the old one as far as it was read.
// It finds the place in that history at which the survey's statements begin, and takes the definitions from there
// only if those statements then lead to today's.
func (s *survey) inherit(old *History, read change.Position) {
	if len(s.statements) == 0 {
		return
	}
	if s.today == nil {
		s.today = s.initial
	}
	start, found := s.startIn(old, read)
	if !found {
		return
	}
	replay := &overlay{catalog: start, changed: model.Definitions{}}
	var revisions []revision
	for _, statement := range s.statements {
		parsed := statement.Parse()
		for _, c := range parsed.Apply(replay) {
			replay.changed[c.Name] = c.Definition
			revisions = append(revisions, statement.revision(c.Name, c.Definition))
		}
		for _, name := range parsed.Tables { // a statement that changes nothing may still be impossible to undo
			name = statement.Session.Server.Fold(name)
			replay.changed[name] = replay.Definition(name)
		}
	}
	for name, definition := range replay.changed {
		if today := s.today[name]; (today == nil || today.Unknown == "") && !sameColumns(definition, today) {
			return
		}
	}
	for name := range replay.changed {
		s.initial.Update([]model.Change{{Name: name, Definition: start.Definition(name)}})
	}
	s.later = revisions
}

// startIn returns the old history as it stood before the earliest of the survey's statements that it has.
// One that it lacks changed nothing or came later, unless it is older than the history.
func (s *survey) startIn(old *History, read change.Position) (start catalog, found bool) {
	recorded := old.places(read)
	start = catalog{old, read}
	for i, statement := range s.statements {
		places := recorded[statement.fingerprint()]
		// The same text may run twice in a second. The survey has both, if it began before that second.
		if len(places) > 1 && statement.Time <= s.from.Time || i == 0 && len(places) == 0 && statement.Time <= old.since() {
			return start, false
		}
		for place := range places {
			if before := old.before(place); before.at.Compare(start.at) < 0 {
				start = before
			}
		}
	}
	return start, true
}

func sameColumns(a, b *model.Definition) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Unknown == "" && slices.EqualFunc(a.Columns, b.Columns, func(x, y model.Column) bool {
		return x.Name == y.Name && x.Declared == y.Declared && x.Charset == y.Charset && x.CaseSensitive == y.CaseSensitive
	})
}

// places says by fingerprint where statements were recorded, up to a position.
func (h *History) places(upTo change.Position) map[string]map[change.Position]bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	places := map[string]map[change.Position]bool{}
	for _, r := range h.all() {
		if r.At.Compare(h.start) <= 0 || r.At.Compare(upTo) > 0 {
			continue
		}
		if places[r.Statement] == nil {
			places[r.Statement] = map[change.Position]bool{}
		}
		places[r.Statement][r.At] = true
	}
	return places
}

func (h *History) since() uint32 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.startTime
}
