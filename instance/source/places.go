package source

import (
	"context"
	"fmt"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/internal/change"
)

// Earliest finds the start of the oldest file.
func (s *Server) Earliest(ctx context.Context) (change.Checkpoint, error) {
	files, err := s.files(ctx)
	if err != nil {
		return change.Checkpoint{}, err
	}
	return s.First(ctx, Start{File: files[0].File})
}

// NotAfter reports whether a checkpoint of this server is known not to come after a cursor.
// It also looks at the files' ages, because a reset binlog uses its positions again.
func (s *Server) NotAfter(place, cursor change.Checkpoint) bool {
	if place.File == "" {
		return s.Contains(cursor.GTID, place.GTID)
	}
	return cursor.Source == s.ID && place.Compare(cursor.Position) <= 0 && place.FileCreated <= cursor.FileCreated
}

// Enclosing finds the two ends of the transaction that holds an event.
func (s *Server) Enclosing(ctx context.Context, event change.Position) (from, to change.Checkpoint, err error) {
	// One byte in, since the start of a commit stands for its end.
	if from, err = s.First(ctx, Start{File: event.File, Offset: event.Offset + 1}); err != nil {
		return from, to, err
	}
	var e *raw.Event
	for e, err = range s.Scan(ctx, change.Boundary{Position: from.Position}) {
		if err != nil {
			return from, to, err
		}
		if e.Closes && e.End().Compare(event) > 0 {
			return from, s.checkpoint(e.Boundary("")), nil
		}
	}
	return from, to, fmt.Errorf("the transaction at %s has no end", from.Position)
}
