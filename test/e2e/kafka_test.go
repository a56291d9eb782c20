package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	canalpb "github.com/canal-server/canal-server/proto"
	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
	"github.com/canal-server/canal-server/test/topics"
)

// fakeKafka is a broker in this process, and a consumer of all that it is sent.
type fakeKafka struct {
	*kfake.Cluster
	published *topics.Reader
}

// newKafka's broker creates topics of eight partitions by itself, unless options are given.
func newKafka(t *testing.T, options ...kfake.Opt) fakeKafka {
	if options == nil {
		options = []kfake.Opt{kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(8)}
	}
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
	must(t, err)
	t.Cleanup(cluster.Close)
	reader, err := topics.NewReader(cluster.ListenAddrs()[0])
	must(t, err)
	t.Cleanup(reader.Close)
	return fakeKafka{cluster, reader}
}

func (k fakeKafka) settings(more ...string) []string {
	return append([]string{"canal.serverMode=kafka", "kafka.bootstrap.servers=" + k.ListenAddrs()[0], "canal.mq.topic=example"}, more...)
}

// destination publishes rows and DDL, but not the statement text that MariaDB logs beside rows.
func (k fakeKafka) destination(db *mysqld.Server, settings ...string) rig.Destination {
	return rig.Destination{Name: "example", Source: db.Addr, Settings: append(k.settings("canal.instance.filter.query.dml=true"), settings...)}
}

func (k fakeKafka) serve(t *testing.T, db *mysqld.Server, settings ...string) *rig.Server {
	server := rig.ForTest(t, rig.Options{Destinations: []rig.Destination{k.destination(db, settings...)}})
	awaitLog(t, server, "reading the binlog")
	return server
}

type flatMessage struct {
	Type, Table string
	Data        []map[string]string
}

func flatOf(t *testing.T, record *kgo.Record) (m flatMessage) {
	must(t, json.Unmarshal(record.Value, &m))
	return m
}

// ids reads until the last id has come, and returns the id of every row so far.
func (k fakeKafka) ids(t *testing.T, last int) (ids []string) {
	t.Helper()
	must(t, k.published.Until(func(records []*kgo.Record) bool {
		ids = nil
		for _, record := range records {
			for _, row := range flatOf(t, record).Data {
				ids = append(ids, row["id"])
			}
		}
		return slices.Contains(ids, fmt.Sprint(last))
	}))
	return ids
}

func (k fakeKafka) expectIDs(t *testing.T, last int, want string) {
	t.Helper()
	if got := strings.Join(k.ids(t, last), " "); got != want {
		t.Fatalf("got rows %s, want %s", got, want)
	}
}

func TestKafkaModeHasNoClientPort(t *testing.T) {
	t.Parallel()
	db, kafka := shop(t), newKafka(t)
	options := rig.Example(db, "canal.instance.filter.query.dml=true", "canal.mq.topic=")
	options.Settings = []string{"canal.serverMode=Kafka", "canal.mq.servers=" + kafka.ListenAddrs()[0], "kafka.bootstrap.servers=ignored:1", "canal.mq.topic=shop.all"}
	server := rig.ForTest(t, options)
	insert(t, db, "t", 1)
	if kafka.expectIDs(t, 1, "1"); kafka.published.Records[0].Topic != "shop.all" {
		t.Errorf("got topic %s", kafka.published.Records[0].Topic)
	}
	if conn, err := net.Dial("tcp", server.Addr); err == nil {
		conn.Close()
		t.Error("the client port is open")
	}

	must(t, server.Stop()) // a clean stop repeats nothing
	insert(t, db, "t", 2)
	must(t, server.Start())
	kafka.expectIDs(t, 2, "1 2")
}

func TestClientsCannotTakeAKafkaDestinationsBatches(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Options{Destinations: []rig.Destination{newKafka(t).destination(db), {Name: "other", Source: db.Addr}}})
	if _, err := server.Subscribe("example", ""); err == nil || !strings.Contains(err.Error(), "publishes to") {
		t.Errorf("got %v", err)
	}
}

func TestKafkaPackets(t *testing.T) {
	t.Parallel()
	db := shop(t)
	start := startAt(binlogEnd(t, db))
	must(t, db.Exec("INSERT INTO shop.t VALUES (1), (2)"))
	insert(t, db, "u", 3)
	rows := []string{"INSERT shop.t id=1", "INSERT shop.t id=2", "INSERT shop.u id=3"}
	for settings, ends := range map[string]int{
		"": 0,
		"canal.instance.filter.transaction.entry=false":                                  2,
		"canal.instance.filter.transaction.entry=false canal.mq.partitionHash=shop.t:ID": 0,
	} {
		kafka := newKafka(t)
		kafka.serve(t, db, slices.Concat(start, strings.Fields(settings), []string{"canal.mq.flatMessage=false"})...)
		var entries []rig.Entry
		must(t, kafka.published.Until(func(records []*kgo.Record) bool {
			entries = nil
			for _, record := range records {
				packet := decode(t, record.Value, new(canalpb.Packet))
				batch, err := rig.DecodeBatch(decode(t, packet.Body, new(canalpb.Messages)))
				if must(t, err); packet.GetType() != canalpb.PacketType_MESSAGES {
					t.Errorf("got a %s packet", packet.GetType())
				}
				entries = append(entries, batch.Entries...)
			}
			return len(changes(entries)) >= len(rows)
		}))
		if got := strings.Count(fmt.Sprint(rig.Lines(entries...)), "END"); !slices.Equal(changes(entries), rows) || got != ends {
			t.Errorf("%s: got %q", settings, rig.Lines(entries...))
		}
	}
}

func TestKafkaSplitsToFitAndHaltsAtARowThatCannot(t *testing.T) {
	t.Parallel()
	db, kafka := shop(t), newKafka(t)
	must(t, db.Exec("CREATE TABLE shop.big (id INT PRIMARY KEY, v BLOB)"))
	_, err := kadm.NewClient(kafka.published.Client).CreateTopic(t.Context(), 1, 1, map[string]*string{"max.message.bytes": new("8000")}, "example")
	must(t, err)
	server := kafka.serve(t, db)
	// Each zero byte takes six in JSON.
	must(t, db.Exec(`USE shop; SET @v = REPEAT(X'00', 500); INSERT INTO big VALUES (1,@v), (2,@v), (3,@v), (4,@v), (5,@v);
		INSERT INTO big VALUES (6, @v), (7, REPEAT(@v, 4)); INSERT INTO t VALUES (8)`))
	awaitLog(t, server, `halted: the change to shop.big at mysql-bin.000001:\d+, with key .*"id":"7".* takes 12\d{3} bytes, .* at most 7\d{3}; raise kafka.max.request.size`)
	kafka.expectIDs(t, 5, "1 2 3 4 5")
	if healthy, report := server.Fetch("/healthz"); healthy || !strings.Contains(report, "halted") {
		t.Errorf("health is %s", report)
	}

	must(t, server.WriteDestination(kafka.destination(db, "canal.mq.deadLetterTopic=letters")))
	must(t, server.Restart())
	kafka.expectIDs(t, 8, "1 2 3 4 5 6 8")
	must(t, kafka.published.Until(func(records []*kgo.Record) bool {
		return slices.ContainsFunc(records, func(r *kgo.Record) bool {
			return r.Topic == "letters" && strings.Contains(string(r.Value), `"pk":{"id":"7"}`)
		})
	}))
}

func TestKafkaHaltsAtAMissingPartition(t *testing.T) {
	t.Parallel()
	db, kafka := shop(t), newKafka(t)
	server := kafka.serve(t, db, "canal.mq.partition=8")
	insert(t, db, "t", 1)
	awaitLog(t, server, `halted: the change to shop.t .*"id":"1".* partition 8 of topic example, which has 8; add partitions`)
}

func TestKafkaWaitsForAMissingTopic(t *testing.T) {
	t.Parallel()
	db, kafka := shop(t), newKafka(t, kfake.DefaultNumPartitions(1))
	server := kafka.serve(t, db)
	insert(t, db, "t", 1)
	awaitLog(t, server, "topic example: it does not exist; create it")
	_, err := kadm.NewClient(kafka.published.Client).CreateTopic(t.Context(), 1, 1, nil, "example")
	must(t, err)
	kafka.expectIDs(t, 1, "1")
	eventually(t, "health has recovered", func() bool { healthy, _ := server.Fetch("/healthz"); return healthy })
}

// refuseNextProduce fails one request with an error that the client does not retry.
func (k fakeKafka) refuseNextProduce() *atomic.Bool {
	var refused atomic.Bool
	k.ControlKey(kmsg.Produce.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		response := r.ResponseKind().(*kmsg.ProduceResponse)
		for _, topic := range r.(*kmsg.ProduceRequest).Topics {
			reply := kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID}
			for _, p := range topic.Partitions {
				reply.Partitions = append(reply.Partitions, kmsg.ProduceResponseTopicPartition{Partition: p.Partition, ErrorCode: kerr.TopicAuthorizationFailed.Code})
			}
			response.Topics = append(response.Topics, reply)
		}
		refused.Store(true)
		return response, nil, true
	})
	return &refused
}

func TestKafkaRefusalLosesNothing(t *testing.T) {
	for _, exactlyOnce := range []string{"false", "true"} {
		t.Run("exactlyOnce="+exactlyOnce, func(t *testing.T) {
			t.Parallel()
			db, kafka := shop(t), newKafka(t)
			kafka.serve(t, db, "kafka.retries=0", "canal.mq.exactlyOnce="+exactlyOnce)
			refused := kafka.refuseNextProduce()
			insert(t, db, "t", 1, 2, 3)
			if kafka.expectIDs(t, 3, "1 2 3"); !refused.Load() {
				t.Error("nothing was refused")
			}
		})
	}
}

func TestExactlyOnceOutlivesACrashAndLostState(t *testing.T) {
	t.Parallel()
	db, kafka := shop(t), newKafka(t)
	server := kafka.serve(t, db, "canal.mq.exactlyOnce=true", "canal.file.flush.period=3600000")
	// The saved cursor and schema history will know nothing of this.
	must(t, db.Exec("INSERT INTO shop.t VALUES (1); ALTER TABLE shop.t CHANGE id was INT, ADD id INT; INSERT INTO shop.t VALUES (20, 2)"))
	kafka.expectIDs(t, 2, "1 2")
	server.Kill()
	must(t, db.Exec("INSERT INTO shop.t VALUES (30, 3); DROP TABLE shop.t"))
	must(t, server.Start())
	insert(t, db, "u", 4)
	kafka.expectIDs(t, 4, "1 2 3 4")

	server.Kill()
	insert(t, db, "u", 5)
	kafka.serve(t, db, "canal.mq.exactlyOnce=true")
	kafka.expectIDs(t, 5, "1 2 3 4 5")
}

// behindLargeNotes leaves an exactly-once server killed after row 0, with a backlog of notes of 100 kB numbered from 1.
func behindLargeNotes(t *testing.T, notes int, setting string) (*mysqld.Server, fakeKafka, *rig.Server) {
	t.Helper()
	db, kafka := shop(t), newKafka(t)
	must(t, db.Exec("CREATE TABLE shop.notes (id INT PRIMARY KEY, note LONGTEXT)"))
	server := kafka.serve(t, db, "canal.mq.exactlyOnce=true", setting)
	insert(t, db, "t", 0)
	kafka.expectIDs(t, 0, "0")
	server.Kill()
	for id := 1; id <= notes; id++ {
		must(t, db.Exec(fmt.Sprintf("INSERT INTO shop.notes VALUES (%d, REPEAT('x', 100000))", id)))
	}
	return db, kafka, server
}

// The backlog takes several batches, which share a transaction. The refusal undoes that, and the halt must not.
func TestExactlyOnceCommitsABacklogUpToAHalt(t *testing.T) {
	t.Parallel()
	const rows = 30
	db, kafka, server := behindLargeNotes(t, rows, "kafka.max.request.size=200000")
	want := "0"
	for id := 1; id <= rows; id++ {
		want += fmt.Sprint(" ", id)
	}
	must(t, db.Exec("INSERT INTO shop.notes VALUES (-1, REPEAT('x', 300000))"))
	refused := kafka.refuseNextProduce()
	must(t, server.Start())
	awaitLog(t, server, "halted: .*takes at most")
	if kafka.expectIDs(t, rows, want); !refused.Load() {
		t.Error("nothing was refused")
	}
}

func TestKafkaOptIns(t *testing.T) {
	t.Parallel()
	db, kafka := shop(t), newKafka(t, kfake.DefaultNumPartitions(1))
	kafka.serve(t, db, "canal.mq.topic=cdc.${database}.${table}", `canal.mq.partitionHash=.*:$pk$`, "canal.mq.partitionsNum=3", "canal.mq.createTopics=true",
		"canal.mq.recordKey=true", "canal.mq.eventId=true", "canal.mq.ddlToAllPartitions=true", "canal.mq.flatMessage.gtid=false", "kafka.compression.type=zstd")
	must(t, db.Exec(`INSERT INTO shop.t VALUES (42), (43); ALTER TABLE shop.t ADD n INT;
		SET binlog_row_image=MINIMAL; UPDATE shop.t SET n = 1 WHERE id = 42`))
	must(t, kafka.published.Count(6))

	records := kafka.published.Records
	idOf := func(r *kgo.Record) string { return fmt.Sprint(string(r.Headers[0].Value), r.Partition) }
	slices.SortFunc(records, func(a, b *kgo.Record) int { return strings.Compare(idOf(a), idOf(b)) })
	var got []string
	for _, r := range records {
		got = append(got, fmt.Sprintf("%s %d %s %s", r.Topic, r.Partition, flatOf(t, r).Type, strings.TrimPrefix(string(r.Key), `{"database":"shop","table":"t"`)))
		if strings.Contains(string(r.Value), "gtid") {
			t.Errorf("%s has a gtid", r.Value)
		}
	}
	if diff := cmp.Diff([]string{
		`cdc.shop.t 1 INSERT ,"pk":{"id":"42"}}`, `cdc.shop.t 2 INSERT ,"pk":{"id":"43"}}`,
		"cdc.shop.t 0 ALTER }", "cdc.shop.t 1 ALTER }", "cdc.shop.t 2 ALTER }", `cdc.shop.t 1 UPDATE ,"pk":{"id":"42"}}`,
	}, got); diff != "" {
		t.Errorf("records in the order of their ids (-want +got):\n%s", diff)
	}
}
