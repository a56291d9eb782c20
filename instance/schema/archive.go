package schema

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/canal-server/canal-server/internal/change"
)

const journalPrefix, journalSuffix = "schema-", ".history"

// Archive holds a destination's histories. There is usually one; a change of server starts another,
// because the positions of two servers cannot be compared.
type Archive struct {
	dir string

	mu   sync.Mutex
	open map[string]archived
}

type archived struct {
	*History
	*journal
}

// OpenArchive keeps histories in dir, or in memory when that is empty. It removes those that no cursor names.
func OpenArchive(dir string, cursors []change.Checkpoint) (*Archive, error) {
	a := &Archive{dir: dir, open: map[string]archived{}}
	if dir == "" {
		return a, nil
	}
	files, err := os.ReadDir(dir)
	for _, file := range files {
		needed := slices.ContainsFunc(cursors, func(c change.Checkpoint) bool { return file.Name() == journalName(c.History) })
		if !needed && strings.HasPrefix(file.Name(), journalPrefix) && strings.HasSuffix(file.Name(), journalSuffix) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, file.Name())))
		}
	}
	return a, err
}

func journalName(id string) string { return journalPrefix + filepath.Base(id) + journalSuffix }

// find returns nil for a history that does not exist.
func (a *Archive) find(id string) (*History, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if entry, found := a.open[id]; found || id == "" || a.dir == "" {
		return entry.History, nil
	}
	j := &journal{path: filepath.Join(a.dir, journalName(id))}
	h, err := j.load(id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		a.open[id] = archived{h, j}
	}
	return h, err
}

func (a *Archive) create(start change.Position, revisions []revision) *History {
	h := newHistory(strings.ToLower(rand.Text()[:10]), start)
	for _, r := range revisions {
		h.insert(r)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.open[h.id] = archived{h, &journal{path: filepath.Join(a.dir, journalName(h.id))}}
	return h
}

// Save makes durable all that the cursors need. Call it before saving them.
func (a *Archive) Save(cursors []change.Checkpoint) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	slowest := map[string]change.Position{}
	for _, c := range cursors {
		if other, found := slowest[c.History]; !found || c.Compare(other) < 0 {
			slowest[c.History] = c.Position
		}
	}
	for id, cursor := range slowest {
		entry, found := a.open[id]
		switch {
		case !found:
		case a.dir == "":
			entry.trim(cursor)
		default:
			if err := entry.save(entry.History, cursor); err != nil {
				return err
			}
		}
	}
	return nil
}

// trim bounds a history that is never saved.
func (h *History) trim(cursor change.Position) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.unsaved) > keptChanges {
		h.unsaved = nil
		h.forget(cursor, 0)
	}
}
