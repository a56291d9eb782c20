package server

import (
	"log/slog"
	"path/filepath"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/instance/binlog"
	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/server/tcp"
	"github.com/canal-server/canal-server/store/meta"
)

func instanceOptions(settings *config.Instance, log *slog.Logger) instance.Options {
	from, start := settings.Source, settings.Start
	options := instance.Options{
		Source: source.Options{
			Address: from.Address, User: from.User, Password: from.Password, TLS: from.TLS.Config, TLSOptional: from.TLS.Optional,
			Timeout: from.Timeout, ByGTID: start.ByGTID, Formats: from.Formats, Images: from.Images,
		},
		ReplicaID: from.ReplicaID,
		Start:     source.Start{File: start.File, Offset: start.Offset, Time: start.Time, GTIDSet: start.GTIDSet},
		Fallback:  start.Fallback, JumpWhenPurged: start.JumpWhenPurged,

		Filter:   filterOptions(settings.Filter),
		Content:  binlog.Content{Drop: drops(settings.Filter), ClassifyByKeyword: settings.Filter.ClassifyByKeyword, Zone: settings.TimeZone},
		Capacity: capacity(settings.Buffer),

		Cursors: meta.Memory{}, FlushPeriod: settings.FlushPeriod,
		DataDir: settings.DataDir, DefinitionsDir: filepath.Join(settings.Dir, "definitions"),
		Log: log,
	}
	if settings.DataDir != "" {
		options.Cursors = meta.File{Path: filepath.Join(settings.DataDir, "meta.dat"), Destination: settings.Name}
	}
	return options
}

func filterOptions(f config.Filter) filter.Options {
	return filter.Options{Tables: f.Tables, BlockedTables: f.BlockedTables, Fields: f.Fields, BlockedFields: f.BlockedFields, Strict: f.Strict}
}

func drops(f config.Filter) binlog.Drop {
	return binlog.Drop{
		Inserts: f.DropRows || f.DropInserts, Updates: f.DropRows || f.DropUpdates, Deletes: f.DropRows || f.DropDeletes,
		DDL: f.DropDDL, DML: f.DropDML, DCL: f.DropDCL,
		TransactionEntries: f.DropTransactionEntries, UnprovedTables: f.DropUnreadableTables,
	}
}

func capacity(b config.Buffer) int { return b.Size * b.Unit }

func batching(b config.Buffer) tcp.Batching {
	return tcp.Batching{Unit: b.Unit, CountItems: b.CountItems, IsolateDDL: b.IsolateDDL, MaxBytes: capacity(b)}
}
