package config

import (
	"crypto/tls"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Kafka says how to reach a cluster.
type Kafka struct {
	Brokers                      []string
	ClientID, Compression        string
	MaxRequestSize               int
	Idempotent                   bool
	TransactionalID, CursorTopic string
	TLS                          *tls.Config // nil for a plain connection
	Login                        KafkaLogin
}

func (d *draft) kafkaSettings() []setting {
	kafka := &d.instance.MQ.Kafka
	return []setting{
		kafkaSetting("bootstrap.servers", "brokers", "127.0.0.1:9092", explicit(brokers(&kafka.Brokers)), "Brokers, as `host:port`."),
		kafkaSetting("client.id", "client_id", "canal-server", text(&kafka.ClientID), "Name for the broker's logs and quotas."),
		kafkaSetting("compression.type", "compression", "none", choice(&kafka.Compression, "none", "gzip", "snappy", "lz4", "zstd"),
			"`none`, `gzip`, `snappy`, `lz4` or `zstd`.", "canal.mq.compressionType"),
		kafkaSetting("max.request.size", "max_message_bytes", "1048576", integer(&kafka.MaxRequestSize, 1<<10, 1<<30),
			"Most bytes of a record, before compression.", "canal.mq.maxRequestSize"),
		kafkaSetting("enable.idempotence", "idempotent", "true", boolean(&kafka.Idempotent), "Turn off only for a broker that denies idempotent writes."),
		kafkaSetting("transactional.id", "transactional_id", "canal-server.${canal.instance.destination}", text(&kafka.TransactionalID),
			"Identity for exactly-once, which no other destination on the cluster may share."),
	}
}

// kafkaSetting is a setting of Kafka's Java producer, which Canal has passed on under two prefixes.
func kafkaSetting(name, toml, fallback string, v value, doc string, aliases ...string) setting {
	return setting{key: "kafka." + name, aliases: append(aliases, "canal.mq.properties."+name), toml: "kafka." + toml, fallback: fallback, value: v, doc: doc}
}

// brokers takes addresses as they are: they may be another broker's, in a mode that does not use them.
func brokers(field *[]string) value {
	return list(field, func(address string) (string, error) {
		if _, rest, found := strings.Cut(address, "://"); found {
			return rest, nil
		}
		return address, nil
	})
}

func (r *resolver) finishKafka() error {
	mq, key := &r.instance.MQ, r.addressKey(keyBrokers)
	if key == keyServers {
		mq.Kafka.Brokers = nil
		_ = brokers(&mq.Kafka.Brokers).set(r.servers) // which takes any text
	}
	for _, address := range mq.Kafka.Brokers {
		if err := hostPort(new(string)).set(address); err != nil {
			return r.entry(key).fail(errors.New("write host:port for each broker, separated by commas"))
		}
	}
	if !mq.ExactlyOnce {
		mq.Kafka.TransactionalID = ""
	}
	mq.Kafka.CursorTopic = "_" + illegalInTopic.ReplaceAllStringFunc(mq.Kafka.TransactionalID, hexOf) + ".cursor"
	return r.finishKafkaSecurity()
}

var illegalInTopic = regexp.MustCompile(`[^\w.-]`)

func hexOf(text string) string { return fmt.Sprintf("%x", text) }
