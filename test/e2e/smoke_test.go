package e2e

import (
	"testing"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

func TestFirstStartDeliversOnlyNewChanges(t *testing.T) {
	t.Parallel()
	db := database(t, mysqld.Options{})
	must(t, db.Exec("CREATE DATABASE shop; CREATE TABLE shop.t (id INT PRIMARY KEY, name TEXT); INSERT INTO shop.t VALUES (1, 'old')"))
	server := rig.ForTest(t, rig.Example(db))
	client := subscribe(t, server, "")

	must(t, db.Exec("INSERT INTO shop.t VALUES (2, 'x'); UPDATE shop.t SET name = NULL WHERE id = 1; TRUNCATE shop.t"))
	expect(t, client,
		"INSERT shop.t id=2 name=x",
		"UPDATE shop.t id=1 name=old -> id=1 name=NULL",
		"TRUNCATE shop.t: TRUNCATE shop.t")
	must(t, server.Stop())
}
