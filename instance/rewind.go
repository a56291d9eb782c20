package instance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/instance/schema"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/store/meta"
)

// Place is where an operator wants to read from. With nothing set, it is the end of the binlog.
type Place struct {
	source.Start
	// Earliest is the start of the oldest file, and Cursor the place that a subscription has reached.
	Earliest, Cursor bool
}

// Move is what a rewind or a skip would do to a subscription. An operator sees it before it is carried out.
type Move struct {
	Client   meta.ClientID
	From, To change.Checkpoint
	// Drops is nil if nothing would be left undelivered.
	Drops *Gap
	// Caution is something else that an operator must know before agreeing.
	Caution string
}

// Gap describes a stretch of the binlog.
type Gap struct {
	// Tables counts, for each that passes the filter, the transactions that changed it. Statements counts the DDL.
	Tables     map[string]int
	Statements int
	// Unread says why the counts leave some or all of it out.
	Unread string
}

// checkpointAt turns an operator's place into a checkpoint.
func (in *Instance) checkpointAt(ctx context.Context, server *source.Server, place Place, cursor change.Checkpoint) (change.Checkpoint, error) {
	if in.options.IsPolled() {
		return polledCheckpointAt(ctx, in.options.polling(server, in.filter), place, cursor)
	}
	return place.find(ctx, server, binlogCursor(cursor), in.options.Fallback)
}

func (p Place) find(ctx context.Context, server *source.Server, cursor change.Checkpoint, fallback time.Duration) (change.Checkpoint, error) {
	switch {
	case p.Cursor && cursor.IsZero():
		return cursor, errors.New("no cursor is saved; name another place")
	case p.Cursor:
		return server.Resume(ctx, cursor, fallback)
	case p.Earliest:
		return server.Earliest(ctx)
	case p.GTIDSet != "" && !server.ByGTID():
		return cursor, fmt.Errorf("%q is no time or FILE:OFFSET, and a GTID set needs canal.instance.gtidon=true", p.GTIDSet)
	case p.GTIDSet != "":
		if lacks, err := server.Lacks(ctx, p.GTIDSet); lacks || err != nil {
			return cursor, cmp.Or(err, fmt.Errorf("the source has not executed all of %s; compare it with its gtid_executed", p.GTIDSet))
		}
	}
	at, err := server.First(ctx, p.Start)
	if errors.Is(err, source.ErrPurged) {
		err = errors.New("the source's binlog does not have that place; SHOW BINARY LOGS lists its files, and earliest is the start of the oldest")
	}
	return at, err
}

// PlanRewind changes nothing.
func (in *Instance) PlanRewind(ctx context.Context, client meta.ClientID, to Place) (move Move, err error) {
	server, err := in.identify(ctx)
	if err != nil {
		return move, err
	}
	if in.damaged.Load() && client != AnyClient && client != meta.DefaultClient {
		return move, errors.New("while the saved cursors cannot be read there is only one; leave out --client, and other client ids will start from it")
	}
	s, err := in.pick(client)
	if err != nil {
		return move, err
	}
	move.Client, move.From = s.record.Client, s.record.Cursor
	if move.To, err = in.checkpointAt(ctx, server, to, move.From); err != nil {
		return move, err
	}
	if in.options.IsPolled() {
		describePolledMove(&move, to)
	} else if binlogCursor(move.From).IsZero() {
		move.Caution = "No cursor is known, so nothing before that place will be delivered."
		if in.damaged.Load() {
			move.Caution += " The damaged state is replaced: clients must subscribe again, with their filters, and all start there."
		}
	} else if !to.Cursor && !server.NotAfter(move.To, move.From) {
		move.Drops = describeGap(ctx, server, s, move.From, move.To.Boundary)
	}
	if move.From.Join != nil {
		move.Caution = "The joins start again with an empty window, so rows from before that place are not matched."
	}
	return move, nil
}

func describeGap(ctx context.Context, server *source.Server, s subscription, from change.Checkpoint, to change.Boundary) *Gap {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	gap, touched := &Gap{Tables: map[string]int{}}, map[[2]string]bool{}
	_, err := server.Between(ctx, from, to, func(e *raw.Event) error {
		if e.IsStatement() {
			gap.Statements++
		} else if e.Type == raw.TypeTableMap {
			head, _ := e.TableMapHead() // it may be just this that is malformed
			schema, table := head.Names()
			touched[[2]string{schema, table}] = true
		}
		if e.Closes {
			for name := range maps.Keys(touched) {
				if verdict, _ := s.filter.Table(name[0], name[1]); verdict.Passes() {
					gap.Tables[name[0]+"."+name[1]]++
				}
			}
			clear(touched)
		}
		return nil
	})
	switch {
	case ctx.Err() != nil:
		gap.Unread = fmt.Sprintf("there is more than could be read in %s", patience)
	case errors.Is(err, source.ErrNotBefore):
		gap.Unread = "the source does not have the binlog at the cursor"
	case err != nil:
		gap.Unread = err.Error()
	}
	return gap
}

// Rewind carries out a plan. The instance must then be opened again.
func (in *Instance) Rewind(ctx context.Context, move Move) error {
	server, err := in.identify(ctx)
	if err != nil {
		return err
	}
	if server.ID != move.To.Source {
		return errors.New("the source has just become another server; try again")
	}
	to, err := in.withHistory(ctx, server, move)
	if err != nil {
		return err
	}
	return in.change(func() error {
		s, err := in.theOne(move.Client)
		if err != nil {
			return err
		}
		cursor := s.stream.Acked().Checkpoint
		if cursor.Epoch != move.From.Epoch {
			return errors.New("somebody else has just moved the cursor; try again")
		}
		in.stopReader(s)
		to.Snapshot, to.Join, to.Epoch = cursor.Snapshot, nil, time.Now().UnixMicro()
		s.stream.Seek(change.Mark{Checkpoint: to})
		in.options.Log.Info("an operator has moved a cursor", "client", move.Client, "from", cursor.Boundary, "to", to.Boundary)
		in.damaged.Store(false)
		record := s.record
		record.Skips = nil
		return in.saveWith(s, record)
	})
}

// withHistory carries the schema history over if it can. If that is damaged, or the gap is corrupt or very long, it makes a new one.
func (in *Instance) withHistory(ctx context.Context, server *source.Server, move Move) (change.Checkpoint, error) {
	if in.options.IsPolled() {
		return move.To, nil
	}
	carrying, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	to, options := move.To, schema.Options{Archive: in.archive, Log: in.options.Log}
	_, err := schema.Track(carrying, server, &to, binlogCursor(move.From), options)
	if err != nil {
		in.options.Log.Warn("the schema history cannot follow the cursor, so a new one is made: " + err.Error())
		to = move.To
		_, err = schema.Track(ctx, server, &to, change.Checkpoint{}, options)
	}
	return to, err
}

// binlogCursor is zero for one that polling has left.
func binlogCursor(cursor change.Checkpoint) change.Checkpoint {
	if cursor.File == change.PollLog {
		return change.Checkpoint{}
	}
	return cursor
}
