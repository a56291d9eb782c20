package source

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/canal-server/canal-server/internal/change"
)

// CommittedEnd returns the end of the binlog, once queries can see what lies before it.
// It waits only so long, since a session may hold a GTID that it never uses.
func (s *Server) CommittedEnd(ctx context.Context) (change.Position, error) {
	const patience = 15 * time.Second
	return withConn(ctx, s, func(c *conn) (change.Position, error) {
		end, err := c.end()
		for began := time.Now(); err == nil && time.Since(began) < patience; time.Sleep(10 * time.Millisecond) {
			var visible change.Position
			if visible, err = s.visible(ctx, c, end); visible.File != "" {
				break
			}
		}
		return end, err
	})
}

func (s *Server) visible(ctx context.Context, c *conn, at change.Position) (change.Position, error) {
	upTo, butFor, err := c.committed()
	switch {
	case err != nil || upTo.Compare(at) < 0 || butFor > 0 && upTo == at:
		return change.Position{}, err
	case butFor == 0:
		return upTo, nil
	}
	for e, err := range s.Scan(ctx, change.Boundary{Position: at}) {
		if err != nil || e.End().Compare(upTo) > 0 {
			return change.Position{}, err
		}
		if e.Opens {
			if butFor--; butFor == 0 {
				return at, nil
			}
		}
	}
	return change.Position{}, nil
}

// committed says how much of the binlog a SELECT can see: all up to a position but for its last few transactions.
// A transaction is in the binlog before it is committed, for seconds if it awaits a semi-synchronous replica.
func (c *conn) committed() (upTo change.Position, butFor int, err error) {
	if c.isMariaDB() {
		rows, err := c.rows("SHOW STATUS LIKE 'binlog\\_snapshot\\_%'")
		for _, row := range rows {
			if strings.HasSuffix(row[0], "file") {
				upTo.File = row[1]
			} else {
				upTo.Offset, err = strconv.ParseInt(row[1], 10, 64)
			}
		}
		return upTo, 0, err
	}
	// From its write to the binlog until its commit, a transaction owns its GTID or is counted as anonymous.
	// Commits keep the binlog's order, so those transactions are the last ones.
	if upTo, err = c.end(); err != nil {
		return upTo, 0, err
	}
	anonymous, err := c.row("SHOW GLOBAL STATUS LIKE 'Ongoing\\_anonymous\\_transaction\\_count'")
	if err != nil {
		return upTo, 0, err
	}
	row, err := c.row("SELECT @@global.gtid_owned, @@global.binlog_order_commits")
	if err != nil {
		return upTo, 0, err
	}
	butFor, err = strconv.Atoi(anonymous[1])
	if butFor += strings.Count(row[0], "#"); butFor > 0 && row[1] != "1" {
		return change.Position{}, 0, err
	}
	return upTo, butFor, err
}
