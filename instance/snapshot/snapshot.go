// Package snapshot reads the rows that tables already have into a stream, between its transactions.
//
// A chunk joins the stream at a place P, and is selected only once every transaction before P is visible.
// So no row of it is older than P. It may be newer, but then the changes that made it follow it in the stream,
// and a consumer that upserts ends with the source's table. That takes no lock and no write to the source.
// A chunk is dropped and read again if DDL on its table lies between P and the end of the binlog.
package snapshot

import (
	"context"
	"log/slog"
	"time"

	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/instance/schema"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
)

const (
	// longestPause is how long live changes wait while a snapshot has nothing to do.
	longestPause = 50 * time.Millisecond
	afterFault   = 2 * time.Second
)

// Options are what a Reader works with.
type Options struct {
	Server *source.Server
	Schema *schema.Tracker
	Filter *filter.Filter
	Zone   *time.Location
	// Requests are in order, and may include finished ones.
	Requests []change.SnapshotRequest
	// Markers puts an event before and after each table's rows.
	Markers  bool
	SpillDir string
	Notice   func(string)
	Log      *slog.Logger
}

// Reader serves one stream's requests for the life of one binlog connection.
type Reader struct {
	Options
	progress *change.SnapshotProgress

	selector *source.Selector
	// listed holds the current request's tables. It is nil until they have been listed.
	listed []model.Name
	table  *table // nil until it has been described

	// visible is a place up to which SELECT is known to see everything.
	visible change.Position
	// caughtUp is set once the server is known not to be applying changes that the stream has had from another.
	caughtUp bool
	// end is where the binlog last ended.
	end change.Position
	// The stream gets its turn until it reaches notBefore, and the next chunk waits until due.
	notBefore change.Position
	due       time.Time
	// Without a connection there is no telling where the binlog ends, so the stream keeps its turn until then.
	unreachableUntil time.Time

	updates change.RowReader
	numbers change.RowNumbers
	events  []change.Event
}

// NewReader goes on from a checkpoint's progress, which may be nil.
func NewReader(progress *change.SnapshotProgress, options Options) *Reader {
	r := &Reader{Options: options, progress: progress}
	r.dropFinished()
	return r
}

// Close frees what the reader holds.
func (r *Reader) Close() {
	r.forgetTable()
	r.disconnect()
}

func (r *Reader) disconnect() {
	r.selector.Close()
	r.selector = nil
}

func (r *Reader) forgetTable() {
	if r.table != nil {
		r.table.copy.close()
	}
	r.table = nil
}

func (r *Reader) dropFinished() {
	for len(r.Requests) > 0 && r.progress.Finished(r.Requests[0].ID) {
		r.Requests = r.Requests[1:]
	}
}

// Progress is what the stream's next checkpoint must carry.
func (r *Reader) Progress() *change.SnapshotProgress { return r.progress }

// Busy reports whether any request is still to be served.
func (r *Reader) Busy() bool { return len(r.Requests) > 0 }

// Wants reports whether Step should be called before the stream goes on from a place.
func (r *Reader) Wants(at change.Position) bool {
	return r.Busy() && at.File != "" && at.Compare(r.notBefore) >= 0 && time.Now().After(r.unreachableUntil)
}

// advance replaces the progress with an edited copy.
func (r *Reader) advance(edit func(*change.SnapshotProgress)) {
	next := new(change.SnapshotProgress)
	if r.progress != nil {
		*next = *r.progress
	}
	next.Step++
	edit(next)
	r.progress = next
}

// underWay reports whether the progress is that of the first request.
func (r *Reader) underWay() bool {
	return r.Busy() && r.progress != nil && r.progress.Request == r.Requests[0].ID
}

// reading returns the table that has been started and not finished, if there is one.
func (r *Reader) reading() (model.Name, bool) {
	p := r.progress
	if !r.underWay() || p.Started == 0 {
		return model.Name{}, false
	}
	return model.Name{Schema: p.Schema, Table: p.Table}, true
}

// Step does a little work at a place, and returns events that belong there. Each ends a transaction of its own;
// here is the checkpoint that they carry, with their progress added. A fault never stops the stream.
func (r *Reader) Step(ctx context.Context, at change.Position, here change.Checkpoint) ([]change.Event, error) {
	clear(r.events)
	r.events = r.events[:0]
	s := step{Reader: r, ctx: ctx, at: at, here: here, log: &change.Log{Name: at.File}}
	err := s.connect()
	if err == nil {
		err = s.run()
	} else {
		r.unreachableUntil = time.Now().Add(afterFault)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		r.Log.Warn("the snapshot will go on in a moment: " + err.Error())
		if r.disconnect(); r.table.isCopied() { // the stream gets its turn now, whatever that does to the rows
			r.forgetTable()
		}
		r.due = time.Now().Add(afterFault)
	}
	if r.dropFinished(); len(r.Requests) == 0 {
		r.Close()
	}
	return r.events, nil
}
