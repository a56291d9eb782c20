package config

import "cmp"

// debeziumSettings end in the names of Debezium's and Kafka Connect's own options.
func (d *draft) debeziumSettings() []setting {
	format := &d.instance.MQ.Debezium
	option := func(name, toml, fallback string, v value, doc string) setting {
		return setting{key: "canal.mq.debezium." + name, toml: "mq.debezium." + toml, fallback: fallback, value: v, doc: doc}
	}
	return []setting{
		option("key.converter.schemas.enable", "key_schema", "true", boolean(&format.KeySchema), "In Debezium's format, wrap each key with its schema."),
		option("value.converter.schemas.enable", "value_schema", "true", boolean(&format.ValueSchema), "Wrap each value with its schema."),
		option("tombstones.on.delete", "tombstones", "true", boolean(&format.Tombstones), "Follow each delete with a tombstone."),
		option("decimal.handling.mode", "decimals", "precise", choice(&format.Decimals, "precise", "double", "string"), "`precise` (bytes), `double` or `string`."),
		option("binary.handling.mode", "binaries", "bytes", choice(&format.Binaries, "bytes", "base64", "base64-url-safe", "hex"), "`bytes`, `base64`, `base64-url-safe` or `hex`."),
		option("bigint.unsigned.handling.mode", "unsigned_bigint", "long", either(&format.PreciseUnsigned, "long", "precise"), "`long`, or `precise` (bytes)."),
	}
}

func (r *resolver) finishDebeziumFormat() {
	mq := &r.instance.MQ
	mq.Debezium.Prefix, mq.Debezium.Keys = cmp.Or(mq.TopicPrefix, r.instance.Name), mq.HasKeys
	topic := mq.Debezium.Prefix + ".${database}.${table}"
	if r.instance.Mode == ModeRocketMQ { // which allows no dot
		topic = mq.Debezium.Prefix + "_${database}_${table}"
	}
	r.finishKeyedFormat(topic)
}
