package e2e

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/canal-server/canal-server/test/mysqld"
)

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

// gtidDatabase is database with GTIDs on.
func gtidDatabase(t *testing.T) *mysqld.Server {
	return database(t, mysqld.Options{Flags: mysqld.GTIDFlags(mysqld.Default())})
}

const createShop = "CREATE DATABASE shop; CREATE TABLE shop.t (id INT PRIMARY KEY); CREATE TABLE shop.u (id INT PRIMARY KEY)"

// shop is a database with two tables that have only an id.
func shop(t *testing.T) *mysqld.Server {
	db := database(t, mysqld.Options{})
	must(t, db.Exec(createShop))
	return db
}

func insert(t *testing.T, db *mysqld.Server, table string, ids ...int) {
	t.Helper()
	for _, id := range ids {
		must(t, db.Exec(fmt.Sprintf("INSERT INTO shop.%s VALUES (%d)", table, id)))
	}
}

func inserted(table string, ids ...int) (lines []string) {
	for _, id := range ids {
		lines = append(lines, fmt.Sprintf("INSERT shop.%s id=%d", table, id))
	}
	return lines
}
