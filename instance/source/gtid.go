package source

import (
	"context"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/canal-server/canal-server/internal/change"
)

func (s *Server) parseGTIDSet(text string) (mysql.GTIDSet, error) {
	flavor := mysql.MySQLFlavor
	if s.mariaDB {
		flavor = mysql.MariaDBFlavor
	}
	set, err := mysql.ParseGTIDSet(flavor, strings.Join(strings.Fields(text), ""))
	if err != nil {
		return nil, change.Haltf("%q is not a GTID set of %s; correct canal.instance.master.gtid or the saved cursor: %w", text, flavor, err)
	}
	return set, nil
}

func (s *Server) normalGTIDSet(text string) (string, error) {
	set, err := s.parseGTIDSet(text)
	if err != nil {
		return "", err
	}
	return set.String(), nil
}

// withPurged adds to a set that was read from the binlog the transactions that are older than any file,
// such as those of a restored backup. MySQL refuses a set that lacks them.
func (s *Server) withPurged(ctx context.Context, text string) (string, error) {
	return s.addPurged(ctx, text, func(mysql.IntervalSlice, mysql.Interval) bool { return true })
}

// completeGTIDSet adds to an operator's set the purged transactions that it leaves out: those of servers that it does
// not name, and those before the last that it names. Purged ones after that are a real gap, and stay missing.
func (s *Server) completeGTIDSet(ctx context.Context, text string) (string, error) {
	return s.addPurged(ctx, text, func(named mysql.IntervalSlice, purged mysql.Interval) bool {
		return len(named) == 0 || purged.Stop <= named[len(named)-1].Stop
	})
}

func (s *Server) addPurged(ctx context.Context, text string, wanted func(named mysql.IntervalSlice, purged mysql.Interval) bool) (string, error) {
	parsed, err := s.parseGTIDSet(text)
	if err != nil {
		return "", err
	}
	set, isMySQL := parsed.(*mysql.MysqlGTIDSet)
	if !isMySQL {
		return parsed.String(), nil
	}
	row, err := withConn(ctx, s, func(c *conn) ([]string, error) { return c.row("SELECT @@global.gtid_purged") })
	if err != nil {
		return "", err
	}
	if parsed, err = s.parseGTIDSet(row[0]); err != nil {
		return "", err
	}
	additions := mysql.MysqlGTIDSet{}
	for server, tags := range *parsed.(*mysql.MysqlGTIDSet) {
		for tag, intervals := range tags {
			for _, interval := range intervals {
				if !wanted((*set)[server][tag], interval) {
					continue
				}
				if additions[server] == nil {
					additions[server] = map[mysql.Tag]mysql.IntervalSlice{}
				}
				additions[server][tag] = append(additions[server][tag], interval)
			}
		}
	}
	err = set.Update(additions.String())
	return set.String(), err
}

// Contains compares GTID sets. It is false if either is malformed.
func (s *Server) Contains(set, subset string) bool {
	outer, outerErr := s.parseGTIDSet(set)
	inner, innerErr := s.parseGTIDSet(subset)
	return outerErr == nil && innerErr == nil && outer.Contain(inner)
}

// Lacks reports whether the server has yet to execute some of a GTID set.
func (s *Server) Lacks(ctx context.Context, set string) (bool, error) {
	executed, err := withConn(ctx, s, (*conn).executed)
	return err == nil && !s.Contains(executed, set), err
}

func (c *conn) executed() (string, error) {
	query := "SELECT @@global.gtid_executed"
	if c.isMariaDB() {
		query = "SELECT @@global.gtid_binlog_pos"
	}
	row, err := c.row(query)
	if err != nil {
		return "", err
	}
	return row[0], nil
}
