package config

import "strings"

// unneeded lists Canal's keys that are accepted and have no effect. A final * stands for any text.
var unneeded = []struct {
	why  string
	keys []string
}{
	{"Schema history is always on, and needs no database", []string{"canal.instance.tsdb.*"}},
	{"Each column is read in its own character set", []string{"canal.instance.connectionCharset"}},
	{"The login needs no database", []string{"canal.instance.defaultDatabaseName"}},
	{"A key store's format is recognised from its content", []string{
		"canal.instance.master.trustCertificateKeyStoreType", "canal.instance.master.clientCertificateKeyStoreType",
		"canal.instance.standby.trustCertificateKeyStoreType", "canal.instance.standby.clientCertificateKeyStoreType",
		"kafka.ssl.truststore.type", "kafka.ssl.keystore.type",
	}},
	{"Tuning of Canal's internals", []string{
		"canal.id", "canal.socketChannel", "canal.instance.transaction.size", "canal.instance.memory.rawEntry",
		"canal.instance.network.receiveBufferSize", "canal.instance.network.sendBufferSize", "canal.instance.parser.*",
	}},
	{"Canal never reads it", []string{"canal.instance.standby.gtid"}},
	{"Used only with a group of sources", []string{
		"canal.instance.master1.*", "canal.instance.master2.*", "canal.instance.standby1.*", "canal.instance.standby2.*",
	}},
	{"Used only with canal-admin; no admin port opens", []string{
		"canal.admin.*", "canal.manager.jdbc.*", "canal.instance.global.manager.address",
	}},
	{"Every write waits for all replicas and is retried; batches size themselves", []string{
		"canal.mq.canalBatchSize", "canal.mq.canalGetTimeout", "canal.mq.build.thread.size", "canal.mq.send.thread.size", "canal.mq.parallel.thread.size",
		"canal.mq.acks", "canal.mq.retries", "canal.mq.batchSize", "canal.mq.lingerMs", "canal.mq.bufferMemory", "canal.mq.properties.*",
		"kafka.acks", "kafka.retries", "kafka.batch.size", "kafka.linger.ms", "kafka.buffer.memory", "kafka.max.in.flight.requests.per.connection",
		"kafka.max.block.ms", "kafka.request.timeout.ms", "kafka.delivery.timeout.ms", "kafka.transaction.timeout.ms", "kafka.retry.*", "kafka.reconnect.*",
		"kafka.metadata.*", "kafka.connections.*", "kafka.socket.*", "kafka.send.buffer.bytes", "kafka.receive.buffer.bytes", "kafka.metric*",
		"kafka.key.serializer", "kafka.value.serializer", "kafka.partitioner.*", "kafka.sasl.kerberos.*",
	}},
	{"RocketMQ's writes are retried in order, on the broker's main port", []string{"rocketmq.retry.times.when.send.failed", "rocketmq.vip.channel.enabled"}},
	{"Used only with Pulsar, RocketMQ's message trace or Aliyun RDS", []string{
		"pulsarmq.*", "canal.mq.accessChannel", "canal.mq.customizedTraceTopic", "rocketmq.customized.trace.topic", "canal.instance.rds.secretkey",
	}},
}

func isUnneeded(key string) bool {
	key = strings.ToLower(key)
	for _, group := range unneeded {
		for _, pattern := range group.keys {
			prefix, open := strings.CutSuffix(strings.ToLower(pattern), "*")
			if key == prefix || open && strings.HasPrefix(key, prefix) {
				return true
			}
		}
	}
	return false
}
