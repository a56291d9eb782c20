//go:build interop

package interop

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/canal-server/canal-server/test/child"
	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
	"github.com/canal-server/canal-server/test/zookeeperd"
)

func TestJavaClusterClient(t *testing.T) {
	for _, version := range javaVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			testClusterConsumer(t, javaCommand(t, "ClusterConsumer.java", canalArtifacts("canal.client", version)...))
		})
	}
}

func TestGoClusterClient(t *testing.T) {
	module := filepath.Dir(goCommand(t)[0])
	if output, err := exec.CommandContext(t.Context(), "go", "-C", module, "build", "-mod=mod", "-o", "consumer", "./cluster").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	testClusterConsumer(t, []string{filepath.Join(module, "consumer")})
}

func clusteredShop(t *testing.T) (*zookeeperd.Server, *mysqld.Server, rig.Options) {
	zookeeper := zookeeperd.ForTest(t)
	db, opts := shop(t)
	must(t, db.Exec("CREATE TABLE shop.u (id INT PRIMARY KEY)"))
	opts.Settings = []string{"canal.zkServers=" + zookeeper.Addr, "canal.zookeeper.session.timeout=3000", "canal.zookeeper.flush.period=20"}
	return zookeeper, db, opts
}

// awaitSavedEnd waits until the cursor in ZooKeeper is at the end of the binlog.
func awaitSavedEnd(t *testing.T, zookeeper *zookeeperd.Server, db *mysqld.Server, waiting *program) {
	_, offset, err := db.BinlogEnd()
	must(t, err)
	conn, err := zookeeper.Connect()
	must(t, err)
	defer conn.Close()
	must(t, waiting.process.Await(func() error {
		cursor, _, err := conn.Get("/otter/canal/destinations/example/1001/cursor")
		if !strings.Contains(string(cursor), fmt.Sprintf(`"position":%d,`, offset)) {
			return fmt.Errorf("the cursor is %s: %w", cursor, err)
		}
		return nil
	}))
}

// The consumer must follow a crash one way and a clean stop the other, and keep its filter.
func testClusterConsumer(t *testing.T, command []string) {
	zookeeper, db, opts := clusteredShop(t)
	first, second := rig.ForTest(t, opts), rig.ForTest(t, opts)
	consumer := start(t, command, zookeeper.Addr)
	consumer.expect("subscribed")
	receives := func(id string) {
		must(t, db.Exec(fmt.Sprintf("INSERT INTO shop.u VALUES (%s); INSERT INTO shop.t VALUES (%[1]s, 'x')", id)))
		consumer.expect("t " + id)
		awaitSavedEnd(t, zookeeper, db, consumer)
	}
	receives("1")
	first.Kill()
	receives("2")
	must(t, first.Start())
	must(t, second.Stop())
	receives("3")
}

// Canal's server is not published as a library, so its election and cursor classes stand in for it.
func TestCanalAndWeStandByForEachOther(t *testing.T) {
	for _, version := range javaVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			command := javaCommand(t, "ClusterPeer.java", canalArtifacts("canal.meta", version)...)
			zookeeper, db, opts := clusteredShop(t)
			ours := rig.ForTest(t, opts)
			client, err := ours.Subscribe("example", `shop\.t`)
			must(t, err)
			must(t, client.Close())
			file, offset, err := db.BinlogEnd()
			must(t, err)

			// Canal will say that it has delivered these.
			must(t, db.Exec("ALTER TABLE shop.t DROP name, ADD city CHAR(2); INSERT INTO shop.t VALUES ('1', 'x')"))
			events, err := db.Query("SHOW BINLOG EVENTS")
			must(t, err)
			ports, err := child.FreePorts(1)
			must(t, err)
			address := fmt.Sprint("127.0.0.1:", ports[0])
			canal := start(t, command, zookeeper.Addr, address, events[len(events)-1][1])
			canal.expect("active=false")
			must(t, ours.Stop())
			canal.expect(fmt.Sprintf(`client=1001 filter=shop\.t cursor=%s:%d`, file, offset))

			must(t, db.Exec("INSERT INTO shop.u VALUES (2); INSERT INTO shop.t VALUES ('2', 'y'); ALTER TABLE shop.t DROP city, ADD zip CHAR(2)"))
			ours = rig.ForTest(t, opts)
			must(t, ours.AwaitLog(regexp.MustCompile("active on another server, "+address)))
			_ = canal.process.Stop() // Java's status after SIGTERM is never 0
			must(t, ours.AwaitLog(regexp.MustCompile("now active")))
			client, err = ours.Subscribe("example", "")
			must(t, err)
			defer client.Close()
			entries, err := client.Collect(func(entries []rig.Entry) bool { return len(entries) >= 3 })
			if must(t, err); !slices.Equal(rig.Lines(entries[1]), []string{"INSERT shop.t id=2 city=y"}) {
				t.Errorf("after Canal's cursor came %q", rig.Lines(entries...))
			}
		})
	}
}
