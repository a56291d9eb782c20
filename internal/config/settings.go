package config

import (
	"math"
	"slices"
	"time"
)

// A setting is one row of the table.
type setting struct {
	key string
	// aliases are older keys. In one file, an alias that is not empty beats the key.
	aliases []string
	// toml is empty for a setting that is read only to be refused.
	toml  string
	scope scope
	// fallback is the default, as an operator would write it.
	fallback string
	value    value
	// refused marks a feature that we lack, which doc names: any value but the default stops start-up.
	refused bool
	doc     string
}

// A scope says what a setting applies to, and so which files may hold it.
type scope int

const (
	// An instanceScope setting may be in either file; the instance file wins.
	instanceScope scope = iota
	// A serverScope setting is read once, from the server file.
	serverScope
	// A globalScope setting applies to instances, but Canal reads it from the server file alone,
	// where a destination's name may replace "global" in its key.
	globalScope
	// A sharedScope setting is an instance's, and the server reads its own value too.
	sharedScope
)

// A draft receives parsed values: final ones, and those that others are worked out from.
type draft struct {
	server   Server
	instance Instance

	confDir, dataDir     string
	expanded             []string
	cursorStore          string
	druid                bool
	druidKey             string
	aliyunKey, rdsID     string
	tls, standbyTLS      tlsDraft
	portTLS, registryTLS stores
	clusterFlushPeriod   time.Duration
	flat                 bool
	kafka                kafkaDraft
	poll                 pollDraft
	brokersDraft
}

// Keys that code beyond the table refers to.
const (
	keyUser         = "canal.user"
	keyDestinations = "canal.destinations"
	keyConfDir      = "canal.conf.dir"
	keyDataDir      = "canal.file.data.dir"
	keyAddress      = "canal.instance.master.address"
	keyDBUser       = "canal.instance.dbUsername"
	keyDBPassword   = "canal.instance.dbPassword"
	keyDruidKey     = "canal.instance.pwdPublicKey"
	keyFile         = "canal.instance.master.journal.name"
	keyOffset       = "canal.instance.master.position"
	keyGTIDSet      = "canal.instance.master.gtid"
	keyRDSInstance  = "canal.instance.rds.instanceId"

	stockConfDir = "../conf"
)

// settings returns the table, with each row's parser aimed at a field of d.
func (d *draft) settings() []setting {
	return slices.Concat(
		d.coreSettings(), d.tlsSettings(&d.tls, "master", "source"), d.portTLSSettings(), d.standbySettings(),
		d.subscriptionSettings(), d.joinSettings(), d.pollSettings(), d.clusterSettings(),
		d.mqSettings(), d.kafkaSettings(), d.maxwellSettings(), d.recordSettings(), d.debeziumSettings(), d.kafkaSecuritySettings(), d.brokerSettings(),
	)
}

func (d *draft) coreSettings() []setting {
	s, in := &d.server, &d.instance
	source, start, filter, buffer := &in.Source, &in.Start, &in.Filter, &in.Buffer
	return []setting{
		{
			key: "canal.ip", toml: "ip", scope: serverScope, fallback: "127.0.0.1", value: bindAddress(&s.Host),
			doc: "Address to listen on. Empty means everywhere; only loopback and private peers are then served, except on a client port that has a password.",
		},
		{
			key: "canal.port", toml: "port", scope: serverScope, fallback: "11111", value: integer(&s.Port, 0, math.MaxUint16),
			doc: "Port for Canal clients.",
		},
		{
			key: "canal.withoutNetty", toml: "no_client_port", scope: serverScope, fallback: "false", value: boolean(&s.NoClientPort),
			doc: "Never open that port.",
		},
		{
			key: "canal.metrics.pull.port", toml: "metrics_port", scope: serverScope, fallback: "11112", value: integerOrOff(&s.MetricsPort, math.MaxUint16),
			doc: "Port for metrics and health; 0 turns it off.",
		},
		{
			key: "canal.allowed.peers", toml: "allowed_peers", scope: serverScope, value: networks(&s.AllowedPeers),
			doc: "Public networks (CIDR) that are served even without a password, and on the metrics port.",
		},
		{
			key: keyUser, toml: "user", scope: serverScope, value: text(&s.User),
			doc: "Name that clients must log in with.",
		},
		{
			key: "canal.passwd", toml: "password_hash", scope: serverScope, value: passwordHash(&s.PasswordHash),
			doc: "Clients' password as SHA1(SHA1(password)), in hexadecimal.",
		},
		{
			key: keyDestinations, toml: "destinations", scope: serverScope, value: names(&s.listed),
			doc: "Destinations to run when auto scan is off.",
		},
		{
			key: "canal.destinations.expr", toml: "destination_range", scope: serverScope, value: nameRange(&d.expanded),
			doc: "Numbered destinations, such as `shard{1-8}`, in place of the list.",
		},
		{
			key: "canal.auto.scan", toml: "scan.enabled", scope: serverScope, fallback: "false", value: boolean(&s.AutoScan),
			doc: "Run every directory that holds an instance file, and follow changes to them.",
		},
		{
			key: "canal.auto.scan.interval", toml: "scan.interval_seconds", scope: serverScope, fallback: "5", value: duration(&s.ScanInterval, time.Second, 1),
			doc: "Seconds between scans.",
		},
		{
			key: keyConfDir, toml: "conf_dir", scope: serverScope, fallback: stockConfDir, value: d.path(&d.confDir),
			doc: "Only the value of its own placeholder; `--conf` says where the files are.",
		},

		{
			key: "canal.instance.global.lazy", toml: "lazy", scope: globalScope, fallback: "false", value: boolean(&in.Lazy),
			doc: "Read nothing until the first client subscribes.",
		},
		{
			key: "canal.instance.timezone", toml: "timezone", fallback: "${user.timezone:Local}", value: timeZone(&in.TimeZone),
			doc: "Zone in which TIMESTAMP values are shown, such as `Asia/Shanghai` or `+08:00`; `Local` is the process's.",
		},
		{
			key: keyCursorStore, toml: "state.store", scope: globalScope, fallback: "file", value: cursorStore(&d.cursorStore),
			doc: "Where cursors are kept: `file` or `memory`, or the Spring XML file named after one. In a cluster they are always in ZooKeeper.",
		},
		{
			key: keyDataDir, toml: "state.dir", scope: sharedScope, fallback: stockConfDir, value: d.path(&d.dataDir),
			doc: "Holds a directory of cursors and schema history for each destination.",
		},
		{
			key: "canal.file.flush.period", toml: "state.flush_ms", fallback: "1000", value: duration(&in.FlushPeriod, time.Millisecond, 1),
			doc: "Milliseconds between cursor writes.",
		},

		{
			key: keyAddress, toml: "source.address", value: hostPort(&source.Address),
			doc: "MySQL's `host:port`. Required.",
		},
		{
			key: keyDBUser, toml: "source.user", value: text(&source.User),
			doc: "Account with SELECT, REPLICATION SLAVE and REPLICATION CLIENT. Required.",
		},
		{
			key: keyDBPassword, toml: "source.password", value: password(&source.Password),
			doc: "The account's password.",
		},
		{
			key: "canal.instance.enableDruid", toml: "source.druid", fallback: "false", value: boolean(&d.druid),
			doc: "The password was encrypted with Druid's ConfigTools.",
		},
		{
			key: keyDruidKey, toml: "source.druid_public_key", value: password(&d.druidKey),
			doc: "The key that decrypts it.",
		},
		{
			key: "canal.instance.mysql.slaveId", toml: "source.replica_id", fallback: "0", value: integerOrOff(&source.ReplicaID, math.MaxUint32),
			doc: "Server id to replicate under; 0 generates one.",
		},
		{
			key: "canal.instance.network.soTimeout", toml: "source.timeout_seconds", fallback: "30", value: duration(&source.Timeout, time.Second, 1),
			doc: "Seconds allowed for connecting, and for silence.",
		},
		{
			key: "canal.instance.binlog.format", toml: "source.binlog_formats", fallback: "ROW,STATEMENT,MIXED", value: subset(&source.Formats, "ROW", "STATEMENT", "MIXED"),
			doc: "Values of `binlog_format` to accept.",
		},
		{
			key: "canal.instance.binlog.image", toml: "source.row_images", fallback: "FULL,MINIMAL,NOBLOB", value: subset(&source.Images, "FULL", "MINIMAL", "NOBLOB"),
			doc: "Values of `binlog_row_image` to accept.",
		},

		{
			key: keyFile, toml: "start.file", value: text(&start.File),
			doc: "Binlog file to start in when no cursor is saved.",
		},
		{
			key: keyOffset, toml: "start.offset", value: integerOrOff(&start.Offset, math.MaxInt64),
			doc: "Offset in that file.",
		},
		{
			key: "canal.instance.master.timestamp", toml: "start.timestamp_ms", value: instant(&start.Time),
			doc: "Time to start at when no cursor is saved, in milliseconds since 1970.",
		},
		{
			key: "canal.instance.snapshot", toml: "start.snapshot", fallback: "never", value: either(&in.InitialSnapshot, "never", "initial"),
			doc: "`initial` delivers, on a first start, the rows that the tables already have.",
		},
		{
			key: "canal.instance.gtidon", toml: "start.by_gtid", fallback: "false", value: boolean(&start.ByGTID),
			doc: "Follow the source by GTID, not by file and offset.",
		},
		{
			key: keyGTIDSet, toml: "start.gtid_set", value: text(&start.GTIDSet),
			doc: "GTID set to start after when no cursor is saved.",
		},
		{
			key: "canal.instance.fallbackIntervalInSeconds", toml: "start.fallback_seconds", fallback: "60", value: duration(&start.Fallback, time.Second, 0),
			doc: "Seconds to go back when the source has become another server.",
		},
		{
			key: "canal.auto.reset.latest.pos.mode", toml: "start.jump_when_purged", fallback: "false", value: boolean(&start.JumpWhenPurged),
			doc: "When the cursor's binlog is gone, jump to the newest position and lose the gap.",
		},

		{
			key: "canal.instance.filter.regex", toml: "filter.tables", fallback: `.*\..*`, value: text(&filter.Tables),
			doc: "Tables to deliver: regular expressions for `schema.table`, separated by commas.",
		},
		{
			key: "canal.instance.filter.black.regex", toml: "filter.blocked_tables", value: text(&filter.BlockedTables),
			doc: "Tables never to deliver.",
		},
		{
			key: "canal.instance.filter.strict", toml: "filter.strict", fallback: "false", value: boolean(&filter.Strict),
			doc: "A client's own filter may narrow the tables to deliver, but not widen them.",
		},
		{
			key: "canal.instance.filter.field", toml: "filter.fields", value: text(&filter.Fields),
			doc: "Columns to deliver, as `schema.table:a/b`, separated by commas.",
		},
		{
			key: "canal.instance.filter.black.field", toml: "filter.blocked_fields", value: text(&filter.BlockedFields),
			doc: "Columns never to deliver.",
		},
		{
			key: "canal.instance.filter.black.columns", toml: "filter.blocked_columns", value: once(text(&filter.BlockedColumns)),
			doc: "Columns never to deliver, in any table: names or `/expressions/`, separated by commas.",
		},
		{
			key: "canal.instance.filter.where", toml: "filter.where", value: sqlItems(text(&filter.Where)),
			doc: "[Rows to deliver](filters.md), as `schema.table: condition`, separated by semicolons.",
		},
		{
			key: "canal.instance.filter.changed", toml: "filter.changed", value: once(text(&filter.Changed)),
			doc: "Drop updates that change none of these columns, as `schema.table:a/b`, separated by commas.",
		},
		{
			key: "canal.instance.filter.rules", toml: "filter.rules", value: once(verbatim(&filter.Rules)),
			doc: "A further filter of tables and rows, in [Maxwell's syntax](maxwell.md#filters).",
		},
		{
			key: "canal.instance.filter.query.dcl", toml: "filter.drop_dcl", fallback: "false", value: boolean(&filter.DropDCL),
			doc: "Drop access-control statements.",
		},
		{
			key: "canal.instance.filter.query.dml", toml: "filter.drop_dml", fallback: "false", value: boolean(&filter.DropDML),
			doc: "Drop the text of DML statements.",
		},
		{
			key: "canal.instance.filter.query.ddl", toml: "filter.drop_ddl", fallback: "false", value: boolean(&filter.DropDDL),
			doc: "Drop DDL statements.",
		},
		{
			key: "canal.instance.filter.rows", toml: "filter.drop_rows", fallback: "false", value: boolean(&filter.DropRows),
			doc: "Drop all row changes.",
		},
		{
			key: "canal.instance.filter.dml.insert", toml: "filter.drop_inserts", fallback: "false", value: boolean(&filter.DropInserts),
			doc: "Drop inserted rows.",
		},
		{
			key: "canal.instance.filter.dml.update", toml: "filter.drop_updates", fallback: "false", value: boolean(&filter.DropUpdates),
			doc: "Drop updated rows.",
		},
		{
			key: "canal.instance.filter.dml.delete", toml: "filter.drop_deletes", fallback: "false", value: boolean(&filter.DropDeletes),
			doc: "Drop deleted rows.",
		},
		{
			key: keyTransactionEntry, toml: "filter.drop_transaction_entries", fallback: "false", value: explicit(boolean(&filter.DropTransactionEntries)),
			doc: "Drop the entries that begin and end a transaction.",
		},
		{
			key: "canal.instance.filter.table.error", toml: "filter.drop_unreadable_tables", fallback: "false", value: boolean(&filter.DropUnreadableTables),
			doc: "Lose the rows of a table whose definition is unknown, and go on.",
		},
		{
			key: "canal.instance.filter.druid.ddl", toml: "filter.parse_statements", fallback: "true", value: negated(&filter.ClassifyByKeyword),
			doc: "Classify statements by parsing them; when false, by their keywords.",
		},

		{
			key: "canal.instance.memory.buffer.size", toml: "buffer.size", fallback: "16384", value: integer(&buffer.Size, 1, 1<<30),
			doc: "Size of the buffer, in units.",
		},
		{
			key: "canal.instance.memory.buffer.memunit", toml: "buffer.unit_bytes", fallback: "1024", value: integer(&buffer.Unit, 1, 1<<30),
			doc: "Bytes in a unit.",
		},
		{
			key: "canal.instance.memory.batch.mode", toml: "buffer.batch_mode", fallback: "MEMSIZE", value: either(&buffer.CountItems, "MEMSIZE", "ITEMSIZE"),
			doc: "What a client's batch size counts: units (`MEMSIZE`) or entries (`ITEMSIZE`).",
		},
		{
			key: "canal.instance.get.ddl.isolation", toml: "buffer.isolate_ddl", fallback: "false", value: boolean(&buffer.IsolateDDL),
			doc: "Deliver each DDL entry in a batch of its own.",
		},

		{
			key: "canal.admin.manager", scope: serverScope, refused: true,
			doc: "Taking settings from canal-admin.",
		},
		{
			key: "canal.manager.jdbc.url", scope: serverScope, refused: true,
			doc: "Taking settings from a database.",
		},
		{
			key: "canal.instance.global.mode", scope: globalScope, fallback: "spring", refused: true,
			doc: "Manager mode.",
		},
		{
			key: "canal.instance.multi.stream.on", fallback: "false", refused: true,
			doc: "PolarDB-X's multi-stream binlog.",
		},
		{
			key: keyRDSInstance, value: text(&d.rdsID),
			doc: "Downloading binlogs from Aliyun RDS; refused only together with an access key.",
		},
	}
}
