package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
	"github.com/canal-server/canal-server/test/topics"
)

func showKafka(db *mysqld.Server) error {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(1))
	if err != nil {
		return err
	}
	defer cluster.Close()
	broker := cluster.ListenAddrs()[0]
	consumer, err := topics.NewReader(broker)
	if err != nil {
		return err
	}
	defer consumer.Close()

	settings := []string{"canal.serverMode=kafka", "kafka.bootstrap.servers=" + broker, "canal.mq.topic=orders"}
	return withServer(db, settings, func(server *rig.Server) error {
		if err := server.AwaitLog(regexp.MustCompile("reading the binlog")); err != nil {
			return err
		}
		fmt.Printf("Database %s -> canal-server -> Kafka, with these settings:\n  %s\n", db.Addr, strings.Join(settings, "\n  "))
		return play(db, orders, func() error {
			printed := false
			return consumer.Drain(func(record *kgo.Record) {
				fmt.Printf("  topic %s, partition %d, offset %d\n  %s\n", record.Topic, record.Partition, record.Offset, record.Value)
				printed = true
			}, func() bool { return printed })
		})
	})
}
