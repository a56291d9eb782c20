package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/canal-server/canal-server/test/rig"
)

// The times are only reported, since they depend on the machine.
func TestHeavyTenThousandTables(t *testing.T) {
	const tables, alters = 10_000, 200
	const columns = `(id BIGINT PRIMARY KEY, customer BIGINT, status TINYINT, total DECIMAL(11,2), note VARCHAR(200), address VARCHAR(200),
		phone VARCHAR(20), flags INT, created DATETIME, changed TIMESTAMP NULL) ENGINE = BLACKHOLE`
	db := heavyDatabase(t)
	forEach := func(from, to int, statement string) {
		var script strings.Builder
		for i := from; i < to; i++ {
			fmt.Fprintf(&script, statement+";", i)
		}
		must(t, db.Exec(script.String()))
	}
	// timeDDL is the time from launch until a backlog of DDL has been delivered, less that of a launch.
	timeDDL := func(server *rig.Server, column string) time.Duration {
		must(t, server.Stop())
		forEach(0, alters, "ALTER TABLE shop.t%d ADD "+column+" INT")
		must(t, server.Start())
		client := subscribe(t, server, "")
		began := time.Now()
		drain(t, client, alters)
		defer expectNothing(t, client)
		return time.Since(began) / alters
	}
	forEach(0, alters, "CREATE TABLE shop.t%d "+columns)
	t.Logf("one DDL statement with %d tables: %s", alters, timeDDL(rig.ForTest(t, rig.Example(db)), "a"))
	forEach(alters, tables, "CREATE TABLE shop.t%d "+columns)

	began := time.Now()
	server := rig.ForTest(t, rig.Example(db, "canal.instance.filter.query.dml=true"))
	t.Logf("serving on a first start after %s", time.Since(began))
	forEach(0, tables, "INSERT INTO shop.t%d (id) VALUES (1)")
	client := subscribe(t, server, "")
	drain(t, client, tables)
	if expectNothing(t, client); peakMemory(t, server) > 128<<20 {
		t.Error("it took over 128 MiB")
	}
	t.Logf("one DDL statement with %d tables: %s", tables, timeDDL(server, "b"))

	must(t, server.Stop())
	insert(t, db, "t", 1)
	began = time.Now()
	must(t, server.Start())
	expect(t, subscribe(t, server, ""), inserted("t", 1)...)
	t.Logf("first row from saved state after %s", time.Since(began))
}
