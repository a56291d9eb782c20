// Package join runs windowed joins on the rows of a subscription, and gives their results as rows of further tables.
//
// A result joins the transaction that caused it. The state after each transaction is named in its checkpoint, and is durable
// before that leaves the reader. So reading can start again at any checkpoint, and then gives the same results.
package join

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/canal-server/canal-server/instance/join/ksql"
	"github.com/canal-server/canal-server/instance/join/window"
	"github.com/canal-server/canal-server/internal/change"
)

// Options describe a subscription's joins.
type Options struct {
	Streams []ksql.Stream
	Catalog Catalog
	// Readable reports whether the filters let a table's column be read.
	Readable func(table change.TableName, column string) (bool, error)
	Zone     *time.Location
	// Dir is for the window's rows alone.
	Dir string
	// Saved returns the progress of the saved cursor, before which reading will not start again.
	Saved func() *change.JoinProgress
}

// Emit takes an event of results, which it may keep, and the number of its rows.
type Emit func(results *change.Event, rows int) error

// Joins is for one goroutine. A nil one has no streams.
type Joins struct {
	options Options
	store   *window.Store
	plans   storedPlans
	streams []*stream
	// committed is the progress before the open transaction, and dirty says whether that has had rows.
	committed *change.JoinProgress
	dirty     bool
	expired   time.Time
	numbers   change.RowNumbers

	rows    change.RowReader
	record  record
	scratch []byte
	slab    change.Slab
}

// storedPlans are by the text of what decides a stream's rows.
type storedPlans struct {
	Plans     map[string]*storedPlan `json:"plans"`
	LastShelf uint32                 `json:"lastShelf"`
}

type storedPlan struct {
	Plan
	FirstShelf uint32 `json:"firstShelf"`
	// Shapes are the ways in which stored rows hold an input's columns, which DDL may change.
	Shapes [][]change.Column `json:"shapes"`
}

const plansName = "plans"

// Open goes back to a checkpoint's progress. If that is nil, or for a stream that is new, the window starts empty.
func Open(from *change.JoinProgress, options Options) (j *Joins, err error) {
	if len(options.Streams) == 0 {
		return nil, os.RemoveAll(options.Dir)
	}
	j = &Joins{options: options}
	if j.store, err = window.Open(options.Dir, momentOf(from)); err != nil {
		return nil, j.withRemedy(fmt.Errorf("open the joins' window: %w", err))
	}
	if err := j.plan(); err != nil {
		return nil, errors.Join(j.withRemedy(err), j.Close())
	}
	j.restore(from)
	j.dirty = true
	j.Commit()
	return j, nil
}

// withRemedy makes a halt of a fault of the window that will not heal.
func (j *Joins) withRemedy(err error) error {
	switch {
	case errors.Is(err, window.ErrLost):
		return change.Haltf("the joins' window in %s cannot be used: %w; restore it, or go on with an empty one: canal-server rewind DESTINATION --to cursor", j.options.Dir, err)
	case errors.Is(err, window.ErrUnwritable):
		return change.Haltf("the joins' window in %s cannot be used: %w; repair the disk, and run canal-server resume", j.options.Dir, err)
	}
	return err
}

func momentOf(p *change.JoinProgress) window.Moment {
	if p == nil {
		return window.Moment{}
	}
	return window.Moment{Store: p.Store, Serial: p.Serial}
}

// plan keeps the plans of the streams that are as they were, and drops the rows of those that are gone.
func (j *Joins) plan() error {
	if err := j.store.Recall(plansName, &j.plans); err != nil {
		return err
	}
	gone := j.plans.Plans
	j.plans.Plans = map[string]*storedPlan{}
	for _, statement := range j.options.Streams {
		identity, _ := json.Marshal(ksql.Stream{Name: statement.Name, Items: statement.Items, Sources: statement.Sources, Joins: statement.Joins}) // plain data
		stored := gone[string(identity)]
		if delete(gone, string(identity)); stored == nil {
			plan, err := NewPlan(statement, j.options.Catalog)
			if err != nil {
				return err
			}
			stored = &storedPlan{Plan: *plan, FirstShelf: j.plans.LastShelf + 1}
			j.plans.LastShelf += uint32(len(plan.On) * shelvesOfStep)
		}
		if err := j.checkReadable(statement.Name, stored.Inputs); err != nil {
			return err
		}
		j.plans.Plans[string(identity)], j.streams = stored, append(j.streams, newStream(j, statement, stored))
	}
	for _, plan := range gone {
		for shelf := range uint32(len(plan.On) * shelvesOfStep) {
			if err := j.store.Drop(window.Shelf{ID: plan.FirstShelf + shelf, Segment: 1}, window.Forever); err != nil {
				return err
			}
		}
	}
	return j.savePlans()
}

// checkReadable keeps stored rows from showing what a filter has come to hide.
func (j *Joins) checkReadable(stream string, inputs []Input) error {
	for _, in := range inputs {
		for _, c := range in.Columns {
			if readable, err := j.options.Readable(in.TableName, c.Name); err != nil {
				return err
			} else if !readable {
				return change.Haltf("stream %s uses column %s of %s.%s, which a filter now hides; correct the filter, or edit the stream in canal.instance.joins", stream, c.Name, in.Schema, in.Table)
			}
		}
	}
	return nil
}

func (j *Joins) savePlans() error { return j.store.Remember(plansName, j.plans) }

// Close lets go of the window.
func (j *Joins) Close() error {
	if j == nil {
		return nil
	}
	return j.store.Close()
}

// Reads reports whether a table is an input.
func (j *Joins) Reads(schema, table string) bool {
	return j != nil && slices.ContainsFunc(j.streams, func(s *stream) bool {
		return slices.ContainsFunc(s.Inputs, func(in Input) bool { return in.is(schema, table) })
	})
}

// Add takes a row change of an input. As in a topic, an update is one more row and a delete is none.
func (j *Joins) Add(ev *change.Event, emit Emit) error {
	if ev.Kind == change.Delete {
		return nil
	}
	j.dirty = true
	for _, s := range j.streams {
		if err := s.add(ev, emit); err != nil {
			return j.withRemedy(err)
		}
	}
	return j.store.Tick() // a row that is not stored may still have moved stream time
}

func (j *Joins) eachStep(visit func(*step)) {
	for _, s := range j.streams {
		for _, step := range s.steps {
			visit(step)
		}
	}
}

// Commit ends a transaction, and returns the progress for its checkpoint.
func (j *Joins) Commit() *change.JoinProgress {
	if j == nil {
		return nil
	}
	if j.dirty {
		now := j.store.Now()
		j.committed, j.dirty = &change.JoinProgress{Store: now.Store, Serial: now.Serial, Newest: make([]change.SideTime, 0, 2)}, false
		j.eachStep(func(s *step) { j.committed.Newest = s.appendTimes(j.committed.Newest) })
	}
	return j.committed
}

// Rollback forgets the rows since the last Commit.
func (j *Joins) Rollback() error {
	if j == nil || !j.dirty {
		return nil
	}
	j.dirty = false
	j.restore(j.committed)
	return j.withRemedy(j.store.Revert(momentOf(j.committed)))
}

func (j *Joins) restore(to *change.JoinProgress) { j.eachStep(func(s *step) { s.restore(to) }) }

// Sync must be called before a checkpoint is handed on.
func (j *Joins) Sync() error {
	if j == nil {
		return nil
	}
	if err := errors.Join(j.expire(), j.store.Sync()); err != nil {
		return j.withRemedy(fmt.Errorf("save the joins' window: %w", err))
	}
	return nil
}

// expire goes by the saved cursor, since a crash goes back to that.
func (j *Joins) expire() (err error) {
	const period = time.Minute
	if time.Since(j.expired) < period {
		return nil
	}
	j.expired = time.Now()
	saved := j.options.Saved()
	if !j.store.Retire(momentOf(saved)) {
		return nil
	}
	j.eachStep(func(s *step) { err = errors.Join(err, s.expire(saved)) })
	return err
}
