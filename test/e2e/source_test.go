package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/relay"
	"github.com/canal-server/canal-server/test/rig"
)

const (
	byGTID       = "canal.instance.gtidon=true"
	impatient    = "canal.instance.network.soTimeout=1"
	smallRing    = "canal.instance.memory.buffer.size=256"
	withoutText  = "canal.instance.filter.query.dml=true"
	createBulk   = "CREATE TABLE shop.bulk (id INT, v LONGTEXT)"
	createDigits = "CREATE TABLE shop.digit (n INT); INSERT INTO shop.digit VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)"
)

func reading(addr string, settings ...string) rig.Options {
	return rig.Options{Destinations: []rig.Destination{{Name: "example", Source: addr, Settings: settings}}}
}

// bulkShop is the shop with GTIDs on, and with the tables that insertBulk needs.
func bulkShop(t *testing.T, version mysqld.Version, flags ...string) *mysqld.Server {
	db := database(t, mysqld.Options{Version: version, Flags: append(mysqld.ReplicaFlags(version, 1, true), flags...)})
	must(t, db.Exec(createShop+";"+createBulk+";"+createDigits))
	return db
}

// insertBulk writes one transaction of up to 10,000 rows, numbered from 0.
func insertBulk(t *testing.T, db *mysqld.Server, rows, size int) {
	t.Helper()
	must(t, db.Exec(fmt.Sprintf(`USE shop; INSERT INTO bulk SELECT id, REPEAT('x', %d) FROM
		(SELECT a.n * 1000 + b.n * 100 + c.n * 10 + d.n AS id FROM digit a, digit b, digit c, digit d) ids WHERE id < %d ORDER BY id`, size, rows)))
}

// expectBulk checks that the rows of insertBulk come once each, and keeps none of them.
func expectBulk(t *testing.T, client *rig.Client, rows, size int) {
	t.Helper()
	for next, ended := 0, false; next < rows || !ended; {
		entries, err := client.Collect(func(entries []rig.Entry) bool { return len(entries) > 0 })
		must(t, err)
		for _, e := range entries {
			for _, row := range e.Change.GetRowDatas() {
				if id, value := row.AfterColumns[0].GetValue(), row.AfterColumns[1].GetValue(); id != strconv.Itoa(next) || len(value) != size {
					t.Fatalf("got row %s with %d bytes, want %d with %d", id, len(value), next, size)
				}
				next++
			}
			ended = e.End != nil
		}
	}
}

func awaitBackPressure(t *testing.T, server *rig.Server) {
	t.Helper()
	const series = `canal_instance_sink_blocking_time{destination="example"}`
	before := metric(t, server, series)
	eventually(t, "the reader waits for room", func() bool { return metric(t, server, series) > before+100 })
}

func TestSilentLinkIsGivenUpButAnIdleOneIsNot(t *testing.T) {
	t.Parallel()
	onServers(t, "", func(t *testing.T, version mysqld.Version) {
		db := bulkShop(t, version)
		link := relay.ForTest(t, db.Addr)
		server := rig.ForTest(t, reading(link.Addr, impatient))
		client := subscribe(t, server, "")
		insert(t, db, "t", 1)
		expect(t, client, inserted("t", 1)...)
		time.Sleep(1500 * time.Millisecond)
		if lag := metric(t, server, `canal_lag_seconds{destination="example"}`); lag != 0 || strings.Contains(server.Log(), "will reconnect") {
			t.Fatalf("an idle source was given up, or has a lag of %v", lag)
		}

		resume := link.Stall()
		insert(t, db, "t", 2)
		awaitLog(t, server, "silent for 1s")
		expectReport(t, server, http.StatusServiceUnavailable, "no answer in 1s")
		resume()
		expect(t, client, inserted("t", 2)...)
	})
}

func TestSourceRestarts(t *testing.T) {
	t.Parallel()
	onServers(t, "", func(t *testing.T, version mysqld.Version) {
		db := bulkShop(t, version)
		server := rig.ForTest(t, rig.Example(db))
		client := subscribe(t, server, "")
		for id, stop := range []func(){func() { must(t, db.Stop()) }, db.Kill} {
			stop()
			must(t, db.Restart())
			insert(t, db, "t", id)
			expect(t, client, inserted("t", id)...)
		}
		if strings.Contains(server.Log(), "will reconnect: EOF") {
			t.Error("the log does not say why the connection ended")
		}
	})
}

func TestReconnectInsideATransactionRepeatsNothing(t *testing.T) {
	t.Parallel()
	onServers(t, "", func(t *testing.T, version mysqld.Version) {
		const rows, size = 2000, 10_000 // more than the sockets hold
		for name, settings := range map[string][]string{"by offset": nil, "by GTID": {byGTID}} {
			t.Run(name, func(t *testing.T) {
				db := bulkShop(t, version)
				link := relay.ForTest(t, db.Addr)
				server := rig.ForTest(t, reading(link.Addr, append(settings, smallRing)...))
				client := subscribe(t, server, "")

				link.CutAfter(rows * size / 2)
				insertBulk(t, db, rows, size)
				expectBulk(t, client, rows, size)

				insertBulk(t, db, rows, size)
				awaitBackPressure(t, server)
				must(t, db.DisconnectUser())
				expectBulk(t, client, rows, size)
				awaitLog(t, server, "(?s)will reconnect.*will reconnect")
				expectNothing(t, client)
			})
		}
	})
}

func TestBackPressureOutlastsTheTimeouts(t *testing.T) {
	t.Parallel()
	onServers(t, "", func(t *testing.T, version mysqld.Version) {
		const rows, size = 2000, 10_000
		db := bulkShop(t, version, "--net-write-timeout=1")
		server := rig.ForTest(t, rig.Example(db, smallRing, impatient))
		insertBulk(t, db, rows, size)
		awaitBackPressure(t, server)
		time.Sleep(2 * time.Second)
		if expectBulk(t, subscribe(t, server, ""), rows, size); strings.Contains(server.Log(), "will reconnect") {
			t.Error("the connection was dropped")
		}
	})
}

func TestReplicaIDClashEnds(t *testing.T) {
	t.Parallel()
	onServers(t, "", func(t *testing.T, version mysqld.Version) {
		db := bulkShop(t, version)
		options := rig.Example(db, "canal.instance.mysql.slaveId=1234")
		servers := []*rig.Server{rig.ForTest(t, options), rig.ForTest(t, options)}
		awaitLog(t, servers[0], "another replica connected with our id")
		insert(t, db, "t", 1)
		for _, server := range servers {
			expect(t, subscribe(t, server, ""), inserted("t", 1)...)
		}
		if strings.Contains(servers[1].Log(), "WARN") {
			t.Error("the second was evicted in its turn")
		}
	})
}

// replicated returns a primary with the shop, and its replica, whose files and offsets differ.
func replicated(t *testing.T, version mysqld.Version, gtid bool, replicaFlags ...string) (primary, replica *mysqld.Server) {
	primary = mysqld.ForTest(t, mysqld.Options{Version: version, Flags: mysqld.ReplicaFlags(version, 1, gtid)})
	replica = mysqld.ForTest(t, mysqld.Options{Version: version, Flags: append(mysqld.ReplicaFlags(version, 2, gtid), replicaFlags...)})
	must(t, replica.Exec("FLUSH BINARY LOGS; FLUSH BINARY LOGS"))
	must(t, replica.Follow(primary))
	must(t, primary.Exec(createShop))
	return primary, replica
}

func promote(t *testing.T, replica, primary *mysqld.Server) {
	must(t, replica.CatchUp(primary))
	must(t, replica.Promote())
}

// A failover's changes are in three parts, each with DDL that cannot be undone.
// In the first, all within one second, some statements change nothing and some run twice.
var (
	readFromPrimary = changeScript{
		`USE shop; SET timestamp = UNIX_TIMESTAMP();
		INSERT INTO same VALUES ('a0', 'b0'); ALTER TABLE same MODIFY a CHAR(2) FIRST; ALTER TABLE same MODIFY b CHAR(2) FIRST; ALTER TABLE same MODIFY a CHAR(2) FIRST;
		INSERT INTO u VALUES (1); CREATE TABLE twin LIKE u; RENAME TABLE u TO old, twin TO u; DROP TABLE old;
		INSERT INTO gone VALUES (1); DROP TABLE gone; INSERT INTO w VALUES ('a1', 'b1', 'c1');
		ALTER TABLE w DROP a; INSERT INTO w VALUES ('b2', 'c2'); ALTER TABLE w ADD a CHAR(2); ALTER TABLE w DROP a`,
		[]string{"INSERT shop.same a=a0 b=b0", "INSERT shop.u id=1", "INSERT shop.gone id=1", "INSERT shop.w a=a1 b=b1 c=c1", "INSERT shop.w b=b2 c=c2"},
	}
	unreadOnPrimary = changeScript{
		"USE shop; INSERT INTO w VALUES ('b3', 'c3'); ALTER TABLE w MODIFY c CHAR(2) FIRST; INSERT INTO w VALUES ('c4', 'b4')",
		[]string{"INSERT shop.w b=b3 c=c3", "INSERT shop.w c=c4 b=b4"},
	}
	onlyOnReplica = changeScript{
		"USE shop; ALTER TABLE w DROP c, ADD d CHAR(2); INSERT INTO w VALUES ('b5', 'd5')",
		[]string{"INSERT shop.w b=b5 d=d5"},
	}
)

type changeScript struct {
	sql  string
	rows []string
}

func TestFailover(t *testing.T) {
	t.Parallel()
	onServers(t, "", func(t *testing.T, version mysqld.Version) {
		const fallback = 2
		standby := []string{
			"canal.instance.detecting.enable=true", "canal.instance.detecting.heartbeatHaEnable=true",
			"canal.instance.detecting.interval.time=1", "canal.instance.detecting.retry.threshold=1",
		}
		for name, c := range map[string]struct{ gtid, standby bool }{
			"by GTID":              {gtid: true},
			"by time":              {},
			"to a standby by time": {standby: true},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				primary, replica := replicated(t, version, c.gtid)
				must(t, primary.Exec("CREATE TABLE shop.gone (id INT); CREATE TABLE shop.same (a CHAR(2), b CHAR(2));"+
					"CREATE TABLE shop.w (a CHAR(2), b CHAR(2), c CHAR(2))"))
				link := relay.ForTest(t, primary.Addr)
				settings := []string{rowsOnly, fmt.Sprint("canal.instance.gtidon=", c.gtid), fmt.Sprint("canal.instance.fallbackIntervalInSeconds=", fallback)}
				if c.standby {
					settings = append(slices.Concat(settings, standby), "canal.instance.standby.address="+replica.Addr)
				}
				server := rig.ForTest(t, reading(link.Addr, settings...))
				client := subscribe(t, server, "")
				want := slices.Concat(unreadOnPrimary.rows, onlyOnReplica.rows)
				if !c.gtid {
					want = slices.Concat(readFromPrimary.rows, want)
					time.Sleep((fallback + 1) * time.Second) // the window then begins after the first start
				}
				must(t, primary.Exec(readFromPrimary.sql))
				expect(t, client, readFromPrimary.rows...)

				resume := link.Stall()
				must(t, primary.Exec(unreadOnPrimary.sql))
				promote(t, replica, primary)
				must(t, replica.Exec(onlyOnReplica.sql))
				if !c.standby {
					link.Repoint(replica.Addr)
					resume()
				}
				expect(t, client, want...)
				expectNothing(t, client)

				if c.standby { // the old primary is back, and must not be returned to
					resume()
				}
				must(t, server.Restart())
				insert(t, replica, "t", 6)
				expect(t, subscribe(t, server, ""), inserted("t", 6)...)
			})
		}
	})
}

func TestFailoverDuringAReplayGoesNoFurtherBack(t *testing.T) {
	t.Parallel()
	onServers(t, "", func(t *testing.T, version mysqld.Version) {
		primary, replica := replicated(t, version, false)
		must(t, primary.Exec("CREATE TABLE shop.w (a CHAR(2), b CHAR(2))"))
		link := relay.ForTest(t, primary.Addr)
		server := rig.ForTest(t, reading(link.Addr, rowsOnly, withoutText, "canal.instance.fallbackIntervalInSeconds=60"))
		client := subscribe(t, server, "")
		now := time.Now().Unix()
		must(t, primary.Exec(fmt.Sprintf(`SET timestamp = %d; INSERT INTO shop.w VALUES ('a1', 'b1'); ALTER TABLE shop.w DROP a;
		SET timestamp = %d; INSERT INTO shop.w VALUES ('b2'); ALTER TABLE shop.w DROP b, ADD c CHAR(2);
		SET timestamp = %d; INSERT INTO shop.w VALUES ('c3')`, now+100, now+130, now+180)))
		expect(t, client, "INSERT shop.w a=a1 b=b1", "INSERT shop.w b=b2", "INSERT shop.w c=c3")
		promote(t, replica, primary)
		expectNothing(t, client)
		link.Repoint(replica.Addr)
		_, err := client.Get(0, rig.WaitForever) // the replay has begun, and none of it is acked
		must(t, err)
		must(t, server.Stop())

		link.Repoint(primary.Addr)
		must(t, server.Start())
		expect(t, subscribe(t, server, ""), "INSERT shop.w b=b2", "INSERT shop.w c=c3")
	})
}

func TestFailoverHaltsAtAReplicaThatLacksTheBinlog(t *testing.T) {
	t.Parallel()
	onServers(t, "", func(t *testing.T, version mysqld.Version) {
		for name, c := range map[string]struct {
			flags []string
			purge bool
			// causes are by offset and by GTID.
			causes [2]string
		}{
			"it starts too late":           {purge: true, causes: [2]string{"but the oldest file", "need everything after"}},
			"it logs only its own changes": {flags: []string{"--log-slave-updates=OFF"}, causes: [2]string{"log_replica_updates", "need everything after"}},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				primary, replica := replicated(t, version, true, c.flags...)
				link := relay.ForTest(t, primary.Addr)
				time.Sleep(time.Second) // the binlog's clock has whole seconds
				const noFallback = "canal.instance.fallbackIntervalInSeconds=0"
				servers := []*rig.Server{rig.ForTest(t, reading(link.Addr, noFallback)), rig.ForTest(t, reading(link.Addr, byGTID))}
				resume := link.Stall()
				insert(t, primary, "t", 1)
				if promote(t, replica, primary); c.purge {
					time.Sleep(time.Second)
					purgeAll(t, replica)
				}
				insert(t, replica, "t", 2)
				link.Repoint(replica.Addr)
				resume()
				for i, server := range servers {
					awaitLog(t, server, "halted: .*"+c.causes[i])
					expectNothing(t, subscribe(t, server, ""))
				}
			})
		}
	})
}

var heavy = flag.Bool("heavy", false, "also run the tests that need gigabytes")

// heavyDatabase keeps shop.bulk's rows only in its binlog.
func heavyDatabase(t *testing.T) *mysqld.Server {
	if !*heavy {
		t.Skip("it needs gigabytes of disk or memory; run it with -heavy")
	}
	db := mysqld.ForTest(t, mysqld.Options{Flags: mysqld.ReplicaFlags(mysqld.Default(), 1, true)})
	if db.Version == mysqld.MariaDB {
		must(t, db.Exec("INSTALL SONAME 'ha_blackhole'"))
	}
	must(t, db.Exec(createShop+";"+createDigits+";"+createBulk+" ENGINE = BLACKHOLE"))
	return db
}

func TestHeavyTransactionWithAStalledConsumer(t *testing.T) {
	const rows, size = 8192, 128 << 10
	db := heavyDatabase(t)
	server := rig.ForTest(t, rig.Example(db))
	client := subscribe(t, server, "")
	insertBulk(t, db, rows, size)
	awaitBackPressure(t, server)
	time.Sleep(5 * time.Second)
	if expectBulk(t, client, rows, size); peakMemory(t, server) > 128<<20 {
		t.Error("a transaction of 1 GiB took over 128 MiB")
	}
}

func TestHeavyRow(t *testing.T) {
	const size = 100 << 20
	db := heavyDatabase(t)
	server := rig.ForTest(t, rig.Example(db))
	insertBulk(t, db, 1, size)
	if expectBulk(t, subscribe(t, server, ""), 1, size); peakMemory(t, server) > 5*size {
		t.Error("a row took over five times its size")
	}
}

// A file ends with the transaction that takes it over its size, so a restart past 4 GiB is inside that or just after it.
func TestHeavyBinlogFile(t *testing.T) {
	const rows, size = 4500, 1_000_000
	db := heavyDatabase(t)
	servers := []*rig.Server{rig.ForTest(t, rig.Example(db, withoutText)), rig.ForTest(t, rig.Example(db, withoutText, byGTID))}
	insertBulk(t, db, rows, size)
	insert(t, db, "t", 1)
	for _, server := range servers {
		client := subscribe(t, server, "")
		ackUntil(t, client, func(e rig.Entry) bool { return e.Header.GetLogfileOffset() > 1<<32 })
		must(t, server.Restart())

		client = subscribe(t, server, "")
		var received int
		ackUntil(t, client, func(e rig.Entry) bool {
			received += len(e.Change.GetRowDatas())
			return e.End != nil
		})
		peakMemory(t, server)
		must(t, server.Stop())
		cursor := regexp.MustCompile(`"position":(\d+)`).FindStringSubmatch(readFile(t, metaPath(server)))[1]
		if offset, _ := strconv.ParseInt(cursor, 10, 64); received != rows || offset < rows*size {
			t.Fatalf("got %d rows, and the cursor is at %s", received, cursor)
		}

		must(t, server.Start())
		expect(t, subscribe(t, server, ""), inserted("t", 1)...)
		peakMemory(t, server)
	}
}

// ackUntil acks entries one by one up to the last, and leaves the next outstanding, which keeps the cursor from following a rotation.
func ackUntil(t *testing.T, client *rig.Client, last func(rig.Entry) bool) {
	batch, err := client.Get(0, rig.WaitForever)
	must(t, err)
	for done := false; !done; {
		next, err := client.Get(0, rig.WaitForever)
		must(t, err)
		must(t, client.Ack(batch.ID))
		done, batch = last(batch.Entries[0]), next
	}
	_, err = client.Get(0, rig.NoWait) // its reply shows that the ack was handled
	must(t, err)
}
