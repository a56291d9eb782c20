package server

import (
	"cmp"
	"log/slog"
	"path/filepath"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/instance/binlog"
	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/instance/poll"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/internal/durable"
	"github.com/canal-server/canal-server/server/cluster"
	"github.com/canal-server/canal-server/server/tcp"
	"github.com/canal-server/canal-server/store/meta"
)

// instanceOptions puts the state in ZooKeeper if there is a term.
func instanceOptions(settings *config.Instance, term *cluster.Term, log *slog.Logger) instance.Options {
	start, checks := settings.Start, settings.Detecting
	options := instance.Options{
		Sources:   sources(settings),
		Detecting: instance.Detecting{Statement: checks.Statement, Interval: checks.Interval, Tolerance: checks.Tolerance, Switch: checks.Switch},
		ReplicaID: settings.Source.ReplicaID, Fallback: start.Fallback, JumpWhenPurged: start.JumpWhenPurged,

		Filter:   filterOptions(settings.Filter),
		Content:  binlog.Content{Drop: drops(settings.Filter), ClassifyByKeyword: settings.Filter.ClassifyByKeyword, Zone: settings.TimeZone},
		Capacity: capacity(settings.Buffer),
		Joins:    settings.Joins,
		Poll:     pollSettings(settings.Poll),

		InitialSnapshot: settings.InitialSnapshot,

		Cursors: new(meta.Memory), History: durable.Memory{}, FlushPeriod: settings.FlushPeriod,
		SpillDir: settings.DataDir, DefinitionsDir: filepath.Join(settings.Dir, "definitions"),
		Log: log,
	}
	if settings.MQ.Format == config.FormatMaxwell {
		options.Content = options.Content.ForMaxwell()
	}
	if dir := durable.Dir(settings.DataDir); dir != "" {
		options.Cursors, options.History = meta.File{Dir: dir, Destination: settings.Name, Log: log}, dir
	}
	if term != nil {
		options.Cursors = meta.ZooKeeper{Nodes: term, Local: options.Cursors, NeedsCursor: term.MayLackCursors() && settings.DataDir != ""}
		options.History, options.FormerHistory = term.Files(), options.History
	}
	return options
}

func clusterOptions(cfg *config.Server, log *slog.Logger) cluster.Options {
	c := cfg.Cluster
	return cluster.Options{Servers: c.Servers, Root: c.Root, SessionTimeout: c.SessionTimeout, Address: c.Address, Balance: c.Balance, Log: log}
}

func sources(settings *config.Instance) []instance.Source {
	from, start, standby := settings.Source, settings.Start, settings.Standby
	first := instance.Source{
		Options: source.Options{
			Address: from.Address, User: from.User, Password: from.Password, TLS: from.TLS.Config, TLSOptional: from.TLS.Optional,
			Timeout: from.Timeout, ByGTID: start.ByGTID, Formats: from.Formats, Images: from.Images, SelectOnly: len(settings.Poll.Tables) > 0,
		},
		Start: source.Start{File: start.File, Offset: start.Offset, Time: start.Time, GTIDSet: start.GTIDSet},
	}
	if standby.Address == "" {
		return []instance.Source{first}
	}
	second := first
	second.Address, second.TLS, second.TLSOptional = standby.Address, standby.TLS.Config, standby.TLS.Optional
	second.Start = source.Start{File: standby.File, Offset: standby.Offset, Time: cmp.Or(standby.Time, start.Time), GTIDSet: start.GTIDSet}
	return []instance.Source{first, second}
}

func pollSettings(p config.Poll) poll.Settings {
	settings := poll.Settings{Interval: p.Interval, Grace: p.Grace}
	for _, table := range p.Tables {
		settings.Tables = append(settings.Tables, poll.Table(table))
	}
	return settings
}

func filterOptions(f config.Filter) filter.Options {
	options := filter.Options{
		Tables: f.Tables, BlockedTables: f.BlockedTables, Fields: f.Fields, BlockedFields: f.BlockedFields, Strict: f.Strict,
		Rules: f.Rules, BlockedColumns: f.BlockedColumns, Where: f.Where, Changed: f.Changed,
	}
	if f.Inherited != nil {
		options.Inherited = new(filterOptions(*f.Inherited))
	}
	return options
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
