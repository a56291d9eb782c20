// Package server is the process: its ports, and the destinations that its conf directory describes.
package server

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/protocol"
	"github.com/canal-server/canal-server/server/admin"
	"github.com/canal-server/canal-server/server/tcp"
)

// Run serves until ctx ends. It calls ready once the ports are open and each destination has tried its source.
// No goroutine outlives it.
func Run(ctx context.Context, cfg *config.Server, log *slog.Logger, ready func()) (err error) {
	fleet := newFleet(cfg, log)
	if err := fleet.load(); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	tasks, ctx := errgroup.WithContext(ctx)
	// Sessions end first, so that the last save has their last acks.
	defer func() {
		stop()
		fleet.abandon()
		err = errors.Join(err, tasks.Wait(), fleet.close())
	}()
	p := &ports{cfg: cfg, log: log, fleet: fleet, tasks: tasks}
	if err := p.openForClients(ctx); err != nil {
		return err
	}
	if err := p.openForMonitors(ctx); err != nil {
		return err
	}
	if err := fleet.start(); err != nil {
		return err
	}
	fleet.settle(ctx)
	log.Info("the canal server is running now ......") // Canal's words, which scripts wait for
	ready()

	var scans <-chan time.Time
	if cfg.AutoScan {
		scans = time.Tick(cfg.ScanInterval)
	}
	for {
		select {
		case <-ctx.Done():
			log.Info("stopping")
			return nil
		case <-scans:
			fleet.scan()
			if err := p.openForClients(ctx); err != nil {
				log.Error(err.Error())
			}
		}
	}
}

type ports struct {
	cfg   *config.Server
	log   *slog.Logger
	fleet *fleet
	tasks *errgroup.Group

	servingClients bool
}

// openForClients does nothing until a destination needs the port, since one that publishes to a broker does not.
func (p *ports) openForClients(ctx context.Context) error {
	if p.servingClients || !p.fleet.wantsClients() {
		return nil
	}
	listener, err := listen(p.cfg, "canal.port", p.cfg.Port, p.log)
	if err != nil {
		return err
	}
	p.servingClients = true
	p.log.Info("listening for clients", "address", listener.Addr())
	p.tasks.Go(func() error {
		tcp.Serve(ctx, listener, tcp.Options{Account: protocol.Account{User: p.cfg.User, PasswordHash: p.cfg.PasswordHash}, Find: p.fleet.find, Log: p.log})
		return nil
	})
	return nil
}

func (p *ports) openForMonitors(ctx context.Context) error {
	if p.cfg.MetricsPort == 0 {
		return nil
	}
	listener, err := listen(p.cfg, "canal.metrics.pull.port", p.cfg.MetricsPort, p.log)
	if err == nil {
		p.tasks.Go(func() error { return admin.Serve(ctx, listener, p.fleet.statuses) })
	}
	return err
}
