package instance

import (
	"context"
	"errors"

	"github.com/canal-server/canal-server/instance/binlog"
	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/instance/poll"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
)

var (
	errPolledSnapshot = errors.New("a polled destination delivers existing rows by itself; to have them again, run canal-server rewind DESTINATION --to earliest")
	errPolledSkip     = errors.New("a polled destination has no transactions to skip; correct the row or leave it out with canal.instance.filter.where, " +
		"or pass all present rows with canal-server rewind DESTINATION --to latest")
	errWasPolled = change.Haltf("the cursor is from when the destination was polled; restore canal.instance.poll.*, or name a place in the binlog: canal-server rewind DESTINATION --to PLACE")
)

// IsPolled reports whether the destination is read with SELECT, and not from the binlog.
func (o *Options) IsPolled() bool { return len(o.Poll.Tables) > 0 }

func (o *Options) polling(server *source.Server, passing *filter.Filter) *poll.Options {
	return &poll.Options{Settings: o.Poll, Server: server, Filter: passing, Zone: o.Content.Zone}
}

// poll is read for a polled destination.
func (r *reader) poll(ctx context.Context, server *source.Server) error {
	options := &r.in.options
	polling := options.polling(server, r.filter)
	at, fresh := r.stream.Written().Checkpoint, polling.Earliest()
	switch {
	case at.Poll == nil:
		if !at.IsZero() {
			r.in.Notice("the cursor has no polling offsets, as it is from the binlog or was edited, so every table is read from its first row")
		}
		fresh.Epoch = at.Epoch
		at = fresh
	case at.Source != fresh.Source:
		r.in.Notice("polling goes on at another server; if that lacked rows which its predecessor had, run canal-server rewind DESTINATION --to earliest")
		at.Source, at.Address, at.ServerID = fresh.Source, fresh.Address, fresh.ServerID
	}
	if len(r.in.streams) == 0 {
		at.Join = nil // the window goes with the last stream
	}
	if err := r.moveTo(ctx, at); err != nil {
		return err
	}
	joins, err := r.openJoins(at.Join, options.catalog(ctx, server, r.filter))
	if err != nil {
		return err
	}
	defer joins.Close()
	return polling.Run(ctx, at, poll.Outlet{
		Put:    binlog.QueriedOutlet(ctx, binlog.Options{Content: options.Content, Filter: r.filter, Joins: joins, Put: r.stream.Put}),
		Notice: r.in.Notice, Meter: r.meter,
		Ready: func() {
			r.log.Info("polling", "source", at.Address, "position", at.Boundary, "interval", options.Poll.Interval, "timezone", options.Content.Zone)
			r.reportConnected()
		},
	})
}

func polledCheckpointAt(ctx context.Context, polling *poll.Options, place Place, cursor change.Checkpoint) (change.Checkpoint, error) {
	switch {
	case place.Earliest:
		return polling.Earliest(), nil
	case place.Cursor && cursor.Poll == nil:
		return cursor, errors.New("no polling offsets are saved; name earliest or latest")
	case place.Cursor:
		at := polling.Earliest()
		at.Offset, at.Poll = cursor.Offset, cursor.Poll
		return at, nil
	case place != Place{}:
		return cursor, errors.New("a polled destination has no binlog positions or times; name earliest, latest or cursor")
	}
	return polling.Latest(ctx)
}

func describePolledMove(move *Move, to Place) {
	switch {
	case to.Earliest:
		move.Caution = "Every row of every polled table will be delivered again."
	case !to.Cursor:
		move.Drops = &Gap{Unread: "all rows up to each polled table's highest id or time that have not been acked"}
	}
}
