package config

import (
	"crypto/tls"
	"errors"
	"net/url"
)

// Registry says how to reach a schema registry. It has no URLs if there is none.
type Registry struct {
	URLs           []string
	User, Password string
	TLS            *tls.Config // nil for the system's authorities
}

const (
	keyTopic              = "canal.mq.topic"
	keyTopicPrefix        = "canal.mq.topicPrefix"
	keyRecordTime         = "canal.mq.recordTime"
	keyRegistry           = "canal.mq.registry.url"
	keyRegistryTrustStore = "canal.mq.registry.trustStore"
	keyRegistryKeyStore   = "canal.mq.registry.keyStore"
)

func (d *draft) recordSettings() []setting {
	mq, t := &d.instance.MQ, &d.registryTLS
	urls := list(&mq.Registry.URLs, registryURL)
	urls.secret = true
	return []setting{
		{
			key: keyTopicPrefix, toml: "mq.topic_prefix", value: text(&mq.TopicPrefix),
			doc: "What the [topics of Avro and Debezium's format](formats.md) start with. It overrides `canal.mq.topic`.",
		},
		{
			key: keyRecordTime, toml: "mq.record_time", fallback: "send", value: either(&mq.CommitTime, "send", "commit"),
			doc: "The timestamp of Kafka's records: the time of sending, or with `commit` that of the transaction.",
		},
		{
			key: "canal.mq.avro.unsignedBigint", toml: "mq.avro.unsigned_bigint", fallback: "long", value: either(&mq.Types.UnsignedAsDecimal, "long", "decimal"),
			doc: "The type of BIGINT UNSIGNED in Avro and in ksqlDB's JSON: `long` or `decimal`.",
		},
		{
			key: "canal.mq.avro.times", toml: "mq.avro.times", fallback: "typed", value: either(&mq.Types.TimesAsText, "typed", "text"),
			doc: "With `text`, DATE, TIME and DATETIME are MySQL's text there.",
		},
		{key: keyRegistry, aliases: []string{"kafka.schema.registry.url"}, toml: "mq.registry.urls", value: urls, doc: "Schema registries for Avro, tried in order."},
		{key: "canal.mq.registry.user", toml: "mq.registry.user", value: text(&mq.Registry.User), doc: "The user for basic authentication."},
		{key: "canal.mq.registry.password", toml: "mq.registry.password", value: password(&mq.Registry.Password), doc: "Its password."},
		{key: keyRegistryTrustStore, toml: "mq.registry.trust_store", value: d.path(&t.trustStore), doc: "Authorities to trust in place of the system's: a JKS, PKCS12 or PEM file."},
		{key: keyRegistryTrustStore + "Password", toml: "mq.registry.trust_store_password", value: password(&t.trustPassword), doc: "Its password."},
		{key: keyRegistryKeyStore, toml: "mq.registry.key_store", value: d.path(&t.keyStore), doc: "The client's certificate and private key, in one such file."},
		{key: keyRegistryKeyStore + "Password", toml: "mq.registry.key_store_password", value: password(&t.keyStorePassword), doc: "Its password."},
	}
}

func registryURL(text string) (string, error) {
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", errors.New("write http://host:port or https://host:port for each registry, separated by commas")
	}
	return text, nil
}

func (r *resolver) finishRegistry() (err error) {
	t, registry := r.registryTLS, &r.instance.MQ.Registry
	if t.trustStore == "" && t.keyStore == "" {
		return nil
	}
	registry.TLS = new(tls.Config)
	if registry.TLS.RootCAs, err = r.roots(t, keyRegistryTrustStore); err != nil {
		return err
	}
	registry.TLS.Certificates, err = r.identity(t, keyRegistryKeyStore)
	return err
}

func (r *resolver) finishAvroFormat() error {
	switch in := &r.instance; {
	case in.Mode != ModeKafka:
		return r.entry(keyFormat).fail(errors.New("avro gives a delete as a key without a value, which only Kafka has; choose another format"))
	case in.MQ.Registry.URLs == nil:
		return r.entry(keyFormat).fail(errors.New("avro needs a schema registry; set " + keyRegistry))
	}
	r.finishKeyedFormat(r.instance.MQ.TopicPrefix + "${table}")
	return nil
}

// finishKeyedFormat is for a format that has only rows, a topic for each table, and partitions by key.
func (r *resolver) finishKeyedFormat(topic string) {
	in := &r.instance
	if in.MQ.TopicPrefix != "" || r.entry(keyTopic).text == "" {
		in.MQ.Topic = topic
	}
	if in.MQ.PartitionHash != "" {
		r.warn(keyPartitionHash, "has no effect in this format, where a record's key chooses its partition")
	}
}
