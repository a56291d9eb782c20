package source

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/canal-server/canal-server/internal/change"
)

var (
	// ErrPurged means that the server no longer has the part of its binlog that is needed.
	ErrPurged = errors.New("the binlog that is needed is gone")
	// ErrReplicaIDTaken means that another reader connected with the same replica id.
	ErrReplicaIDTaken = errors.New("another replica has the same id")
	// errDumpEnded is all that the server says, whether it has reached the end of its binlog or has been told to stop.
	errDumpEnded = errors.New("the source ended the dump, as it does when it shuts down")
)

const mariaReplicaIDTaken = 4052

func errorCode(err error) uint16 {
	if reply, ok := errors.AsType[*mysql.MyError](err); ok {
		return reply.Code
	}
	return 0
}

func noAnswer(patience time.Duration) error { return fmt.Errorf("no answer in %s", patience) }

func withRemedy(err error) error {
	switch errorCode(err) {
	case mysql.ER_ACCESS_DENIED_ERROR, mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR:
		return fmt.Errorf("%w; check canal.instance.dbUsername and dbPassword, and GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* to that account (SELECT alone, for polling)", err)
	}
	return err
}

// explain sorts the errors that end a dump. Most share code 1236, so only their text tells them apart.
func (s *Server) explain(ctx context.Context, err error, from change.Boundary) error {
	says := func(phrases ...string) bool {
		for _, phrase := range phrases {
			if errorCode(err) == mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG && strings.Contains(err.Error(), phrase) {
				return true
			}
		}
		return false
	}
	switch {
	case errorCode(err) == mariaReplicaIDTaken, says("same server_uuid/server_id"):
		return ErrReplicaIDTaken
	case says("purged", "Could not find first log file", "Could not find GTID state", "GTIDs with higher sequence numbers", "position > file size", "impossible position"):
		wanted := from.Position.String()
		if from.GTID != "" {
			wanted = "everything after " + from.GTID
		}
		files, err := s.files(ctx)
		if err != nil {
			return err
		}
		return purged("need %s, but the source has %s to %s", wanted, files[0], files[len(files)-1])
	}
	if says("truncated", "bogus data", "CRC check", "corrupted") {
		err = fmt.Errorf("%w; if this lasts, that file is damaged, and canal-server rewind to the next one passes it", err)
	}
	return fmt.Errorf("read the binlog of %s: %w", s.options.Address, withRemedy(err))
}

func purged(format string, args ...any) error {
	return change.Haltf("%w: %s; restore the files, or skip the gap with canal-server rewind DESTINATION --to earliest, and reload the consumer; "+
		"raise binlog_expire_logs_seconds so that it does not happen again", ErrPurged, fmt.Sprintf(format, args...))
}
