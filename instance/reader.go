package instance

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/canal-server/canal-server/instance/binlog"
	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/instance/schema"
	"github.com/canal-server/canal-server/instance/shared"
	"github.com/canal-server/canal-server/instance/snapshot"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/retry"
	"github.com/canal-server/canal-server/store"
)

// reader fills one subscription from the binlog. It reconnects until it is closed or meets a fault that cannot heal.
type reader struct {
	in     *Instance
	stream *store.Subscription
	filter *filter.Filter
	meter  *source.Meter
	log    *slog.Logger
	// dumps is nil for a reader with a connection to itself, which saves copying each event.
	dumps *shared.Dumps

	replicaID uint32
	snapshots []change.SnapshotRequest
	skips     []change.Stretch
	// overridden is our cursor from before an operator edited it. Its schema history may still serve.
	overridden change.Checkpoint
	// jump is set when the next connection should start at the end of the binlog.
	jump bool

	// attempted ends once the first connection has been made, or has failed.
	attempted     context.Context
	markAttempted context.CancelFunc
	standing      atomic.Pointer[standing]
	close         func()
}

// follow reads one source for as long as that is the one in use. It returns early after a connection that
// got somewhere, so that the pauses between attempts start short again.
func (r *reader) follow(ctx context.Context) {
	target, tenure := r.in.sources.current()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(tenure, stop)()
	retry.While(ctx, func() (again bool) {
		before := r.stream.Written()
		err := r.read(ctx, target)
		return ctx.Err() == nil && r.survives(err) && !gotFurther(before, r.stream.Written())
	})
}

func (r *reader) condition() Condition { return r.standing.Load().condition(r.stream.Written()) }

func (r *reader) reportConnected() {
	r.standing.Store(r.standing.Load().connected(r.stream.Written()))
	r.markAttempted()
}

// reportFault comes before the log's line, so that whoever has seen that finds it in the status too.
func (r *reader) reportFault(fault error) {
	r.standing.Store(&standing{reported: ConditionOf(fault)})
	r.in.health.record(fault.Error())
	r.markAttempted()
}

// survives deals with the error that ended a connection.
func (r *reader) survives(err error) bool {
	switch {
	case errors.Is(err, shared.ErrLeftBehind):
		r.log.Info("will catch up on a binlog connection of its own: " + err.Error())
	case errors.Is(err, source.ErrPurged) && r.in.options.JumpWhenPurged:
		r.jump = true
		r.in.noticeLoss(fmt.Sprintf("the changes after %s are lost: their binlog is gone, and canal.auto.reset.latest.pos.mode allows a jump to its end",
			r.stream.Written().Boundary))
	case change.IsHalt(err):
		r.reportFault(err)
		r.log.Error("halted: " + err.Error())
		return false
	case errors.Is(err, source.ErrReplicaIDTaken):
		r.log.Warn("another replica connected with our id, so one will be generated; correct canal.instance.mysql.slaveId", "id", r.replicaID)
		r.replicaID = 0
	default:
		r.reportFault(err)
		r.log.Warn("will reconnect: " + err.Error())
	}
	return true
}

// read serves one connection, and always ends with an error.
func (r *reader) read(ctx context.Context, target Source) error {
	options := &r.in.options
	server, err := source.Identify(ctx, target.Options)
	if err != nil {
		return err
	}
	if options.IsPolled() {
		return r.poll(ctx, server)
	}
	from := r.stream.Written()
	previous := from.Checkpoint
	if previous.File == change.PollLog {
		return errWasPolled
	}
	at, how, err := r.locate(ctx, server, previous, target.Start)
	if err != nil {
		return err
	}
	if at.Snapshot, at.Join, at.Epoch = previous.Snapshot, previous.Join, previous.Epoch; server.Selective {
		r.in.Notice("the source has binlog-do-db or binlog-ignore-db, so DDL run from another default database may not be logged, and columns may then be misnamed; " +
			"remove those options, or set binlog_row_metadata=FULL")
	}
	if previous.IsZero() {
		// Reading the definitions takes time, and a crash meanwhile must not move the start.
		if err := r.moveTo(ctx, at); err != nil {
			return err
		}
	}
	if previous.History == "" {
		previous = r.overridden
	}
	tracker, err := schema.Track(ctx, server, &at, previous, schema.Options{Archive: r.in.archive, SuppliedDir: options.DefinitionsDir, Log: r.log})
	if err != nil {
		return err
	}
	if err := r.moveTo(ctx, at); err != nil {
		return err
	}
	if at.Boundary != from.Boundary {
		from.Step = 0
	}
	r.jump, from.Checkpoint = false, at

	joins, err := r.openJoins(at.Join, options.catalog(ctx, server, r.filter))
	if err != nil {
		return err
	}
	defer joins.Close()
	dump, err := r.dump(ctx, server, target, at.Boundary)
	if err != nil {
		return err
	}
	defer dump.Close()
	r.log.Info("reading the binlog from "+how, "source", at.Address, "position", at.Boundary, "timezone", options.Content.Zone)
	r.reportConnected()
	snapshots := snapshot.NewReader(at.Snapshot, snapshot.Options{
		Server: server, Schema: tracker, Filter: r.filter, Zone: options.Content.Zone, Requests: r.snapshots,
		Markers: options.Content.Whole, SpillDir: options.SpillDir, Notice: r.in.Notice, Log: r.log,
	})
	defer snapshots.Close()
	return binlog.Decode(ctx, dump, from, binlog.Options{
		Content: options.Content, Filter: r.filter, Skips: ahead(r.skips, at), ByGTID: target.ByGTID, SpillDir: options.SpillDir,
		Schema: tracker, Snapshots: snapshots, Joins: joins, Put: r.stream.Put, Notice: r.in.Notice, Log: r.log,
	})
}

type dump interface {
	binlog.Events
	Close()
}

func (r *reader) dump(ctx context.Context, server *source.Server, target Source, from change.Boundary) (dump, error) {
	if r.dumps == nil {
		return server.Follow(ctx, from, r.replicaID, r.meter)
	}
	origin := shared.Origin{
		Server: server.ID, Address: target.Address, User: target.User, NeedsTLS: target.TLS != nil && !target.TLSOptional, ByGTID: target.ByGTID,
	}
	return r.dumps.Follow(ctx, shared.Request{
		Origin: origin, From: from, ReplicaID: r.replicaID, Meter: r.meter,
		Connect: func(ctx context.Context, replicaID uint32) (shared.Dump, error) {
			return server.Follow(ctx, from, replicaID, new(source.Meter))
		},
	})
}

// locate also says which start it chose, since operators expect their settings to beat a saved cursor.
func (r *reader) locate(ctx context.Context, server *source.Server, previous change.Checkpoint, start source.Start) (at change.Checkpoint, how string, err error) {
	switch {
	case r.jump, previous.IsZero() && start == source.Start{}:
		at, err = server.First(ctx, source.Start{})
		return at, "its end", err
	case previous.IsZero():
		at, err = server.First(ctx, start)
		return at, "the configured start", err
	}
	at, err = server.Resume(ctx, previous, r.in.options.Fallback)
	if err != nil || previous.Source == "" || previous.Source == server.ID {
		return at, "the cursor, which overrides any configured start", err
	}
	lacks := false
	if at.GTID != "" {
		lacks, err = server.Lacks(ctx, at.GTID)
	}
	if lacks {
		r.in.Notice(fmt.Sprintf("the source at %s lacked transactions that had been read from its predecessor; unless it has caught up since, reload the consumer", at.Address))
	}
	return at, "the cursor's counterpart on another server", err
}

// moveTo tells the stream where reading goes on, and makes the cursor durable.
func (r *reader) moveTo(ctx context.Context, at change.Checkpoint) error {
	if at != r.stream.Written().Checkpoint {
		if err := r.stream.Put(ctx, []change.Event{{Kind: change.Progress, Resume: &at}}); err != nil {
			return err
		}
	}
	return r.in.saveStart()
}
