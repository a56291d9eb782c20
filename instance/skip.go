package instance

import (
	"context"
	"errors"
	"slices"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/store/meta"
)

// PlanSkip finds the transaction that has halted a subscription. It changes nothing.
func (in *Instance) PlanSkip(ctx context.Context, client meta.ClientID) (move Move, err error) {
	if in.options.IsPolled() {
		return move, errPolledSkip
	}
	status := in.Status()
	var at change.Position
	for _, s := range status.Subscriptions {
		if s.State == Halted && at.File == "" && (client == AnyClient || client == s.Client) {
			at, client, move.Caution = s.At, s.Client, "It halted because: "+s.Error
		}
	}
	if at.File == "" {
		return move, errors.New("no one transaction has halted the destination; status says what is wrong, and rewind moves the cursor")
	}
	server, err := in.identify(ctx)
	if err != nil {
		return move, err
	}
	s, err := in.pick(client)
	if err != nil {
		return move, err
	}
	move.Client = s.record.Client
	if move.From, move.To, err = server.Enclosing(ctx, at); err == nil {
		move.Drops = describeGap(ctx, server, s, move.From, move.To.Boundary)
	}
	return move, err
}

// Skip carries out a plan. The cursor stays, so what comes before the transaction is still delivered.
// The instance must then be opened again.
func (in *Instance) Skip(move Move) error {
	return in.change(func() error {
		s, err := in.theOne(move.Client)
		if err != nil {
			return err
		}
		record := s.record
		record.Skips = append(ahead(record.Skips, s.stream.Acked().Checkpoint), change.Stretch{Source: move.From.Source, From: move.From.Position, To: move.To.Position})
		in.options.Log.Warn("an operator has skipped a transaction", "client", move.Client, "from", move.From.Position, "to", move.To.Position)
		return in.saveWith(s, record)
	})
}

// ahead leaves out the stretches that a cursor has passed, and those of other servers.
func ahead(skips []change.Stretch, cursor change.Checkpoint) []change.Stretch {
	return slices.DeleteFunc(slices.Clone(skips), func(skip change.Stretch) bool {
		return cursor.Source != "" && (skip.Source != cursor.Source || skip.To.Compare(cursor.Position) <= 0)
	})
}
