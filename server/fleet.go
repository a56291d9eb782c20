package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/canal-server/canal-server/instance/shared"
	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/internal/logs"
	"github.com/canal-server/canal-server/server/admin"
	"github.com/canal-server/canal-server/server/cluster"
	"github.com/canal-server/canal-server/server/tcp"
)

// fleet keeps the running destinations in step with the conf directory.
type fleet struct {
	cfg *config.Server
	log *slog.Logger
	// node is nil outside a cluster.
	node    *cluster.Node
	started atomic.Bool
	// fingerprints are those of the instance files as they were last read, whether they were valid or not.
	fingerprints map[string]string

	mu sync.Mutex
	// destinations has the named subscriptions too.
	destinations map[string]*destination
}

func newFleet(cfg *config.Server, log *slog.Logger) *fleet {
	return &fleet{cfg: cfg, log: log, fingerprints: map[string]string{}, destinations: map[string]*destination{}}
}

// load reads every destination's settings, and starts none.
func (f *fleet) load() error {
	names, err := f.cfg.Destinations()
	if err != nil {
		return err
	}
	for _, name := range names {
		family, err := f.read(name)
		if err != nil {
			return err
		}
		maps.Copy(f.destinations, family)
	}
	return nil
}

// read returns a destination and its named subscriptions.
func (f *fleet) read(name string) (map[string]*destination, error) {
	f.fingerprints[name] = f.cfg.Fingerprint(name)
	members, err := f.cfg.Family(name)
	if err != nil {
		return nil, err
	}
	family, dumps := map[string]*destination{}, new(shared.Dumps)
	for _, settings := range members {
		d, err := newDestination(settings, f.log.With(logs.DestinationKey, settings.Name))
		if err != nil {
			return nil, err
		}
		if d.family, family[settings.Name] = name, d; len(members) > 1 {
			d.dumps = dumps
		}
	}
	return family, nil
}

func (f *fleet) all() map[string]*destination {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.destinations)
}

// start returns once each destination has tried its source. It fails if another process has the same state;
// any other fault is left to its destination.
func (f *fleet) start(ctx context.Context) error {
	if f.cfg.Cluster.Servers != nil {
		f.node = cluster.Join(clusterOptions(f.cfg, f.log))
	}
	for _, d := range f.all() {
		d.start(nil, f.node)
	}
	var settling errgroup.Group
	for name, d := range f.all() {
		settling.Go(func() error {
			p := d.await()
			if p.Instance != nil {
				p.Settle(ctx)
			} else if errors.Is(p.absence, errStateInUse) {
				return fmt.Errorf("destination %s: %w", name, p.absence)
			}
			return nil
		})
	}
	defer f.started.Store(true)
	return settling.Wait()
}

func (f *fleet) unready() error {
	switch {
	case !f.started.Load():
		return errors.New("starting")
	case f.node != nil:
		return f.node.Fault()
	}
	return nil
}

func (f *fleet) close() (err error) {
	for _, d := range f.all() {
		d.stop()
	}
	for _, d := range f.all() {
		err = errors.Join(err, d.wait())
	}
	if f.node != nil {
		f.node.Leave()
	}
	return err
}

// wantsClients reports whether the client port is needed.
func (f *fleet) wantsClients() bool {
	wanted := f.cfg.Mode == config.ModeTCP
	for _, d := range f.all() {
		wanted = wanted || d.pump == nil
	}
	return wanted && !f.cfg.NoClientPort
}

func (f *fleet) scan() {
	names, err := f.cfg.Destinations()
	if err != nil {
		f.log.Error(err.Error())
		return
	}
	for name := range f.fingerprints {
		if !slices.Contains(names, name) {
			f.log.Info("stopping a destination whose settings are gone", "name", name)
			delete(f.fingerprints, name)
			f.replace(name, nil)
		}
	}
	for _, name := range names {
		if f.fingerprints[name] == f.cfg.Fingerprint(name) {
			continue
		}
		if family, err := f.read(name); err != nil {
			f.log.Error("new settings are refused, so nothing changes: "+err.Error(), "name", name)
		} else {
			f.log.Info("starting a destination with new settings", "name", name)
			f.replace(name, family)
		}
	}
}

// replace leaves no moment at which a client is told that a destination which is only restarting does not exist.
func (f *fleet) replace(name string, family map[string]*destination) {
	old := f.all()
	maps.DeleteFunc(old, func(_ string, d *destination) bool { return d.family != name })
	f.mu.Lock()
	maps.DeleteFunc(f.destinations, func(_ string, d *destination) bool { return d.family == name })
	for member, d := range family {
		f.destinations[member] = d
		d.start(old[member], f.node)
	}
	f.mu.Unlock()
	for _, d := range old {
		d.stop()
	}
	for _, d := range old {
		if err := d.wait(); err != nil {
			d.log.Error(err.Error())
		}
	}
}

func (f *fleet) find(name string) (tcp.Destination, error) {
	f.mu.Lock()
	d := f.destinations[name]
	f.mu.Unlock()
	if d == nil && strings.Contains(name, "@") {
		return tcp.Destination{}, errors.New("this server has no subscription of that name; declare it in canal.instance.subscriptions")
	}
	if d == nil {
		return tcp.Destination{}, errors.New("this server has no destination of that name")
	}
	if d.pump != nil {
		return tcp.Destination{}, errors.New("it publishes to " + d.settings.Mode + "; declare a subscription for clients in canal.instance.subscriptions")
	}
	p := d.await()
	return tcp.Destination{Instance: p.Instance, Batching: batching(d.settings.Buffer), Lease: p.lease, Log: d.log}, p.absence
}

func (f *fleet) reports() map[string]admin.Report {
	reports := map[string]admin.Report{}
	for name, d := range f.all() {
		reports[name] = d.report()
	}
	return reports
}
