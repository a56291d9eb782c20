package schema

import (
	"context"
	"errors"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/instance/schema/live"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
)

// Track finds or makes the history for a reader that starts at a checkpoint, and names it there.
// Previous is the last checkpoint of ours that led to this one, if there is any.
func Track(ctx context.Context, server *source.Server, at *change.Checkpoint, previous change.Checkpoint, options Options) (*Tracker, error) {
	t := &Tracker{Options: options, server: server}
	err := server.Query(ctx, func(conn *client.Conn) (err error) {
		t.dialect, err = live.Describe(conn)
		return err
	})
	if err != nil {
		return nil, err
	}
	known, err := t.Archive.find(previous.History)
	if err != nil {
		return nil, err
	}
	if known != nil {
		if err := t.carryOn(ctx, known, at, previous); err != nil {
			return nil, err
		}
	}
	if t.history == nil {
		if err := t.startAfresh(ctx, known, *at, previous); err != nil {
			return nil, err
		}
	}
	at.History = t.history.id
	return t, nil
}

// carryOn sets the history if the known one serves, or can be made to.
func (t *Tracker) carryOn(ctx context.Context, known *History, at *change.Checkpoint, previous change.Checkpoint) error {
	switch {
	case at.Source == previous.Source && at.File != "" && t.server.NotAfter(*at, previous) &&
		(at.Position == previous.Position || known.covers(at.Boundary, t.server.Contains)):
		t.history = known
	case at.Source == previous.Source && at.Boundary == previous.Boundary: // still only a GTID set
		t.history = known
	case at.GTID != "" && at.GTID == previous.GTID:
		// The same transactions in another binlog: the same definitions, at other positions.
		t.history = t.Archive.create(change.Boundary{GTID: at.GTID, Time: at.Time}, known.inForceAt(previous.Position))
	default:
		// Canal or an operator has moved the cursor on, so the DDL in between is read now.
		t.history = known
		reached, err := t.server.Between(ctx, previous, at.Boundary, func(e *raw.Event) error {
			statement, err := t.Statement(e)
			if statement != nil {
				t.Apply(statement, statement.Parse())
			}
			return err
		})
		if at.Boundary = reached; errors.Is(err, source.ErrNotBefore) {
			t.history, err = nil, nil
		}
		return err
	}
	return nil
}

// startAfresh sets the history to the result of a survey, with what can be taken from the known one, which may be nil.
func (t *Tracker) startAfresh(ctx context.Context, known *History, at, previous change.Checkpoint) error {
	t.Log.Info("no schema history covers the start: reading the definitions and looking ahead for DDL")
	found, err := t.survey(ctx, at.Boundary, change.Position{})
	if err != nil {
		return err
	}
	rewound := known != nil && t.server.NotAfter(at, previous)
	failedOver := known != nil && previous.Source != at.Source && at.Time <= previous.Time
	if rewound && at.File == "" || failedOver {
		found.inherit(known, previous.Reached())
	}
	t.history = t.Archive.create(at.Boundary, found.revisions())
	if rewound && previous.Source == at.Source {
		t.history.graft(known, previous.Reached())
	}
	return nil
}
