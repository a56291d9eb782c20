// Package e2e tests the real binary against real database servers, through
// nothing but its conf directory, its port and its log.
package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

func TestMain(m *testing.M) {
	if _, err := rig.Binary(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
	for _, spare := range spares.list {
		spare.db.Close()
	}
}

// spares are running databases that no test is using, oldest first.
var spares struct {
	sync.Mutex
	list []spare
}

type spare struct {
	kind string // version and flags
	db   *mysqld.Server
}

const maxSpares = 8

// database lends the test a server with no user databases and an empty binlog.
// A test that changes accounts or global variables needs mysqld.ForTest instead.
func database(t *testing.T, opts mysqld.Options) *mysqld.Server {
	t.Helper()
	if opts.Version == "" {
		opts.Version = mysqld.Default()
	}
	kind := fmt.Sprint(opts.Version, opts.Flags)
	db := takeSpare(kind)
	if db == nil {
		var err error
		db, err = mysqld.Start(t.Context(), opts)
		must(t, err)
	}
	t.Cleanup(func() {
		if db.Reset() != nil {
			db.Close() // the test left it stopped or locked
			return
		}
		keepSpare(spare{kind, db})
	})
	return db
}

func takeSpare(kind string) *mysqld.Server {
	spares.Lock()
	defer spares.Unlock()
	i := slices.IndexFunc(spares.list, func(s spare) bool { return s.kind == kind })
	if i < 0 {
		return nil
	}
	db := spares.list[i].db
	spares.list = slices.Delete(spares.list, i, i+1)
	return db
}

func keepSpare(s spare) {
	spares.Lock()
	defer spares.Unlock()
	if spares.list = append(spares.list, s); len(spares.list) > maxSpares {
		spares.list[0].db.Close()
		spares.list = spares.list[1:]
	}
}

// subscribe connects to the destination "example" until the test ends.
func subscribe(t *testing.T, server *rig.Server, filter string) *rig.Client {
	t.Helper()
	client, err := server.Subscribe("example", filter)
	must(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

// changes is rig.Lines without what differs between servers: BEGIN and END,
// and the statement text that MariaDB logs beside rows.
func changes(entries []rig.Entry) []string {
	return rig.Lines(slices.DeleteFunc(slices.Clone(entries), func(e rig.Entry) bool {
		return e.Change == nil || e.Change.IsDdl == nil
	})...)
}

// drain gets and acks entries until they hold at least n changes and no row awaits its END.
// With filter.transaction.entry, use Collect.
func drain(t *testing.T, client *rig.Client, n int) []string {
	t.Helper()
	entries, err := client.Collect(func(entries []rig.Entry) bool {
		return len(changes(entries)) >= n && (n == 0 || endsTransaction(entries[len(entries)-1]))
	})
	if err != nil {
		t.Fatalf("waiting for %d changes: %v; got:\n%s", n, err, strings.Join(rig.Lines(entries...), "\n"))
	}
	return changes(entries)
}

func endsTransaction(e rig.Entry) bool { return e.End != nil || e.Change.GetIsDdl() }

// expect checks the next changes, such as "INSERT shop.t id=1 name=x", and acks them.
func expect(t *testing.T, client *rig.Client, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, drain(t, client, len(want))); diff != "" {
		t.Fatalf("changes (-want +got):\n%s", diff)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}
