package schema

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/durable"
)

var orders = model.Name{Schema: "shop", Table: "orders"}

func at(offset int) change.Position {
	return change.Position{File: "bin.000001", Offset: int64(offset)}
}

// version is a definition whose one column is named after its position.
func version(name model.Name, offset int) revision {
	return newRevision(name, at(offset), &model.Definition{Charset: "utf8mb4", Columns: []model.Column{{Name: fmt.Sprint("c", offset), Type: "int"}}})
}

func expectColumn(t *testing.T, h *History, offset int, want string) {
	t.Helper()
	got := ""
	if definition := (catalog{h, at(offset)}).Definition(orders); definition != nil {
		got = definition.Columns[0].Name
	}
	if got != want {
		t.Errorf("at %d: got column %q, want %q", offset, got, want)
	}
}

type shelf struct {
	t       *testing.T
	dir     string
	archive *Archive
	history *History
}

func newShelf(t *testing.T, revisions ...revision) *shelf {
	s := &shelf{t: t, dir: t.TempDir()}
	s.archive, _ = OpenArchive(durable.Dir(s.dir), nil, nil)
	s.history = s.archive.create(change.Boundary{Position: at(4), Time: 1700000000}, revisions)
	s.save(4)
	return s
}

func (s *shelf) cursors(offset int) []change.Checkpoint {
	return []change.Checkpoint{{Boundary: change.Boundary{Position: at(offset)}, History: s.history.id}}
}

func (s *shelf) save(cursor int) {
	if err := s.archive.Save(s.cursors(cursor)); err != nil {
		s.t.Fatal(err)
	}
}

func (s *shelf) path() string { return filepath.Join(s.dir, journalName(s.history.id)) }

func (s *shelf) content() string {
	content, err := os.ReadFile(s.path())
	if err != nil {
		s.t.Fatal(err)
	}
	return string(content)
}

func (s *shelf) reopenWith(content string) (err error) {
	if err := os.WriteFile(s.path(), []byte(content), 0o600); err != nil {
		return err
	}
	if s.archive, err = OpenArchive(durable.Dir(s.dir), nil, s.cursors(4)); err != nil {
		return err
	}
	history, err := s.archive.find(s.history.id)
	if err == nil {
		s.history = history
	}
	return err
}

func (s *shelf) reopen() {
	if err := s.reopenWith(s.content()); err != nil {
		s.t.Fatal(err)
	}
}

func TestLookUpByPositionSurvivesARestart(t *testing.T) {
	s := newShelf(t, version(orders, 10))
	s.history.record(version(orders, 20))
	s.history.record(newRevision(orders, at(30), nil))
	s.save(4)
	s.reopen()
	for offset, want := range map[int]string{9: "", 10: "c10", 19: "c10", 20: "c20", 30: ""} {
		expectColumn(t, s.history, offset, want)
	}
}

func TestFormat1(t *testing.T) {
	const stored = `a22fecc9 {"version":1,"start":{"file":"bin.000001","offset":4},"time":1700000000}
dd1a31ba {"name":{"schema":"shop","table":"orders"},"at":{"file":"bin.000001","offset":10},"definition":{"charset":"utf8mb4","columns":[{"name":"c10","type":"int"}]}}
`
	s := newShelf(t, version(orders, 10))
	if s.content() != stored {
		t.Errorf("written as\n%s", s.content())
	}
	if err := s.reopenWith(stored); err != nil {
		t.Fatal(err)
	}
	expectColumn(t, s.history, 10, "c10")
}

func TestAnAppendThatWasCutShortIsMadeGood(t *testing.T) {
	s := newShelf(t, version(orders, 10))
	if err := s.reopenWith(s.content() + `1234abcd {"name":{"sch`); err != nil {
		t.Fatal(err)
	}
	s.history.record(version(orders, 20))
	s.save(20)
	s.reopen()
	expectColumn(t, s.history, 20, "c20")
}

func TestDamageHalts(t *testing.T) {
	s := newShelf(t, version(orders, 10))
	for _, content := range []string{"", strings.Replace(s.content(), "c10", "c11", 1)} {
		if err := s.reopenWith(content); !change.IsHalt(err) || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("got %v", err)
		}
	}
}

func TestCompactionKeepsWhatTheSlowestCursorNeeds(t *testing.T) {
	const changes, lag = 8 * keptChanges, 100
	s := newShelf(t)
	for offset := 1000; offset < changes; offset++ {
		if s.history.record(version(orders, offset)); offset%1000 == 0 {
			s.save(offset - lag)
		}
	}
	s.save(changes - lag)
	if lines := strings.Count(s.content(), "\n"); lines > 5*keptChanges {
		t.Errorf("%d changes left %d lines", changes, lines)
	}
	s.reopen()
	expectColumn(t, s.history, changes-lag, fmt.Sprint("c", changes-lag))
	if s.history.covers(change.Boundary{Position: at(1000)}, nil) {
		t.Error("the history claims a stretch that it has forgotten")
	}
}

func TestOneChangeWritesOneLineHoweverManyTablesThereAre(t *testing.T) {
	var tables []revision
	for i := range 10_000 {
		tables = append(tables, version(model.Name{Schema: "shop", Table: fmt.Sprint("t", i)}, 4))
	}
	s := newShelf(t, tables...)
	before := s.content()
	s.history.record(version(orders, 10))
	s.history.record(version(orders, 10)) // as by a second reader
	s.save(10)
	if added, appended := strings.CutPrefix(s.content(), before); !appended || strings.Count(added, "\n") != 1 {
		t.Errorf("the file changed by %.200q", added)
	}
}
