package source

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
)

// queryPatience is how long a query may be silent. Reading every definition of a large server takes minutes.
const queryPatience = 5 * time.Minute

// conn is a connection that ends with its context.
type conn struct {
	*client.Conn
	serverID  string
	newSyntax bool
	timeout   time.Duration
	// abort ends it from any goroutine.
	abort func()
}

func (c *conn) close() {
	_ = c.Quit() // only spares the server's log a warning
	c.abort()
}

func (s *Server) connect(ctx context.Context) (*conn, error) {
	c, err := s.login(ctx, s.options.TLS)
	if err != nil && s.options.TLSOptional && strings.Contains(err.Error(), "does not support TLS") {
		c, err = s.login(ctx, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("connect to %s as %s: %w", s.options.Address, s.options.User, withRemedy(err))
	}
	if s.ID != "" && c.serverID != s.ID {
		c.close()
		return nil, fmt.Errorf("%s has just become another server", s.options.Address)
	}
	return c, nil
}

func (s *Server) login(ctx context.Context, config *tls.Config) (_ *conn, err error) {
	ctx, cancel := context.WithCancel(ctx)
	timeout := time.AfterFunc(s.options.Timeout, cancel)
	defer func() {
		if !timeout.Stop() {
			err = noAnswer(s.options.Timeout)
		}
		if err != nil {
			cancel()
		}
	}()
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil {
			context.AfterFunc(ctx, func() { _ = socket.Close() })
		}
		return socket, err
	}
	session, err := client.ConnectWithDialer(ctx, "tcp", s.options.Address, s.options.User, s.options.Password, "", dial, func(c *client.Conn) error {
		c.ReadTimeout, c.BufferSize = queryPatience, 16<<10
		c.SetTLSConfig(config)
		if s.plainResults {
			c.UnsetCapability(mysql.CLIENT_QUERY_ATTRIBUTES | mysql.CLIENT_DEPRECATE_EOF)
		}
		c.SetAttributes(map[string]string{"program_name": "canal-server"})
		return c.SetCollation("utf8mb4_general_ci")
	})
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: session, timeout: s.options.Timeout, abort: cancel}
	identity := "SELECT CONCAT(@@server_id, '/', @@server_uuid)"
	if c.isMariaDB() {
		identity = "SELECT @@server_id"
	}
	row, err := c.row(identity)
	if err != nil {
		return nil, err
	}
	c.serverID = row[0]
	return c, nil
}

func (c *conn) isMariaDB() bool { return strings.Contains(c.GetServerVersion(), "MariaDB") }

// quick runs a statement that has no reason to be slow, so that silence means a dead link.
func (c *conn) quick(statement string) (*mysql.Result, error) {
	silence := time.AfterFunc(c.timeout, c.abort)
	result, err := c.Execute(statement)
	if !silence.Stop() {
		return nil, noAnswer(c.timeout)
	}
	return result, err
}

var errNoRows = errors.New("gave no rows")

// rows returns at least one, or an error.
func (c *conn) rows(query string) ([][]string, error) {
	result, err := c.quick(query)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", query, withRemedy(err))
	}
	defer result.Close()
	rows := make([][]string, result.RowNumber())
	for i := range rows {
		for j := range result.ColumnNumber() {
			text, _ := result.GetString(i, j) // both indexes are in range
			rows[i] = append(rows[i], strings.Clone(text))
		}
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s %w", query, errNoRows)
	}
	return rows, nil
}

// rowsOfEither takes two spellings of a query. Each is a syntax error somewhere, and versions do not say where.
func (c *conn) rowsOfEither(older, newer string) ([][]string, error) {
	if !c.newSyntax {
		rows, err := c.rows(older)
		if c.newSyntax = errorCode(err) == mysql.ER_PARSE_ERROR; !c.newSyntax {
			return rows, err
		}
	}
	return c.rows(newer)
}

func (c *conn) row(query string) ([]string, error) {
	rows, err := c.rows(query)
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}

// Query runs use on a connection of its own. None is kept, so none can go stale.
func (s *Server) Query(ctx context.Context, use func(*client.Conn) error) error {
	_, err := withConn(ctx, s, func(c *conn) (struct{}, error) { return struct{}{}, use(c.Conn) })
	return err
}

func withConn[T any](ctx context.Context, s *Server, use func(*conn) (T, error)) (result T, err error) {
	c, err := s.connect(ctx)
	if err != nil {
		return result, err
	}
	defer c.close()
	return use(c)
}
