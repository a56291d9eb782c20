package instance

import (
	"context"

	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/instance/shared"
	"github.com/canal-server/canal-server/internal/change"
)

// startReader's caller holds mu.
func (in *Instance) startReader(s *subscription) {
	r := &reader{in: in, stream: s.stream, filter: s.filter, meter: s.meter, log: in.options.Log, overridden: s.record.Overridden, snapshots: s.record.Snapshots, skips: s.record.Skips}
	if in.dumps == nil && len(in.subscriptions) > 1 {
		in.dumps = new(shared.Dumps)
	}
	r.dumps, r.replicaID = in.dumps, in.options.ReplicaID
	ctx, cancel := context.WithCancel(in.ctx)
	done := make(chan struct{})
	r.attempted, r.markAttempted = context.WithCancel(ctx)
	r.close = func() {
		cancel()
		<-done
	}
	r.standing.Store(&standing{reported: Condition{State: Connecting}})
	s.reader = r
	in.running.Go(func() {
		defer close(done)
		for r.condition().State != Halted && ctx.Err() == nil {
			r.follow(ctx)
		}
	})
}

func (in *Instance) stopReader(s *subscription) {
	in.mu.Lock()
	reader := s.reader
	in.mu.Unlock()
	if reader != nil {
		reader.close()
	}
}

// resumeReader follows stopReader. It starts none for a subscription that does not read.
func (in *Instance) resumeReader(s *subscription, tables *filter.Filter) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if s.filter, s.reader = tables, nil; in.started && s.reads() {
		in.startReader(s)
	}
}

// renewReader makes a subscription's record take effect from where its reader has got to.
func (in *Instance) renewReader(s *subscription) {
	in.stopReader(s)
	in.resumeReader(s, s.filter)
}

// restart empties a subscription's ring and reads on from a place that depends on the last ack.
func (in *Instance) restart(s *subscription, tables *filter.Filter, from func(acked change.Mark) change.Mark) {
	in.stopReader(s)
	s.stream.Seek(from(s.stream.Acked()))
	in.resumeReader(s, tables)
}
