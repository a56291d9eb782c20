package meta

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/durable"
)

func load(t *testing.T, f File) []Record {
	t.Helper()
	records, err := f.Load()
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func fileWith(t *testing.T, content string) File {
	t.Helper()
	f := File{Dir: durable.Dir(t.TempDir()), Destination: "example"}
	if err := os.WriteFile(f.Dir.Describe(fileName), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return f
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func saved(t *testing.T, records []Record) string {
	t.Helper()
	f := fileWith(t, "")
	if err := f.Save(records); err != nil {
		t.Fatal(err)
	}
	return contentOf(t, f.Dir.Describe(fileName))
}

// The files in testdata were written by Java Canal, except format-1.meta.dat.
func TestCanalsFilesAreWrittenBackAsTheyWere(t *testing.T) {
	for _, name := range []string{"file", "gtid", "gtid-mariadb"} {
		original := contentOf(t, "testdata/"+name+".meta.dat")
		records := load(t, fileWith(t, original))
		if len(records) != 1 || records[0].State != Subscribed || records[0].Cursor.File != "mysql-bin.000001" {
			t.Fatalf("%s: got %+v", name, records)
		}
		canalsPart, _, _ := strings.Cut(saved(t, records), `,"x-canal-server"`)
		if got := canalsPart + `}],"destination":"example"}`; got != original {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, original)
		}
	}
}

var ours = []Record{{
	Client: DefaultClient, State: Unsubscribed, Filter: `shop\..*`, Replaces: new(`.*\..*`),
	Cursor: change.Checkpoint{
		Boundary:  change.Boundary{Position: change.Position{File: "bin.000002", Offset: 5 << 30}, GTID: "0-1-6", Time: 1700000000, ServerID: 7, FileCreated: 1600000000},
		Delivered: change.Position{File: "bin.000003", Offset: 900}, Address: "db:3306", Source: "7", History: "abc",
	},
}}

func TestFormat1(t *testing.T) {
	if diff := cmp.Diff(ours, load(t, fileWith(t, contentOf(t, "testdata/format-1.meta.dat")))); diff != "" {
		t.Errorf("read: %s", diff)
	}
	if diff := cmp.Diff(contentOf(t, "testdata/format-1.meta.dat"), saved(t, ours)); diff != "" {
		t.Errorf("written: %s", diff)
	}
}

func TestAnEditOfCanalsCursorWins(t *testing.T) {
	got := load(t, fileWith(t, strings.Replace(saved(t, ours), `"position":5368709120`, `"position":4`, 1)))[0]
	if got.Cursor.Offset != 4 || got.Cursor.Source != "" || got.Overridden != ours[0].Cursor {
		t.Errorf("got %+v", got)
	}
}

func TestDamageIsNeverAFirstStart(t *testing.T) {
	whole := saved(t, ours)
	for _, content := range []string{"", "{}", "null", "\x00\x00\x00", whole[:len(whole)/2], strings.Replace(whole, `"version":1`, `"version":2`, 1)} {
		if records, err := fileWith(t, content).Load(); err == nil || !strings.Contains(err.Error(), "restore it") {
			t.Errorf("%.30q: got %v, %v", content, records, err)
		}
	}
}

func TestARenamedDestinationKeepsItsCursorAndACopyDoesNot(t *testing.T) {
	state := t.TempDir()
	named := func(name string) File {
		return File{Dir: durable.Dir(filepath.Join(state, name)), Destination: name, Log: slog.New(slog.DiscardHandler)}
	}
	old, renamed := named("old"), named("new")
	if err := errors.Join(os.Mkdir(string(old.Dir), 0o700), old.Save(ours), os.CopyFS(string(renamed.Dir), os.DirFS(string(old.Dir)))); err != nil {
		t.Fatal(err)
	}
	if got := load(t, renamed); got != nil {
		t.Errorf("a copy has %+v", got)
	}
	if err := os.RemoveAll(string(old.Dir)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(ours, load(t, renamed)); diff != "" {
		t.Error(diff)
	}
}
