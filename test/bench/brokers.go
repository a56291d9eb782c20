package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/canal-server/canal-server/test/rabbitmqd"
	"github.com/canal-server/canal-server/test/rig"
	"github.com/canal-server/canal-server/test/rocketmqd"
)

const largestMessage = 16 << 20

var errSilent = errors.New("no more rows arrive")

// brokers are started at first use, and kept for the run so that they are warm.
type brokers struct {
	kafka    *kafkaCluster
	registry *srfake.Registry
	rabbit   *rabbitmqd.Broker
	rocket   *rocketmqd.Broker
	topics   int
}

func (b *brokers) newTopic() string {
	b.topics++
	return fmt.Sprint("bench", b.topics)
}

func (b *brokers) close() {
	if b.kafka != nil {
		b.kafka.close()
		b.registry.Close()
	}
	if b.rabbit != nil {
		b.rabbit.Close()
	}
	if b.rocket != nil {
		b.rocket.Close()
	}
}

// consuming starts a server whose changes next reads.
func consuming(next func() (int, error)) func(*rig.Server) (feed, error) {
	return func(server *rig.Server) (feed, error) {
		if err := server.Start(); err != nil {
			return feed{}, err
		}
		return feed{server.Pid(), next, func() {}}, nil
	}
}

func rabbitQueue(_ context.Context, b *brokers) (s sink, err error) {
	if b.rabbit == nil {
		if b.rabbit, err = rabbitmqd.Start(); err != nil {
			return s, err
		}
	}
	conn, err := amqp.Dial(b.rabbit.URI())
	if err != nil {
		return s, err
	}
	channel, err := conn.Channel()
	if err != nil {
		return s, err
	}
	queue := b.newTopic()
	_, err = channel.QueueDeclare(queue, true, true, false, false, nil)
	bindErr := channel.QueueBind(queue, queue, "amq.direct", false, nil)
	deliveries, consumeErr := channel.Consume(queue, "", true, false, false, false, nil)
	return sink{
		settings: []string{"canal.serverMode=rabbitMQ", "rabbitmq.host=" + b.rabbit.URI(), "rabbitmq.exchange=amq.direct", "canal.mq.topic=" + queue},
		close:    func() { conn.Close() },
		start: consuming(func() (rows int, _ error) {
			for rows == 0 {
				select {
				case delivery := <-deliveries:
					rows = rowsInMessage(delivery.Body)
				case <-time.After(patience):
					return 0, errSilent
				}
			}
			return rows, nil
		}),
	}, errors.Join(err, bindErr, consumeErr)
}

func rocketQueue(ctx context.Context, b *brokers) (s sink, err error) {
	if b.rocket == nil {
		if b.rocket, err = rocketmqd.Start(ctx); err != nil {
			return s, err
		}
	}
	topic, offset := b.newTopic(), 0
	return sink{
		settings: []string{
			"canal.serverMode=rocketMQ", "rocketmq.namesrv.addr=" + b.rocket.NameServer, "canal.mq.topic=" + topic,
			"canal.aliyun.accessKey=" + rocketmqd.AccessKey, "canal.aliyun.secretKey=" + rocketmqd.SecretKey,
		},
		start: consuming(func() (rows int, _ error) {
			for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(200 * time.Microsecond) {
				messages, err := b.rocket.Read(topic, 0, offset)
				for _, message := range messages {
					rows, offset = rows+rowsInMessage(message.Body), offset+1
				}
				if rows > 0 || err != nil {
					return rows, err
				}
			}
			return 0, errSilent
		}),
	}, nil
}
