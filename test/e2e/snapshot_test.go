package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/relay"
	"github.com/canal-server/canal-server/test/rig"
)

// snapshotted is a server on a database d, and its consumer.
type snapshotted struct {
	*rig.Server
	t      *testing.T
	db     *mysqld.Server
	client *rig.Client
}

func newSnapshotted(t *testing.T, setup string, settings ...string) *snapshotted {
	t.Parallel()
	return snapshottedOn(t, database(t, mysqld.Options{}), setup, settings...)
}

func snapshottedOn(t *testing.T, db *mysqld.Server, setup string, settings ...string) *snapshotted {
	server, client := serveDatabaseD(t, db, setup, settings...)
	return &snapshotted{server, t, db, client}
}

// numbered makes a table whose ids count from 1.
func numbered(table, columns string, rows int) string {
	values := make([]string, rows)
	for i := range values {
		values[i] = fmt.Sprintf("(%d)", i+1)
	}
	return fmt.Sprintf("CREATE TABLE %s (%s); INSERT INTO %[1]s (id) VALUES %[3]s;", table, columns, strings.Join(values, ","))
}

const keyed = "id INT PRIMARY KEY"

func (s *snapshotted) command(args ...string) string {
	s.t.Helper()
	output, err := s.Snapshot(s.t.Context(), append([]string{"example"}, args...)...)
	must(s.t, err)
	return output
}

// request returns the snapshot's id.
func (s *snapshotted) request(args ...string) string {
	s.t.Helper()
	return regexp.MustCompile(`\d{16}`).FindString(s.command(append(args, "--no-wait")...))
}

// watch runs the command in the background. The function that it returns waits for what that printed.
func (s *snapshotted) watch(args ...string) func() string {
	printed := make(chan string, 1)
	go func() {
		output, err := s.Snapshot(s.t.Context(), append([]string{"example"}, args...)...)
		printed <- fmt.Sprintf("%s\nfailed=%t", output, err != nil)
	}()
	return func() string { return <-printed }
}

func rowsIn(entries []rig.Entry) []string {
	return rig.Lines(slices.DeleteFunc(slices.Clone(entries), func(e rig.Entry) bool { return len(e.Change.GetRowDatas()) == 0 })...)
}

// atLeast takes rows of any kind.
func (s *snapshotted) atLeast(n int) []string {
	s.t.Helper()
	entries, err := s.client.Collect(func(entries []rig.Entry) bool { return len(rowsIn(entries)) >= n })
	must(s.t, err)
	return rowsIn(entries)
}

// rest takes rows until no snapshot is pending.
func (s *snapshotted) rest() []string {
	s.t.Helper()
	deadline := time.Now().Add(time.Minute)
	entries, err := s.client.Collect(func([]rig.Entry) bool {
		if time.Now().After(deadline) {
			s.t.Fatal("the snapshot does not end")
		}
		time.Sleep(20 * time.Millisecond)
		return strings.Count(s.command("--list"), "\n") == 1
	})
	must(s.t, err)
	return rowsIn(entries)
}

func (s *snapshotted) crash() {
	s.Kill()
	must(s.t, s.Start())
	s.client = subscribe(s.t, s.Server, "")
}

// awaitSaved waits until what the consumer has acked is on disk.
func (s *snapshotted) awaitSaved(rows int) {
	saved := regexp.MustCompile(fmt.Sprintf(`"rows":\s*%d\b`, rows))
	eventually(s.t, "the progress is saved", func() bool { return saved.MatchString(readFile(s.t, metaPath(s.Server))) })
}

func idRows(table string, first, last int) (lines []string) {
	for id := first; id <= last; id++ {
		lines = append(lines, fmt.Sprintf("INSERT d.%s id=%d", table, id))
	}
	return lines
}

func sameRows(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(want, got) {
		t.Fatalf("rows (-want +got):\n%s", cmp.Diff(want, got))
	}
}

func TestSnapshotCommand(t *testing.T) {
	s := newSnapshotted(t, numbered("a1", keyed, 2)+numbered("a2", keyed, 1)+numbered("b", keyed, 30)+"CREATE VIEW a3 AS SELECT 1")
	end := binlogEnd(t, s.db)

	outcome := s.watch("d.a?")
	entries, err := s.client.Collect(func(entries []rig.Entry) bool { return len(rowsIn(entries)) >= 3 })
	if must(t, err); slices.ContainsFunc(entries, func(e rig.Entry) bool { return !e.IsSnapshot() }) {
		t.Error("an entry is not marked as a snapshot's")
	}
	sameRows(t, rig.Lines(entries...), "INSERT d.a1 id=1", "INSERT d.a1 id=2", "INSERT d.a2 id=1")
	mustMention(t, outcome(), "2 tables", "done: 3 rows", "failed=false")

	s.request(`d\.a[2-9]`, "*.B", "--where", "id % 29 = 1 -- a comment")
	sameRows(t, s.rest(), "INSERT d.a2 id=1", "INSERT d.b id=1", "INSERT d.b id=30")

	began := time.Now()
	s.request("d.b", "--rate", "30")
	if sameRows(t, s.atLeast(30), idRows("b", 1, 30)...); time.Since(began) < 900*time.Millisecond {
		t.Errorf("30 rows took only %s", time.Since(began))
	}
	if now := binlogEnd(t, s.db); now != end {
		t.Errorf("the source was written to: its binlog grew from %v to %v", end, now)
	}
}

func TestSnapshotRefusals(t *testing.T) {
	s := newSnapshotted(t, numbered("a", keyed, 1)+numbered("secret", keyed, 1), "canal.instance.filter.black.regex=d.secret")
	for _, c := range [][]string{
		{"name tables to send", "example"},
		{"name tables to send", "example", "d.a", "--list"},
		{`no destination "other"`, "other", "d.a"},
		{"write schema.table", "example", "a"},
		{"matches no table", "example", "d.a", "d.typo"},
		{"matches no table", "example", "d.secret"},
		{"not a regular expression", "example", "d.(a"},
		{"cannot be negative", "example", "d.a", "--rate=-1"},
		{"no snapshot 7", "example", "--cancel", "7"},
		{"Unknown column 'typo'", "example", "d.a", "--where", "typo = 1"},
		{"does not work on d.a", "example", "d.a", "--where", "1) OR (1"},
		{"does not work on d.a", "example", "d.a", "--where", "0 UNION SELECT id FROM d.secret"},
		{"does not work on d.a", "example", "d.a", "--where", "1; DROP TABLE d.a"},
	} {
		if output, err := s.Snapshot(t.Context(), append(c[1:], "--no-wait")...); err == nil || !strings.Contains(output, c[0]) {
			t.Errorf("%q: got %q, want %q", c[1:], output, c[0])
		}
	}
	sameRows(t, s.rest())
	s.Kill()
	mustMention(t, s.watch("d.a")(), "no server is running", "start it", "failed=true")
}

func TestSnapshotListAndCancel(t *testing.T) {
	s := newSnapshotted(t, numbered("a", keyed, 500)+numbered("b", keyed, 1))
	outcome := s.watch("d.a", "--rate", "5")
	s.atLeast(1)
	second := s.request("d.b")
	lines := strings.Split(s.command("--list"), "\n")
	mustMention(t, lines[1], `d\.a`, "d.a")
	mustMention(t, lines[2], second, `d\.b`)

	must(t, s.db.Exec("INSERT INTO d.fence VALUES (1)"))
	eventually(t, "a live change has passed the snapshot", func() bool { return slices.Contains(s.atLeast(1), "INSERT d.fence n=1") })
	s.command("--cancel", strings.Fields(lines[1])[0])
	if rest := s.rest(); len(rest) > 400 || rest[len(rest)-1] != "INSERT d.b id=1" {
		t.Errorf("after the cancel came %q", rest)
	}
	mustMention(t, outcome(), "was cancelled", "failed=true")
}

func TestSnapshotWithASlowConditionLetsChangesPass(t *testing.T) {
	s := newSnapshotted(t, numbered("a", keyed, 150))
	s.request("d.a", "--where", "SLEEP(0.02) + id IN (1, 150)")
	sameRows(t, s.atLeast(1), "INSERT d.a id=1")
	must(t, s.db.Exec("INSERT INTO d.fence VALUES (1)"))
	sameRows(t, s.atLeast(2), "INSERT d.fence n=1", "INSERT d.a id=150")
}

func TestInitialSnapshotObeysFiltersAndRunsOnce(t *testing.T) {
	s := newSnapshotted(t, numbered("a", keyed+", card INT DEFAULT 7, n INT DEFAULT 8", 1)+numbered("b", keyed+", n INT DEFAULT 9", 100)+numbered("secret", keyed, 1),
		"canal.instance.snapshot=initial", "canal.instance.filter.black.regex=d.secret", "canal.instance.filter.black.field=d.a:card,d.b:id")
	sameRows(t, s.rest(), append([]string{"INSERT d.a id=1 n=8"}, slices.Repeat([]string{"INSERT d.b n=9"}, 100)...)...)
	must(t, s.Restart())
	s.client = subscribe(t, s.Server, "")
	sameRows(t, s.rest())
}

func TestSnapshotTestsARuleOnAColumnThatItWithholds(t *testing.T) {
	s := newSnapshotted(t, numbered("a", keyed+", state CHAR(4) DEFAULT 'live'", 3)+"UPDATE a SET state = 'test' WHERE id = 2;",
		"canal.instance.snapshot=initial", "canal.instance.filter.rules=exclude: d.a.state=test", "canal.instance.filter.black.columns=state")
	sameRows(t, s.rest(), "INSERT d.a id=1", "INSERT d.a id=3")
}

func TestSnapshotObeysAFilterThatChangesMeanwhile(t *testing.T) {
	s := newSnapshotted(t, numbered("a", keyed, 500)+numbered("b", keyed, 1))
	s.request("d.?", "--rate", "5")
	s.awaitSaved(len(s.atLeast(1)))
	must(t, s.WriteDestination(rig.Example(s.db, "canal.instance.filter.black.regex=d.a").Destinations[0]))
	s.crash()
	sameRows(t, s.rest(), "INSERT d.b id=1")
}

func TestSnapshotResumesAfterTheLastAckedRow(t *testing.T) {
	for name, id := range map[string]string{"keyed": keyed, "keyless": "id INT"} {
		t.Run(name, func(t *testing.T) {
			// Rows are padded so that an entry has few.
			s := newSnapshotted(t, numbered("a", id+", pad VARCHAR(6000) CHARSET ascii", 40)+"UPDATE a SET pad = REPEAT('x', 6000)")
			outcome := s.watch("d.a", "--rate", "40")
			got := s.atLeast(5)
			if s.awaitSaved(len(got)); len(got) == 40 {
				t.Fatal("nothing is left to resume")
			}
			s.crash()
			got = append(got, s.rest()...)
			for i := range got {
				got[i], _, _ = strings.Cut(got[i], " pad=")
			}
			sameRows(t, got, idRows("a", 1, 40)...)
			mustMention(t, outcome(), "done: 40 rows")
		})
	}
}

// Each case runs once table a has been read and b begun. Its last rows must be those that it wants.
func TestSnapshotUpsets(t *testing.T) {
	for name, c := range map[string]struct {
		sql     string
		want    []string
		outcome string
	}{
		"dropped":            {"DROP TABLE b", idRows("c", 1, 1), "d.b is incomplete: the table is gone"},
		"swapped":            {numbered("_b", keyed, 3) + "RENAME TABLE b TO _b_old, _b TO b", append(idRows("b", 1, 3), idRows("c", 1, 1)...), "done"},
		"renamed backwards":  {"DROP TABLE a; RENAME TABLE c TO a", append(idRows("b", 20, 20), idRows("a", 1, 1)...), "done"},
		"retyped and back":   {"ALTER TABLE b MODIFY id BIGINT NOT NULL; ALTER TABLE b MODIFY id INT NOT NULL", append(idRows("b", 1, 20), idRows("c", 1, 1)...), "done"},
		"commented":          {"ALTER TABLE b COMMENT 'x', ADD INDEX (id)", idRows("c", 1, 1), "done: 22 rows"},
		"moved without rest": {"SET binlog_row_image = MINIMAL; UPDATE b SET id = 0 WHERE id = 20", append(idRows("b", 0, 19), idRows("c", 1, 1)...), "done"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSnapshotted(t, numbered("a", keyed, 1)+numbered("b", "id INT NOT NULL UNIQUE, hidden INT", 20)+numbered("c", keyed, 1),
				"canal.instance.filter.black.field=d.b:hidden")
			outcome := s.watch("d.?", "--rate", "12")
			s.atLeast(2)
			must(t, s.db.Exec("USE d;"+c.sql))
			got := s.rest()
			sameRows(t, got[max(len(got)-len(c.want), 0):], c.want...)
			mustMention(t, outcome(), c.outcome)
		})
	}
}

func TestSnapshotDoesNotVouchForKeysThatTheServerMisorders(t *testing.T) {
	t.Parallel()
	onServers(t, "mariadb", func(t *testing.T, version mysqld.Version) {
		const version8 = "20718200-3100-8020-9035-860000760200"
		s := snapshottedOn(t, database(t, mysqld.Options{Version: version}), "CREATE TABLE a (id UUID PRIMARY KEY); INSERT INTO a VALUES ('"+version8+"')")
		outcome := s.watch("d.a")
		sameRows(t, s.atLeast(1), "INSERT d.a id="+version8)
		mustMention(t, outcome(), "rows may be missing", "failed=true")
	})
}

func TestSnapshotOfRowsLargerThanAChunkOrAPacket(t *testing.T) {
	s := newSnapshotted(t, numbered("a", keyed+", v LONGTEXT CHARSET ascii", 4)+"UPDATE a SET v = REPEAT('x', IF(id = 2, 17 << 20, id))")
	s.request("d.a")
	want := []string{"INSERT d.a id=1 v=x", "INSERT d.a id=2 v=" + strings.Repeat("x", 17<<20), "INSERT d.a id=3 v=xxx", "INSERT d.a id=4 v=xxxx"}
	if got := s.rest(); !slices.Equal(got, want) {
		t.Errorf("got %.40q", got)
	}
}

func TestSnapshotWaitsOutALockWhileChangesPass(t *testing.T) {
	s := newSnapshotted(t, numbered("a", keyed, 1))
	locker, err := s.db.Connect()
	must(t, err)
	defer locker.Close()
	_, err = locker.Execute("LOCK TABLE d.a WRITE")
	must(t, err)
	s.request("d.a")
	awaitLog(t, s.Server, "the snapshot will go on in a moment")
	must(t, s.db.Exec("INSERT INTO d.fence VALUES (1)"))
	sameRows(t, s.atLeast(1), "INSERT d.fence n=1")
	must(t, locker.Quit())
	sameRows(t, s.atLeast(1), "INSERT d.a id=1")
}

func TestControlSocketIsPrivateAtAnyDepth(t *testing.T) {
	s := newSnapshotted(t, numbered("a", keyed, 1))
	must(t, s.Stop())
	deep := filepath.Join(filepath.Dir(s.ConfDir), strings.Repeat("long", 40))
	must(t, os.Rename(s.ConfDir, deep))
	s.ConfDir = deep
	s.crash()
	s.request("d.a")
	sameRows(t, s.rest(), "INSERT d.a id=1")

	sockets, _ := filepath.Glob(filepath.Join(deep, "*", "socket"))
	if len(sockets) != 1 {
		t.Fatalf("found the sockets %q", sockets)
	}
	dir, err := os.Stat(filepath.Dir(sockets[0]))
	if must(t, err); dir.Mode().Perm() != 0o700 {
		t.Errorf("the socket's directory has mode %s", dir.Mode())
	}
}

func TestSnapshotIntoKafkaIsExactlyOnceAcrossAKill(t *testing.T) {
	t.Parallel()
	db, kafka := database(t, mysqld.Options{}), newKafka(t)
	must(t, db.Exec("CREATE DATABASE d; USE d;"+numbered("a", keyed, 40)))
	server := kafka.serve(t, db, "canal.mq.exactlyOnce=true", "canal.file.flush.period=3600000")
	_, err := server.Snapshot(t.Context(), "example", "d.a", "--rate", "30", "--no-wait")
	must(t, err)
	kafka.ids(t, 5)
	server.Kill()
	must(t, server.Start())
	kafka.expectIDs(t, 40, strings.ReplaceAll(strings.Join(idRows("a", 1, 40), " "), "INSERT d.a id=", ""))
	for _, record := range kafka.published.Records {
		if !slices.ContainsFunc(record.Headers, func(h kgo.RecordHeader) bool { return h.Key == "canal.snapshot" }) {
			t.Fatalf("%s has the headers %v", record.Value, record.Headers)
		}
	}
}

// With semi-synchronous replication and no replica, a transaction is logged and then waits, unseen by any SELECT.
func TestSnapshotWaitsForATransactionThatIsLoggedButNotVisible(t *testing.T) {
	for _, byGTID := range []bool{false, true} {
		t.Run(fmt.Sprint("gtidon=", byGTID), func(t *testing.T) {
			t.Parallel()
			onServers(t, "", func(t *testing.T, version mysqld.Version) {
				db, semiSync := semiSyncDatabase(t, version, byGTID)
				s := snapshottedOn(t, db, numbered("a", keyed+", v INT DEFAULT 0", 2), fmt.Sprint("canal.instance.gtidon=", byGTID))
				must(t, db.Exec(semiSync+"1"))
				committed := make(chan error, 2)
				update := func(id int) {
					go func() { committed <- db.Exec(fmt.Sprint("UPDATE d.a SET v = 1 WHERE id = ", id)) }()
					sameRows(t, s.atLeast(1), fmt.Sprintf("UPDATE d.a id=%d v=0 -> id=%[1]d v=1", id))
				}
				update(1)
				s.request("d.a")
				// Live changes pass meanwhile. On MariaDB a second one would wait with the binlog locked.
				second := version != mysqld.MariaDB
				if second {
					update(2)
				}
				batch, err := s.client.Get(1000, time.Second)
				must(t, err)
				sameRows(t, rowsIn(batch.Entries))
				if batch.ID != rig.EmptyBatch {
					must(t, s.client.Ack(batch.ID))
				}
				if seen, err := db.Query("SELECT SUM(v) FROM d.a"); err != nil || seen[0][0] != "0" {
					t.Fatalf("the updates were not held back: %v, %v", seen, err)
				}

				must(t, db.Exec(semiSync+"0"))
				must(t, <-committed)
				want := []string{"INSERT d.a id=1 v=1", "INSERT d.a id=2 v=0"}
				if second {
					must(t, <-committed)
					want[1] = "INSERT d.a id=2 v=1"
				}
				sameRows(t, s.rest(), want...)
			})
		})
	}
}

// semiSyncDatabase also returns the start of the statement that switches the waiting on or off.
func semiSyncDatabase(t *testing.T, version mysqld.Version, gtid bool) (*mysqld.Server, string) {
	role := "source"
	if version == mysqld.MySQL57 || version == mysqld.MariaDB {
		role = "master"
	}
	flags := []string{"--rpl-semi-sync-" + role + "-timeout=600000", "--rpl-semi-sync-" + role + "-wait-point=AFTER_SYNC"}
	if version != mysqld.MariaDB {
		flags = append(flags, "--plugin-load-add=semisync_"+role+".so")
	}
	if version == mysqld.MySQL57 { // conda-forge's build does not find its own plugins
		base, err := database(t, mysqld.Options{Version: version}).Query("SELECT @@basedir")
		must(t, err)
		flags = append(flags, "--plugin-dir="+filepath.Join(base[0][0], "lib", "plugin"))
	}
	if gtid {
		flags = append(flags, mysqld.GTIDFlags(version)...)
	} else if version != mysqld.MariaDB { // the newest have them on by default
		flags = append(flags, "--gtid-mode=OFF")
	}
	return mysqld.ForTest(t, mysqld.Options{Version: version, Flags: flags}), "SET GLOBAL rpl_semi_sync_" + role + "_enabled = "
}

func TestAKeylessRowNeverArrivesAfterItsDelete(t *testing.T) {
	s := newSnapshotted(t, numbered("a", "id INT, pad VARCHAR(6000) CHARSET ascii", 30)+"UPDATE a SET pad = REPEAT('x', 6000); CREATE TABLE b (id INT)")
	s.request("d.a", "--rate", "12")
	got := s.atLeast(1)
	must(t, s.db.Exec("INSERT INTO d.b VALUES (1)"))
	for !slices.Contains(got, "INSERT d.b id=1") {
		got = append(got, s.atLeast(1)...)
	}
	if len(got) > 25 {
		t.Fatal("a change to another table has waited for the copy")
	}
	must(t, s.db.Exec("DELETE FROM d.a WHERE id = 30"))
	got = append(got, s.atLeast(32-len(got))...)
	for i := range got {
		got[i], _, _ = strings.Cut(got[i], " pad=")
	}
	sameRows(t, got[30:], "INSERT d.a id=30", "DELETE d.a id=30")
	sameRows(t, s.rest())
}

func TestSnapshotWaitsForAReplicaThatLacksDeliveredChanges(t *testing.T) {
	t.Parallel()
	onServers(t, "mysql", func(t *testing.T, version mysqld.Version) {
		primary, replica := replicated(t, version, true)
		fetching := " REPLICA IO_THREAD"
		if version == mysqld.MySQL57 {
			fetching = " SLAVE IO_THREAD"
		}
		must(t, primary.Exec("CREATE TABLE shop.a (id INT PRIMARY KEY, v INT); INSERT INTO shop.a VALUES (1, 0)"))
		link := relay.ForTest(t, primary.Addr)
		server := rig.ForTest(t, reading(link.Addr, byGTID))
		s := &snapshotted{server, t, primary, subscribe(t, server, "")}
		must(t, replica.CatchUp(primary))
		must(t, replica.Exec("STOP"+fetching))
		must(t, primary.Exec("UPDATE shop.a SET v = 1"))
		sameRows(t, s.atLeast(1), "UPDATE shop.a id=1 v=0 -> id=1 v=1")

		link.Repoint(replica.Addr)
		s.request("shop.a")
		awaitLog(t, server, "the snapshot waits until the source")
		must(t, replica.Exec("START"+fetching))
		sameRows(t, s.rest(), "INSERT shop.a id=1 v=1")

		// A promoted replica will never have what it lacks.
		must(t, replica.Promote())
		link.Repoint(primary.Addr)
		must(t, primary.Exec("UPDATE shop.a SET v = 2"))
		s.atLeast(1)
		link.Repoint(replica.Addr)
		s.request("shop.a")
		sameRows(t, s.rest(), "INSERT shop.a id=1 v=1")
	})
}
