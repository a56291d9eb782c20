// Package snapshot reads the rows that tables already have into a stream, between its transactions.
//
// A chunk joins the stream at a place P, and is selected only once every transaction before P is visible.
// So no row of it is older than P. It may be newer, but then the changes that made it follow it in the stream,
// and a consumer that upserts ends with the source's table. That takes no lock and no write to the source.
// A chunk is dropped and read again if DDL on its table lies between P and the end of the binlog.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/instance/schema"
	"github.com/canal-server/canal-server/instance/schema/live"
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
	// queue holds the current request's tables that are still to come. It is nil until they have been listed.
	queue []live.Listed
	table *table // nil until it has been described

	// visible is a place up to which SELECT is known to see everything.
	visible change.Position
	// The stream gets its turn until it reaches notBefore, and the next chunk waits until due.
	notBefore change.Position
	due       time.Time

	lastRow int64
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
	return r.Busy() && at.File != "" && at.Compare(r.notBefore) >= 0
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

// reading returns the table that has been started and not finished, if there is one.
func (r *Reader) reading() (model.Name, bool) {
	p := r.progress
	if len(r.Requests) == 0 || p == nil || p.Request != r.Requests[0].ID || p.Started == 0 {
		return model.Name{}, false
	}
	return model.Name{Schema: p.Schema, Table: p.Table}, true
}

// Altered is told of each DDL statement's tables. Unless it keeps its table's rows, that table is read again.
func (r *Reader) Altered(tables []model.Name, keepsRows bool) {
	if r.table != nil && slices.Contains(tables, r.Schema.Fold(r.table.name)) {
		r.forgetTable()
	}
	if name, started := r.reading(); started && !keepsRows && slices.Contains(tables, r.Schema.Fold(name)) {
		r.advance(func(p *change.SnapshotProgress) { p.After = nil })
	}
}

// Moved is told of an update that changed a key and whose image lacks columns. Such a row can pass from the part
// that is yet to be read into the part that has been, and would then never arrive whole.
func (r *Reader) Moved(name model.Name) { r.Altered([]model.Name{r.Schema.Fold(name)}, false) }

// Watches reports whether rows of a table are being read by key.
func (r *Reader) Watches(schema, table string) bool {
	name, started := r.reading()
	return started && r.progress.After != nil && name == model.Name{Schema: schema, Table: table}
}

// Step does a little work at a place, and returns events that belong there. Each ends a transaction of its own;
// here is the checkpoint that they carry, with their progress added. A fault never stops the stream.
func (r *Reader) Step(ctx context.Context, at change.Position, here change.Checkpoint) ([]change.Event, error) {
	clear(r.events)
	r.events = r.events[:0]
	s := step{Reader: r, ctx: ctx, at: at, here: here, log: &change.Log{Name: at.File}}
	err := s.run()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		r.Log.Warn("the snapshot will go on in a moment: " + err.Error())
		r.disconnect()
		// The source may be gone, which only the binlog connection can tell.
		if r.notBefore, err = r.Server.End(ctx); err != nil {
			return nil, err
		}
		r.due = time.Now().Add(afterFault)
	}
	if r.dropFinished(); len(r.Requests) == 0 {
		r.Close()
	}
	return r.events, nil
}

// step is one call of Step.
type step struct {
	*Reader
	ctx  context.Context
	at   change.Position
	here change.Checkpoint
	log  *change.Log
}

func (s *step) run() (err error) {
	if s.selector == nil {
		if s.selector, err = s.Server.NewSelector(s.ctx); err != nil {
			return err
		}
	}
	if wait := time.Until(s.due); wait > 0 {
		return s.pause(wait)
	}
	name, started := s.reading()
	if !started {
		return s.nextTable()
	}
	if visible, err := s.isVisible(); !visible || err != nil {
		return cmp.Or(err, s.pause(5*time.Millisecond))
	}
	rows, err := s.read(name)
	if errors.Is(err, errCopying) {
		return s.pause(longestPause)
	}
	if err != nil && !source.IsRefusal(err) && !change.IsHalt(err) {
		return err
	}
	if altered, checkErr := s.alteredSince(name); altered || checkErr != nil {
		s.forgetTable()
		return checkErr
	}
	if err != nil {
		s.fail(name, err)
		return nil
	}
	s.deliver(rows)
	return nil
}

func (s *step) pause(wait time.Duration) (err error) {
	time.Sleep(min(wait, longestPause))
	s.notBefore, err = s.selector.End()
	return err
}

func (s *step) isVisible() (_ bool, err error) {
	if s.at.Compare(s.visible) > 0 {
		s.visible, err = s.selector.Sees(s.ctx, s.at)
	}
	return s.at.Compare(s.visible) <= 0, err
}

// alteredSince also gives the stream its turn: the next step comes at the present end of the binlog.
func (s *step) alteredSince(name model.Name) (_ bool, err error) {
	if s.selector == nil { // a chunk was cut short
		if s.selector, err = s.Server.NewSelector(s.ctx); err != nil {
			return false, err
		}
	}
	if s.notBefore, err = s.selector.End(); err != nil {
		return false, err
	}
	return s.Schema.Alters(s.ctx, name, s.at, s.notBefore)
}

// nextTable starts the request's next table, or finishes the request.
func (s *step) nextTable() error {
	request := s.Requests[0]
	if s.progress == nil || s.progress.Request != request.ID {
		s.advance(func(p *change.SnapshotProgress) {
			*p = change.SnapshotProgress{Step: p.Step, Request: request.ID, Failures: p.Failures}
		})
	}
	if s.queue == nil {
		tables, err := Tables(s.ctx, s.Server, request.Tables, s.Filter)
		if err != nil {
			return err
		}
		s.queue = append([]live.Listed{}, tables...)
	}
	last := model.Name{Schema: s.progress.Schema, Table: s.progress.Table}
	for len(s.queue) > 0 && s.queue[0].Name.Compare(last) <= 0 {
		s.queue = s.queue[1:]
	}
	if len(s.queue) == 0 {
		s.Log.Info("the snapshot has been read", "snapshot", request.ID, "rows", s.progress.Rows)
		s.queue = nil
		s.advance(func(p *change.SnapshotProgress) { p.Done = true })
		s.emit(change.Progress, nil, 0)
		return nil
	}
	next := s.queue[0].Name
	s.advance(func(p *change.SnapshotProgress) {
		p.Schema, p.Table, p.Started, p.Key, p.After = next.Schema, next.Table, uint32(time.Now().Unix()), "", nil
	})
	s.mark(change.SnapshotStart)
	return nil
}

func (s *step) deliver(c chunk) {
	for _, piece := range c.pieces {
		s.advance(func(p *change.SnapshotProgress) {
			p.Rows, p.Key, p.After = p.Rows+int64(piece.count), s.table.signature, piece.after
		})
		if piece.count == 0 {
			s.emit(change.Progress, nil, 0)
		} else {
			s.emit(change.Insert, piece.rows, piece.count)
		}
	}
	if rate := s.Requests[0].Rate; rate > 0 {
		s.due = c.began.Add(time.Duration(c.scanned) * time.Second / time.Duration(rate))
	}
	if c.last {
		s.finishTable()
	}
}

func (s *step) fail(name model.Name, cause error) {
	const kept = 10
	message := fmt.Sprintf("the snapshot of %s is incomplete: %v", name, cause)
	s.Notice(message)
	s.advance(func(p *change.SnapshotProgress) {
		p.Failures = append(slices.Clone(p.Failures[max(len(p.Failures)-kept+1, 0):]), change.SnapshotFailure{Request: p.Request, Error: message})
		p.Started, p.Key, p.After = 0, "", nil
	})
	s.emit(change.Progress, nil, 0) // and no end marker, which would vouch for the rows
	s.forgetTable()
}

func (s *step) finishTable() {
	started := s.progress.Started
	s.advance(func(p *change.SnapshotProgress) { p.Started, p.Key, p.After = 0, "", nil })
	if event := s.mark(change.SnapshotEnd); event.Snapshot != nil {
		event.Snapshot.Started = started
	}
	s.forgetTable()
}

func (s *step) mark(kind change.Kind) *change.Event {
	if !s.Markers {
		kind = change.Progress
	}
	return s.emit(kind, nil, 1)
}

func (s *step) emit(kind change.Kind, rows []byte, count int) *change.Event {
	checkpoint, now := s.here, time.Now()
	checkpoint.Snapshot = s.progress
	event := change.Event{Kind: kind, Resume: &checkpoint}
	if kind != change.Progress {
		first := max(s.lastRow+1, now.UnixNano())
		s.lastRow = first + int64(count) - 1
		event.Time, event.ServerID, event.Log, event.Offset = uint32(now.Unix()), s.here.ServerID, s.log, s.at.Offset
		event.Rows, event.Length = rows, uint32(len(rows))
		event.Snapshot = &change.SnapshotOrigin{Started: s.progress.Started, Comment: s.Requests[0].Comment, FirstRow: first}
		if event.Table = (&change.Table{Schema: s.progress.Schema, Name: s.progress.Table}); s.table != nil {
			event.Table = s.table.definition
		}
	}
	s.events = append(s.events, event)
	return &s.events[len(s.events)-1]
}
