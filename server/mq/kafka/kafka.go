// Package kafka is the mq.Broker for Apache Kafka.
package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/server/mq"
)

// Options say how to reach a cluster and how to write to it.
type Options struct {
	Brokers  []string
	ClientID string
	TLS      *tls.Config // nil for a plain connection
	Login    Login
	// Lease is checked before each write.
	Lease func() error
	// Compression is a value of Kafka's compression.type.
	Compression    string
	MaxRequestSize int
	// Idempotent may be turned off for an old broker, or one that denies it. Then one request is in flight at a time.
	Idempotent   bool
	CreateTopics bool
	// TransactionalID, if set, makes the broker an mq.Transactor, which keeps its place in CursorTopic.
	TransactionalID, CursorTopic string
}

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

type producer struct {
	Options
	client *kgo.Client
	// batchLimits holds the most bytes of a record batch, by topic.
	batchLimits sync.Map
	// inFlight counts the batches that have no outcome yet.
	inFlight atomic.Int32
	// failed ends at the first refused record, so that no later one overtakes it.
	failed context.Context
	fail   context.CancelCauseFunc
}

// Connect returns once a broker has answered.
func Connect(ctx context.Context, options Options) (mq.Broker, error) {
	p := &producer{Options: options}
	p.failed, p.fail = context.WithCancelCause(context.Background())
	p.Lease = func() error { return cmp.Or(options.Lease(), context.Cause(p.failed)) }
	settings := []kgo.Opt{
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.AllowAutoTopicCreation(), kgo.StopProducerOnDataLossDetected(),
		kgo.ProducerBatchCompression(codecs[options.Compression]), kgo.ProducerLinger(2 * time.Millisecond),
		kgo.ProducerBatchMaxBytesFn(p.batchLimit), kgo.BrokerMaxWriteBytes(int32(min(options.MaxRequestSize+8<<20, 1<<30))),
		kgo.MaxBufferedRecords(1 << 30), // the pump bounds what is in flight
	}
	if options.TransactionalID != "" {
		settings = append(settings, kgo.TransactionalID(options.TransactionalID), kgo.ConcurrentTransactionsBackoff(markerTime))
	} else if !options.Idempotent {
		settings = append(settings, kgo.DisableIdempotentWrite())
	}
	var err error
	if p.client, err = p.newClient(settings...); err != nil {
		return nil, err
	}
	if err := p.Ping(ctx); err != nil {
		p.Close()
		return nil, err
	}
	if options.TransactionalID != "" {
		return newTransactor(p), nil
	}
	return p, nil
}

func (o Options) newClient(settings ...kgo.Opt) (*kgo.Client, error) {
	settings = append(settings, kgo.SeedBrokers(o.Brokers...), kgo.ClientID(o.ClientID), kgo.DisableClientMetrics(), kgo.MetadataMinAge(250*time.Millisecond))
	settings = append(settings, kgo.Dialer(o.dial))
	if o.Login.Mechanism != "" {
		mechanism, err := o.Login.mechanism()
		if err != nil {
			return nil, err
		}
		settings = append(settings, kgo.SASL(mechanism))
	}
	return kgo.NewClient(settings...)
}

func (p *producer) Ping(ctx context.Context) error {
	if err := p.client.Ping(ctx); err != nil {
		return fmt.Errorf("reach Kafka at %v: %w; check kafka.bootstrap.servers, kafka.security.protocol and the login", p.Brokers, err)
	}
	return nil
}

func (p *producer) Close() {
	p.fail(kgo.ErrClientClosed)
	p.client.Close()
}

func (*producer) Published(context.Context) (change.Mark, error) { return change.Mark{}, nil }

// spareRecords holds zeroed slices. With a record for each row, they would be most of the garbage.
var spareRecords = sync.Pool{New: func() any { return new([]kgo.Record) }}

func (p *producer) Publish(_ context.Context, messages []mq.Message) <-chan error {
	if p.inFlight.Load() == 0 {
		defer p.stopLingering()
	}
	return p.produce(messages)
}

func (p *producer) produce(messages []mq.Message) <-chan error {
	outcome := make(chan error, 1)
	p.inFlight.Add(1)
	var unconfirmed atomic.Int64
	unconfirmed.Store(int64(len(messages)) + 1)
	records := spareRecords.Get().(*[]kgo.Record)
	*records = slices.Grow(*records, len(messages))[:len(messages)]
	confirm := func(record *kgo.Record, err error) {
		if err != nil {
			p.fail(p.explain(fmt.Errorf("write to topic %s: %w", record.Topic, err)))
		}
		if unconfirmed.Add(-1) == 0 {
			err := context.Cause(p.failed)
			if err == nil {
				clear(*records)
				*records = (*records)[:0]
				spareRecords.Put(records)
			}
			p.inFlight.Add(-1)
			outcome <- err
		}
	}
	now := time.Now() // or the client would ask for each record
	for i := range messages {
		m, record := &messages[i], &(*records)[i]
		record.Topic, record.Partition, record.Key, record.Value, record.Timestamp = m.Topic, int32(m.Partition), m.Key, m.Value, now
		if m.Time != 0 {
			record.Timestamp = time.UnixMilli(m.Time)
		}
		for _, h := range m.Headers {
			record.Headers = append(record.Headers, kgo.RecordHeader{Key: h.Name, Value: h.Value})
		}
		if p.failed.Err() != nil {
			confirm(nil, nil)
		} else {
			p.client.Produce(p.failed, record, confirm)
		}
	}
	confirm(nil, nil)
	return outcome
}

// stopLingering sends what the client holds. Waiting for more pays only while the broker is busy with what came before.
func (p *producer) stopLingering() {
	ended, end := context.WithCancel(context.Background())
	end()
	_ = p.client.Flush(ended) // whose error is that it did not wait
}

func (p *producer) explain(err error) error {
	switch {
	case errors.Is(err, kerr.MessageTooLarge), errors.Is(err, kerr.RecordListTooLarge):
		return change.Haltf("%w; set kafka.max.request.size to the topic's max.message.bytes, and restart", err)
	case errors.Is(err, kerr.InvalidRecord):
		return change.Haltf("%w; a compacted topic needs canal.mq.recordKey=true and tables with primary keys; correct that, and restart", err)
	case errors.Is(err, kerr.InvalidTimestamp):
		return change.Haltf("%w; raise the topic's message.timestamp.before.max.ms or after.max.ms, or set canal.mq.recordTime=send, and restart", err)
	case errors.Is(err, kerr.ProducerFenced), errors.Is(err, kerr.InvalidProducerEpoch) && p.TransactionalID != "":
		return fmt.Errorf("%w; if this repeats, another server writes as %s, so give each its own kafka.transactional.id", err, p.TransactionalID)
	case errors.Is(err, kerr.ClusterAuthorizationFailed):
		return fmt.Errorf("%w; grant IdempotentWrite, or set kafka.enable.idempotence=false", err)
	}
	return err
}
