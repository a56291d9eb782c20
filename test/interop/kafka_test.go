//go:build interop

package interop

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/canal-server/canal-server/test/kafkad"
	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
	"github.com/canal-server/canal-server/test/topics"
	"github.com/canal-server/canal-server/test/verify"
)

// A pipeline is a database and a broker, which tests join with servers of their own.
type pipeline struct {
	db     *mysqld.Server
	broker *kafkad.Broker
}

func newPipeline(t *testing.T, opts kafkad.Options) pipeline {
	broker := kafkad.ForTest(t, opts)
	db, _ := shop(t)
	return pipeline{db, broker}
}

// destination publishes the table shop.<name> to the topic of that name.
func (p pipeline) destination(name string, settings ...string) rig.Destination {
	return rig.Destination{Name: name, Source: p.db.Addr, Settings: append([]string{
		"canal.serverMode=kafka", "kafka.bootstrap.servers=" + p.broker.Addr, "canal.mq.topic=" + name,
		"canal.instance.filter.regex=shop." + name, "canal.instance.filter.query.dml=true",
	}, settings...)}
}

func (p pipeline) read(t *testing.T, topic string) *topics.Reader {
	reader, err := topics.NewReader(p.broker.Addr, kgo.ConsumeTopics("^"+topic+"$"))
	must(t, err)
	t.Cleanup(reader.Close)
	return reader
}

// A feed is one test's table, the server that publishes it, and a consumer of its topic.
type feed struct {
	pipeline
	t      *testing.T
	name   string
	server *rig.Server
	reader *topics.Reader
}

func (p pipeline) feed(t *testing.T, settings ...string) *feed {
	name := strings.ToLower(regexp.MustCompile(`\W`).ReplaceAllString(path.Base(t.Name()), "_"))
	must(t, p.db.Exec("CREATE TABLE shop."+name+" (id INT PRIMARY KEY, note TEXT)"))
	file, offset, err := p.db.BinlogEnd()
	must(t, err)
	settings = append(settings, rig.StartAt(file, offset)...)
	server := rig.ForTest(t, rig.Options{Destinations: []rig.Destination{p.destination(name, settings...)}})
	return &feed{p, t, name, server, p.read(t, name)}
}

// exec runs a script in which $t stands for the feed's table.
func (f *feed) exec(script string) {
	f.t.Helper()
	must(f.t, f.db.Exec(strings.ReplaceAll(script, "$t", "shop."+f.name)))
}

func (f *feed) insert(id int) {
	f.t.Helper()
	f.exec(fmt.Sprintf("INSERT INTO $t VALUES (%d, REPEAT('compressible ', 100))", id))
}

// expect checks the ids of all the rows in the topic.
func (f *feed) expect(want ...string) {
	f.t.Helper()
	var got []string
	must(f.t, f.reader.Until(func(records []*kgo.Record) bool {
		got = nil
		for _, record := range records {
			got = append(got, rowIDs(f.t, record.Value)...)
		}
		return slices.Contains(got, want[len(want)-1])
	}))
	if !slices.Equal(got, want) {
		f.t.Fatalf("got rows %s, want %s", got, want)
	}
}

// awaitHealth waits for a fault that matches a pattern, or for none if that is empty.
func awaitHealth(t *testing.T, server *rig.Server, fault string) {
	t.Helper()
	verify.Within(t, time.Minute, func() error {
		if healthy, report := server.Fetch("/healthz"); healthy != (fault == "") || !regexp.MustCompile(fault).MatchString(report) {
			return fmt.Errorf("health is %s, want the fault %q", report, fault)
		}
		return nil
	})
}

func writeFile(t *testing.T, name string, content []byte) string {
	file := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(file, content, 0o600))
	return file
}

func TestKafka(t *testing.T) {
	p := newPipeline(t, kafkad.Options{})
	for code, compression := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		t.Run(compression, func(t *testing.T) {
			f := p.feed(t, "kafka.compression.type="+compression)
			f.insert(1)
			if f.expect("1"); int(f.reader.Records[0].Attrs.CompressionType()) != code {
				t.Errorf("got compression %d, want %d", f.reader.Records[0].Attrs.CompressionType(), code)
			}
		})
	}
	t.Run("not idempotent", func(t *testing.T) {
		f := p.feed(t, "kafka.enable.idempotence=false")
		f.insert(1)
		if f.expect("1"); f.reader.Records[0].ProducerID >= 0 {
			t.Error("the record has a producer id")
		}
	})
	t.Run("small topic", p.testSmallTopic)
	t.Run("deleted topic", p.testDeletedTopic)
	t.Run("exactly once", p.testExactlyOnce)
	t.Run("packets", p.testCanalReadsPackets)
	t.Run("flink", p.testFlink)
	t.Run("avro", p.testJavaReadsAvro)
	t.Run("debezium", p.testDebezium)
	t.Run("outage", p.testOutage)
}

// The broker's limit holds for a batch of records, as well as for each.
func (p pipeline) testSmallTopic(t *testing.T) {
	f := p.feed(t)
	_, err := kadm.NewClient(f.reader.Client).CreateTopic(t.Context(), 1, 1, map[string]*string{"max.message.bytes": new("5000")}, f.name)
	must(t, err)
	var ids []string
	for id := range 200 {
		ids = append(ids, fmt.Sprint(id))
	}
	f.exec("INSERT INTO $t VALUES (" + strings.Join(ids, ", REPEAT('x', 1000)), (") + ", '')")
	f.expect(ids...)
}

func (p pipeline) testDeletedTopic(t *testing.T) {
	f := p.feed(t)
	f.insert(1)
	f.expect("1")
	_, err := kadm.NewClient(f.reader.Client).DeleteTopic(t.Context(), f.name)
	must(t, err)
	f.insert(2)
	f.reader = p.read(t, f.name)
	f.expect("2")
}

func (p pipeline) testExactlyOnce(t *testing.T) {
	f := p.feed(t, "canal.mq.exactlyOnce=true", "canal.file.flush.period=3600000")
	f.insert(1)
	f.expect("1")
	f.server.Kill()
	f.insert(2)
	must(t, f.server.Start())
	f.expect("1", "2")

	// Retention empties a cursor topic that an operator made without compaction. Then meta.dat holds.
	must(t, f.server.Stop())
	admin, cursors := kadm.NewClient(f.reader.Client), "_canal-server."+f.name+".cursor"
	_, err := admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "cleanup.policy", Value: new("delete")}}, cursors)
	must(t, err)
	var all kadm.Offsets
	all.AddOffset(cursors, 0, -1, -1)
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(20 * time.Millisecond) { // until the broker has applied the policy
		deleted, err := admin.DeleteRecords(t.Context(), all)
		if err = errors.Join(err, deleted.Error()); err == nil || time.Now().After(deadline) {
			must(t, err)
			break
		}
	}
	f.insert(3)
	must(t, f.server.Start())
	f.expect("1", "2", "3")
}

func (p pipeline) testCanalReadsPackets(t *testing.T) {
	command := javaCommand(t, "ReadPackets.java", canalArtifacts("canal.client", "1.1.8")...)
	f := p.feed(t, "canal.mq.flatMessage=false", "canal.instance.filter.transaction.entry=false")
	f.exec("INSERT INTO $t VALUES (1, '李雷'), (2, NULL); UPDATE $t SET note = 'b' WHERE id = 2; TRUNCATE $t")
	must(t, f.reader.Until(func(records []*kgo.Record) bool {
		return slices.ContainsFunc(records, func(r *kgo.Record) bool { return strings.Contains(string(r.Value), "TRUNCATE") })
	}))
	var packets []string
	for _, record := range f.reader.Records {
		packets = append(packets, writeFile(t, "packet", record.Value))
	}
	reader := start(t, command, packets...)
	must(t, reader.process.Wait())
	reader.expect(
		"TRANSACTIONBEGIN", "INSERT packets [] [id=1, note=李雷]", "INSERT packets [] [id=2, note=null]", "TRANSACTIONEND",
		"TRANSACTIONBEGIN", "UPDATE packets [id=2, note=null] [id=2, note=b]", "TRANSACTIONEND",
		"TRUNCATE shop.packets")
}

func (p pipeline) testOutage(t *testing.T) {
	plain := p.feed(t)
	exact := *plain
	exact.name += "_exact"
	exact.server = rig.ForTest(t, rig.Options{Destinations: []rig.Destination{
		p.destination(exact.name, "canal.instance.filter.regex=shop."+plain.name, "canal.mq.exactlyOnce=true"),
	}})
	must(t, exact.server.AwaitLog(regexp.MustCompile("reading the binlog")))
	exact.reader = p.read(t, exact.name)
	both := []*feed{plain, &exact}

	plain.insert(1)
	for _, f := range both {
		f.expect("1")
	}
	p.broker.Kill()
	plain.insert(2)
	for _, f := range both {
		awaitHealth(t, f.server, "reach Kafka at .*"+p.broker.Addr)
	}
	must(t, p.broker.Restart())
	for _, f := range both {
		f.expect("1", "2")
		awaitHealth(t, f.server, "")
	}
}
