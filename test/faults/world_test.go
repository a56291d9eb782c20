//go:build interop

package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/canal-server/canal-server/test/child"
	"github.com/canal-server/canal-server/test/kafkad"
	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/relay"
	"github.com/canal-server/canal-server/test/rig"
	"github.com/canal-server/canal-server/test/topics"
	"github.com/canal-server/canal-server/test/verify"
	"github.com/canal-server/canal-server/test/zookeeperd"
)

const (
	sessionTimeout = 800 * time.Millisecond
	fallback       = time.Second
)

// world is two databases that replicate each other behind one address, a cluster of two servers, and a server on its own.
// The cluster and the lone server each serve clients and Kafka, by GTID and by offset.
// One of those two ways has a connection for each consumer, and the other named subscriptions that share one.
type world struct {
	*testing.T
	random *rand.Rand
	writer *writer

	primary, replica *mysqld.Server
	zookeeper        *zookeeperd.Server
	servers          []*rig.Server
	broker           *kafkad.Broker // nil for the built-in one
	brokerAddr       string

	// links are by what they lead to.
	links map[string][]*relay.Relay

	checkers Checkers
	plan     consumerPlan
	consumer *child.Process
	tasks    sync.WaitGroup
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{
		T: t, random: rand.New(rand.NewPCG(seed, 0)), links: map[string][]*relay.Relay{},
		checkers: Checkers{}, plan: consumerPlan{Servers: map[string][]string{}},
	}
	w.zookeeper = zookeeperd.ForTest(t)
	w.startDatabases()
	w.writer = &writer{random: rand.New(rand.NewPCG(seed, 1)), db: w.primary}
	w.startBroker()
	w.startServers()
	w.startConsumers()
	return w
}

func (w *world) must(err error) {
	w.Helper()
	verify.NoError(w, err)
}

func (w *world) link(to, addr string) string {
	r := relay.ForTest(w, addr)
	w.links[to] = append(w.links[to], r)
	return r.Addr
}

func (w *world) startDatabases() {
	for id, db := range []**mysqld.Server{&w.primary, &w.replica} {
		*db = mysqld.ForTest(w, mysqld.Options{Flags: append(mysqld.ReplicaFlags(mysqld.Default(), id+1, true), "--max-binlog-size=4M")})
	}
	w.must(w.replica.Follow(w.primary))
	w.must(w.primary.Follow(w.replica))
	w.must(w.primary.Exec(createTables))
	w.link("source", w.primary.Addr)
}

// advertised is a listener that gives another address as its own.
type advertised struct {
	net.Listener
	addr net.Addr
}

func (a advertised) Addr() net.Addr { return a.addr }

func (w *world) startBroker() {
	if *realBroker {
		w.broker = kafkad.ForTest(w, kafkad.Options{})
		w.brokerAddr = w.broker.Addr
		return
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	w.brokerAddr = w.link("Kafka", listener.Addr().String())
	addr, err := net.ResolveTCPAddr("tcp", w.brokerAddr)
	w.must(err)
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(1),
		kfake.ListenFn(func(_, _ string) (net.Listener, error) { return advertised{listener, addr}, nil }))
	w.must(err)
	w.Cleanup(cluster.Close)
}

func (w *world) startServers() {
	// A copy, since a build during a long run would replace the original.
	built, err := rig.Binary()
	w.must(err)
	program, err := os.ReadFile(built)
	w.must(err)
	binary := filepath.Join(w.TempDir(), "canal-server")
	w.must(os.WriteFile(binary, program, 0o700))

	for i, group := range []string{"cluster", "cluster", "lone"} {
		options := rig.Options{Command: []string{binary, "--conf"}, Destinations: w.destinations(group)}
		if group == "cluster" {
			options.Settings = []string{
				"canal.zkServers=" + w.link("ZooKeeper", w.zookeeper.Addr), fmt.Sprint("canal.zookeeper.session.timeout=", sessionTimeout.Milliseconds()),
			}
		}
		server, err := rig.New(options)
		w.must(err)
		w.Cleanup(func() {
			w.must(os.WriteFile(filepath.Join(w.ArtifactDir(), fmt.Sprintf("%s-%d.log", group, i)), []byte(server.Log()), 0o600))
			w.must(server.Close())
		})
		family := destinationName(group, "tcp", sharedPlace[group])
		w.must(server.WriteLines("conf/"+family+"/instance@kafka.properties", "canal.serverMode=kafka"))
		w.must(server.Start())
		w.must(server.AwaitLog(regexp.MustCompile("running now")))
		w.servers = append(w.servers, server)
		addr, names := w.link("client", server.Addr), []string{family + "@kafka", family + "@second"}
		for _, d := range options.Destinations {
			names = append(names, d.Name)
		}
		for _, name := range names {
			if w.checkers[name] = new(Checker); !isKafka(name) {
				w.plan.Servers[name] = append(w.plan.Servers[name], addr)
			}
		}
	}
	w.awaitFirstStarts()
}

// awaitFirstStarts is needed because rows that are written before a destination has saved its first place are not its to deliver.
func (w *world) awaitFirstStarts() {
	for name := range w.checkers {
		streaming := fmt.Sprintf(`canal_state{destination=%q,state="streaming"}`, name)
		w.await(func() error {
			for _, server := range w.servers {
				if value, _ := server.Metric(streaming); value == 1 {
					return nil
				}
			}
			return fmt.Errorf("%s has not started", name)
		})
	}
}

// sharedPlace is the way in which each group's named subscriptions keep their place.
var sharedPlace = map[string]string{"cluster": "gtid", "lone": "offset"}

func destinationName(group, outlet, place string) string { return group + "-" + outlet + "-" + place }

func (w *world) destinations(group string) (all []rig.Destination) {
	for _, outlet := range []string{"tcp", "kafka"} {
		for _, place := range []string{"gtid", "offset"} {
			name, subscriptions := destinationName(group, outlet, place), ""
			if place == sharedPlace[group] {
				if subscriptions = "kafka,second"; outlet == "kafka" {
					continue
				}
			}
			all = append(all, rig.Destination{Name: name, Source: w.links["source"][0].Addr, Settings: []string{
				"canal.serverMode=" + outlet, "kafka.bootstrap.servers=" + w.brokerAddr, "canal.mq.topic=" + name,
				fmt.Sprint("canal.instance.gtidon=", place == "gtid"), `canal.instance.filter.regex=d\\.t`,
				fmt.Sprint("canal.instance.fallbackIntervalInSeconds=", fallback.Seconds()), "canal.instance.network.soTimeout=1",
				"canal.file.flush.period=200", "canal.zookeeper.flush.period=200", "canal.instance.subscriptions=" + subscriptions,
			}})
		}
	}
	return all
}

func (w *world) startConsumers() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	reader, err := topics.NewReader(w.brokerAddr)
	w.must(err)
	w.Cleanup(func() {
		listener.Close()
		w.tasks.Wait()
		reader.Close()
	})
	w.tasks.Go(func() { _ = w.checkers.serve(listener) }) // until the listener is closed
	w.tasks.Go(func() {
		for ctx := w.Context(); ctx.Err() == nil; {
			reader.PollFetches(ctx).EachRecord(w.checkers.addRecord)
		}
	})
	w.plan.Checkers = listener.Addr().String()
	w.startClient()
	w.Cleanup(func() { w.consumer.Kill() })
}

func (w *world) startClient() {
	plan, err := json.Marshal(w.plan)
	w.must(err)
	self, err := os.Executable()
	w.must(err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), consumerEnv+"="+string(plan))
	w.consumer, err = child.Start(cmd, filepath.Join(w.ArtifactDir(), "client.log"))
	w.must(err)
}

// write returns a function that stops the writer between two steps.
func (w *world) write() (stop func()) {
	ctx, cancel := context.WithCancel(w.Context())
	var writing sync.WaitGroup
	writing.Go(func() { w.writer.run(ctx) })
	return func() {
		cancel()
		writing.Wait()
	}
}

var fatality = regexp.MustCompile(`.*(halted: |panic|fatal error|DATA RACE).*`)

// await gives up at once on a stream that has gone wrong, and soon on a server that has.
func (w *world) await(ready func() error) {
	w.Helper()
	for began := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		for name, checker := range w.checkers {
			if err := checker.Fault(); err != nil {
				w.Fatalf("%s: %v", name, err)
			}
		}
		err := ready()
		if err == nil {
			return
		}
		if time.Since(began) > time.Minute {
			w.Fatal(err)
		}
		if time.Since(began) > 5*time.Second {
			w.checkLogs()
			time.Sleep(500 * time.Millisecond)
		}
	}
}

// checkLogs also finds a halt that a later kill has cured.
func (w *world) checkLogs() {
	w.Helper()
	for _, server := range w.servers {
		if line := fatality.FindString(server.Log()); line != "" {
			w.Fatal(line)
		}
	}
}

// awaitRow waits until every consumer has come as far as a row.
func (w *world) awaitRow(number int) {
	w.Helper()
	w.await(func() error {
		for name, checker := range w.checkers {
			if err := checker.Reached(number); err != nil {
				_, writeErr := w.writer.committed()
				return fmt.Errorf("%s: %w (the writer's last error: %v)", name, err, writeErr) //nolint:errorlint // it may be nil
			}
		}
		return nil
	})
}

// settle waits until every consumer has a row that is yet to be written.
func (w *world) settle() {
	w.Helper()
	rows, _ := w.writer.committed()
	w.awaitRow(rows + 1)
}
