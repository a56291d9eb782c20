package source

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/test/mysqld"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A server that is told to end a dump signs off just as it does at the end of its binlog.
func TestScanTellsTheEndFromAnInterruption(t *testing.T) {
	for _, version := range mysqld.Versions() {
		t.Run(string(version), func(t *testing.T) {
			testScan(t, mysqld.ForTest(t, mysqld.Options{Version: version, Flags: mysqld.ReplicaFlags(version, 1, true)}))
		})
	}
}

func testScan(t *testing.T, db *mysqld.Server) {
	server, err := Identify(t.Context(), Options{Address: db.Addr, User: mysqld.User, Password: mysqld.Password, Timeout: 30 * time.Second, ByGTID: true})
	must(t, err)
	start, err := server.End(t.Context())
	must(t, err)
	// More than the sockets hold.
	must(t, db.Exec("CREATE DATABASE d; CREATE TABLE d.t (v LONGTEXT);"+strings.Repeat("INSERT INTO d.t VALUES (REPEAT('x', 1000000));", 30)))

	end, err := server.First(t.Context(), Start{})
	must(t, err)
	for _, from := range []change.Boundary{{Position: start}, {Position: end.Position}, {GTID: end.GTID}, end.Boundary} {
		for _, err := range server.Scan(t.Context(), from) {
			must(t, err)
		}
	}

	interrupted := false
	for _, err = range server.Scan(t.Context(), change.Boundary{Position: start}) {
		if !interrupted {
			dumps, err := db.Query("SELECT MAX(id) FROM information_schema.processlist WHERE command = 'Binlog Dump'")
			must(t, err)
			must(t, db.Exec("KILL QUERY "+dumps[0][0]))
			interrupted = true
		}
	}
	if err == nil || errors.Is(err, ErrPurged) {
		t.Errorf("got %v, want an error that is retried", err)
	}
}
