package binlog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/internal/change"
)

// hold keeps the part of a transaction that may yet be rolled back: all of an XA transaction
// or of one that is logged whatever its outcome, and what follows a savepoint.
// In a Whole stream it also keeps what the outbox has no room for.
type hold struct {
	events     *raw.Spool // nil while events stream through
	savepoints map[string]int64
	xid        string
}

// preparedXA waits for its XA COMMIT, which is a transaction of its own and may come days later.
type preparedXA struct {
	xid    string
	events *raw.Spool
	before change.Boundary
	// overdue is set once the operator has been told of it.
	overdue bool
}

// route decodes an event or holds it, and settles held ones when their outcome comes.
func (d *decoder) route(e *raw.Event) error {
	held := &d.tx.hold
	outgrown := d.out.waits && !e.Closes && (d.out.openSize >= batchSize || d.tables.feedJoin())
	if held.events == nil && (e.Control == raw.XAStart || e.Control == raw.Savepoint || e.Control == raw.MayRollBack || outgrown) {
		*held = hold{events: raw.NewSpool(d.SpillDir), savepoints: map[string]int64{}}
	}
	switch {
	case d.tx.skipped && (e.Control == raw.RollbackToSavepoint || e.Type == raw.TypeXAPrepare):
	case e.Control == raw.Savepoint:
		held.savepoints[savepointName(e)] = held.events.Size()
	case e.Control == raw.RollbackToSavepoint:
		return d.rollBackTo(e)
	case e.Control == raw.Rollback:
		return d.rollBack(e)
	case e.Control == raw.XAEnd:
		held.xid = controlArgument(e)
	case e.Control == raw.XACommit || e.Control == raw.XARollback:
		return d.settle(e)
	case held.events == nil:
		return d.decode(e)
	case e.Type == raw.TypeXAPrepare && !e.CommitsAtOnce():
		d.prepared = append(d.prepared, preparedXA{xid: held.xid, events: held.events, before: d.at.Boundary})
		held.events = nil
	case e.Type == raw.TypeXAPrepare || e.IsCommit():
		return d.replay(held.events, e)
	default:
		return held.events.Add(e)
	}
	return nil
}

func controlArgument(e *raw.Event) string {
	query, _ := e.Query() // it was decoded to find its Control
	_, argument := query.Control()
	return string(argument)
}

func savepointName(e *raw.Event) string {
	return strings.ToLower(strings.Trim(controlArgument(e), "`\""))
}

func (d *decoder) replay(events *raw.Spool, commit *raw.Event) error {
	d.release(commit)
	err := events.Replay(func(e *raw.Event) error {
		if err := d.decode(e); err != nil {
			return change.HaltedBy(e.Position(), err)
		}
		return d.out.flushIfFull()
	})
	if err != nil {
		return err
	}
	return d.decode(commit)
}

func (d *decoder) rollBackTo(e *raw.Event) error {
	size, found := d.tx.hold.savepoints[savepointName(e)]
	if !found {
		return change.Haltf("the transaction at %s rolls back to a savepoint that the binlog does not have; "+
			"drop it with canal-server skip, and correct the consumer by hand", d.at.Position)
	}
	d.tx.hold.events.Truncate(min(size, d.tx.hold.events.Size()))
	return nil
}

// rollBack handles a transaction that is logged although it was rolled back, as one that made a temporary table is.
func (d *decoder) rollBack(e *raw.Event) error {
	if !d.out.retract() {
		d.Notice(fmt.Sprintf("the large transaction that ends at %s was rolled back after its first rows had been delivered; correct the consumer by hand", e.End()))
	}
	return d.Joins.Rollback()
}

func (d *decoder) settle(e *raw.Event) error {
	xid := controlArgument(e)
	i := slices.IndexFunc(d.prepared, func(p preparedXA) bool { return p.xid == xid })
	if i < 0 {
		if e.Control == raw.XACommit && d.tx.repeats != everyStep {
			d.Notice(fmt.Sprintf("the XA transaction committed at %s was prepared before reading began, so its rows are not delivered", e.Position()))
		}
		return nil
	}
	defer func() {
		d.prepared[i].events.Close()
		d.prepared = slices.Delete(d.prepared, i, i+1)
	}()
	if e.Control == raw.XARollback {
		return nil
	}
	return d.replay(d.prepared[i].events, e)
}

func (d *decoder) noticeForgottenXA() {
	const hour = 3600
	if oldest := &d.prepared[0]; !oldest.overdue && d.at.Time > oldest.before.Time+hour {
		oldest.overdue = true
		d.Notice(fmt.Sprintf("XA transaction %s, prepared at %s, has been open for an hour and holds the cursor there; commit it or roll it back before that binlog expires",
			oldest.xid, oldest.before.Position))
	}
}

// resumeBoundary is the latest boundary that comes before every row still to be delivered.
func (d *decoder) resumeBoundary() change.Boundary {
	if len(d.prepared) > 0 {
		return d.prepared[0].before
	}
	return d.at.Boundary
}

func (d *decoder) releaseHeld() {
	d.tx.hold.events.Close()
	for _, p := range d.prepared {
		p.events.Close()
	}
}
