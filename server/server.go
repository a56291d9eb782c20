// Package server is the process: its ports, and the destinations that its conf directory describes.
package server

import (
	"context"
	"errors"
	"log/slog"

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
	clients, err := listen(cfg, "canal.port", cfg.Port, log)
	if err != nil {
		return err
	}
	defer clients.Close()

	ctx, stop := context.WithCancel(ctx)
	tasks, ctx := errgroup.WithContext(ctx)
	// Sessions end first, so that the last save has their last acks.
	defer func() {
		stop()
		err = errors.Join(err, tasks.Wait(), fleet.close())
	}()
	if cfg.MetricsPort != 0 {
		monitors, err := listen(cfg, "canal.metrics.pull.port", cfg.MetricsPort, log)
		if err != nil {
			return err
		}
		tasks.Go(func() error { return admin.Serve(ctx, monitors, fleet.statuses) })
	}
	if err := fleet.start(); err != nil {
		return err
	}
	tasks.Go(func() error {
		tcp.Serve(ctx, clients, tcp.Options{Account: protocol.Account{User: cfg.User, PasswordHash: cfg.PasswordHash}, Find: fleet.find, Log: log})
		return nil
	})
	if cfg.AutoScan {
		tasks.Go(func() error {
			fleet.scanEvery(ctx, cfg.ScanInterval)
			return nil
		})
	}
	fleet.settle(ctx)
	log.Info("the canal server is running now ......", "address", clients.Addr()) // Canal's words, which scripts wait for
	ready()
	<-ctx.Done()
	log.Info("stopping")
	return nil
}
