package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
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

// Error codes that go-mysql has no fitting name for.
const (
	galeraNotReady      = mysql.ER_UNKNOWN_COM_ERROR
	mariaKilled         = 1927
	mariaTimeLimit      = 1969
	mariaReplicaIDTaken = 4052
	mySQLTimeLimit      = 3024
	mySQLOffline        = 3032
	mySQLKilled         = 3169
	mySQLIdleTooLong    = 4031
)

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
		return errorCode(err) == mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG &&
			slices.ContainsFunc(phrases, func(phrase string) bool {
				return strings.Contains(strings.ToLower(err.Error()), strings.ToLower(phrase))
			})
	}
	switch {
	case errorCode(err) == mariaReplicaIDTaken, says("same server_uuid/server_id"):
		return ErrReplicaIDTaken
	case says("more GTIDs than"):
		return lostTail("it lacks some of its own in "+from.GTID, "earliest")
	case says("purged", "Could not find first log file", "Could not find GTID state", "GTIDs with higher sequence numbers", "position > file size", "impossible position"):
		wanted := from.Position.String()
		if from.GTID != "" {
			wanted = "everything after " + from.GTID
		}
		files, err := s.files(ctx)
		if err != nil {
			return err
		}
		return purged("need %s, but the source has %s to %s", wanted, files[0].File, files[len(files)-1].File)
	}
	if says("truncated", "bogus data", "CRC check", "corrupt") {
		err = fmt.Errorf("%w; if this lasts, that file is damaged, and canal-server rewind to the next one passes it", err)
	}
	return fmt.Errorf("read the binlog of %s: %w", s.options.Address, withRemedy(err))
}

func purged(format string, args ...any) error {
	return change.Haltf("%w: %s; restore the files, or skip the gap with canal-server rewind DESTINATION --to earliest, and reload the consumer; "+
		"raise binlog_expire_logs_seconds so that it does not happen again", ErrPurged, fmt.Sprintf(format, args...))
}

func lostTail(evidence, place string) error {
	return change.Haltf("%w: the source has lost transactions, and may give their GTIDs to others: %s; go on with canal-server rewind DESTINATION --to %s, "+
		"and reload the consumer; set sync_binlog=1 so that a crash loses none", ErrPurged, evidence, place)
}

// IsTimeLimit reports whether a query was stopped for taking too long. Older servers say only that its sort was.
func IsTimeLimit(err error) bool {
	return slices.Contains([]uint16{mariaTimeLimit, mySQLTimeLimit, mysql.ER_FILSORT_ABORT}, errorCode(err))
}

// passing are the codes that say something of the server's state or the connection's, and nothing of the query.
var passing = []uint16{
	mysql.ER_LOCK_WAIT_TIMEOUT, mysql.ER_LOCK_DEADLOCK, mysql.ER_TABLE_DEF_CHANGED,
	mysql.ER_QUERY_INTERRUPTED, mariaKilled, mySQLKilled, mySQLIdleTooLong, mysql.ER_ABORTING_CONNECTION, mysql.ER_NEW_ABORTING_CONNECTION,
	mysql.ER_NET_READ_ERROR, mysql.ER_NET_READ_INTERRUPTED, mysql.ER_NET_ERROR_ON_WRITE, mysql.ER_NET_WRITE_INTERRUPTED,
	mysql.ER_SERVER_SHUTDOWN, mySQLOffline, galeraNotReady, mysql.ER_ACCESS_DENIED_ERROR, mysql.ER_HOST_IS_BLOCKED,
	mysql.ER_CON_COUNT_ERROR, mysql.ER_TOO_MANY_USER_CONNECTIONS, mysql.ER_USER_LIMIT_REACHED,
	mysql.ER_CANT_CREATE_THREAD, mysql.ER_OUT_OF_RESOURCES, mysql.ER_OUTOFMEMORY,
}

// IsRefusal reports whether the server has rejected a query in a way that asking again will not cure.
func IsRefusal(err error) bool {
	return errorCode(err) != 0 && !IsTimeLimit(err) && !slices.Contains(passing, errorCode(err))
}
