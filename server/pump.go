package server

import (
	"context"
	"log/slog"

	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/server/mq"
	"github.com/canal-server/canal-server/server/mq/kafka"
	"github.com/canal-server/canal-server/server/mq/lines"
)

func newPump(settings config.MQ, log *slog.Logger) (*mq.Pump, error) {
	var spread *mq.Spread
	if settings.Format == config.FormatMaxwell {
		spread = &mq.Spread{Partitioning: settings.Maxwell.Partitioning, Murmur3: settings.Maxwell.Murmur3}
	}
	router, err := mq.NewRouter(mq.Routing{
		DDLTopic: settings.DDLTopic, Spread: spread,
		Topic: settings.Topic, DynamicTopic: settings.DynamicTopic, Partition: settings.Partition, PartitionHash: settings.PartitionHash,
		Partitions: settings.Partitions, TopicPartitions: settings.TopicPartitions, HashDatabase: settings.HashDatabase, DDLEverywhere: settings.DDLEverywhere,
	})
	if err != nil {
		return nil, err
	}
	for _, warning := range router.Warnings {
		log.Warn(warning)
	}
	k := settings.Kafka
	cluster := kafka.Options{
		Brokers: k.Brokers, ClientID: k.ClientID, TLS: k.TLS, Login: kafka.Login(k.Login),
		Compression: k.Compression, MaxRequestSize: k.MaxRequestSize, Idempotent: k.Idempotent, CreateTopics: settings.CreateTopics,
		TransactionalID: k.TransactionalID, CursorTopic: k.CursorTopic,
	}
	return &mq.Pump{
		Router: router,
		Content: mq.Content{
			Format: mq.Format(settings.Format), OmitGTID: settings.OmitGTID, Keys: settings.Keys, IDs: settings.IDs, DeadLetterTopic: settings.DeadLetterTopic,
			Maxwell: settings.Maxwell.Output,
		},
		Connect: func(ctx context.Context, lease func() error) (mq.Broker, error) {
			switch {
			case settings.File != "":
				return lines.Open(settings.File, lease)
			case settings.Stdout:
				return lines.Stdout(lease), nil
			}
			cluster.Lease = lease
			return kafka.Connect(ctx, cluster)
		},
		BrokerKeepsCursor: settings.ExactlyOnce,
		Log:               log,
	}, nil
}
