package instance

import (
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/store/meta"
)

// FastForward spares a client what it says it has had, if that is more than it has acked.
func (in *Instance) FastForward(client meta.ClientID, had change.Mark) error {
	if had.IsZero() {
		return nil
	}
	return in.change(func() error {
		s, err := in.claim(client)
		if err != nil {
			return err
		}
		in.restart(s, s.filter, func(acked change.Mark) change.Mark { return later(acked, had) })
		return nil
	})
}

// later trusts the schema history only as far as our own cursor, since nothing made it durable further on.
func later(acked, had change.Mark) change.Mark {
	if acked.Epoch > had.Epoch {
		return acked
	}
	if acked.Poll != nil || had.Poll != nil { // whose offsets hold on any server
		if had.Epoch > acked.Epoch || had.Poll != nil && (acked.Poll == nil || had.Offset > acked.Offset) {
			return change.Mark{Checkpoint: had.Checkpoint}
		}
		return acked
	}
	acked.Epoch = had.Epoch
	if acked.Source != had.Source || acked.File == "" {
		if had.History = ""; acked.CompareAge(had.Checkpoint) <= 0 {
			return had
		}
		return acked
	}
	acked.Snapshot, acked.Join = acked.Snapshot.Later(had.Snapshot), acked.Join.Later(had.Join)
	switch order := had.Reached().Compare(acked.Reached()); {
	case order > 0:
		acked.Delivered, acked.Step = had.Reached(), had.Step
	case order == 0:
		acked.Step = max(acked.Step, had.Step)
	}
	return acked
}
