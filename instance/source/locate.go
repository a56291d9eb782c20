package source

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/internal/change"
)

// Start says where to begin when no cursor is saved. With nothing set, that is the end of the binlog.
type Start struct {
	File    string
	Offset  int64
	Time    time.Time
	GTIDSet string
}

// First finds the boundary that a configured start names.
func (s *Server) First(ctx context.Context, start Start) (change.Checkpoint, error) {
	var at change.Boundary
	var err error
	switch {
	case s.options.ByGTID && start.GTIDSet != "":
		at.GTID, err = s.completeGTIDSet(ctx, start.GTIDSet)
	case start.File != "" && start.Offset == 0 && !start.Time.IsZero():
		at, err = s.atTimeIn(ctx, start.File, start.Time)
	case start.File != "":
		at, err = s.atPosition(ctx, change.Position{File: start.File, Offset: start.Offset})
	case !start.Time.IsZero():
		at, err = s.atConfiguredTime(ctx, start.Time)
	default:
		at, err = s.atEnd(ctx)
	}
	return s.checkpoint(at), err
}

// Resume finds a saved checkpoint on this server. One whose position still holds here comes back as it is.
// One from another server is found by its GTID set or, lacking that, by its time less fallback.
func (s *Server) Resume(ctx context.Context, saved change.Checkpoint, fallback time.Duration) (change.Checkpoint, error) {
	if !s.options.ByGTID {
		saved.GTID = ""
	}
	if saved.Source == s.ID && saved.File != "" {
		err := s.confirm(ctx, &saved)
		// A GTID set outlives its file, but after a reset its numbers are other transactions'.
		if saved.GTID == "" || !errors.Is(err, ErrPurged) || s.wasReset(ctx, saved.File) {
			return saved, err
		}
	}
	var at change.Boundary
	var err error
	switch when := time.Unix(int64(saved.Time), 0); {
	case saved.GTID != "":
		at = change.Boundary{Time: saved.Time, ServerID: saved.ServerID}
		at.GTID, err = s.normalGTIDSet(saved.GTID)
	case saved.Source != "" || !sameAddress(ctx, saved.Address, s.options.Address):
		return s.takeOver(ctx, saved, fallback)
	case saved.File == "":
		at, err = s.atTime(ctx, when)
	default:
		at, err = s.atPosition(ctx, saved.Position)
	}
	return s.checkpoint(at), err
}

// wasReset tells, of a file that is not there as it was, whether that is for another reason than its age.
func (s *Server) wasReset(ctx context.Context, file string) bool {
	files, err := s.files(ctx)
	return err != nil || change.Position{File: files[0].File}.Compare(change.Position{File: file}) <= 0
}

// takeOver finds by time the counterpart of another server's checkpoint.
func (s *Server) takeOver(ctx context.Context, saved change.Checkpoint, fallback time.Duration) (change.Checkpoint, error) {
	if err := s.checkRelays(ctx, saved.ServerID); err != nil {
		return change.Checkpoint{}, err
	}
	wanted := max(int64(saved.Time)-int64(fallback.Seconds()), int64(saved.Rewound))
	at, err := s.atTime(ctx, time.Unix(wanted, 0))
	at.Time = min(at.Time, saved.Time) // the event before may be this server's own, and must not make the place seem later
	found := s.checkpoint(at)
	found.Rewound = uint32(wanted)
	return found, err
}

// checkRelays fails if the server leaves out of its binlog what it replicates from origin. A search by time cannot see that gap.
func (s *Server) checkRelays(ctx context.Context, origin uint32) error {
	if origin == 0 || origin == s.number() {
		return nil
	}
	row, err := withConn(ctx, s, func(c *conn) ([]string, error) {
		row, err := c.row("SELECT @@global.log_slave_updates")
		if errorCode(err) == mysql.ER_UNKNOWN_SYSTEM_VARIABLE {
			return c.row("SELECT @@global.log_replica_updates")
		}
		return row, err
	})
	if err == nil && row[0] != "1" {
		err = change.Haltf("%w: %s is now a server that does not log what it replicated from server %d; go back to that one, or reload the consumer "+
			"and skip the gap with canal-server rewind; turn on log_replica_updates (log_slave_updates) on every replica",
			ErrPurged, s.options.Address, origin)
	}
	return err
}

// confirm checks that a checkpoint's file is still the same file, and gives it a GTID set if it now needs one.
func (s *Server) confirm(ctx context.Context, saved *change.Checkpoint) error {
	created, err := s.created(ctx, saved.File)
	switch {
	case err != nil:
		return err
	case created.Unix() != int64(saved.FileCreated):
		return purged("%s is no longer the file that was being read, so the binlog has been reset", saved.File)
	case s.options.ByGTID && saved.GTID == "":
		at, err := s.atPosition(ctx, saved.Position)
		saved.GTID = at.GTID
		return err
	case saved.GTID != "":
		return s.checkNotCut(ctx, saved.Position)
	}
	return nil
}

// checkNotCut fails if a crash has taken the end off a file that was read. The server gives the lost GTIDs
// to new transactions, and a dump by GTID, unlike one by position, would pass those by.
func (s *Server) checkNotCut(ctx context.Context, read change.Position) error {
	ends, err := s.files(ctx)
	for i := 0; err == nil && i < len(ends)-1; i++ {
		if ends[i].File == read.File && ends[i].Offset < read.Offset {
			return lostTail(fmt.Sprintf("it was read up to %s, but that file now ends at %d", read, ends[i].Offset), ends[i+1].File+":4")
		}
	}
	return err
}

func (s *Server) checkpoint(at change.Boundary) change.Checkpoint {
	return change.Checkpoint{Boundary: at, Address: s.options.Address, Source: s.ID}
}

// sameAddress compares resolved addresses, because Canal saves the name of a host that was configured by number.
func sameAddress(ctx context.Context, a, b string) bool {
	hostA, portA, _ := net.SplitHostPort(a)
	hostB, portB, _ := net.SplitHostPort(b)
	if portA != portB || hostA == hostB {
		return portA == portB
	}
	numbersA, _ := net.DefaultResolver.LookupHost(ctx, hostA) // a name that is gone is not this server's
	numbersB, _ := net.DefaultResolver.LookupHost(ctx, hostB)
	return slices.ContainsFunc(numbersA, func(number string) bool { return slices.Contains(numbersB, number) })
}

func (s *Server) atEnd(ctx context.Context) (change.Boundary, error) {
	end, err := s.End(ctx)
	if err != nil {
		return change.Boundary{}, err
	}
	if s.options.ByGTID {
		return s.atPosition(ctx, end)
	}
	created, err := s.created(ctx, end.File)
	return change.Boundary{Position: end, Time: uint32(time.Now().Unix()), ServerID: s.number(), FileCreated: uint32(created.Unix())}, err
}

// atPosition finds the start of the transaction that holds a position.
// Canal's cursor points at a commit that has been acked, so a commit's start means its end. The commit of a
// compressed transaction is never reached, so that is read again, as Canal would.
func (s *Server) atPosition(ctx context.Context, wanted change.Position) (change.Boundary, error) {
	at, reached, err := s.walk(ctx, wanted.File, func(e *raw.Event) bool {
		return e.End().Offset > wanted.Offset && (e.Offset != wanted.Offset || !e.IsCommit())
	})
	if err == nil && !reached && at.Offset < wanted.Offset {
		err = purged("need %s, but that file ends at %d", wanted, at.Offset)
	}
	return at, err
}

// atTime finds the start of the first transaction with an event at or after a time.
func (s *Server) atTime(ctx context.Context, wanted time.Time) (change.Boundary, error) {
	files, err := s.files(ctx)
	if err != nil {
		return change.Boundary{}, err
	}
	var created time.Time
	for _, file := range slices.Backward(files) {
		if created, err = s.created(ctx, file.File); err != nil {
			return change.Boundary{}, err
		}
		if created.Unix() < wanted.Unix() {
			return s.atTimeIn(ctx, file.File, wanted)
		}
	}
	if created.Unix() == wanted.Unix() {
		return s.atTimeIn(ctx, files[0].File, wanted)
	}
	return change.Boundary{}, purged("need the changes since %s, but the oldest file, %s, begins at %s",
		wanted.Format(time.RFC3339), files[0].File, created.Format(time.RFC3339))
}

// atConfiguredTime also accepts a time before the binlog began, as long as its very first file is still there.
func (s *Server) atConfiguredTime(ctx context.Context, wanted time.Time) (change.Boundary, error) {
	at, err := s.atTime(ctx, wanted)
	if errors.Is(err, ErrPurged) {
		if files, listErr := s.files(ctx); listErr == nil && strings.HasSuffix(files[0].File, ".000001") {
			return s.atTimeIn(ctx, files[0].File, wanted)
		}
	}
	return at, err
}

func (s *Server) atTimeIn(ctx context.Context, file string, wanted time.Time) (change.Boundary, error) {
	at, _, err := s.walk(ctx, file, func(e *raw.Event) bool { return int64(e.Time) >= wanted.Unix() })
	return at, err
}

func (s *Server) created(ctx context.Context, file string) (time.Time, error) {
	for e, err := range s.Scan(ctx, change.Boundary{Position: change.Position{File: file, Offset: raw.FirstOffset}}) {
		if err != nil {
			return time.Time{}, err
		}
		return time.Unix(int64(e.Log.Created), 0), nil
	}
	return time.Time{}, fmt.Errorf("%s is empty", file)
}

// walk reads a file from its head until stop says so, and returns the last boundary before that event.
func (s *Server) walk(ctx context.Context, file string, stop func(*raw.Event) bool) (at change.Boundary, stopped bool, err error) {
	at.Position = change.Position{File: file, Offset: raw.FirstOffset}
	executed := raw.NewExecuted("")
	for e, err := range s.Scan(ctx, at) {
		if err != nil {
			return at, false, err
		}
		if e.Log.Name != file {
			break
		}
		if stopped = !e.HeadsFile() && stop(e); stopped {
			break
		}
		if s.options.ByGTID {
			if err := executed.Follow(e); err != nil {
				return at, false, err
			}
		}
		if e.Closes {
			at = e.Boundary(executed.String())
		}
	}
	if s.options.ByGTID {
		at.GTID, err = s.withPurged(ctx, at.GTID)
	}
	return at, stopped, err
}
