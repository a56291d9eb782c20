package server

import (
	"context"
	"errors"
	"log/slog"
	"os"

	"github.com/canal-server/canal-server/instance"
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
	if cfg.Cluster.Servers != nil {
		err = d.loadFromCluster(ctx, cfg, settings.Name)
	} else {
		d.saved, err = o.Cursors.Load()
	}
	var tempErr error
	o.SpillDir, tempErr = os.MkdirTemp("", "canal-server")
	o.History = durable.Dir(o.SpillDir)
	d.closers = append(d.closers, func() { os.RemoveAll(o.SpillDir) })
	return d, errors.Join(err, tempErr)
}

func (d *detached) loadFromCluster(ctx context.Context, cfg *config.Server, name string) error {
	nodes, closeNodes, err := cluster.Inspect(ctx, clusterOptions(cfg, d.options.Log), name)
	if err != nil {
		return err
	}
	d.closers = append(d.closers, closeNodes)
	records, adopted, err := meta.ZooKeeper{Nodes: nodes, Local: d.options.Cursors}.Peek()
	if d.saved = records; !adopted {
		d.options.FormerHistory = nodes.Files()
	}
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
