//go:build interop

package interop

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/canal-server/canal-server/server/mq"
	"github.com/canal-server/canal-server/server/mq/rocketmq"
	"github.com/canal-server/canal-server/test/rig"
	"github.com/canal-server/canal-server/test/rocketmqd"
)

// rocketReader follows the four queues of a topic.
type rocketReader struct {
	t       *testing.T
	broker  *rocketmqd.Broker
	topic   string
	offsets [4]int
}

func (r *rocketReader) read() (all []*primitive.MessageExt) {
	for queue, offset := range r.offsets {
		messages, err := r.broker.Read(r.topic, queue, offset)
		must(r.t, err)
		all, r.offsets[queue] = append(all, messages...), offset+len(messages)
	}
	return all
}

// expect checks the ids of the rows in each queue.
func (r *rocketReader) expect(want [4][]string) (all []*primitive.MessageExt) {
	r.t.Helper()
	var got [4][]string
	eventually(r.t, "rows in "+r.topic, func() bool {
		for _, m := range r.read() {
			all, got[m.Queue.QueueId] = append(all, m), append(got[m.Queue.QueueId], rowIDs(r.t, m.Body)...)
		}
		return len(slices.Concat(got[:]...)) >= len(slices.Concat(want[:]...))
	})
	if !slices.EqualFunc(got[:], want[:], slices.Equal) {
		r.t.Fatalf("the queues have the rows %s, want %s", got, want)
	}
	return all
}

func rocketSettings(broker *rocketmqd.Broker) []string {
	return []string{
		"canal.serverMode=rocketMQ", "rocketmq.namesrv.addr=" + broker.NameServer,
		"canal.aliyun.accessKey=" + rocketmqd.AccessKey, "canal.aliyun.secretKey=" + rocketmqd.SecretKey,
	}
}

func TestRocketMQ(t *testing.T) {
	t.Parallel()
	broker := rocketmqd.ForTest(t, "maxMessageSize=200000", "brokerRole=SYNC_MASTER", "totalReplicas=2", "slaveTimeout=100")
	db, _ := shop(t)
	must(t, db.Exec("CREATE TABLE shop.big (id INT PRIMARY KEY, note MEDIUMTEXT)"))
	start := func(t *testing.T, settings ...string) *rig.Server {
		must(t, db.Exec("DELETE FROM shop.t; DELETE FROM shop.big"))
		return publish(t, db, rocketSettings(broker), settings)
	}
	// The hashes of these keys are 97 to 102.
	const sixRows = "INSERT INTO shop.t (id) VALUES ('a'), ('b'), ('c'), ('d'), ('e'), ('f')"
	const byKey, keyAlone = "canal.mq.partitionHash=.*:id", "canal.mq.database.hash=false"

	t.Run("namespace, tag and wrapped partitions", func(t *testing.T) {
		server := start(t, "rocketmq.namespace=ns", "rocketmq.tag=rows", byKey, keyAlone, "canal.mq.partitionsNum=5", "canal.mq.eventId=true")
		expectCheck(t, server, "rocketMQ answers")
		must(t, db.Exec(sixRows))
		ids := map[string]bool{"": true}
		for _, m := range (&rocketReader{t: t, broker: broker, topic: "ns%example"}).expect([4][]string{{"c", "d"}, {"e"}, {"a", "f"}, {"b"}}) {
			id := m.GetProperty(primitive.PropertyUniqueClientMessageIdKeyIndex)
			if m.GetTags() != "rows" || m.GetKeys() != "" || ids[id] || m.GetProperty("canal.event.id") == "" {
				t.Errorf("got %s", m)
			}
			ids[id] = true
		}
	})
	t.Run("all queues", func(t *testing.T) {
		start(t, "canal.mq.topic=all", byKey, keyAlone, "canal.mq.partitionsNum=5", "canal.mq.enableDynamicQueuePartition=true")
		must(t, db.Exec(sixRows))
		(&rocketReader{t: t, broker: broker, topic: "all"}).expect([4][]string{{"d"}, {"a", "e"}, {"b", "f"}, {"c"}})
	})
	t.Run("wrong secret", func(t *testing.T) {
		server := start(t, "canal.aliyun.secretKey=hunter3")
		must(t, db.Exec(sixRows))
		awaitHealth(t, server, "signature")
	})
	t.Run("no replica", func(t *testing.T) { // the broker answers without an error, and only the status says so
		server := start(t, "canal.mq.topic=unsafe")
		must(t, broker.Set("inSyncReplicas=2"))
		must(t, db.Exec(sixRows))
		awaitHealth(t, server, "could not store the messages safely")
		if acked, err := server.Metric(`canal_instance_ack_rows{destination="example"}`); acked != 0 || err != nil {
			t.Errorf("%v rows are acked: %v", acked, err)
		}
		must(t, broker.Set("inSyncReplicas=1"))
		awaitHealth(t, server, "")
	})
	options := rocketmq.Options{NameServers: []string{broker.NameServer}, Group: "g", AccessKey: rocketmqd.AccessKey, SecretKey: rocketmqd.SecretKey, MaxMessageSize: 200000}
	t.Run("keys stay on their queues", func(t *testing.T) {
		send := func(dialer *rocketmq.Dialer, ids ...string) (partitions int, _ error) {
			sender, err := dialer.Connect(t.Context(), func() error { return nil })
			must(t, err)
			defer sender.Close()
			limits, err := sender.Limits(t.Context(), "kept", mq.Shape{})
			for _, id := range ids {
				must(t, err)
				err = <-sender.Publish(t.Context(), []mq.Message{{Topic: "kept", Partition: 5, Value: fmt.Appendf(nil, `{"data":[{"id":%q}]}`, id)}})
			}
			return limits.Partitions, err
		}
		dialer := &rocketmq.Dialer{Options: options}
		for _, step := range []struct {
			writable int
			id, want string
		}{{3, "a", "3 <nil>"}, {2, "b", "3 queue 2 of topic kept on broker test is not writable"}, {5, "c", "3 <nil>"}} {
			must(t, broker.SetQueues("kept", step.writable))
			eventually(t, "the new route", func() bool {
				seen, _ := send(&rocketmq.Dialer{Options: options})
				return seen == step.writable
			})
			if got := fmt.Sprintln(send(dialer, step.id)); !strings.HasPrefix(got, step.want) {
				t.Errorf("with %d queues: got %s, want %s", step.writable, got, step.want)
			}
		}
		(&rocketReader{t: t, broker: broker, topic: "kept"}).expect([4][]string{2: {"a", "c"}})
	})
	t.Run("lease", func(t *testing.T) {
		publishPastLease(t, func(lease func() error) (mq.Broker, error) {
			return (&rocketmq.Dialer{Options: options}).Connect(t.Context(), lease)
		})
		(&rocketReader{t: t, broker: broker, topic: "leased"}).expect([4][]string{{"held"}})
	})
	t.Run("too large", func(t *testing.T) {
		unaware := start(t)
		aware := start(t, "rocketmq.max.message.size=200000")
		must(t, db.Exec("INSERT INTO shop.big VALUES (1, REPEAT('x', 300000))"))
		awaitHealth(t, unaware, "set rocketmq.max.message.size to the broker's")
		awaitHealth(t, aware, "raise rocketmq.max.message.size")
	})
	t.Run("crash", func(t *testing.T) {
		reader := &rocketReader{t: t, broker: broker, topic: "counters"}
		crashUnderLoad(t, db, func() *rig.Server {
			return start(t, "canal.mq.topic=counters", byKey, "canal.mq.partitionsNum=4", "rocketmq.max.message.size=200000")
		}, restartable{
			kill: broker.Kill, restart: broker.Restart,
			holds: func() bool {
				messages, err := broker.Read(reader.topic, 0, 1000)
				return err == nil && len(messages) > 0
			},
			read: func() (bodies [][]byte) {
				for _, m := range reader.read() {
					bodies = append(bodies, m.Body)
				}
				return bodies
			},
		})
	})
}
