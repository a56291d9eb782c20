package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/google/go-cmp/cmp"

	canalpb "github.com/canal-server/canal-server/proto"
	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/relay"
	"github.com/canal-server/canal-server/test/rig"
	"github.com/canal-server/canal-server/test/zookeeperd"
)

const (
	sessionTimeout = 2 * time.Second
	exampleNode    = "/otter/canal/destinations/example"
	cursorNode     = exampleNode + "/1001/cursor"
	runningNode    = exampleNode + "/running"
	ownNode        = exampleNode + "/x-canal-server"
)

// An ensemble is a ZooKeeper of the test's own, and the means to add servers to it.
type ensemble struct {
	*zookeeperd.Server
	t    *testing.T
	conn *zk.Conn
	// root is the chroot of the servers that join, and of the paths that the methods take.
	root string
}

func newEnsemble(t *testing.T) *ensemble {
	e := &ensemble{Server: zookeeperd.ForTest(t), t: t}
	var err error
	e.conn, err = e.Connect()
	must(t, err)
	t.Cleanup(e.conn.Close)
	return e
}

func (e *ensemble) settings() []string {
	return []string{"canal.zkServers=" + e.Addr + e.root, fmt.Sprint("canal.zookeeper.session.timeout=", sessionTimeout.Milliseconds()), "canal.zookeeper.flush.period=20"}
}

// join starts a server with an empty disk.
func (e *ensemble) join(opts rig.Options, settings ...string) *rig.Server {
	opts.Settings = append(e.settings(), settings...)
	return rig.ForTest(e.t, opts)
}

// enrol makes a stopped server join at its next start.
func (e *ensemble) enrol(server *rig.Server) {
	properties := server.ConfDir + "/canal.properties"
	must(e.t, os.WriteFile(properties, []byte(readFile(e.t, properties)+strings.Join(e.settings(), "\n")), 0o600))
}

// read returns nothing for a node that is not there.
func (e *ensemble) read(node string) string {
	data, _, err := e.conn.Get(e.root + node)
	if !errors.Is(err, zk.ErrNoNode) {
		must(e.t, err)
	}
	return string(data)
}

func (e *ensemble) write(node, data string) {
	parts := strings.Split(e.root+node, "/")
	for i := 2; i <= len(parts); i++ {
		if _, err := e.conn.Create(strings.Join(parts[:i], "/"), nil, zk.FlagPersistent, zk.WorldACL(zk.PermAll)); !errors.Is(err, zk.ErrNodeExists) {
			must(e.t, err)
		}
	}
	_, err := e.conn.Set(e.root+node, []byte(data), -1)
	must(e.t, err)
}

// under lists a node and all below it, parents first.
func (e *ensemble) under(node string) []string {
	children, _, err := e.conn.Children(e.root + node)
	must(e.t, err)
	nodes := []string{node}
	for _, child := range slices.Sorted(slices.Values(children)) {
		nodes = append(nodes, e.under(node+"/"+child)...)
	}
	return nodes
}

func (e *ensemble) remove(node string) {
	for _, node := range slices.Backward(e.under(node)) {
		must(e.t, e.conn.Delete(e.root+node, -1))
	}
}

// awaitCursor waits until all that the binlog holds is saved as acked.
func (e *ensemble) awaitCursor(db *mysqld.Server) {
	e.t.Helper()
	end := fmt.Sprintf(`"position":%d,`, binlogEnd(e.t, db).offset)
	eventually(e.t, "the cursor has "+end, func() bool { return strings.Contains(e.read(cursorNode), end) })
}

// awaitActive returns a client of the first server that takes one.
func awaitActive(t *testing.T, servers ...*rig.Server) (client *rig.Client) {
	t.Helper()
	eventually(t, "a server is active", func() bool {
		return slices.ContainsFunc(servers, func(server *rig.Server) bool {
			client, _ = server.Subscribe("example", "")
			return client != nil
		})
	})
	t.Cleanup(func() { client.Close() })
	return client
}

func expectStandby(t *testing.T, server *rig.Server) {
	t.Helper()
	_, err := server.Subscribe("example", "")
	mustMention(t, fmt.Sprint(err), "error 400: destination:example should start first")
}

// canalsCursor is what Canal writes once the last transaction is acked: the start of its commit.
func canalsCursor(t *testing.T, db *mysqld.Server, gtidSet string) string {
	events := newOracle(t, db).query("SHOW BINLOG EVENTS")
	return fmt.Sprintf(`{"@type":"com.alibaba.otter.canal.protocol.position.LogPosition","identity":{"slaveId":-1,"sourceAddress":{"address":"127.0.0.1","port":%s}},`+
		`"postion":{"gtid":%q,"included":false,"journalName":"mysql-bin.000001","position":%s,"serverId":1,"timestamp":%d000}}`, //nolint:misspell // Canal's spelling
		strings.TrimPrefix(db.Addr, "127.0.0.1:"), gtidSet, events[len(events)-1][1], time.Now().Unix())
}

func TestClusterUsesCanalsNodes(t *testing.T) {
	t.Parallel()
	e, db := newEnsemble(t), shop(t)
	e.root = "/team/cdc"
	active, standby := e.join(rig.Example(db)), e.join(rig.Example(db))
	client := subscribe(t, active, `shop\.t`)
	insert(t, db, "t", 1)
	expect(t, client, inserted("t", 1)...)
	e.awaitCursor(db)
	expectStandby(t, standby)

	cursor := regexp.MustCompile(`"position":\d+`).ReplaceAllString(canalsCursor(t, db, ""), fmt.Sprint(`"position":`, binlogEnd(t, db).offset))
	want := map[string]string{
		"/otter": "", "/otter/canal": "", "/otter/canal/cluster": "", "/otter/canal/destinations": "",
		"/otter/canal/cluster/" + active.Addr: "ephemeral", "/otter/canal/cluster/" + standby.Addr: "ephemeral",
		exampleNode: "", exampleNode + "/cluster": "", exampleNode + "/1001": "",
		exampleNode + "/cluster/" + active.Addr: "ephemeral", exampleNode + "/cluster/" + standby.Addr: "ephemeral",
		runningNode:                  `ephemeral{"active":true,"address":"` + active.Addr + `"}`,
		exampleNode + "/1001/filter": `shop\.t`, cursorNode: cursor,
	}
	got := map[string]string{}
	for _, node := range e.under("/otter") {
		data, stat, err := e.conn.Get(e.root + node)
		if must(t, err); !strings.Contains(node, "x-canal-server") {
			got[node] = map[bool]string{true: "ephemeral"}[stat.EphemeralOwner != 0] + string(data)
		}
	}
	anyTime := cmp.Transformer("time", func(s string) string { return regexp.MustCompile(`\d{10}000`).ReplaceAllString(s, "T") })
	if diff := cmp.Diff(want, got, anyTime); diff != "" {
		t.Errorf("nodes (-want +got):\n%s", diff)
	}
	if found, _, err := e.conn.Exists("/otter"); found || err != nil {
		t.Errorf("there are nodes outside the chroot (%v)", err)
	}

	must(t, errors.Join(standby.Stop(), active.Stop()))
	for _, node := range e.under("/otter") {
		if node == runningNode || strings.Contains(node, "127.0.0.1") {
			t.Errorf("a clean stop left %s", node)
		}
	}
}

// The successor needs the cursor to skip row 1, the filter to skip table u, and the history to name the columns of row 2.
func TestStandbyTakesOver(t *testing.T) {
	for name, c := range map[string]struct {
		xml  string
		fail func(*ensemble, *rig.Server)
	}{
		"clean stop": {"default", func(e *ensemble, s *rig.Server) { must(e.t, s.Stop()) }},
		"kill":       {"file", func(_ *ensemble, s *rig.Server) { s.Kill() }},
		"freeze":     {"memory", func(e *ensemble, s *rig.Server) { must(e.t, syscall.Kill(s.Pid(), syscall.SIGSTOP)) }},
		"release":    {"file", func(e *ensemble, s *rig.Server) { e.write(runningNode, `{"active":false,"address":"`+s.Addr+`"}`) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e, db := newEnsemble(t), shop(t)
			must(t, db.Exec("ALTER TABLE shop.t ADD a INT, ADD b INT"))
			opts, xml := rig.Example(db, rowsOnly), "canal.instance.global.spring.xml=classpath:spring/"+c.xml+"-instance.xml"
			active, standby := e.join(opts, xml), e.join(opts, xml)
			client := subscribe(t, active, `shop\.t`)
			must(t, db.Exec("USE shop; ALTER TABLE t DROP a, ADD c INT; INSERT INTO t VALUES (1,2,3)"))
			expect(t, client, "INSERT shop.t id=1 b=2 c=3")
			e.awaitCursor(db)
			must(t, db.Exec("USE shop; INSERT INTO u VALUES (1); INSERT INTO t VALUES (2,2,3); ALTER TABLE t DROP b, ADD d INT; INSERT INTO t VALUES (3,3,4)"))

			failed := time.Now()
			c.fail(e, active)
			expect(t, awaitActive(t, standby), "INSERT shop.t id=2 b=2 c=3", "INSERT shop.t id=3 c=3 d=4")
			took := time.Since(failed)
			if t.Logf("rows came from the standby after %s", took.Round(time.Millisecond)); took > sessionTimeout+2*time.Second {
				t.Error("that is more than 2 s after the session timeout")
			}
			if name == "release" {
				expectStandby(t, active)
			}
		})
	}
}

func TestAThawedServerDoesNoHarm(t *testing.T) {
	t.Parallel()
	e, db := newEnsemble(t), shop(t)
	frozen, standby := e.join(rig.Example(db)), e.join(rig.Example(db))
	stale := subscribe(t, frozen, "")
	insert(t, db, "t", 1)
	awaitTransactions(t, frozen, 1)
	batch, err := stale.Get(1000, rig.NoWait)
	must(t, err)
	insert(t, db, "t", 2)
	awaitTransactions(t, frozen, 2)

	// It will wake to an ack that moves its cursor, and a get for which it has a row.
	must(t, syscall.Kill(frozen.Pid(), syscall.SIGSTOP))
	client := awaitActive(t, standby)
	must(t, errors.Join(stale.Ack(batch.ID), stale.SendGet(1000, rig.NoWait)))
	expect(t, client, inserted("t", 1, 2)...)
	e.awaitCursor(db)
	_, before, err := e.conn.Exists(cursorNode)
	must(t, errors.Join(err, syscall.Kill(frozen.Pid(), syscall.SIGCONT)))

	if packet, err := stale.Receive(); err == nil && packet.GetType() != canalpb.PacketType_ACK { // a refusal is fine
		t.Errorf("it sent %s", packet)
	}
	awaitLog(t, frozen, "standing by: it is active on another server, "+standby.Addr)
	if _, after, err := e.conn.Exists(cursorNode); err != nil || after.Version != before.Version {
		t.Errorf("it wrote the cursor: %s (%v)", e.read(cursorNode), err)
	}
	must(t, standby.Stop())
	insert(t, db, "t", 3)
	expect(t, awaitActive(t, frozen), inserted("t", 3)...)
}

// A raised version stands for a successor of which the server has not heard yet.
func TestWritesAreFenced(t *testing.T) {
	t.Parallel()
	e, db := newEnsemble(t), shop(t)
	server := e.join(rig.Example(db))
	client := subscribe(t, server, "")
	insert(t, db, "t", 1)
	e.write(ownNode, "")
	expect(t, client, inserted("t", 1)...)
	awaitLog(t, server, "no longer active")
	expect(t, awaitActive(t, server), inserted("t", 1)...)
}

func TestClusterOutlivesZooKeeper(t *testing.T) {
	t.Parallel()
	e, db := newEnsemble(t), shop(t)
	first, second := e.join(rig.Example(db)), e.join(rig.Example(db))
	client := subscribe(t, first, "")
	insert(t, db, "t", 1)
	expect(t, client, inserted("t", 1)...)
	e.awaitCursor(db)

	e.Kill()
	for _, server := range []*rig.Server{first, second} {
		for _, page := range []string{"/readyz", "/healthz"} {
			eventually(t, page+" names the cause", func() bool {
				ok, body := server.Fetch(page)
				return !ok && strings.Contains(body, "no session with ZooKeeper")
			})
		}
		expectStandby(t, server)
	}
	insert(t, db, "t", 2)
	if batch, err := client.Get(1000, rig.NoWait); err == nil {
		t.Errorf("a client was still served: %v", batch)
	}

	must(t, e.Restart())
	restarted := time.Now()
	expect(t, awaitActive(t, first, second), inserted("t", 2)...)
	t.Logf("rows came %s after ZooKeeper was back", time.Since(restarted).Round(time.Millisecond))
}

// The standby finds the empty ZooKeeper first, and would start from the end of the binlog.
func TestTheLastLeaderRestoresAnEmptiedZooKeeper(t *testing.T) {
	t.Parallel()
	e, db := newEnsemble(t), shop(t)
	active, standby := e.join(rig.Example(db)), e.join(rig.Example(db))
	must(t, errors.Join(syscall.Kill(active.Pid(), syscall.SIGSTOP), e.Erase(), e.Restart()))
	insert(t, db, "t", 1)
	awaitLog(t, standby, "or is about to be|now active")
	must(t, syscall.Kill(active.Pid(), syscall.SIGCONT))
	awaitLog(t, active, "(?s)now active.*now active|standing by: it is active")
	expect(t, awaitActive(t, active, standby), inserted("t", 1)...)
}

func TestALargeHistoryFitsZooKeeper(t *testing.T) {
	t.Parallel()
	e, db := newEnsemble(t), shop(t)
	createTables := func(from, to int) {
		var script strings.Builder
		for i := from; i < to; i++ {
			members := make([]string, 200)
			for m := range members {
				for range 7 {
					members[m] += rand.Text() // so that it does not compress
				}
			}
			fmt.Fprintf(&script, "CREATE TABLE shop.big%d (a%[1]d INT, e ENUM('%s')) CHARACTER SET ascii;", i, strings.Join(members, "','"))
		}
		must(t, db.Exec(script.String()))
	}
	createTables(0, 50)
	first := e.join(rig.Example(db, rowsOnly))
	createTables(50, 60)
	e.awaitCursor(db)
	must(t, first.Stop())
	size := 0
	for _, node := range e.under(ownNode + "/files") {
		size += len(e.read(node))
	}
	if size < 1<<20 {
		t.Fatalf("the history has only %d bytes", size)
	}

	must(t, db.Exec("USE shop; INSERT INTO big0 VALUES (1, 200); INSERT INTO big59 VALUES (2, 1); DROP TABLE big0, big59"))
	expect(t, subscribe(t, e.join(rig.Example(db, rowsOnly)), ""), "INSERT shop.big0 a0=1 e=200", "INSERT shop.big59 a59=2 e=1")
}

// A second server with an empty disk takes over before any client has come.
func TestJoiningTakesTheEarlierCursor(t *testing.T) {
	for name, c := range map[string]struct {
		canalsAfter int // the row that the cursor in ZooKeeper follows; that in meta.dat follows row 2
		want        []int
	}{
		"only meta.dat":        {0, []int{3, 4}},
		"ZooKeeper is earlier": {1, []int{2, 3, 4}},
		"meta.dat is earlier":  {3, []int{3, 4}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e, db := newEnsemble(t), shop(t)
			var loner *rig.Server
			for id := 1; id <= 4; id++ {
				if insert(t, db, "t", id); id == c.canalsAfter {
					e.write(cursorNode, canalsCursor(t, db, ""))
				}
				if id == 2 {
					loner = rig.ForTest(t, rig.Example(db, rowsOnly))
					subscribe(t, loner, "")
					must(t, loner.Stop())
				}
			}
			if c.canalsAfter != 1 { // only the history on its disk can name this table's columns
				must(t, db.Exec("DROP TABLE shop.t"))
			}
			e.enrol(loner)
			must(t, loner.Start())
			awaitLog(t, loner, `(?s)now active.*reading the binlog`)
			must(t, loner.Stop())
			expect(t, subscribe(t, e.join(rig.Example(db, rowsOnly)), ""), inserted("t", c.want...)...)
		})
	}
}

func TestTheFirstClientMayHaveAnyID(t *testing.T) {
	t.Parallel()
	e, db := newEnsemble(t), shop(t)
	server := e.join(rig.Example(db))
	client, err := rig.Dial(server.Addr, "example")
	must(t, err)
	defer client.Close()
	client.ID = "7"
	must(t, errors.Join(client.Login("", ""), client.Subscribe(""), server.Stop()))
	if got := scrape(t, e.join(rig.Example(db))).of("canal_instance_subscriptions"); got != 1 {
		t.Errorf("the successor has %v subscriptions", got)
	}
}

func executedSet(t *testing.T, db *mysqld.Server) string {
	variable := map[bool]string{false: "gtid_executed", true: "gtid_binlog_pos"}[db.Version == mysqld.MariaDB]
	return newOracle(t, db).query("SELECT @@global." + variable)[0][0]
}

// Neither the history as we left it nor today's table has the columns of row 2.
func TestHistoryCatchesUpWithCanalsCursor(t *testing.T) {
	for _, byGTID := range []bool{false, true} {
		t.Run(fmt.Sprint("gtidon=", byGTID), func(t *testing.T) {
			t.Parallel()
			e, db := newEnsemble(t), gtidDatabase(t)
			must(t, db.Exec("CREATE DATABASE d; USE d; "+createT))
			opts := rig.Example(db, rowsOnly, fmt.Sprint("canal.instance.gtidon=", byGTID))
			must(t, e.join(opts).Stop())

			must(t, db.Exec("USE d; ALTER TABLE t DROP a, ADD c CHAR(2); INSERT INTO t VALUES (1,'b','c')"))
			e.write(cursorNode, canalsCursor(t, db, map[bool]string{true: executedSet(t, db)}[byGTID]))
			must(t, db.Exec("USE d; INSERT INTO t VALUES (2,'b','c'); ALTER TABLE t DROP b, ADD d CHAR(2); INSERT INTO t VALUES (3,'c','d')"))
			must(t, e.join(opts).Stop())

			client, err := rig.Dial(e.join(opts).Addr, "example") // like canal-go, it subscribed with Canal and only reconnects
			must(t, err)
			defer client.Close()
			must(t, client.Login("", ""))
			expect(t, client, "INSERT d.t id=2 b=b c=c", "INSERT d.t id=3 c=c d=d")
		})
	}
}

func TestCatchingUpSkipsNoGapInAGTIDSet(t *testing.T) {
	if mysqld.Default() == mysqld.MariaDB {
		t.Skip("MariaDB's GTID positions have no gaps")
	}
	t.Parallel()
	e, db := newEnsemble(t), gtidDatabase(t)
	must(t, db.Exec(createShop))
	opts := rig.Example(db, "canal.instance.gtidon=true")
	must(t, e.join(opts).Stop())
	withoutRow1 := executedSet(t, db) + ":5"
	insert(t, db, "t", 1, 2)
	e.write(cursorNode, canalsCursor(t, db, withoutRow1))
	insert(t, db, "t", 3)
	expect(t, subscribe(t, e.join(opts), ""), inserted("t", 1, 3)...)
}

func TestDestinationsSpreadAndStay(t *testing.T) {
	t.Parallel()
	e, db := newEnsemble(t), shop(t)
	var opts rig.Options
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		opts.Destinations = append(opts.Destinations, rig.Destination{Name: name, Source: db.Addr})
	}
	servers := []*rig.Server{e.join(opts), e.join(opts), e.join(opts)}
	eventually(t, "the servers lead 1, 2 and 2 destinations", func() bool {
		loads := make([]int, len(servers))
		for i, server := range servers {
			loads[i] = len(scrape(t, server).named("canal_instance"))
		}
		return slices.Equal(slices.Sorted(slices.Values(loads)), []int{1, 2, 2})
	})
	moves := func() int {
		return strings.Count(servers[0].Log()+servers[1].Log()+servers[2].Log(), "no longer active")
	}
	needed := moves()
	time.Sleep(3500 * time.Millisecond) // longer than the pause between handovers
	if moves() != needed || needed > 4 {
		t.Errorf("destinations moved %d times until they were spread, and %d times in all", needed, moves())
	}
}

func TestADamagedNodeHalts(t *testing.T) {
	t.Parallel()
	e, db := newEnsemble(t), shop(t)
	server := e.join(rig.Example(db))
	must(t, server.Stop())
	insert(t, db, "t", 1)
	history := e.under(ownNode + "/files")
	head, chunk := history[1], history[2]

	for _, c := range []struct{ node, data, want string }{
		{cursorNode, `{"@type":"com.ali`, cursorNode + " cannot be read"},
		{cursorNode, `{}`, cursorNode + " cannot be read"},
		{cursorNode, `null`, cursorNode + " cannot be read"},
		{ownNode + "/clients", `[`, ownNode + "/clients cannot be read"},
		{ownNode + "/clients", `{"1001":{"version":2}}`, "it has format 2"},
		{head, `?`, head + " in ZooKeeper is damaged"},
		{head, `{"version":2}`, "has format 2"},
		{chunk, `?`, head + " in ZooKeeper is damaged"},
		{chunk, ``, "chunk 0 is missing"},
		{runningNode, `{}`, runningNode + " in ZooKeeper belongs to no session"},
	} {
		sound := e.read(c.node)
		e.write(c.node, c.data)
		must(t, server.Start())
		eventually(t, fmt.Sprintf("%s in %s halts with %q", c.data, path.Base(c.node), c.want), func() bool {
			ok, body := server.Fetch("/healthz")
			return !ok && strings.Contains(body, `"halted"`) && strings.Contains(body, c.want)
		})
		must(t, server.Stop())
		if got := e.read(c.node); got != c.data {
			t.Fatalf("%s was overwritten with %s", c.node, got)
		}
		e.write(c.node, sound)
	}
	e.remove(runningNode)
	e.remove(exampleNode + "/1001") // as Canal does when its client unsubscribes
	expect(t, subscribe(t, e.join(rig.Example(db)), ""), inserted("t", 1)...)
}

// Each relay stands for a member of the ensemble. The server is on one of them, and then on the other.
func TestASilentMemberCostsNoTerm(t *testing.T) {
	t.Parallel()
	const timeout = zookeeperd.MaxSessionTimeout
	e, db := newEnsemble(t), shop(t)
	members := []*relay.Relay{relay.ForTest(t, e.Addr), relay.ForTest(t, e.Addr)}
	server := e.join(rig.Example(db), "canal.zkServers="+members[0].Addr+","+members[1].Addr, fmt.Sprint("canal.zookeeper.session.timeout=", timeout.Milliseconds()))
	client := subscribe(t, server, "")
	for id, member := range members {
		resume := member.Stall()
		time.Sleep(timeout * 3 / 4) // longer than the lease
		insert(t, db, "t", id)
		expect(t, client, inserted("t", id)...)
		e.awaitCursor(db)
		resume()
	}
}

// With file-instance.xml, Canal takes part in the election but keeps its cursor on its own disk.
func TestTakingOverWithoutCanalsCursorIsNoFirstStart(t *testing.T) {
	t.Parallel()
	e, db := newEnsemble(t), shop(t)
	canal := rig.ForTest(t, rig.Example(db))
	subscribe(t, canal, "")
	must(t, canal.Stop())
	e.write(exampleNode, "")
	_, err := e.conn.Create(runningNode, []byte(`{"active":true,"address":"canal:11111"}`), zk.FlagEphemeral, zk.WorldACL(zk.PermAll))
	must(t, err)
	standby := e.join(rig.Example(db))
	insert(t, db, "t", 1)

	e.remove(runningNode)
	awaitLog(t, standby, "halted: .*its cursor is not in ZooKeeper")
	must(t, standby.Restart())
	awaitLog(t, standby, "(?s)halted: .*halted: ")
	must(t, os.WriteFile(standby.ConfDir+"/example/meta.dat", []byte(readFile(t, canal.ConfDir+"/example/meta.dat")), 0o600))
	says(t, standby, "", "resume", "example")
	expect(t, subscribe(t, standby, ""), inserted("t", 1)...)
}

func TestAnEmptiedZooKeeperIsNoFirstStart(t *testing.T) {
	t.Parallel()
	e, db := newEnsemble(t), shop(t)
	active, standby := e.join(rig.Example(db)), e.join(rig.Example(db))
	must(t, e.Erase())
	active.Kill()
	insert(t, db, "t", 1)
	must(t, e.Restart())
	awaitLog(t, standby, "halted: .*its cursor is not in ZooKeeper")
	must(t, errors.Join(standby.Stop(), active.Start()))
	expect(t, awaitActive(t, active), inserted("t", 1)...)
}

func TestCheckReadsFromTheCursorThatJoiningWouldTake(t *testing.T) {
	t.Parallel()
	e, db := newEnsemble(t), shop(t)
	server, stale := rig.ForTest(t, rig.Example(db)), binlogEnd(t, db)
	must(t, server.Stop())
	insert(t, db, "t", 1)
	e.write(cursorNode, canalsCursor(t, db, ""))
	e.enrol(server)
	says(t, server, fmt.Sprint("resumes at ", stale.file, ":", stale.offset), "check")
	if got := e.read(ownNode + "/clients"); got != "" {
		t.Errorf("check wrote %s", got)
	}
}
