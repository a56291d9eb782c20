package server

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/canal-server/canal-server/instance/join/ksql"
	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/server/mq"
	"github.com/canal-server/canal-server/server/mq/kafka"
	"github.com/canal-server/canal-server/server/mq/lines"
	"github.com/canal-server/canal-server/server/mq/rabbitmq"
	"github.com/canal-server/canal-server/server/mq/registry"
	"github.com/canal-server/canal-server/server/mq/rocketmq"
)

func newPump(settings config.MQ, streams []ksql.Stream, log *slog.Logger) (*mq.Pump, error) {
	var spread *mq.Spread
	if settings.Format == config.FormatMaxwell {
		spread = &mq.Spread{Partitioning: settings.Maxwell.Partitioning, Murmur3: settings.Maxwell.Murmur3}
	}
	router, err := mq.NewRouter(mq.Routing{
		DDLTopic: settings.DDLTopic, Spread: spread, ByKey: settings.Format == config.FormatAvro || settings.Format == config.FormatDebezium,
		AllPartitions: settings.AllPartitions,
		Topic:         settings.Topic, DynamicTopic: settings.DynamicTopic, Partition: settings.Partition, PartitionHash: settings.PartitionHash,
		Partitions: settings.Partitions, TopicPartitions: settings.TopicPartitions, HashDatabase: settings.HashDatabase, DDLEverywhere: settings.DDLEverywhere,
	})
	if err != nil {
		return nil, err
	}
	for _, warning := range router.Warnings {
		log.Warn(warning)
	}
	var register mq.Registry
	if settings.Registry.URLs != nil && !settings.Stdout && settings.File == "" {
		client, err := registry.New(registry.Options(settings.Registry))
		if err != nil {
			return nil, err
		}
		register = client.Register
	}
	for _, stream := range streams {
		if stream.Format == "AVRO" && register == nil {
			return nil, fmt.Errorf("stream %s has VALUE_FORMAT='AVRO', which needs a broker and canal.mq.registry.url; set those, or choose JSON", stream.Name)
		}
	}
	return &mq.Pump{
		Router: router,
		Content: mq.Content{
			Format: mq.Format(settings.Format), OmitGTID: settings.OmitGTID, Keys: settings.Keys, IDs: settings.IDs, DeadLetterTopic: settings.DeadLetterTopic,
			Maxwell: settings.Maxwell.Output, Debezium: settings.Debezium,
			Types: settings.Types, Registry: register, BrokerHasKeys: settings.HasKeys, CommitTime: settings.CommitTime,
		},
		Connect:           connector(settings),
		BrokerKeepsCursor: settings.ExactlyOnce,
		Log:               log,
	}, nil
}

func connector(settings config.MQ) mq.Connector {
	switch {
	case settings.RabbitMQ != nil:
		return (&rabbitmq.Dialer{Options: rabbitmq.Options(*settings.RabbitMQ)}).Connect
	case settings.RocketMQ != nil:
		return (&rocketmq.Dialer{Options: rocketmq.Options(*settings.RocketMQ), FollowQueues: settings.AllPartitions}).Connect
	case settings.File != "":
		return func(_ context.Context, lease func() error) (mq.Broker, error) {
			return lines.Open(settings.File, lease)
		}
	case settings.Stdout:
		return func(_ context.Context, lease func() error) (mq.Broker, error) { return lines.Stdout(lease), nil }
	}
	k := settings.Kafka
	return func(ctx context.Context, lease func() error) (mq.Broker, error) {
		return kafka.Connect(ctx, kafka.Options{
			Brokers: k.Brokers, ClientID: k.ClientID, TLS: k.TLS, Login: kafka.Login(k.Login), Lease: lease,
			Compression: k.Compression, MaxRequestSize: k.MaxRequestSize, Idempotent: k.Idempotent, CreateTopics: settings.CreateTopics,
			TransactionalID: k.TransactionalID, CursorTopic: k.CursorTopic,
		})
	}
}
