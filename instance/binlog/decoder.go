// Package binlog turns a server's binlog events into the changes that one subscription receives.
//
// Only committed work comes out, in commit order, and the last event of each transaction carries the checkpoint
// after it. Transactions stream through; only those whose outcome the binlog leaves open for a while are held,
// unless the stream is Whole.
package binlog

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/instance/join"
	"github.com/canal-server/canal-server/instance/schema"
	"github.com/canal-server/canal-server/instance/snapshot"
	"github.com/canal-server/canal-server/internal/change"
)

// Content says what a destination's events hold.
type Content struct {
	Drop Drop
	// ClassifyByKeyword gives statements the classes of Canal's older classifier.
	ClassifyByKeyword bool
	// Zone is the one in which TIMESTAMP values are shown.
	Zone *time.Location
	// Whole is for Maxwell's format. Rows wait for their commit and have a change.Part, which takes their
	// statement's text; the only statements are DDL, once for each change.Effect; and snapshots mark each table's ends.
	Whole bool
}

// ForMaxwell returns the content as that format needs it.
func (c Content) ForMaxwell() Content {
	c.Whole, c.Zone = true, time.UTC
	return c
}

// Options say what to deliver, and where.
type Options struct {
	Content
	Filter *filter.Filter
	ByGTID bool
	// Skips are transactions that an operator has dropped. Their DDL is still followed.
	Skips []change.Stretch
	// SpillDir takes held transactions that outgrow memory. Empty is the system's temporary directory.
	SpillDir string

	Schema    *schema.Tracker
	Snapshots *snapshot.Reader
	// Joins is nil if there are none.
	Joins *join.Joins
	// Put takes events, and may wait. It must not keep the slice.
	Put func(context.Context, []change.Event) error
	// Notice reports changes that the stream cannot show. It may be told the same thing many times.
	Notice func(message string)
	Log    *slog.Logger
}

// Drop lists the kinds of entry that are left out: Canal's filter switches.
type Drop struct {
	Inserts, Updates, Deletes bool
	DDL, DML, DCL             bool
	TransactionEntries        bool
	// UnprovedTables drops the rows of a table whose columns cannot be proved, in place of halting.
	UnprovedTables bool
}

// Events is a binlog that starts at a boundary.
type Events interface {
	// Next may return a nil event, to give its caller a turn.
	Next() (*raw.Event, error)
	// Ready reports whether Next would return without waiting.
	Ready() bool
	// Passed is a place up to which there is nothing more to come, which may be beyond the last event.
	Passed() change.Position
}

type decoder struct {
	Options
	ctx    context.Context
	out    outbox
	tables tables

	// start is where the decoder began; at is the boundary before the open transaction.
	start    change.Mark
	at       raw.Place
	prepared []preparedXA

	tx transaction
}

// transaction is the state of the open transaction.
type transaction struct {
	gtid      *change.GTID
	committed int64
	// step counts the events decoded. Those up to repeats have been delivered before.
	step, repeats uint32
	// begin waits for the first change that passes the filter, so that an empty transaction gives nothing.
	begin   change.Event
	skipped bool
	// shown is set once a consumer has been given part of the transaction.
	shown bool
	// preface holds the statement text or variables that go before the next change, if that passes the filter.
	preface []change.Event
	hold    hold
	parts   parts
}

// Decode runs until an error, having put every whole transaction that came before it.
func Decode(ctx context.Context, events Events, from change.Mark, options Options) error {
	d := &decoder{Options: options, ctx: ctx, start: from, at: raw.NewPlace(from.Boundary, options.ByGTID), tables: newTables()}
	d.out.put = d.put
	d.out.keepsLast = d.Whole
	d.reset()
	defer d.releaseHeld()
	d.noticeCascades(d.Schema.Names(), from.Position)
	for {
		if err := d.interleave(events); err != nil {
			return err
		}
		e, err := events.Next()
		if err == nil && e != nil {
			if err = d.accept(e); err != nil {
				err = change.HaltedBy(e.Position(), err)
			}
		}
		if err != nil || !events.Ready() {
			if err = cmp.Or(d.out.flush(), err); err != nil {
				return err
			}
		}
	}
}

func (d *decoder) accept(e *raw.Event) error {
	if d.at.Inside && (e.Opens || e.HeadsFile()) { // the server crashed while it wrote the last transaction
		d.reset()
		if err := d.Joins.Rollback(); err != nil {
			return err
		}
	}
	gtid, err := d.at.Enter(e)
	if err != nil {
		return err
	}
	if e.Opens && e.Log.Name != d.at.File && e.Position().Compare(d.at.Position) < 0 {
		return change.Haltf("the binlog goes on from %s in %s, whose name comes before that, as log_bin has been changed; "+
			"let the consumer catch up, and go on with canal-server rewind DESTINATION --to %[2]s:4", d.at.File, e.Log.Name)
	} else if e.Opens {
		d.open(e, gtid)
	}
	if len(d.Skips) > 0 && slices.ContainsFunc(d.Skips, func(skip change.Stretch) bool { return skip.Holds(e.Position()) }) {
		d.tx.repeats, d.tx.skipped = everyStep, true
	}
	if err := d.route(e); err != nil {
		return err
	}
	if e.Closes {
		d.close(e)
		d.reset()
	}
	return d.out.flushIfFull()
}

// reset forgets the open transaction.
func (d *decoder) reset() {
	d.out.retract()
	d.out.waits = d.Whole
	d.tx.hold.events.Close()
	d.tx = transaction{preface: d.tx.preface[:0]}
	d.tables.endStatement()
}

func (d *decoder) open(e *raw.Event, gtid *change.GTID) {
	switch {
	case d.start.Delivered.File != "" && e.Position().Compare(d.start.Delivered) < 0:
		d.tx.repeats = everyStep
	case d.start.Step > 0:
		// In another file it is another transaction: the source crashed and lost the one that was being read.
		if e.Log.Name == d.start.File || e.Log.Name == d.start.Delivered.File {
			d.tx.repeats, d.tx.shown = d.start.Step, true
		}
		d.start.Step = 0
	}
	d.tx.gtid, d.tx.committed = gtid, e.CommitTime()
}

// everyStep marks a transaction that is read again only because a prepared one came before it.
const everyStep = ^uint32(0)

func (d *decoder) close(e *raw.Event) {
	if d.at.Leave(e) && d.at.Compare(d.start.Delivered) > 0 {
		d.out.seal(d.checkpoint())
	}
}

func (d *decoder) checkpoint() *change.Checkpoint {
	checkpoint := d.start.Checkpoint
	checkpoint.Boundary, checkpoint.Delivered, checkpoint.Snapshot = d.resumeBoundary(), change.Position{}, d.Snapshots.Progress()
	if checkpoint.Join = d.Joins.Commit(); len(d.prepared) > 0 {
		checkpoint.Delivered = d.at.Position
		d.noticeForgottenXA()
	}
	return &checkpoint
}

// decode handles an event that is known to have taken effect.
func (d *decoder) decode(e *raw.Event) error {
	d.tx.step++
	switch {
	case e.IsStatement():
		return d.statement(e)
	case d.tx.repeats == everyStep:
	case e.HasRows():
		return d.rows(e)
	case e.Type == raw.TypeTableMap:
		return d.tableMap(e)
	case e.Type == raw.TypeQuery && (e.Control == raw.Begin || e.Control == raw.XAStart):
		query, err := e.Query()
		d.tx.begin = d.event(change.Begin, e)
		if d.tx.begin.ID = uint64(query.ThreadID); d.Whole {
			d.transaction().ThreadID = d.tx.begin.ID
		}
		return err
	case e.IsCommit() || e.Type == raw.TypeXAPrepare || e.Control == raw.XACommit:
		d.commit(e)
	case e.Type == raw.TypeRowsQuery || e.Type == raw.TypeAnnotateRows:
		return d.rowsQuery(e)
	case e.Type == raw.TypeIntVar || e.Type == raw.TypeRand || e.Type == raw.TypeUserVar:
		return d.variable(e)
	case e.Type == raw.TypeIncident:
		return change.Haltf("the source logged an incident at %s: it made changes that it could not write to the binlog; "+
			"pass it with canal-server skip, and reload the consumer", e.Position())
	case !e.Ignorable():
		return change.Haltf("the event at %s has type %d, which this release cannot read; upgrade canal-server", e.Position(), e.Type)
	}
	return nil
}

func (d *decoder) commit(e *raw.Event) {
	if d.release(e); d.tx.parts.last != nil {
		d.tx.parts.last.Last = true
	}
	if !d.tx.shown || d.Drop.TransactionEntries {
		return
	}
	commit := d.event(change.Commit, e)
	if e.Type == raw.TypeXID {
		commit.ID = e.XID()
	}
	d.emit(&commit)
}

func (d *decoder) event(kind change.Kind, e *raw.Event) change.Event {
	return change.Event{Kind: kind, Step: d.tx.step, Time: e.Time, Committed: d.tx.committed, ServerID: e.ServerID, Length: e.Length, Thread: uint32(d.tx.begin.ID), Offset: e.Offset, Log: e.Log, GTID: d.tx.gtid}
}

// show emits a change, after the beginning of its transaction.
func (d *decoder) show(event *change.Event) {
	if d.tx.begin.Kind == change.Begin && !d.Drop.TransactionEntries {
		d.emit(&d.tx.begin)
		d.tx.begin.Kind = change.Progress
	}
	d.tx.shown = true
	d.emit(event)
}

func (d *decoder) emit(event *change.Event) {
	if event.Step > d.tx.repeats {
		d.out.add(event)
	}
}
