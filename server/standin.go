package server

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"

	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/server/control"
)

// StandIn answers commands on a stopped server's state, reading and delivering nothing. It returns the directory of its socket.
func StandIn(ctx context.Context, cfg *config.Server, name string) (controlDir string, stop func(), err error) {
	f := newFleet(cfg, slog.New(slog.DiscardHandler))
	settings, err := cfg.Instance(name)
	if err != nil {
		return "", nil, err
	}
	d, err := newDestination(settings, f.log)
	switch {
	case err != nil:
		return "", nil, err
	case cfg.Cluster.Servers != nil || d.settings.DataDir == "":
		return "", nil, errors.New("its state is not in files here, so the server must be running")
	}
	d.pump, d.settings.Lazy, f.destinations[name] = nil, true, d
	if controlDir, err = os.MkdirTemp("", "canal-server"); err != nil {
		return "", nil, err
	}
	listener, err := control.Listen(controlDir)
	if err != nil {
		return "", nil, errors.Join(err, os.RemoveAll(controlDir))
	}
	d.start(nil, nil)
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	serving.Go(func() { _ = control.Serve(ctx, listener, f.commands()...) }) // a failure shows in the call
	return controlDir, func() {
		cancel()
		serving.Wait()
		_ = f.close() // each command has saved what it changed
		os.RemoveAll(controlDir)
	}, nil
}
