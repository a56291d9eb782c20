package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/canal-server/canal-server/test/kafkad"
	"github.com/canal-server/canal-server/test/rig"
	"github.com/canal-server/canal-server/test/topics"
)

type kafkaCluster struct {
	*kafkad.Broker
	client *kgo.Client
	admin  *kadm.Client
}

func (b *brokers) startKafka(ctx context.Context) (*kafkaCluster, error) {
	if b.kafka != nil {
		return b.kafka, nil
	}
	broker, err := kafkad.Start(ctx, kafkad.Options{JavaFlags: []string{"-Xmx1g", "-XX:TieredStopAtLevel=4"}})
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.Addr), kgo.MetadataMinAge(10*time.Millisecond))
	if err != nil {
		return nil, errors.Join(err, broker.Close())
	}
	b.kafka, b.registry = &kafkaCluster{broker, client, kadm.NewClient(client)}, srfake.New()
	return b.kafka, nil
}

func (k *kafkaCluster) close() {
	k.client.Close()
	k.Close()
}

func (k *kafkaCluster) create(ctx context.Context, partitions int32, topic string) error {
	config := map[string]*string{"max.message.bytes": new(fmt.Sprint(largestMessage)), "file.delete.delay.ms": new("0")}
	_, err := k.admin.CreateTopic(ctx, partitions, 1, config, topic)
	return err
}

// size counts a topic's records, and the markers of its transactions.
func (k *kafkaCluster) size(ctx context.Context, topic string) (records int) {
	offsets, _ := k.admin.ListEndOffsets(ctx, topic) // a new topic has none for a moment
	offsets.Each(func(end kadm.ListedOffset) { records += int(max(end.Offset, 0)) })
	return records
}

func kafkaOf(partitions int32, settings ...string) func(context.Context, *brokers) (sink, error) {
	return func(ctx context.Context, b *brokers) (s sink, err error) {
		k, err := b.startKafka(ctx)
		if err != nil {
			return s, err
		}
		topic := b.newTopic()
		if err := k.create(ctx, partitions, topic); err != nil {
			return s, err
		}
		var reader *topics.Reader
		read := func(options ...kgo.Opt) (err error) {
			reader, err = topics.NewReader(k.Addr, append(options, kgo.ConsumeTopics("^"+topic+"$"), kgo.KeepControlRecords())...)
			return err
		}
		return sink{
			settings: append([]string{
				"canal.serverMode=kafka", "kafka.bootstrap.servers=" + k.Addr, "canal.mq.topic=" + topic, fmt.Sprint("canal.mq.partitionsNum=", partitions),
				"canal.mq.registry.url=" + b.registry.URL(), "kafka.transactional.id=" + topic,
			}, settings...),
			start: func(server *rig.Server) (feed, error) {
				if err := read(); err != nil {
					return feed{}, err
				}
				return consuming(func() (rows int, _ error) {
					return rows, reader.Drain(func(record *kgo.Record) { rows += rowsInRecord(record) }, func() bool { return rows > 0 })
				})(server)
			},
			watch: func(server *rig.Server, d *drain) error {
				if err := errors.Join(k.watch(ctx, topic, server, d), read(kgo.FetchIsolationLevel(kgo.ReadUncommitted()))); err != nil {
					return err
				}
				return countPublished(reader, d)
			},
			close: func() {
				if reader != nil {
					reader.Close()
				}
				_, _ = k.admin.DeleteTopic(ctx, topic) // only to spare the disk
			},
		}, nil
	}
}

// watch samples the topic's size until that stops growing. No consumer takes CPU from the server or the broker meanwhile.
func (k *kafkaCluster) watch(ctx context.Context, topic string, server *rig.Server, d *drain) (err error) {
	if err := server.Start(); err != nil {
		return err
	}
	defer server.Kill()
	const quiet = 2500 * time.Millisecond
	for size, deadline := 0, time.Now().Add(patience); time.Now().Before(deadline) && !d.timedOut() && err == nil; time.Sleep(10 * time.Millisecond) {
		if now := k.size(ctx, topic); now > size {
			size, deadline, err = now, time.Now().Add(quiet), d.sample(server.Pid(), now)
		}
	}
	if len(d.samples) == 0 {
		return errors.New("nothing was published")
	}
	d.peakMemory, err = peakMemory(server.Pid())
	return err
}

// countPublished turns the samples' records into rows.
func countPublished(reader *topics.Reader, d *drain) error {
	records, rows, uncounted := 0, 0, d.samples
	err := reader.Drain(func(record *kgo.Record) {
		records, rows = records+1, rows+rowsInRecord(record)
		if len(uncounted) > 0 && uncounted[0].rows == records {
			uncounted[0].rows, uncounted = rows, uncounted[1:]
		}
	}, func() bool { return len(uncounted) == 0 })
	if err != nil {
		return fmt.Errorf("after %d rows: %w", rows, err)
	}
	return nil
}

func rowsInRecord(record *kgo.Record) int {
	if record.Attrs.IsControl() {
		return 0
	}
	return rowsInMessage(record.Value)
}
