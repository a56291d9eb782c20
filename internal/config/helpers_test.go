package config

import (
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const (
	serverProperties   = "canal.properties"
	instanceProperties = "a/instance.properties"
	instanceTOML       = "a/instance.toml"
	minimalInstance    = "canal.instance.master.address=db:3306\ncanal.instance.dbUsername=u\n"
)

type files map[string]string

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func (f files) writeTo(t *testing.T, dir string) string {
	t.Helper()
	for name, content := range f {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// confWith makes a conf directory that lists the destination "a", and adds the given lines to its two files.
func confWith(t *testing.T, server, instance string) string {
	t.Helper()
	return files{serverProperties: "canal.destinations=a\n" + server, instanceProperties: minimalInstance + instance}.writeTo(t, t.TempDir())
}

func copyOf(t *testing.T, fixture string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "etc")
	if err := os.CopyFS(dir, os.DirFS(fixture)); err != nil {
		t.Fatal(err)
	}
	return dir
}

// loaded is all that a conf directory says.
type loaded struct {
	Server    *Server
	Instances []*Instance
	Warnings  []string
}

func loadAll(dir string, environ ...string) (loaded, error) {
	s, err := LoadEnv(dir, environ)
	if err != nil {
		return loaded{}, err
	}
	all := loaded{Server: s, Warnings: s.Warnings}
	names, err := s.Destinations()
	for _, name := range names {
		in, err := s.Instance(name)
		if err != nil {
			return all, err
		}
		all.Instances = append(all.Instances, in)
		all.Warnings = append(all.Warnings, in.Warnings...)
	}
	return all, err
}

func assertEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Server{}), cmpopts.EquateComparable(netip.Prefix{}),
		cmp.Transformer("zone", func(l *time.Location) string { return time.Unix(0, 0).In(l).Format("-07:00") })); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
