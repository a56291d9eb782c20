package config

import (
	"errors"
	"math"

	"github.com/canal-server/canal-server/protocol/maxwell"
)

// MaxwellFormat holds the settings of canal.mq.format=maxwell.
type MaxwellFormat struct {
	Output       maxwell.Options
	Partitioning maxwell.Partitioning
	Murmur3      bool
	DDL          bool
}

const maxwellPrefix = "canal.mq.maxwell."

// maxwellSettings end in the names of Maxwell's own options.
func (d *draft) maxwellSettings() []setting {
	format := &d.instance.MQ.Maxwell
	out, spread := &format.Output, &format.Partitioning
	option := func(name, fallback string, v value, doc string) setting {
		return setting{key: maxwellPrefix + name, toml: "mq.maxwell." + name, fallback: fallback, value: v, doc: doc}
	}
	return []setting{
		option("output_ddl", "false", boolean(&format.DDL), "In Maxwell's format, write records for DDL."),
		option("output_commit_info", "true", negated(&out.OmitCommitInfo), "Write `xid`, `xoffset` and `commit`."),
		option("output_xoffset", "true", negated(&out.OmitRowOffset), "Write `xoffset`."),
		option("output_nulls", "true", negated(&out.OmitNulls), "Write the columns that are null."),
		option("output_null_zerodates", "false", boolean(&out.NullZeroDates), "Write a zero date as null."),
		option("output_binlog_position", "false", boolean(&out.Position), "Write `position`."),
		option("output_gtid_position", "false", boolean(&out.GTID), "Write `gtid`; the source must be followed by GTID."),
		option("output_server_id", "false", boolean(&out.ServerID), "Write `server_id`."),
		option("output_thread_id", "false", boolean(&out.ThreadID), "Write `thread_id`."),
		option("output_push_timestamp", "false", boolean(&out.PushTime), "Write `push_ts`."),
		option("output_primary_keys", "false", boolean(&out.KeyValues), "Write `primary_key`."),
		option("output_primary_key_columns", "false", boolean(&out.KeyColumns), "Write `primary_key_columns`."),
		option("output_row_query", "false", boolean(&out.Query), "Write `query`, where the source logs it."),
		option("row_query_max_length", "0", integer(&out.QueryLength, 0, math.MaxInt32), "Most characters of `query`; 0 is no limit."),
		option("output_naming_strategy", "none", either(&out.CamelCase, "none", "underscore_to_camelcase"), "`underscore_to_camelcase` renames members and columns."),
		option("kafka_key_format", "hash", either(&out.ArrayKeys, "hash", "array"), "Form of a record's key: `hash` or `array`."),
		option("kafka_partition_hash", "default", either(&format.Murmur3, "default", "murmur3"), "`default` (Java's) or `murmur3`."),
		option("producer_partition_by", "database", choice(&spread.By, "database", "table", "primary_key", "transaction_id", "thread_id", "column", "random"),
			"What is hashed: `database`, `table`, `primary_key`, `transaction_id`, `thread_id`, `column` or `random`."),
		option("producer_partition_columns", "", list(&spread.Columns, func(name string) (string, error) { return name, nil }), "The columns, for `column`."),
		option("producer_partition_by_fallback", "", choice(&spread.Fallback, "database", "table", "primary_key", "transaction_id", "thread_id", "random"),
			"What is hashed for a row that has no value in them."),
	}
}

func (r *resolver) finishMaxwellFormat() error {
	in := &r.instance
	mq, format := &in.MQ, &in.MQ.Maxwell
	if spread := format.Partitioning; spread.By == "column" && (spread.Columns == nil || spread.Fallback == "") {
		return r.entry(maxwellPrefix + "producer_partition_by").fail(errors.New("column also needs producer_partition_columns and producer_partition_by_fallback; set both"))
	}
	if format.Output.GTID && !in.Start.ByGTID {
		return r.entry(maxwellPrefix + "output_gtid_position").fail(errors.New("the source is not followed by GTID; turn on canal.instance.gtidon, which is Maxwell's gtid_mode"))
	}
	if mq.PartitionHash != "" {
		r.warn(keyPartitionHash, "has no effect in Maxwell's format; set "+maxwellPrefix+"producer_partition_by")
	}
	mq.Keys = in.Mode == ModeKafka
	in.Filter.DropDDL = in.Filter.DropDDL || !format.DDL
	in.Filter.DropDML = !format.Output.Query
	return nil
}
