// Package server is the process: its ports, and the destinations that its conf directory describes.
package server

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/canal-server/canal-server/internal/config"
)

// Run serves until ctx ends. It calls ready once the ports are open and each destination has tried its source.
// No goroutine outlives it.
func Run(ctx context.Context, cfg *config.Server, log *slog.Logger, ready func()) (err error) {
	fleet := newFleet(cfg, log)
	if err := fleet.load(); err != nil {
		return err
	}
	ports := newPorts(cfg, fleet, log)
	// Sessions end first, so that the last save has their last acks.
	defer func() { err = errors.Join(err, ports.close(), fleet.close()) }()
	if err := ports.bind(); err != nil {
		return err
	}
	ports.serve()
	ports.serveCommands()
	if err := fleet.start(ctx); err != nil {
		return err
	}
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
			if err := ports.bind(); err != nil {
				log.Error(err.Error())
			}
			ports.serve()
		}
	}
}
