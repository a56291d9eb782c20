//go:build interop

package interop

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/canal-server/canal-server/server/mq"
	"github.com/canal-server/canal-server/server/mq/rabbitmq"
	"github.com/canal-server/canal-server/test/rabbitmqd"
	"github.com/canal-server/canal-server/test/relay"
	"github.com/canal-server/canal-server/test/rig"
)

type rabbitClient struct {
	*amqp.Channel
	t *testing.T
}

func dialRabbit(t *testing.T, broker *rabbitmqd.Broker) rabbitClient {
	conn, err := amqp.Dial(broker.URI())
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	channel, err := conn.Channel()
	must(t, err)
	return rabbitClient{channel, t}
}

func (c rabbitClient) bind(queue, key string, arguments amqp.Table) {
	_, err := c.QueueDeclare(queue, true, false, false, false, arguments)
	must(c.t, err)
	must(c.t, c.QueueBind(queue, key, "amq.direct", false, nil))
}

// expect checks the ids of all the rows in a queue, and returns the last message.
func (c rabbitClient) expect(queue string, want ...string) (last amqp.Delivery) {
	c.t.Helper()
	var got []string
	eventually(c.t, "rows in "+queue, func() bool {
		message, found, err := c.Get(queue, true)
		if must(c.t, err); found {
			got, last = append(got, rowIDs(c.t, message.Body)...), message
		}
		return !found && len(got) >= len(want)
	})
	if !slices.Equal(got, want) {
		c.t.Fatalf("%s has the rows %s, want %s", queue, got, want)
	}
	return last
}

func TestRabbitMQ(t *testing.T) {
	t.Parallel()
	broker := rabbitmqd.ForTest(t, "max_message_size=100000")
	db, _ := shop(t)
	must(t, db.Exec("CREATE TABLE shop.big (id INT PRIMARY KEY, note MEDIUMTEXT)"))
	start := func(t *testing.T, settings ...string) *rig.Server {
		must(t, db.Exec("DELETE FROM shop.t; DELETE FROM shop.big"))
		return publish(t, db, []string{"canal.serverMode=rabbitMQ", "rabbitmq.host=" + broker.URI(), "rabbitmq.exchange=amq.direct"}, settings)
	}

	t.Run("declares and publishes as Canal does", func(t *testing.T) {
		server := start(t, "rabbitmq.exchange=x", "rabbitmq.queue=q", "rabbitmq.routingKey=#", "rabbitmq.deliveryMode=topic",
			"canal.mq.dynamicTopic=shop.t", "canal.mq.partition=3", "canal.mq.eventId=true")
		expectCheck(t, server, "rabbitMQ answers")
		must(t, db.Exec("INSERT INTO shop.t VALUES ('a', '')"))
		eventually(t, "the queue", func() bool {
			_, err := dialRabbit(t, broker).QueueDeclarePassive("q", true, false, false, false, nil)
			return err == nil
		})
		m := dialRabbit(t, broker).expect("q", "a")
		if m.Exchange != "x" || m.RoutingKey != "shop_t" || m.DeliveryMode != amqp.Persistent || m.ContentType != "text/plain" || m.Headers["canal.event.id"] == nil {
			t.Errorf("got %+v", m)
		}
	})
	t.Run("check", func(t *testing.T) {
		expectCheck(t, start(t, "rabbitmq.password=hunter3"), "and the login")
		expectCheck(t, start(t, "rabbitmq.exchange=absent"), "has no exchange absent")
	})
	t.Run("unroutable", func(t *testing.T) {
		server, client := start(t, "canal.mq.dynamicTopic=shop.t,shop.big"), dialRabbit(t, broker)
		client.bind("early", "shop_big", nil)
		must(t, db.Exec("BEGIN; INSERT INTO shop.big VALUES (1, ''); INSERT INTO shop.t VALUES ('a', ''); INSERT INTO shop.t VALUES ('b', ''); COMMIT"))
		awaitHealth(t, server, "no queue is bound .*shop_t")
		client.bind("late", "shop_t", nil)
		client.expect("late", "a", "b")
		client.expect("early", "1")
		awaitHealth(t, server, "")

		must(t, client.QueueUnbind("late", "shop_t", "amq.direct", nil))
		must(t, db.Exec("INSERT INTO shop.t VALUES ('c', '')"))
		awaitHealth(t, server, "no queue is bound")
		client.bind("late", "shop_t", nil)
		client.expect("late", "c")
	})
	t.Run("unroutable and dropped", func(t *testing.T) {
		start(t, "canal.mq.dynamicTopic=kept:shop.t", "rabbitmq.dropUnroutable=true")
		client := dialRabbit(t, broker)
		client.bind("kept", "kept", nil)
		must(t, db.Exec("INSERT INTO shop.big VALUES (1, ''); INSERT INTO shop.t VALUES ('a', '')"))
		client.expect("kept", "a")
	})
	t.Run("full queue", func(t *testing.T) {
		server, client := start(t, "canal.mq.topic=full"), dialRabbit(t, broker)
		client.bind("full", "full", amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"})
		must(t, db.Exec("INSERT INTO shop.t VALUES ('a', '')"))
		eventually(t, "a full queue", func() bool { return client.length("full") == 1 })
		must(t, db.Exec("INSERT INTO shop.t VALUES ('b', '')"))
		awaitHealth(t, server, "refused a message")
		eventually(t, "the refused row", func() bool {
			message, _, err := client.Get("full", true)
			must(t, err)
			return strings.Contains(string(message.Body), `"id":"b"`)
		})
	})
	t.Run("a queue that holds less than a batch", func(t *testing.T) {
		server, client := start(t, "canal.mq.topic=short", "canal.mq.eventId=true"), dialRabbit(t, broker)
		client.bind("short", "short", amqp.Table{"x-max-length": 10, "x-overflow": "reject-publish"})
		var want, got []string
		for i := range 40 {
			want = append(want, fmt.Sprint(i))
		}
		must(t, db.Exec("INSERT INTO shop.t VALUES ('"+strings.Join(want, "', ''), ('")+"', '')"))
		awaitHealth(t, server, "refused a message")
		eventually(t, "the last row", func() bool {
			message, found, err := client.Get("short", true)
			if must(t, err); found {
				got = append(got, rowIDs(t, message.Body)...)
			}
			return slices.Contains(got, "39")
		})
		if !slices.Equal(got, slices.Concat(want[:10], want)) {
			t.Errorf("want what fitted and then one replay, got %s", got)
		}
	})
	t.Run("lease", func(t *testing.T) {
		client := dialRabbit(t, broker)
		client.bind("leased", "leased", nil)
		options := rabbitmq.Options{URI: "amqp://" + broker.Addr, User: rabbitmqd.User, Password: rabbitmqd.Password}
		publishPastLease(t, func(lease func() error) (mq.Broker, error) {
			return (&rabbitmq.Dialer{Options: options}).Connect(t.Context(), lease)
		})
		client.expect("leased", "held")
	})
	t.Run("a link that dies during a write", func(t *testing.T) {
		link := relay.ForTest(t, broker.Addr)
		options := rabbitmq.Options{URI: "amqp://" + link.Addr + "/?heartbeat=1", VirtualHost: "/", User: rabbitmqd.User, Password: rabbitmqd.Password}
		publisher, err := (&rabbitmq.Dialer{Options: options}).Connect(t.Context(), func() error { return nil })
		must(t, err)
		defer publisher.Close()
		defer link.Stall()()
		select {
		case err := <-publisher.Publish(t.Context(), []mq.Message{{Topic: "stuck", Value: make([]byte, 64<<20)}}):
			if err == nil {
				t.Error("the message was confirmed")
			}
		case <-time.After(time.Minute):
			t.Error("missed heartbeats do not end the write")
		}
	})
	t.Run("too large", func(t *testing.T) {
		dialRabbit(t, broker).bind("example", "example", nil)
		unaware := start(t)
		aware := start(t, "rabbitmq.max.message.size=100000")
		must(t, db.Exec("INSERT INTO shop.big VALUES (1, REPEAT('x', 200000))"))
		awaitHealth(t, unaware, "set rabbitmq.max.message.size to the broker's")
		awaitHealth(t, aware, "raise rabbitmq.max.message.size")
	})
	t.Run("crash", func(t *testing.T) {
		client := dialRabbit(t, broker)
		client.bind("counters", "counters", nil)
		var deliveries <-chan amqp.Delivery
		crashUnderLoad(t, db, func() *rig.Server { return start(t, "canal.mq.topic=counters", "rabbitmq.max.message.size=100000") }, restartable{
			holds: func() bool { return client.length("counters") > 2000 }, kill: broker.Kill,
			restart: func() (err error) {
				if err = broker.Restart(); err == nil {
					deliveries, err = dialRabbit(t, broker).Consume("counters", "", true, false, false, false, nil)
				}
				return err
			},
			read: func() (bodies [][]byte) {
				for {
					select {
					case message, open := <-deliveries:
						if !open {
							t.Fatal("the consumer was cut off")
						}
						bodies = append(bodies, message.Body)
					case <-time.After(50 * time.Millisecond):
						return bodies
					}
				}
			},
		})
	})
}

func (c rabbitClient) length(queue string) int {
	state, err := c.QueueDeclarePassive(queue, true, false, false, false, nil)
	must(c.t, err)
	return state.Messages
}
