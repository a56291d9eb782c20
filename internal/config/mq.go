package config

import (
	"cmp"
	"errors"
	"math"
	"strings"

	"github.com/canal-server/canal-server/protocol/debezium"
	"github.com/canal-server/canal-server/protocol/jdbc"
)

// The values of canal.serverMode.
const (
	ModeTCP      = "tcp"
	ModeKafka    = "kafka"
	ModeRabbitMQ = "rabbitMQ"
	ModeRocketMQ = "rocketMQ"
	ModeStdout   = "stdout"
	ModeFile     = "file"
)

// MQ holds the settings of a destination that publishes to a broker.
type MQ struct {
	// Stdout or File takes the messages, as lines, in place of a broker.
	Stdout bool
	File   string

	Topic, DynamicTopic, DDLTopic  string
	Partition, Partitions          int
	PartitionHash, TopicPartitions string
	HashDatabase, DDLEverywhere    bool
	AllPartitions                  bool

	Format          string
	OmitGTID        bool
	Keys, IDs       bool
	DeadLetterTopic string
	Maxwell         MaxwellFormat
	Debezium        debezium.Options
	TopicPrefix     string
	Types           jdbc.Options
	Registry        Registry
	// HasKeys says that the broker's messages can have keys.
	HasKeys, CommitTime bool

	CreateTopics, ExactlyOnce bool
	Kafka                     Kafka
	// Each of these is nil outside its own mode.
	RabbitMQ *RabbitMQ
	RocketMQ *RocketMQ
}

const (
	keyMode             = "canal.serverMode"
	keyTransactionEntry = "canal.instance.filter.transaction.entry"
	keyBrokers          = "kafka.bootstrap.servers"
	keyPartitionHash    = "canal.mq.partitionHash"
	keyOutputFile       = "canal.mq.file"
	keyFormat           = "canal.mq.format"
	keyServers          = "canal.mq.servers"
	keyRecordKey        = "canal.mq.recordKey"
	keyCreateTopics     = "canal.mq.createTopics"
	keyExactlyOnce      = "canal.mq.exactlyOnce"
)

// The values of MQ.Format.
const (
	FormatFlat     = "flat"
	formatProtobuf = "protobuf"
	FormatMaxwell  = "maxwell"
	FormatAvro     = "avro"
	FormatDebezium = "debezium-json"
)

func (d *draft) mqSettings() []setting {
	mq := &d.instance.MQ
	return []setting{
		{
			key: keyMode, toml: "mode", scope: sharedScope, fallback: ModeTCP, value: mode(&d.instance.Mode),
			doc: "`tcp` serves Canal's clients; `kafka`, [`rabbitMQ` and `rocketMQ`](brokers.md) publish to that broker; `stdout` and `file` write each message as a line.",
		},
		{
			key: keyOutputFile, toml: "mq.file", value: d.path(&mq.File),
			doc: "The file to append to, in `file` mode.",
		},
		{
			key: keyTopic, toml: "mq.topic", fallback: "${canal.instance.destination}", value: explicit(template(&mq.Topic)),
			doc: "Topic for what no rule routes. It may hold `${database}`, `${table}` and `${type}`.",
		},
		{
			key: "canal.mq.ddlTopic", toml: "mq.ddl_topic", value: template(&mq.DDLTopic),
			doc: "Topic for all statements, whatever the rules say.",
		},
		{
			key: "canal.mq.dynamicTopic", toml: "mq.topic_rules", value: template(&mq.DynamicTopic),
			doc: "Rules that give schemas and tables topics of their own.",
		},
		{
			key: "canal.mq.partition", toml: "mq.partition", fallback: "0", value: integer(&mq.Partition, 0, math.MaxInt32-1),
			doc: "The one partition, when there are no hash rules.",
		},
		{
			key: keyPartitionHash, toml: "mq.hash_rules", value: text(&mq.PartitionHash),
			doc: "Rules that spread tables or rows over partitions.",
		},
		{
			key: "canal.mq.partitionsNum", toml: "mq.partitions", fallback: "1", value: integer(&mq.Partitions, 0, math.MaxInt32),
			doc: "Number of partitions to spread them over.",
		},
		{
			key: "canal.mq.dynamicTopicPartitionNum", toml: "mq.partitions_by_topic", value: text(&mq.TopicPartitions),
			doc: "That number for particular topics, as `topic:count`.",
		},
		{
			key: "canal.mq.database.hash", toml: "mq.hash_database", fallback: "true", value: boolean(&mq.HashDatabase),
			doc: "Mix the schema's name into a hash of columns.",
		},
		{
			key: "canal.mq.ddlToAllPartitions", toml: "mq.ddl_to_all_partitions", fallback: "false", value: boolean(&mq.DDLEverywhere),
			doc: "Send a table's DDL to each partition that its rows can go to, not to partition 0.",
		},
		{
			key: keyFormat, toml: "mq.format", value: choice(&mq.Format, FormatFlat, formatProtobuf, FormatMaxwell, FormatAvro, FormatDebezium),
			doc: "`flat`, `protobuf`, [`maxwell`](maxwell.md), [`avro` or `debezium-json`](formats.md). It overrides the next setting.",
		},
		{
			key: "canal.mq.flatMessage", toml: "mq.flat", fallback: "true", value: boolean(&d.flat),
			doc: "Publish flat JSON; when false, protobuf packets.",
		},
		{
			key: "canal.mq.flatMessage.gtid", toml: "mq.flat_gtid", fallback: "true", value: negated(&mq.OmitGTID),
			doc: "Write the `gtid` key, which Canal has since 1.1.7.",
		},
		{
			key: keyRecordKey, toml: "mq.record_key", fallback: "false", value: boolean(&mq.Keys),
			doc: "Give each row a record whose key names its table and primary key.",
		},
		{
			key: "canal.mq.eventId", toml: "mq.event_id", fallback: "false", value: boolean(&mq.IDs),
			doc: "Give each row a record with a unique, ordered id in a header.",
		},
		{
			key: "canal.mq.deadLetterTopic", toml: "mq.dead_letter_topic", value: text(&mq.DeadLetterTopic),
			doc: "Leave out a row that is too large and note it in this topic, in place of halting.",
		},
		{
			key: keyCreateTopics, toml: "mq.create_topics", fallback: "false", value: boolean(&mq.CreateTopics),
			doc: "Create a missing topic with the partitions that its rules need.",
		},
		{
			key: keyExactlyOnce, aliases: []string{"canal.mq.transaction"}, toml: "mq.exactly_once", fallback: "false", value: boolean(&mq.ExactlyOnce),
			doc: "Commit messages and the cursor in one Kafka transaction.",
		},
		{
			key: keyServers, toml: "mq.servers", value: address(&d.servers),
			doc: "The old name of `kafka.bootstrap.servers`, `rabbitmq.host` and `rocketmq.namesrv.addr`. In the same file it overrides them.",
		},
	}
}

func mode(field *string) value {
	return parsed(field, func(text string) (string, error) {
		if strings.EqualFold(text, "pulsarMQ") {
			return "", errors.New("that broker is not supported; choose tcp, kafka, rabbitMQ or rocketMQ")
		}
		return parseChoice(text, []string{ModeTCP, ModeKafka, ModeRabbitMQ, ModeRocketMQ, ModeStdout, ModeFile})
	})
}

// template is text in which ${database}, ${table} and ${type} are left for each change to fill in.
func template(field *string) value {
	v := text(field)
	v.variables = []string{"database", "table", "type"}
	return v
}

// address is text that may be a URI with a password in it.
func address(field *string) value {
	v := text(field)
	v.secret = true
	return v
}

// addressKey chooses between a broker's own key and the old one that all brokers share.
func (r *resolver) addressKey(own string) string {
	for _, l := range r.layers {
		if l.entries[keyServers].text != "" && r.servers != "" {
			return keyServers
		}
		if l.entries[own].text != "" {
			break
		}
	}
	return own
}

func (r *resolver) finishLines() error {
	mq := &r.instance.MQ
	switch {
	case !mq.Stdout && mq.File == "":
		return r.entry(keyOutputFile).fail(errors.New("not set; name the file to append to"))
	case mq.Format == formatProtobuf:
		return r.entry(keyFormat).fail(errors.New("protobuf packets cannot be written as lines; choose flat, maxwell or debezium-json"))
	}
	mq.Partition, mq.PartitionHash = 0, ""
	return nil
}

func (r *resolver) finishMQ() (err error) {
	in := &r.instance
	mq := &in.MQ
	mq.Partitions = max(mq.Partitions, 1)
	if mq.Format == "" {
		mq.Format = map[bool]string{true: FormatFlat, false: formatProtobuf}[r.flat]
	}
	// In Canal only unrouted packets can hold these, and there they are dropped unless the setting is written.
	if mq.Format != formatProtobuf || mq.DynamicTopic != "" || mq.PartitionHash != "" || r.entry(keyTransactionEntry).text == "" {
		in.Filter.DropTransactionEntries = true
	}
	switch mq.HasKeys = in.Mode == ModeKafka; mq.Format {
	case FormatMaxwell:
		err = r.finishMaxwellFormat()
	case FormatAvro:
		err = r.finishAvroFormat()
	case FormatDebezium:
		r.finishDebeziumFormat()
	}
	if err = cmp.Or(err, r.finishRegistry()); err != nil {
		return err
	}
	if mq.Stdout = in.Mode == ModeStdout; in.Mode != ModeFile {
		mq.File = ""
	}
	mq.AllPartitions = mq.AllPartitions && in.Mode == ModeRocketMQ
	switch {
	case in.Mode == ModeKafka:
		return r.finishKafka()
	case mq.ExactlyOnce:
		return r.entry(keyExactlyOnce).fail(errors.New("only Kafka has transactions; turn it off"))
	case mq.CommitTime:
		return r.entry(keyRecordTime).fail(errors.New("only Kafka's records can be given a timestamp; leave it out"))
	case in.Mode == ModeStdout || in.Mode == ModeFile:
		return r.finishLines()
	case mq.Keys:
		return r.entry(keyRecordKey).fail(errors.New("only Kafka has record keys; turn it off"))
	case mq.CreateTopics:
		return r.entry(keyCreateTopics).fail(errors.New("only Kafka's topics can be created; turn it off"))
	case in.Mode == ModeRabbitMQ:
		return r.finishRabbitMQ()
	}
	return r.finishRocketMQ()
}
