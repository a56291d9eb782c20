package server

import (
	"context"
	"log/slog"

	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/server/mq"
	"github.com/canal-server/canal-server/server/mq/kafka"
)

func newPump(settings config.MQ, log *slog.Logger) (*mq.Pump, error) {
	router, err := mq.NewRouter(mq.Routing{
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
		},
		Connect: func(ctx context.Context, lease func() error) (mq.Broker, error) {
			cluster.Lease = lease
			return kafka.Connect(ctx, cluster)
		},
		BrokerKeepsCursor: settings.ExactlyOnce,
		Log:               log,
	}, nil
}
