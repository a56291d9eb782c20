// Package source talks to MySQL: it logs in, finds where to start and reads the binlog.
// Every connection proves that it has reached the same server, so one server's offset is never used on another.
package source

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/canal-server/canal-server/internal/change"
)

// Options say how to reach a server and what to demand of it.
type Options struct {
	Address        string
	User, Password string
	// TLS is nil for a plain connection. With TLSOptional, a server without TLS is accepted.
	TLS         *tls.Config
	TLSOptional bool
	// Timeout bounds a login, and silence on a binlog connection.
	Timeout time.Duration
	// ByGTID makes positions GTID sets, which hold on any server.
	ByGTID bool
	// Formats and Images list the allowed values of binlog_format and binlog_row_image. Empty allows all.
	Formats, Images []string
	// SelectOnly demands no binlog, and no grant for it.
	SelectOnly bool
}

// Server is the server that answered at an address.
type Server struct {
	// ID tells this server from any other that may come to have its address.
	ID string
	// Selective is set when the server leaves some databases out of its binlog.
	Selective bool

	options Options
	mariaDB bool
	// plainResults turns off the extensions to the protocol that a Selector does not speak.
	plainResults bool
}

// Identify finds which server is at the address, and checks that its binlog can be used.
func Identify(ctx context.Context, options Options) (*Server, error) {
	s := &Server{options: options}
	c, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	s.ID, s.mariaDB = c.serverID, c.isMariaDB()
	if options.SelectOnly {
		return s, nil
	}
	if err := s.checkSettings(c); err != nil {
		return nil, err
	}
	status, err := c.status()
	s.Selective = err == nil && status[2]+status[3] != ""
	return s, err
}

// IsMariaDB tells the two dialects apart.
func (s *Server) IsMariaDB() bool { return s.mariaDB }

// ByGTID reports whether the server is followed by GTID.
func (s *Server) ByGTID() bool { return s.options.ByGTID }

// Here is a checkpoint on this server at the present time.
func (s *Server) Here(at change.Position) change.Checkpoint {
	return change.Checkpoint{Boundary: change.Boundary{Position: at, Time: uint32(time.Now().Unix()), ServerID: s.number()}, Address: s.options.Address, Source: s.ID}
}

// number is the server_id, with which ID begins.
func (s *Server) number() (id uint32) {
	_, _ = fmt.Sscanf(s.ID, "%d", &id)
	return id
}

func (s *Server) checkSettings(c *conn) error {
	gtidMode := "@@global.gtid_mode"
	if s.mariaDB {
		gtidMode = "'ON'"
	}
	row, err := c.row("SELECT @@global.log_bin, @@global.binlog_format, @@global.binlog_row_image, " + gtidMode)
	if err != nil {
		return err
	}
	allows := func(list []string, value string) bool { return len(list) == 0 || slices.Contains(list, value) }
	switch {
	case row[0] != "1":
		return errors.New("the source has no binlog; start it with log_bin and binlog_format=ROW")
	case !allows(s.options.Formats, row[1]):
		return fmt.Errorf("the source's binlog_format is %s; change it, or add it to canal.instance.binlog.format", row[1])
	case !allows(s.options.Images, row[2]):
		return fmt.Errorf("the source's binlog_row_image is %s; change it, or add it to canal.instance.binlog.image", row[2])
	case s.options.ByGTID && row[3] != "ON":
		return fmt.Errorf("the source's gtid_mode is %s; turn it on, or set canal.instance.gtidon=false", row[3])
	}
	return nil
}

// End returns the end of the binlog.
func (s *Server) End(ctx context.Context) (change.Position, error) {
	return withConn(ctx, s, (*conn).end)
}

// status gives the binlog's last file, its size, and the databases that alone are logged or are not.
func (c *conn) status() ([]string, error) {
	rows, err := c.rowsOfEither("SHOW MASTER STATUS", "SHOW BINARY LOG STATUS")
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}

func (c *conn) end() (end change.Position, err error) {
	row, err := c.status()
	if err != nil {
		return end, err
	}
	return positionIn(row)
}

// files gives the end of each of the binlog's files, oldest first. There is at least one.
func (s *Server) files(ctx context.Context) ([]change.Position, error) {
	rows, err := withConn(ctx, s, func(c *conn) ([][]string, error) { return c.rows("SHOW BINARY LOGS") })
	ends := make([]change.Position, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		ends[i], err = positionIn(rows[i])
	}
	return ends, err
}

// positionIn reads a row that begins with a file and its size.
func positionIn(row []string) (change.Position, error) {
	offset, err := strconv.ParseInt(row[1], 10, 64)
	return change.Position{File: row[0], Offset: offset}, err
}

// Variables returns the global variables.
func (s *Server) Variables(ctx context.Context) (map[string]string, error) {
	return withConn(ctx, s, func(c *conn) (map[string]string, error) {
		rows, err := c.rows("SHOW GLOBAL VARIABLES")
		values := map[string]string{}
		for _, row := range rows {
			values[row[0]] = row[1]
		}
		return values, err
	})
}
