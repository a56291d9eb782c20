package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/internal/durable"
	"github.com/canal-server/canal-server/server/cluster"
	"github.com/canal-server/canal-server/store/meta"
)

// detached reads a destination as the server would, from a copy of its state. It disturbs no running server.
type detached struct {
	options instance.Options
	saved   []meta.Record
	dataDir string
	closers []func()
}

func detach(ctx context.Context, cfg *config.Server, settings *config.Instance, log *slog.Logger) (d *detached, err error) {
	d = &detached{options: instanceOptions(settings, nil, log), dataDir: settings.DataDir}
	o := &d.options
	o.ReplicaID = 0 // or it would evict the server
	o.Detecting, o.InitialSnapshot, o.JumpWhenPurged = instance.Detecting{}, false, false
	o.FormerHistory = o.History
	if d.saved, err = o.Cursors.Load(); cfg.Cluster.Servers != nil {
		err = d.loadFromCluster(ctx, cfg, settings.Name, err)
	}
	var tempErr error
	o.SpillDir, tempErr = os.MkdirTemp("", "canal-server")
	o.History = durable.Dir(o.SpillDir)
	d.closers = append(d.closers, func() { os.RemoveAll(o.SpillDir) })
	return d, errors.Join(err, tempErr)
}

func (d *detached) loadFromCluster(ctx context.Context, cfg *config.Server, name string, localErr error) error {
	nodes, closeNodes, err := cluster.Inspect(ctx, clusterOptions(cfg, d.options.Log), name)
	if err != nil {
		return err
	}
	d.closers = append(d.closers, closeNodes)
	records, err := meta.ZooKeeper{Nodes: nodes, Local: new(meta.Memory)}.Load()
	if err == nil && len(records) == 0 {
		return localErr
	}
	d.saved, d.options.FormerHistory = records, nodes.Files()
	return err
}

func (d *detached) close() {
	for _, closer := range d.closers {
		closer()
	}
}

// open reads from a record's cursor or, if that is zero, from the configured start. The caller closes the instance.
func (d *detached) open(record meta.Record) (*instance.Instance, error) {
	options, cursors := d.options, new(meta.Memory)
	record.State, record.Paused, record.Snapshots, options.Cursors = meta.Subscribed, false, nil, cursors
	if record.Cursor.Join != nil {
		if err := instance.CopyWindow(d.dataDir, options.SpillDir); err != nil {
			return nil, err
		}
	}
	_ = cursors.Save([]meta.Record{record}) // memory never fails
	return instance.Open(options)
}

// TailOptions say what to show of a destination.
type TailOptions struct {
	Destination string
	// Tables replaces the configured list, as a client's filter does.
	Tables string
	From   instance.Place
	// Client says whose cursor is meant, if there are several.
	Client meta.ClientID
	Log    *slog.Logger
}

// Tail shows visit a destination's changes until ctx ends or there is an error. It moves no cursor.
func Tail(ctx context.Context, cfg *config.Server, options TailOptions, visit func([]change.Event) error) error {
	settings, err := cfg.Instance(options.Destination)
	if err != nil {
		return err
	}
	d, err := detach(ctx, cfg, settings, options.Log)
	defer d.close()
	if err != nil && options.From.Cursor {
		return err
	}
	record := meta.Record{Client: meta.DefaultClient}
	i := slices.IndexFunc(d.saved, func(r meta.Record) bool { return options.Client == instance.AnyClient || r.Client == options.Client })
	if i >= 0 && options.From != (instance.Place{}) { // any cursor brings its schema history
		record.Cursor = d.saved[i].Cursor
	}
	if i >= 0 && options.From.Cursor {
		options.Tables = cmp.Or(options.Tables, d.saved[i].Filter)
	}
	// The window is known only at the cursor, which for a consumer that keeps up is the present.
	withWindow := i >= 0 && d.saved[i].Cursor.Join != nil && (options.From.Cursor || options.From == instance.Place{})
	if record.Cursor.Join = nil; withWindow {
		record.Cursor = d.saved[i].Cursor
	} else if settings.Joins != "" {
		options.Log.Warn("the joins start with an empty window here, so they match only rows that tail itself reads")
	}
	record.Filter = options.Tables
	in, err := d.open(record)
	if err != nil {
		return err
	}
	defer in.Close()
	if !withWindow {
		if err := in.StartAt(ctx, options.From); err != nil {
			return err
		}
	}
	return in.Follow(ctx, visit)
}
