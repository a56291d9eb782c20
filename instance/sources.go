package instance

import (
	"context"
	"sync"
	"time"

	"github.com/canal-server/canal-server/instance/source"
)

// Source is a server to read.
type Source struct {
	source.Options
	// Start is used only when no cursor is saved.
	Start source.Start
}

// Detecting says how to check that the source is alive.
type Detecting struct {
	// Statement is empty for no checks.
	Statement string
	Interval  time.Duration
	// With Switch, more than Tolerance failures in a row swap the source and its standby.
	Tolerance int
	Switch    bool
}

// sources is the source in use and its standby, if there is one.
type sources struct {
	mu   sync.Mutex
	list []Source
	// tenure ends when the first of the list gives way to the second.
	tenure context.Context
	end    context.CancelFunc
}

// startWith puts first the source that a cursor was last saved for, so that a restart does not undo a switch.
func (s *sources) startWith(list []Source, lastUsed string) {
	s.list = append(s.list, list...)
	s.tenure, s.end = context.WithCancel(context.Background())
	if len(list) > 1 && list[1].Address == lastUsed {
		s.swap()
	}
}

func (s *sources) current() (Source, context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.list[0], s.tenure
}

func (s *sources) swap() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end()
	s.list[0], s.list[1] = s.list[1], s.list[0]
	s.tenure, s.end = context.WithCancel(context.Background())
}

func (in *Instance) detect() {
	for in.ctx.Err() == nil {
		from, _ := in.sources.current()
		if in.probeUntilDead(from) {
			in.sources.swap()
			to, _ := in.sources.current()
			in.options.Log.Warn("switching to the other source", "from", from.Address, "to", to.Address)
		}
	}
}

// probeUntilDead returns false when the instance closes.
func (in *Instance) probeUntilDead(target Source) (dead bool) {
	detecting := in.options.Detecting
	prober := source.NewProber(target.Options, detecting.Interval)
	defer prober.Close()
	for failures, tick := 0, time.Tick(detecting.Interval); ; {
		select {
		case <-in.ctx.Done():
			return false
		case <-tick:
		}
		err := prober.Probe(in.ctx, detecting.Statement)
		if failures++; err == nil || in.ctx.Err() != nil {
			failures = 0
		} else if failures <= detecting.Tolerance+1 {
			in.options.Log.Warn("canal.instance.detecting.sql has failed: "+err.Error(), "times", failures)
		}
		if failures > detecting.Tolerance && detecting.Switch && len(in.options.Sources) > 1 {
			return true
		}
	}
}

func (in *Instance) identify(ctx context.Context) (*source.Server, error) {
	target, _ := in.sources.current()
	return source.Identify(ctx, target.Options)
}
