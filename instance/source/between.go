package source

import (
	"context"
	"errors"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/internal/change"
)

// ErrNotBefore means that one place does not lead to another in this server's binlog.
var ErrNotBefore = errors.New("the binlog does not lead from the one place to the other")

// Between shows visit the events from a checkpoint of this server to a later boundary, which may be only a GTID set.
// It returns that boundary with its position.
func (s *Server) Between(ctx context.Context, from change.Checkpoint, to change.Boundary, visit func(*raw.Event) error) (change.Boundary, error) {
	if from.Source != s.ID || from.File == "" || to.File == "" && from.GTID == "" {
		return to, ErrNotBefore
	}
	if err := s.confirm(ctx, &from); errors.Is(err, ErrPurged) {
		return to, ErrNotBefore
	} else if err != nil {
		return to, err
	}
	reached := func(at change.Boundary) bool {
		if to.File != "" {
			return at.Compare(to.Position) >= 0
		}
		return s.Contains(at.GTID, to.GTID)
	}
	if reached(from.Boundary) {
		return s.placeOfSet(to, from.Boundary)
	}
	at := raw.NewPlace(from.Boundary, from.GTID != "")
	for e, err := range s.Scan(ctx, from.Boundary) {
		if err == nil {
			err = at.Pass(e)
		}
		if err == nil {
			err = visit(e)
		}
		switch {
		case err != nil:
			return to, err
		case !e.Closes || !reached(at.Boundary):
		case to.File != "":
			return to, nil
		default:
			return s.placeOfSet(to, at.Boundary)
		}
	}
	return to, ErrNotBefore
}

// placeOfSet takes the first boundary that holds all of a GTID set. If it holds more, starting there would skip the rest.
func (s *Server) placeOfSet(set, first change.Boundary) (change.Boundary, error) {
	if set.File == "" && s.Contains(set.GTID, first.GTID) {
		return first, nil
	}
	return set, ErrNotBefore
}
