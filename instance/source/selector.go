package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/canal-server/canal-server/internal/change"
)

// Selector is a read-only connection for reading many rows.
type Selector struct {
	server  *Server
	conn    *conn
	packets packets
	values  [][]byte
}

// ErrEnough may be returned by Select's visitor. It leaves the Selector fit only to be closed.
var ErrEnough = errors.New("enough rows have been read")

// NewSelector sets up the session that change.Table.AppendQueried expects. It never waits long for a table's lock.
func (s *Server) NewSelector(ctx context.Context) (*Selector, error) {
	plain := *s
	plain.plainResults = true
	c, err := plain.connect(ctx)
	if err != nil {
		return nil, err
	}
	noTimeLimit := "SET max_execution_time = 0"
	if s.mariaDB {
		noTimeLimit = "SET max_statement_time = 0"
	}
	for _, setup := range []string{
		"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY",
		"SET time_zone = '+00:00', character_set_results = binary, sql_mode = 'ALLOW_INVALID_DATES', autocommit = 1, sql_select_limit = 18446744073709551615, " +
			"sql_big_selects = 1, sql_auto_is_null = 0, lock_wait_timeout = 1, max_sort_length = 16384, net_write_timeout = 600",
		noTimeLimit,
	} {
		if _, err := c.Execute(setup); err != nil {
			c.close()
			return nil, err
		}
	}
	return &Selector{server: s, conn: c, packets: packets{meter: new(Meter), socket: c.Conn.Conn.Conn, timeout: queryPatience, buffer: make([]byte, readBufferSize)}}, nil
}

// Close ends the connection. It does nothing to a nil Selector.
func (s *Selector) Close() {
	if s != nil {
		s.conn.close()
	}
}

// Select shows visit each row's values, which are nil for NULL and valid only during the call.
// It cuts them from the socket's bytes itself, as the library copies and parses each.
func (s *Selector) Select(query string, visit func(values [][]byte) error) error {
	s.conn.ResetSequence()
	if err := s.conn.WritePacket(slices.Concat(make([]byte, packetHeaderSize), []byte{mysql.COM_QUERY}, []byte(query))); err != nil {
		return err
	}
	s.packets.sequence = 0
	for inRows := false; ; {
		payload, err := s.packets.wholePayload()
		switch {
		case err != nil:
			return err
		case len(payload) == 0 || payload[0] == mysql.OK_HEADER && !inRows:
			return errors.New("the query gave no result")
		case payload[0] == mysql.ERR_HEADER:
			return s.conn.HandleErrorPacket(slices.Clone(payload)) // whose text the library does not copy
		case payload[0] == mysql.EOF_HEADER && len(payload) < 9:
			if inRows {
				return nil
			}
			inRows = true
		case inRows:
			if err = s.split(payload); err == nil {
				err = visit(s.values)
			}
			if err != nil {
				return err
			}
		}
	}
}

// SelectUncommitted is Select for rows that are yet to commit as well. An error leaves the Selector fit only to be closed.
func (s *Selector) SelectUncommitted(query string, visit func(values [][]byte) error) error {
	if err := s.Exec("SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED"); err != nil {
		return err
	}
	if err := s.Select(query, visit); err != nil {
		return err
	}
	return s.Exec("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
}

// Exec runs a statement that gives no rows.
func (s *Selector) Exec(statement string) error {
	_, err := s.conn.quick(statement)
	return err
}

// Fields describes a query's result, with each column's own character set.
func (s *Selector) Fields(query string) (fields []*mysql.Field, err error) {
	if err := s.Exec("SET character_set_results = NULL, sql_select_limit = 0"); err != nil {
		return nil, err
	}
	var result mysql.Result
	err = s.conn.ExecuteSelectStreaming(query, &result, func([]mysql.FieldValue) error { return nil }, nil)
	if err == nil && result.Resultset != nil {
		fields = result.Fields
	}
	return fields, cmp.Or(s.Exec("SET character_set_results = binary, sql_select_limit = 18446744073709551615"), err)
}

func (s *Selector) split(row []byte) error {
	for s.values = s.values[:0]; len(row) > 0; {
		if end := 1 + int(row[0]); row[0] < 0xfb && end <= len(row) {
			s.values, row = append(s.values, row[1:end]), row[end:]
			continue
		}
		value, isNull, size, err := mysql.LengthEncodedString(row)
		if err != nil {
			return fmt.Errorf("the source sent a malformed row: %w", err)
		}
		if isNull {
			value = nil
		}
		s.values, row = append(s.values, value), row[size:]
	}
	return nil
}

// wholePayload joins the packets of a row of any size.
func (p *packets) wholePayload() (payload []byte, err error) {
	for {
		size, err := p.header()
		if err != nil {
			return nil, err
		}
		if payload == nil && size <= len(p.buffer) {
			return p.take(size)
		}
		for left := size; left > 0; {
			piece, err := p.take(min(left, len(p.buffer)))
			if err != nil {
				return nil, err
			}
			payload, left = append(slices.Grow(payload, left), piece...), left-len(piece)
		}
		if size < mysql.MaxPayloadLen {
			return payload, nil
		}
	}
}

// WithTimeLimit makes a SELECT fail after some milliseconds.
func (s *Selector) WithTimeLimit(query string, milliseconds int) string {
	if s.server.mariaDB {
		return fmt.Sprintf("SET STATEMENT max_statement_time = %de-3 FOR %s", milliseconds, query)
	}
	return strings.Replace(query, "SELECT", fmt.Sprintf("SELECT /*+ MAX_EXECUTION_TIME(%d) */", milliseconds), 1)
}

// End returns the end of the binlog.
func (s *Selector) End() (change.Position, error) { return s.conn.end() }

// Sees returns a place at or after at that SELECT can see all before, or zero if it cannot yet see all before at.
func (s *Selector) Sees(ctx context.Context, at change.Position) (change.Position, error) {
	return s.server.visible(ctx, s.conn, at)
}

// IsCatchingUp reports whether the server is a running replica that has yet to apply some of a GTID set.
// MariaDB gives no binlog at all in that case.
func (s *Selector) IsCatchingUp(set string) (bool, error) {
	if set == "" || s.server.mariaDB {
		return false, nil
	}
	executed, err := s.conn.executed()
	if err != nil || s.server.Contains(executed, set) {
		return false, err
	}
	return s.conn.isApplying()
}

// isApplying reports whether the server is a running replica.
func (c *conn) isApplying() (bool, error) {
	const applierRunningAt = 11
	channels, err := c.rowsOfEither("SHOW SLAVE STATUS", "SHOW REPLICA STATUS")
	if errors.Is(err, errNoRows) { // it leaves out those of a replication group
		_, err = c.row("SELECT 1 FROM performance_schema.replication_applier_status WHERE service_state = 'ON'")
		if errors.Is(err, errNoRows) || IsRefusal(err) {
			return false, nil
		}
		return err == nil, err
	}
	return slices.ContainsFunc(channels, func(channel []string) bool { return channel[applierRunningAt] == "Yes" }), err
}
