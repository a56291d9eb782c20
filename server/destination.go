package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/internal/retry"
	"github.com/canal-server/canal-server/server/mq"
)

var errStateInUse = errors.New("another process is using its state")

// destination keeps an instance open for as long as one version of its settings holds.
type destination struct {
	settings *config.Instance
	log      *slog.Logger
	pump     *mq.Pump // nil for a destination that serves clients

	ctx  context.Context
	stop context.CancelFunc
	// tried is closed after the first attempt to open the instance.
	tried     chan struct{}
	markTried func()
	running   sync.WaitGroup
	// closeErr is set when the last save has failed.
	closeErr error

	mu       sync.Mutex
	instance *instance.Instance
	// absence says why there is no instance.
	absence error
}

func newDestination(settings *config.Instance, log *slog.Logger) (*destination, error) {
	d := &destination{settings: settings, log: log, tried: make(chan struct{}), absence: errors.New("it is starting")}
	_, err := filter.New(filterOptions(settings.Filter))
	if err == nil && settings.Mode != config.ModeTCP {
		d.pump, err = newPump(settings.MQ, log)
	}
	if err != nil {
		return nil, fmt.Errorf("the settings in %s: %w", settings.Dir, err)
	}
	for _, warning := range settings.Warnings {
		log.Warn(warning)
	}
	d.ctx, d.stop = context.WithCancel(context.Background())
	d.markTried = sync.OnceFunc(func() { close(d.tried) })
	return d, nil
}

// start runs the destination once its predecessor, if there is one, has let go of the state.
func (d *destination) start(predecessor *destination) {
	d.running.Go(func() {
		if predecessor != nil {
			predecessor.running.Wait()
		}
		reported := ""
		retry.While(d.ctx, func() (again bool) {
			err := d.serve()
			if err == nil {
				return false
			}
			if d.publish(nil, err); err.Error() != reported {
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

// serve fails if the instance cannot be opened, and otherwise runs until the destination stops.
func (d *destination) serve() error {
	if dir := d.settings.DataDir; dir != "" {
		lock, err := lockDir(dir)
		if err != nil {
			return err
		}
		defer lock.Close()
	}
	in, err := instance.Open(instanceOptions(d.settings, d.log))
	if err != nil {
		return err
	}
	if d.pump == nil && !d.settings.Lazy || d.pump != nil && !d.pump.BrokerKeepsCursor {
		in.Start()
	}
	d.publish(in, nil)
	if d.pump != nil {
		d.pump.Run(d.ctx, in)
	}
	<-d.ctx.Done()
	d.publish(nil, instance.ErrClosed)
	d.closeErr = in.Close()
	return nil
}

func lockDir(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w; set canal.file.data.dir to a directory that this user can write", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("%w; set canal.file.data.dir to a directory that this user can write", err)
	case !locked:
		return nil, fmt.Errorf("%w in %s; stop that one, or give each its own canal.file.data.dir", errStateInUse, dir)
	}
	return lock, nil
}

func (d *destination) publish(in *instance.Instance, absence error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.instance, d.absence = in, absence
	d.markTried()
}

func (d *destination) current() (*instance.Instance, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.instance, d.absence
}

// await is current, once there has been an attempt to open the instance.
func (d *destination) await() (*instance.Instance, error) {
	<-d.tried
	return d.current()
}

func (d *destination) status() instance.Status {
	in, err := d.current()
	if err != nil {
		return instance.Status{Error: err.Error()}
	}
	return in.Status()
}
