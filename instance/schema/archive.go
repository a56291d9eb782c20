package schema

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/durable"
)

const journalPrefix, journalSuffix = "schema-", ".history"

// Archive holds a destination's histories. There is usually one; a change of server starts another,
// because the positions of two servers cannot be compared.
type Archive struct {
	files durable.Files

	mu   sync.Mutex
	open map[string]archived
}

type archived struct {
	*History
	*journal
}

// OpenArchive keeps histories in files. It removes those that no cursor names,
// and fetches from former, if there is one, those that are missing.
func OpenArchive(files, former durable.Files, cursors []change.Checkpoint) (*Archive, error) {
	a := &Archive{files: files, open: map[string]archived{}}
	names, err := files.Names()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		needed := slices.ContainsFunc(cursors, func(c change.Checkpoint) bool { return name == journalName(c.History) })
		if !needed && strings.HasPrefix(name, journalPrefix) && strings.HasSuffix(name, journalSuffix) {
			err = errors.Join(err, files.Remove(name))
		}
	}
	for _, c := range cursors {
		if name := journalName(c.History); former != nil && !slices.Contains(names, name) {
			names, err = append(names, name), errors.Join(err, copyFile(files, former, name))
		}
	}
	return a, err
}

func copyFile(to, from durable.Files, name string) error {
	content, err := from.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer content.Close()
	return to.Replace(name, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}

func journalName(id string) string { return journalPrefix + filepath.Base(id) + journalSuffix }

// find returns nil for a history that does not exist.
func (a *Archive) find(id string) (*History, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if entry, found := a.open[id]; found || id == "" {
		return entry.History, nil
	}
	j := &journal{files: a.files, name: journalName(id)}
	h, err := j.load(id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		a.open[id] = archived{h, j}
	}
	return h, err
}

func (a *Archive) create(start change.Boundary, revisions []revision) *History {
	start.Time = cmp.Or(start.Time, uint32(time.Now().Unix()))
	h := newHistory(strings.ToLower(rand.Text()[:10]), start)
	for _, r := range revisions {
		h.insert(r)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.open[h.id] = archived{h, &journal{files: a.files, name: journalName(h.id)}}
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
		if entry, found := a.open[id]; found {
			if err := entry.save(entry.History, cursor); err != nil {
				return err
			}
		}
	}
	return nil
}

// Release removes the histories that cursors have left. Call it once the new cursors are saved.
func (a *Archive) Release(former, cursors []change.Checkpoint) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, left := range former {
		if _, found := a.open[left.History]; found && !slices.ContainsFunc(cursors, func(c change.Checkpoint) bool { return c.History == left.History }) {
			delete(a.open, left.History)
			_ = a.files.Remove(journalName(left.History)) // or it goes when the archive is next opened
		}
	}
}
