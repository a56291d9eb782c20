package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/instance/shared"
	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/internal/retry"
	"github.com/canal-server/canal-server/server/admin"
	"github.com/canal-server/canal-server/server/cluster"
	"github.com/canal-server/canal-server/server/mq"
)

// destination keeps an instance open for as long as one version of its settings holds and, in a cluster, it leads.
type destination struct {
	settings *config.Instance
	log      *slog.Logger
	pump     *mq.Pump // nil for a destination that serves clients
	// family is the destination's name or, for a named subscription, that of its destination.
	family string
	// dumps is nil in a family of one.
	dumps *shared.Dumps

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	// closeErr is set when the last save has failed.
	closeErr error

	mu       sync.Mutex
	presence presence
	// settled is open while the instance is being opened, so that requests wait for it.
	settled chan struct{}
}

// presence is an open instance, or why there is none.
type presence struct {
	*instance.Instance
	lease     func() error
	publishes bool
	// reopen closes the instance, with its connections, and opens it from its saved state. That drops what is unacked and every fault.
	reopen  func()
	absence error
	since   time.Time
}

var errStarting = errors.New("it is starting")

func newDestination(settings *config.Instance, log *slog.Logger) (*destination, error) {
	d := &destination{settings: settings, log: log}
	d.setPresence(presence{absence: errStarting})
	_, streams, err := instance.Compile(filterOptions(settings.Filter), settings.Joins)
	if err == nil && settings.Mode != config.ModeTCP {
		d.pump, err = newPump(settings.MQ, streams, log)
	}
	if err != nil {
		return nil, fmt.Errorf("the settings in %s: %w", settings.Dir, err)
	}
	for _, warning := range settings.Warnings {
		log.Warn(warning)
	}
	d.ctx, d.stop = context.WithCancel(context.Background())
	return d, nil
}

// start runs the destination once its predecessor, if there is one, has let go of the state. Node is nil outside a cluster.
func (d *destination) start(predecessor *destination, node *cluster.Node) {
	d.running.Go(func() {
		defer d.setPresence(presence{absence: instance.ErrClosed})
		if predecessor != nil {
			predecessor.running.Wait()
		}
		var candidacy *cluster.Candidacy
		if node != nil {
			candidacy = node.Stand(d.settings.Name, d.family)
			defer candidacy.Withdraw()
		}
		reported := ""
		retry.While(d.ctx, func() (again bool) {
			err := d.hold(candidacy)
			for err == nil && d.ctx.Err() == nil { // a term that has ended is no reason to pause
				reported, err = "", d.hold(candidacy)
			}
			if d.ctx.Err() != nil {
				return true
			}
			if d.setPresence(presence{absence: err}); err.Error() != reported {
				reported = err.Error()
				d.log.Error("cannot start: " + reported)
			}
			return true
		})
	})
}

// wait returns once a stopped destination has saved its state.
func (d *destination) wait() error {
	d.running.Wait()
	return d.closeErr
}

// hold takes the state and, in a cluster, a term, and serves until either is given up.
func (d *destination) hold(candidacy *cluster.Candidacy) error {
	if dir := d.settings.DataDir; dir != "" {
		lock, err := lockDir(dir)
		if err != nil {
			return err
		}
		defer lock.Close()
	}
	if candidacy == nil {
		return d.serve(d.ctx, nil, standalone)
	}
	term, err := candidacy.Win(d.ctx, d.standBy)
	if err != nil {
		return err
	}
	defer term.Resign()
	d.setPresence(presence{absence: errStarting})
	d.log.Info("this server is now active")
	if err = d.serve(term.Context(), term, term.Check); err == nil && d.ctx.Err() == nil {
		d.log.Warn("this server is no longer active: " + context.Cause(term.Context()).Error())
		d.setPresence(presence{absence: cluster.ErrStandby})
	}
	return err
}

// standalone is the lease outside a cluster, which never ends.
func standalone() error { return nil }

func (d *destination) standBy(why error) {
	if p, _ := d.current(); fmt.Sprint(p.absence) != why.Error() {
		d.log.Info("standing by: " + why.Error())
		d.setPresence(presence{absence: why})
	}
}

// serve fails if the instance cannot be opened, and otherwise runs until ctx ends.
func (d *destination) serve(ctx context.Context, term *cluster.Term, lease func() error) (err error) {
	options := instanceOptions(d.settings, term, d.log)
	for options.Dumps = d.dumps; err == nil && ctx.Err() == nil; {
		err = d.serveOnce(ctx, &options, lease)
	}
	return err
}

func (d *destination) serveOnce(ctx context.Context, options *instance.Options, lease func() error) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	in, err := instance.Open(*options)
	if err != nil {
		return err
	}
	if d.pump == nil && !d.settings.Lazy || d.pump != nil && !d.pump.BrokerKeepsCursor {
		in.Start()
	}
	d.setPresence(presence{Instance: in, lease: lease, publishes: d.settings.Mode != config.ModeTCP, reopen: func() {
		end()
		<-in.Context().Done()
		d.await()
	}})
	if d.pump != nil {
		d.pump.Run(ctx, in, lease)
	}
	<-ctx.Done()
	// Until its clients' connections are closed, they are better left waiting than refused.
	d.setPresence(presence{absence: errStarting})
	d.close(in, lease)
	options.Loss = in.Loss()
	return nil
}

func (d *destination) close(in *instance.Instance, lease func() error) {
	switch err := in.Close(); {
	case lease() != nil: // the state is another server's by now
	case d.ctx.Err() != nil:
		d.closeErr = err
	case err != nil:
		d.log.Error(err.Error())
	}
}

func (d *destination) setPresence(p presence) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch wasStarting, starting := errors.Is(d.presence.absence, errStarting), errors.Is(p.absence, errStarting); {
	case starting && !wasStarting:
		d.settled = make(chan struct{})
	case wasStarting && !starting:
		close(d.settled)
	}
	p.since = time.Now()
	d.presence = p
}

func (d *destination) current() (presence, <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.presence, d.settled
}

// await is current, once the attempt to open the instance that is under way has ended.
func (d *destination) await() presence {
	_, settled := d.current()
	<-settled
	p, _ := d.current()
	return p
}

func (d *destination) report() admin.Report {
	buffer := d.settings.Buffer
	report := admin.Report{BatchMode: map[bool]string{false: "MEMSIZE", true: "ITEMSIZE"}[buffer.CountItems], BufferSize: buffer.Size}
	switch p, _ := d.current(); {
	case p.Instance != nil:
		report.Status = p.Status()
	case errors.Is(p.absence, cluster.ErrStandby):
		report.State, report.Notices = instance.Standby, []string{p.absence.Error()}
	case errors.Is(p.absence, errStarting), errors.Is(p.absence, instance.ErrClosed):
		report.State = instance.Connecting
	default:
		report.Condition, report.LastFault = instance.ConditionOf(p.absence), &instance.Fault{At: p.since, Error: p.absence.Error()}
	}
	return report
}
