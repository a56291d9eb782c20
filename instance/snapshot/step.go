package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
)

// step is one call of Step.
type step struct {
	*Reader
	ctx  context.Context
	at   change.Position
	here change.Checkpoint
	log  *change.Log
}

func (s *step) connect() (err error) {
	if s.selector == nil {
		s.selector, err = s.Server.NewSelector(s.ctx)
	}
	return err
}

func (s *step) run() error {
	// Catching up first spares a search of the whole backlog for DDL.
	if wait := time.Until(s.due); wait > 0 || s.notBefore.File == "" {
		return s.pause(wait)
	}
	if visible, err := s.isVisible(); !visible || err != nil {
		return cmp.Or(err, s.pause(5*time.Millisecond))
	}
	if caughtUp, err := s.isCaughtUp(); !caughtUp || err != nil {
		return cmp.Or(err, s.pause(longestPause))
	}
	name, started := s.reading()
	if !started {
		return s.nextTable()
	}
	verdict, err := s.Filter.Table(name.Schema, name.Table)
	switch {
	case err != nil || !verdict.IsRead():
		s.fail(name, cmp.Or(err, errors.New("the filter no longer passes it")))
	case s.table == nil || !s.table.exhausted:
		return s.nextChunk(name)
	case s.table.disordered:
		s.fail(name, errDisordered)
	default: // only now has the stream passed all that the last chunk ran ahead of
		s.finishTable()
	}
	return nil
}

func (s *step) nextChunk(name model.Name) error {
	rows, err := s.read(name)
	if errors.Is(err, errCopying) {
		return s.pause(longestPause)
	}
	if altered, checkErr := s.alteredSince(name); altered || checkErr != nil {
		s.forgetTable()
		s.notBefore = s.end
		return checkErr
	}
	switch {
	case err == nil:
		s.deliver(rows)
	case source.IsRefusal(err) || change.IsHalt(err):
		s.fail(name, err)
	default:
		return err
	}
	return nil
}

// pause ends with the stream's turn, unless a copy holds that back: the next step comes at the present end of the binlog.
func (s *step) pause(wait time.Duration) (err error) {
	time.Sleep(min(wait, longestPause))
	if s.end, err = s.selector.End(); err != nil {
		return err
	}
	holds, err := s.holdsStream()
	if !holds {
		s.notBefore = s.end
	}
	return err
}

// isCaughtUp keeps a replica that lags from giving rows that are older than changes which have been delivered.
func (s *step) isCaughtUp() (bool, error) {
	if !s.caughtUp {
		lags, err := s.selector.IsCatchingUp(s.here.GTID)
		if s.caughtUp = !lags && err == nil; lags {
			s.Notice("the snapshot waits until the source, a replica, has applied all that was read from its predecessor; " +
				"if it never will, run canal-server rewind DESTINATION --to latest")
		}
		return s.caughtUp, err
	}
	return true, nil
}

func (s *step) isVisible() (_ bool, err error) {
	if s.at.Compare(s.visible) > 0 {
		s.visible, err = s.selector.Sees(s.ctx, s.at)
	}
	return s.at.Compare(s.visible) <= 0, err
}

// alteredSince also gives the stream its turn.
func (s *step) alteredSince(name model.Name) (bool, error) {
	if err := s.connect(); err != nil { // after a chunk that was cut short
		return false, err
	}
	if err := s.pause(0); err != nil {
		return false, err
	}
	if s.table.isCopied() && s.table.copy.overtaken {
		if s.table.copy.vetted { // its rows and their place stay as they were, and the backlog only grows
			return false, nil
		}
		s.table.copy.vetted = true
	}
	return s.Schema.Alters(s.ctx, name, s.at, s.end)
}

// nextTable starts the request's next table, or finishes the request.
func (s *step) nextTable() error {
	request := s.Requests[0]
	if !s.underWay() {
		s.advance(func(p *change.SnapshotProgress) {
			if p.Request != 0 && !p.Done {
				p.AddFailure("the snapshot was cancelled")
			}
			*p = change.SnapshotProgress{Step: p.Step, Request: request.ID, Failures: p.Failures}
		})
	}
	if s.listed == nil {
		tables, err := Tables(s.ctx, s.Server, request.Tables, s.Filter)
		if err != nil {
			return err
		}
		s.listed = append([]model.Name{}, tables...) // not nil, even if empty
		slices.SortFunc(s.listed, func(a, b model.Name) int { return s.Schema.Fold(a).Compare(s.Schema.Fold(b)) })
		return s.pause(0) // the list holds only once the stream has shown no rename before it
	}
	next, found := s.firstUnread()
	if !found {
		s.Log.Info("the snapshot has been read", "snapshot", request.ID, "rows", s.progress.Rows)
		s.listed = nil
		s.advance(func(p *change.SnapshotProgress) { p.Done, p.Again = true, nil })
		s.emit(change.Progress, nil, 0)
		return nil
	}
	s.advance(func(p *change.SnapshotProgress) {
		p.Schema, p.Table, p.Started, p.Key, p.After = next.Schema, next.Table, uint32(time.Now().Unix()), "", nil
		p.Again = slices.DeleteFunc(slices.Clone(p.Again), func(name change.TableName) bool { return model.Name(name) == s.Schema.Fold(next) })
		if next = s.Schema.Fold(next); next.Compare(model.Name(p.Furthest)) > 0 {
			p.Furthest = change.TableName(next)
		}
	})
	s.mark(change.SnapshotStart)
	return nil
}

// firstUnread drops the tables before it. Only a rename can make one of those unread again.
func (s *step) firstUnread() (_ model.Name, found bool) {
	first := slices.IndexFunc(s.listed, s.isUnread)
	if first < 0 {
		return model.Name{}, false
	}
	s.listed = s.listed[first:]
	return s.listed[0], true
}

func (s *step) deliver(c chunk) {
	for _, piece := range c.pieces {
		s.advance(func(p *change.SnapshotProgress) {
			p.Rows, p.Key, p.After = p.Rows+int64(piece.count), s.table.signature, piece.after
		})
		if piece.count == 0 {
			s.emit(change.Progress, nil, 0)
		} else {
			s.emit(change.Insert, piece.rows, piece.count)
		}
	}
	if rate := s.Requests[0].Rate; rate > 0 {
		s.due = c.began.Add(time.Duration(c.scanned) * time.Second / time.Duration(rate))
	}
	if s.table.exhausted = c.last; c.last {
		s.notBefore = s.end // also if a copy has held the stream back
	}
}

func (s *step) fail(name model.Name, cause error) {
	message := fmt.Sprintf("the snapshot of %s is incomplete: %v", name, cause)
	s.Notice(message)
	s.advance(func(p *change.SnapshotProgress) {
		p.AddFailure(message)
		p.Started, p.Key, p.After = 0, "", nil
	})
	s.emit(change.Progress, nil, 0) // and no end marker, which would vouch for the rows
	s.forgetTable()
}

func (s *step) finishTable() {
	started := s.progress.Started
	s.advance(func(p *change.SnapshotProgress) { p.Started, p.Key, p.After = 0, "", nil })
	if event := s.mark(change.SnapshotEnd); event.Snapshot != nil {
		event.Snapshot.Started = started
	}
	s.forgetTable()
}

func (s *step) mark(kind change.Kind) *change.Event {
	if !s.Markers {
		kind = change.Progress
	}
	return s.emit(kind, nil, 1)
}

func (s *step) emit(kind change.Kind, rows []byte, count int) *change.Event {
	checkpoint, now := s.here, time.Now()
	checkpoint.Snapshot = s.progress
	event := change.Event{Kind: kind, Resume: &checkpoint}
	if kind != change.Progress {
		event.Time, event.ServerID, event.Log, event.Offset = uint32(now.Unix()), s.here.ServerID, s.log, s.at.Offset
		event.Rows, event.Length, event.Committed = rows, uint32(len(rows)), now.UnixMilli()
		event.Snapshot = &change.SnapshotOrigin{Started: s.progress.Started, Comment: s.Requests[0].Comment, FirstRow: s.numbers.Take(count)}
		if event.Table = (&change.Table{Schema: s.progress.Schema, Name: s.progress.Table}); s.table != nil {
			event.Table = s.table.definition
		}
	}
	s.events = append(s.events, event)
	return &s.events[len(s.events)-1]
}
