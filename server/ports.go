package server

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"

	"golang.org/x/sync/errgroup"

	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/protocol"
	"github.com/canal-server/canal-server/server/admin"
	"github.com/canal-server/canal-server/server/control"
	"github.com/canal-server/canal-server/server/tcp"
)

// ports are the server's listeners. The clients' is opened only once a destination needs it.
type ports struct {
	cfg      *config.Server
	fleet    *fleet
	log      *slog.Logger
	requests *admin.Requests

	clients, monitors net.Listener
	// pending holds the work of the listeners that are bound but not yet served.
	pending []func(context.Context) error

	ctx   context.Context
	stop  context.CancelFunc
	tasks errgroup.Group
}

func newPorts(cfg *config.Server, fleet *fleet, log *slog.Logger) *ports {
	p := &ports{cfg: cfg, fleet: fleet, log: log, requests: admin.NewRequests()}
	p.ctx, p.stop = context.WithCancel(context.Background())
	return p
}

// serveCommands only warns if it cannot, since a server that keeps no state may have nowhere to write.
func (p *ports) serveCommands() {
	listener, err := control.Listen(p.cfg.ControlDir)
	if err != nil {
		p.log.Warn("commands cannot reach this server: " + err.Error() + "; give it a canal.file.data.dir of its own that it can write")
		return
	}
	p.tasks.Go(func() error { return control.Serve(p.ctx, listener, p.fleet.commands()...) })
}

// bind takes the clients' port last, so that whoever has waited for it can ask for health too.
func (p *ports) bind() (err error) {
	if p.monitors == nil && p.cfg.MetricsPort != 0 {
		if p.monitors, err = monitorPort(p.cfg).listen(p.cfg, p.log); err != nil {
			return err
		}
		p.pending = append(p.pending, p.serveMonitors)
	}
	if p.clients == nil && p.fleet.wantsClients() {
		if p.clients, err = clientPort(p.cfg).listen(p.cfg, p.log); err != nil {
			return err
		}
		p.log.Info("listening for clients", "address", p.clients.Addr())
		p.pending = append(p.pending, p.serveClients)
	}
	return nil
}

func (p *ports) serve() {
	for _, serve := range p.pending {
		p.tasks.Go(func() error { return serve(p.ctx) })
	}
	p.pending = nil
}

func (p *ports) serveClients(ctx context.Context) error {
	listener := p.clients
	if p.cfg.TLS != nil {
		listener = tls.NewListener(listener, p.cfg.TLS)
	}
	account := protocol.Account{User: p.cfg.User, PasswordHash: p.cfg.PasswordHash}
	tcp.Serve(ctx, listener, tcp.Options{Account: account, Find: p.fleet.find, Count: p.requests.Count, Log: p.log})
	return nil
}

func (p *ports) serveMonitors(ctx context.Context) error {
	return admin.Serve(ctx, p.monitors, admin.Options{Reports: p.fleet.reports, Requests: p.requests, Unready: p.fleet.unready})
}

func (p *ports) close() error {
	p.stop()
	for _, listener := range []net.Listener{p.clients, p.monitors} {
		if listener != nil && p.pending != nil {
			listener.Close()
		}
	}
	return p.tasks.Wait()
}
