package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/canal-server/canal-server/test/kafkad"
	"github.com/canal-server/canal-server/test/rig"
	"github.com/canal-server/canal-server/test/topics"
)

const topic = "bench"

// withBroker runs measure on a broker that has some topics, of one partition each.
func withBroker(ctx context.Context, topics []string, measure func(broker string, client *kgo.Client) error) error {
	broker, err := kafkad.Start(ctx, kafkad.Options{JavaFlags: []string{"-Xmx1g", "-XX:TieredStopAtLevel=4"}})
	if err != nil {
		return err
	}
	defer broker.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.Addr), kgo.MetadataMinAge(10*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	created, err := kadm.NewClient(client).CreateTopics(ctx, 1, 1, nil, topics...)
	if err = errors.Join(err, created.Error()); err != nil {
		return err
	}
	return measure(broker.Addr, client)
}

func drainIntoKafka(ctx context.Context, opts rig.Options, rows int) (d drain, err error) {
	err = withBroker(ctx, []string{topic}, func(broker string, client *kgo.Client) error {
		d, err = drainIntoTopic(ctx, broker, kadm.NewClient(client), opts, rows)
		return err
	})
	return d, err
}

// drainIntoTopic only watches the topic grow while the server works, and counts the rows
// afterwards, so that no consumer takes CPU from the server or the broker.
func drainIntoTopic(ctx context.Context, broker string, admin *kadm.Client, opts rig.Options, rows int) (d drain, err error) {
	opts.Settings = append(opts.Settings, "canal.serverMode=kafka", "kafka.bootstrap.servers="+broker, "canal.mq.topic="+topic, "canal.instance.filter.query.dml=true")
	var growth []sample
	err = withServer(opts, func(server *rig.Server) (err error) {
		if err = server.Start(); err == nil {
			growth, err = watch(ctx, admin, server)
		}
		if err == nil {
			d.peakMemory, err = peakMemory(server.Pid())
		}
		return err
	})
	if err == nil {
		err = countPublished(broker, growth)
	}
	if err != nil {
		return d, err
	}
	d.end = growth[len(growth)-1].progress
	d.warm = growth[max(slices.IndexFunc(growth, func(s sample) bool { return s.rows >= warmUp(rows) }), 0)].progress
	return d, nil
}

// A sample is a moment at which the topic had grown to an offset.
type sample struct {
	progress
	offset int64
}

// watch returns once the topic has stopped growing.
func watch(ctx context.Context, admin *kadm.Client, server *rig.Server) (growth []sample, err error) {
	const quiet = 3 * time.Second
	last := sample{progress: progress{at: time.Now().Add(patience)}}
	for ; time.Since(last.at) < quiet && ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		offsets, _ := admin.ListEndOffsets(ctx, topic) // a new topic has none for a moment
		if end, _ := offsets.Lookup(topic, 0); end.Offset > last.offset {
			if last.progress, err = progressOf(server, 0); err != nil {
				return nil, err
			}
			last.offset = end.Offset
			growth = append(growth, last)
		}
	}
	if growth == nil {
		return nil, errors.New("nothing was published")
	}
	return growth, ctx.Err()
}

// countPublished fills in the rows of each sample.
func countPublished(broker string, growth []sample) error {
	reader, err := topics.NewReader(broker, kgo.KeepControlRecords())
	if err != nil {
		return err
	}
	defer reader.Close()
	rows := 0
	err = reader.Drain(func(record *kgo.Record) {
		for rows += rowsInRecord(record); len(growth) > 0 && growth[0].offset <= record.Offset+1; growth = growth[1:] {
			growth[0].rows = rows
		}
	}, func() bool { return len(growth) == 0 })
	if err != nil {
		return fmt.Errorf("after %d rows: %w", rows, err)
	}
	return nil
}

// rowsInRecord counts a value that every order has and no update changes. Formats other than flat have one row in a record.
func rowsInRecord(record *kgo.Record) int {
	orders := bytes.Count(record.Value, []byte("Harbour Road"))
	if bytes.HasPrefix(record.Value, []byte(`{"data":`)) {
		return orders
	}
	return min(orders, 1)
}
