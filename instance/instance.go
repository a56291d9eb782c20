// Package instance runs one destination: it keeps its subscriptions, reads the binlog for each, and saves their cursors.
package instance

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/canal-server/canal-server/instance/binlog"
	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/instance/join/ksql"
	"github.com/canal-server/canal-server/instance/poll"
	"github.com/canal-server/canal-server/instance/schema"
	"github.com/canal-server/canal-server/instance/shared"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/durable"
	"github.com/canal-server/canal-server/store/meta"
)

// Options describe a destination.
type Options struct {
	// Sources holds the source and its standby, if it has one.
	Sources   []Source
	Detecting Detecting
	// ReplicaID is zero when it should be generated.
	ReplicaID uint32
	// Dumps is set if other instances read the same source and may share connections with this one.
	Dumps *shared.Dumps
	// Fallback is how far to go back in time when the source has become another server.
	Fallback time.Duration
	// JumpWhenPurged skips to the end of the binlog in place of halting.
	JumpWhenPurged bool

	// Poll, if it has tables, takes the place of the binlog.
	Poll poll.Settings

	Filter  filter.Options
	Content binlog.Content
	// Joins are statements in ksqlDB's syntax.
	Joins string
	// InitialSnapshot asks, on a first start, for the rows of every table that passes the filter.
	InitialSnapshot bool
	// Capacity is the bytes of events that each subscription holds.
	Capacity int

	Cursors     meta.Store
	FlushPeriod time.Duration
	// History holds the schema history. FormerHistory may be where it was before.
	History, FormerHistory durable.Files
	// SpillDir takes large held transactions and the joins' window. Empty is the system's temporary directory.
	SpillDir string
	// DefinitionsDir is where an operator supplies the definitions that cannot be proved.
	DefinitionsDir string

	// Loss is the notice of lost changes, if any, from when the instance was last open.
	Loss []string
	Log  *slog.Logger
}

// Instance is an open destination.
type Instance struct {
	options Options
	filter  *filter.Filter
	streams []ksql.Stream
	// windowDir holds the rows that the joins may yet match.
	windowDir string
	archive   *schema.Archive
	sources   sources
	health    health
	// damaged is set while the saved cursors cannot be read.
	damaged atomic.Bool

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	// changing is held while subscriptions change, which takes a write to disk and the end of a reader.
	changing sync.Mutex
	saver    saver

	mu            sync.Mutex
	started       bool
	subscriptions []*subscription
	// dumps is nil while there is nobody to share a connection with.
	dumps *shared.Dumps
}

// Open loads a destination's state. It reads nothing from the source until Start or the first request.
func Open(options Options) (*Instance, error) {
	in := &Instance{options: options, dumps: options.Dumps, health: health{loss: options.Loss}}
	var err error
	if in.filter, in.streams, err = Compile(options.Filter, options.Joins); err != nil {
		return nil, err
	}
	in.saver.saved, err = options.Cursors.Load()
	if change.IsHalt(err) {
		// It stays open, so that clients get empty batches and an operator can name a place. Nothing is read or written meanwhile.
		options.Log.Error("halted: " + err.Error())
		in.damaged.Store(true)
		in.health.report(savingPart, err)
		in.saver.saved, options.History = []meta.Record{{Client: meta.DefaultClient, State: meta.Unsubscribed}}, durable.Memory{}
	} else if err != nil {
		return nil, err
	}
	if in.archive, err = schema.OpenArchive(options.History, options.FormerHistory, cursorsOf(in.saver.saved)); err != nil {
		return nil, fmt.Errorf("open the schema history: %w", err)
	}
	if err := in.restore(in.saver.saved); err != nil {
		return nil, err
	}
	if err := in.placeWindow(); err != nil {
		return nil, err
	}
	in.sources.startWith(options.Sources, in.subscriptions[0].record.Cursor.Address)
	in.ctx, in.stop = context.WithCancel(context.Background())
	return in, nil
}

// Start begins reading, unless it has begun.
func (in *Instance) Start() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.started || in.damaged.Load() || in.ctx.Err() != nil {
		return
	}
	in.started = true
	in.running.Go(in.saveEveryPeriod)
	if in.options.Detecting.Statement != "" {
		in.running.Go(in.detect)
	}
	for _, s := range in.subscriptions {
		if s.reads() {
			in.startReader(s)
		}
	}
}

// settleTime bounds the wait for a source that does not answer, since stock clients wait for only so long.
const settleTime = 5 * time.Second

// Settle waits until every reader has found and saved its place, or failed to.
// On a first start, each change made after that is delivered.
func (in *Instance) Settle(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	for _, s := range in.copies() {
		if s.reader != nil {
			select {
			case <-s.reader.attempted.Done():
			case <-ctx.Done():
			}
		}
	}
}

// Context ends when the instance is closed.
func (in *Instance) Context() context.Context { return in.ctx }

// ErrClosed is for a request that comes after Close.
var ErrClosed = errors.New("the destination has stopped")

// Close stops reading and saves the cursors.
func (in *Instance) Close() error {
	in.changing.Lock()
	defer in.changing.Unlock()
	defer in.dropTemporaryWindow()
	in.mu.Lock()
	in.stop()
	started := in.started
	in.mu.Unlock()
	if !started {
		return nil
	}
	in.running.Wait()
	return in.save()
}
