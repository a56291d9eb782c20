package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/relay"
	"github.com/canal-server/canal-server/test/rig"
)

func startAt(p position) []string {
	return rig.StartAt(p.file, uint32(p.offset))
}

func metaPath(server *rig.Server) string { return filepath.Join(server.ConfDir, "example", "meta.dat") }

func TestConfiguredStarts(t *testing.T) {
	t.Parallel()
	db := gtidDatabase(t)
	must(t, db.Exec(createShop))
	insert(t, db, "t", 1)
	time.Sleep(1100 * time.Millisecond) // the binlog's clock has whole seconds
	moment, place := time.Now().Add(-50*time.Millisecond).Truncate(time.Second), binlogEnd(t, db)
	set := executedSet(t, db)
	insert(t, db, "t", 2)
	inside := position{place.file, binlogEnd(t, db).offset - 40}
	must(t, db.Exec("FLUSH BINARY LOGS"))
	insert(t, db, "t", 3)

	for name, c := range map[string]struct {
		settings []string
		want     []int
	}{
		"offset":               {startAt(place), []int{2, 3}},
		"inside a transaction": {startAt(inside), []int{2, 3}},
		"file":                 {[]string{"canal.instance.master.journal.name=" + binlogEnd(t, db).file}, []int{3}},
		"time":                 {[]string{fmt.Sprint("canal.instance.master.timestamp=", moment.UnixMilli())}, []int{2, 3}},
		"GTID set":             {[]string{"canal.instance.gtidon=true", "canal.instance.master.gtid=" + set}, []int{2, 3}},
		"offset, then by GTID": {append(startAt(place), "canal.instance.gtidon=true"), []int{2, 3}},
	} {
		t.Run(name, func(t *testing.T) {
			server := rig.ForTest(t, rig.Example(db, c.settings...))
			client := subscribe(t, server, "")
			expect(t, client, inserted("t", c.want...)...)
			expectNothing(t, client)

			must(t, server.Restart()) // the cursor now beats the settings
			expectNothing(t, subscribe(t, server, ""))
		})
	}
}

func TestRestartRepeatsOnlyWhatIsUnacked(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db))
	server.Kill() // before any client: the place of the first start must already be saved
	insert(t, db, "t", 1)
	must(t, server.Start())
	client := subscribe(t, server, "")
	expect(t, client, inserted("t", 1)...)

	insert(t, db, "t", 2)
	_, err := client.Get(0, rig.WaitForever)
	must(t, err)
	must(t, server.Restart())
	expect(t, subscribe(t, server, ""), inserted("t", 2)...)
}

func TestRestartInsideATransactionRepeatsAllOfIt(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db, "canal.instance.filter.transaction.entry=true", "canal.instance.filter.query.dml=true"))
	client := subscribe(t, server, "")
	must(t, db.Exec("BEGIN; INSERT INTO shop.t VALUES (1); INSERT INTO shop.t VALUES (2); COMMIT"))
	batch, err := client.Get(0, rig.WaitForever)
	must(t, err)
	must(t, client.Ack(batch.ID))
	_, err = client.Get(0, rig.WaitForever)
	must(t, err)
	must(t, server.Restart())

	client = subscribe(t, server, "")
	entries, err := client.Collect(func(entries []rig.Entry) bool { return len(entries) >= 2 })
	if must(t, err); strings.Join(rig.Lines(entries...), ",") != strings.Join(inserted("t", 1, 2), ",") {
		t.Fatalf("got %q", rig.Lines(entries...))
	}
	expectNothing(t, client)
	must(t, server.Restart())
	expectNothing(t, subscribe(t, server, ""))
}

// Canal's cursor is the start of the commit event that was acked last.
func TestResumesFromCanalsCursor(t *testing.T) {
	t.Parallel()
	db := shop(t)
	insert(t, db, "t", 1)
	events := newOracle(t, db).query("SHOW BINLOG EVENTS")
	commit := events[len(events)-1]
	insert(t, db, "u", 2)
	insert(t, db, "t", 3)

	server, err := rig.New(rig.Example(db))
	must(t, err)
	defer server.Close()
	_, port, _ := net.SplitHostPort(db.Addr)
	//nolint:misspell // Canal's spelling
	must(t, os.WriteFile(metaPath(server), fmt.Appendf(nil, `{"clientDatas":[{"clientIdentity":{"clientId":1001,"destination":"example","filter":"shop\\.t"},`+
		`"cursor":{"identity":{"slaveId":-1,"sourceAddress":{"address":"localhost","port":%s}},"postion":{"gtid":"","included":false,`+
		`"journalName":%q,"position":%s,"serverId":1,"timestamp":%d}}}],"destination":"example"}`, port, commit[0], commit[1], time.Now().UnixMilli()), 0o600))
	must(t, server.Start())
	expect(t, subscribe(t, server, ""), inserted("t", 3)...)
}

func purgeAll(t *testing.T, db *mysqld.Server) {
	must(t, db.Exec("FLUSH BINARY LOGS"))
	eventually(t, "the old binlog files are gone", func() bool {
		must(t, db.DisconnectUser())
		must(t, db.Exec("PURGE BINARY LOGS TO '"+binlogEnd(t, db).file+"'"))
		return len(newOracle(t, db).query("SHOW BINARY LOGS")) == 1
	})
}

func TestCursorFollowsFilteredTraffic(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db, `canal.instance.filter.regex=shop\\.t`, "canal.file.flush.period=20"))
	insert(t, db, "u", 1)
	must(t, db.Exec("FLUSH BINARY LOGS"))
	file := binlogEnd(t, db).file
	eventually(t, "the cursor is in the newest file", func() bool { return strings.Contains(readFile(t, metaPath(server)), file) })
}

func TestPurgedCursorHaltsUnlessAJumpIsAllowed(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db))
	subscribe(t, server, "")
	must(t, server.Stop())
	insert(t, db, "t", 1)
	purgeAll(t, db)

	must(t, server.Start())
	client := subscribe(t, server, "")
	insert(t, db, "t", 2)
	awaitLog(t, server, `halted: .*need mysql-bin.000001:\d+, but the source has mysql-bin.000002`)
	expectNothing(t, client)
	if healthy, report := server.Fetch("/healthz"); healthy || !strings.Contains(report, "binlog that is needed is gone") {
		t.Errorf("health is %s", report)
	}

	must(t, server.WriteDestination(rig.Destination{Name: "example", Source: db.Addr, Settings: []string{"canal.auto.reset.latest.pos.mode=true"}}))
	must(t, server.Restart())
	client = subscribe(t, server, "")
	insert(t, db, "t", 3)
	expect(t, client, inserted("t", 3)...)
	awaitLog(t, server, "the changes after mysql-bin.000001:.* are lost")
}

func TestResetBinlogIsNotTakenForTheOldOne(t *testing.T) {
	t.Parallel()
	db := gtidDatabase(t)
	must(t, db.Exec(createShop))
	options := rig.Example(db)
	options.Destinations = append(options.Destinations, rig.Destination{Name: "gtid", Source: db.Addr, Settings: []string{"canal.instance.gtidon=true"}})
	server := rig.ForTest(t, options)
	subscribe(t, server, "")
	must(t, server.Stop())
	time.Sleep(1100 * time.Millisecond) // files are told apart by the second in which they began
	must(t, db.DisconnectUser())
	must(t, db.ResetBinlog())
	insert(t, db, "t", 1, 2, 3, 4, 5)
	must(t, server.Start())
	awaitLog(t, server, "example.*halted: .*the binlog has been reset")
	awaitLog(t, server, "gtid.*halted: .*the binlog has been reset")
}

func rewindAsAdvised(t *testing.T, server *rig.Server) {
	t.Helper()
	runs(t, server, true, "y\n", "Done", "rewind", "example", "--to", regexp.MustCompile(`--to (\S+:4)`).FindStringSubmatch(server.Log())[1])
}

func TestABinlogThatLostItsEndIsNotFollowedByGTID(t *testing.T) {
	t.Parallel()
	onServers(t, "", func(t *testing.T, version mysqld.Version) {
		db := mysqld.ForTest(t, mysqld.Options{Version: version, Flags: mysqld.ReplicaFlags(version, 1, true)})
		must(t, db.Exec(createShop))
		server := rig.ForTest(t, rig.Example(db, byGTID))
		client := subscribe(t, server, "")
		file, synced, err := db.BinlogEnd()
		must(t, err)
		insert(t, db, "t", 1)
		expect(t, client, inserted("t", 1)...)
		expectNothing(t, client)
		must(t, server.Stop())
		db.Kill()
		must(t, os.Truncate(filepath.Join(db.DataDir(), file), int64(synced)))
		must(t, db.Restart())
		insert(t, db, "t", 2, 3) // the first of which may get the lost GTID

		must(t, server.Start())
		awaitLog(t, server, "halted: .*the source has lost transactions.* --to mysql-bin")
		rewindAsAdvised(t, server)
		expect(t, subscribe(t, server, ""), inserted("t", 2, 3)...)
	})
}

func TestARenamedBinlogHaltsAndLosesNothing(t *testing.T) {
	t.Parallel()
	options := mysqld.Options{DataDir: filepath.Join(t.TempDir(), "data"), Flags: []string{"--log-bin-index=logs.index"}}
	db := mysqld.ForTest(t, options)
	must(t, db.Exec(createShop))
	link := relay.ForTest(t, db.Addr)
	server := rig.ForTest(t, reading(link.Addr))
	client := subscribe(t, server, "")
	must(t, db.Stop())
	options.Flags = append(options.Flags, "--log-bin=bin")
	db = mysqld.ForTest(t, options)
	insert(t, db, "t", 1)
	link.Repoint(db.Addr)

	awaitLog(t, server, "halted: .*log_bin has been changed")
	expectNothing(t, client)
	rewindAsAdvised(t, server)
	expect(t, subscribe(t, server, ""), inserted("t", 1)...)
}
