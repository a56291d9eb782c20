package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

func subscribeTo(t *testing.T, server *rig.Server, name, filter string) (client *rig.Client) {
	t.Helper()
	eventually(t, name+" is served", func() bool {
		client, _ = server.Subscribe(name, filter)
		return client != nil
	})
	t.Cleanup(func() { client.Close() })
	return client
}

// awaitOneDump keeps the binlog moving, since the database finds a closed connection only when it writes to it.
func awaitOneDump(t *testing.T, db *mysqld.Server) {
	t.Helper()
	eventually(t, "there is one binlog connection", func() bool {
		must(t, db.Exec("FLUSH BINARY LOGS"))
		dumps, err := db.Query("SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'")
		must(t, err)
		return len(dumps) == 1
	})
}

func writeSubscription(t *testing.T, server *rig.Server, name string, settings ...string) {
	must(t, server.WriteLines("conf/example/instance@"+name+".properties", settings...))
}

func TestNamedSubscriptionsAreIndependent(t *testing.T) {
	t.Parallel()
	db, kafka := shop(t), newKafka(t)
	server := rig.ForTest(t, rig.Example(db, "canal.instance.subscriptions=billing,search,lake", "canal.instance.mysql.slaveId=77"))
	writeSubscription(t, server, "search", "canal.instance.filter.regex=shop.u")
	writeSubscription(t, server, "lake", kafka.settings("canal.instance.filter.regex=shop.t", "canal.instance.filter.query.dml=true")...)
	must(t, server.Restart())
	first, billing, search := subscribe(t, server, ""), subscribeTo(t, server, "example@billing", "shop.t"), subscribeTo(t, server, "example@search", "")
	_, err := server.Subscribe("example@biling", "")
	mustMention(t, fmt.Sprint(err), "declare it in canal.instance.subscriptions")

	insert(t, db, "t", 1)
	insert(t, db, "u", 2)
	expect(t, first, slices.Concat(inserted("t", 1), inserted("u", 2))...)
	expect(t, search, inserted("u", 2)...)
	kafka.expectIDs(t, 1, "1")
	expectNothing(t, first)
	awaitOneDump(t, db)

	must(t, server.Restart())
	insert(t, db, "t", 3)
	first, billing = subscribe(t, server, ""), subscribeTo(t, server, billing.Destination, "")
	expect(t, first, inserted("t", 3)...)
	expect(t, billing, inserted("t", 1, 3)...)
	awaitOneDump(t, db)

	output, err := server.Run("", "snapshot", "--no-wait", "example@billing", "shop.t")
	if err != nil {
		t.Fatal(output)
	}
	expectQueried(t, billing, inserted("t", 1, 3)...)
	expectNothing(t, first)
	output, _ = server.Run("", "status")
	mustMention(t, output, "example@billing", "example@lake")
	output, _ = server.Run("", "check")
	mustMention(t, output, "example@search")
}

func TestASubscriptionGetsNothingThatItsDestinationWithholds(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db, "canal.instance.subscriptions=odd,free", "canal.instance.filter.where=shop.t: id > 2"))
	const odd = "canal.instance.filter.where=shop.t: id IN (1, 3)"
	writeSubscription(t, server, "odd", odd)
	writeSubscription(t, server, "free", odd, "canal.instance.filter.inherit=false")
	must(t, server.Restart())
	held, free := subscribeTo(t, server, "example@odd", ""), subscribeTo(t, server, "example@free", "")
	for id := range 4 {
		insert(t, db, "t", id+1)
	}
	expect(t, held, inserted("t", 3)...)
	expect(t, free, inserted("t", 1, 3)...)
	expectNothing(t, held)
}

func TestCommandsActOnOneSubscription(t *testing.T) {
	t.Parallel()
	db := shop(t)
	options := rig.Example(db, "canal.instance.subscriptions=billing")
	options.Settings = []string{"canal.auto.scan=true", "canal.auto.scan.interval=1"}
	server := rig.ForTest(t, options)
	first, billing := subscribe(t, server, ""), subscribeTo(t, server, "example@billing", "")
	start := binlogEnd(t, db)

	says(t, server, "", "pause", "example@billing")
	insert(t, db, "t", 1)
	expect(t, first, inserted("t", 1)...)
	expectNothing(t, billing)
	says(t, server, "INSERT shop.t id=1", "tail", "example@billing", "--from", "cursor", "-n", "1")
	says(t, server, "", "resume", "example@billing")
	expect(t, billing, inserted("t", 1)...)
	expectNothing(t, billing)
	fails(t, server, "no one transaction has halted", "skip", "example@billing")
	fails(t, server, "example@biling", "pause", "example@biling")

	must(t, server.Stop())
	says(t, server, "Done", "rewind", "example@billing", "--to", fmt.Sprint(start.file, ":", start.offset))
	fails(t, server, "is not among", "rewind", "example@biling", "--to", "latest")
	must(t, server.Start())
	expectAndLeave(t, server, "example@billing", inserted("t", 1)...)
	expectNothing(t, subscribe(t, server, ""))

	must(t, server.WriteDestination(rig.Example(db, "canal.instance.subscriptions=search").Destinations[0]))
	search := subscribeTo(t, server, "example@search", "")
	_, err := server.Subscribe("example@billing", "")
	mustMention(t, fmt.Sprint(err), "no subscription of that name")
	insert(t, db, "t", 2)
	expect(t, search, inserted("t", 2)...)
	must(t, server.WriteDestination(options.Destinations[0]))
	expect(t, subscribeTo(t, server, "example@billing", ""), inserted("t", 2)...)
}

// Two MariaDB servers that were set up alike have the same id and the same GTIDs.
func TestSubscriptionWithAnotherSourceGetsThatOnesRows(t *testing.T) {
	t.Parallel()
	dbs := []*mysqld.Server{gtidDatabase(t), gtidDatabase(t)}
	var starts []string
	for i, db := range dbs {
		must(t, db.Exec(createShop))
		starts = append(starts, "canal.instance.master.gtid="+executedSet(t, db))
		insert(t, db, "t", i)
	}
	server, err := rig.New(rig.Example(dbs[0], "canal.instance.subscriptions=other", "canal.instance.gtidon=true", starts[0]))
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	writeSubscription(t, server, "other", "canal.instance.master.address="+dbs[1].Addr, starts[1])
	must(t, server.Start())
	for i, name := range []string{"example", "example@other"} {
		expect(t, subscribeTo(t, server, name, ""), inserted("t", i)...)
	}
}

func TestClientIDsShareAConnection(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db))
	first, second := subscribe(t, server, ""), subscribe(t, server, "")
	second.ID = "7"
	must(t, second.Subscribe(""))
	insert(t, db, "t", 1)
	expect(t, first, inserted("t", 1)...)
	expect(t, second, inserted("t", 1)...)
	awaitOneDump(t, db)
}

func TestStalledSubscriptionIsLeftBehindAndCatchesUp(t *testing.T) {
	t.Parallel()
	for _, byGTID := range []bool{false, true} {
		t.Run(fmt.Sprint("gtid=", byGTID), func(t *testing.T) {
			db := gtidDatabase(t)
			must(t, db.Exec(createShop+"; CREATE TABLE shop.wide (id INT PRIMARY KEY, filler MEDIUMTEXT)"))
			server := rig.ForTest(t, rig.Example(db, "canal.instance.subscriptions=fast,stalled", "canal.instance.mysql.slaveId=77",
				"canal.instance.filter.black.field=shop.wide:filler", fmt.Sprint("canal.instance.gtidon=", byGTID)))
			clients := []*rig.Client{subscribe(t, server, ""), subscribeTo(t, server, "example@fast", ""), subscribeTo(t, server, "example@stalled", "")}
			var want []string
			for id := 0; id < 160; id += 4 { // 24 MiB, three times the shared window
				must(t, db.Exec(fmt.Sprintf("SET @s = REPEAT('x', 150000); INSERT INTO shop.wide VALUES (%d, @s), (%d, @s), (%d, @s), (%d, @s)", id, id+1, id+2, id+3)))
				want = append(want, inserted("wide", id, id+1, id+2, id+3)...)
			}
			var reading sync.WaitGroup
			for _, client := range clients[:2] {
				reading.Go(func() { t.Run(client.Destination, func(t *testing.T) { expect(t, client, want...) }) })
			}
			reading.Wait()
			expect(t, clients[2], want...)
			mustMention(t, server.Log(), "will catch up on a binlog connection of its own")
			awaitOneDump(t, db)
			insert(t, db, "t", 1)
			for _, client := range clients {
				expect(t, client, inserted("t", 1)...)
			}
			if strings.Contains(server.Log(), "another replica connected") {
				t.Error("two connections used one replica id")
			}
		})
	}
}

func TestClusterKeepsSubscriptionsWithTheirDestination(t *testing.T) {
	t.Parallel()
	db, e := shop(t), newEnsemble(t)
	options := rig.Example(db, "canal.instance.subscriptions=billing,search")
	first := e.join(options)
	billing := subscribeTo(t, first, "example@billing", "")
	second := e.join(options)
	together := func(server *rig.Server) {
		eventually(t, "all are active on "+server.Addr, func() bool {
			return !slices.ContainsFunc([]string{"", "@billing", "@search"}, func(name string) bool {
				return !strings.Contains(e.read(exampleNode+name+"/running"), server.Addr)
			})
		})
	}
	insert(t, db, "t", 1)
	expect(t, billing, inserted("t", 1)...)
	end := fmt.Sprintf(`"position":%d,`, binlogEnd(t, db).offset)
	eventually(t, "billing's cursor is saved", func() bool { return strings.Contains(e.read(exampleNode+"@billing/1001/cursor"), end) })
	together(first)

	e.write(runningNode, `{"active":false}`)
	together(second)
	insert(t, db, "t", 2)
	expect(t, subscribeTo(t, second, "example@billing", ""), inserted("t", 2)...)
	expect(t, subscribeTo(t, second, "example@search", ""), inserted("t", 1, 2)...)
}
