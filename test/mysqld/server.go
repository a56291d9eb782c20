// Package mysqld starts real MySQL and MariaDB servers for tests. Each has its
// own scratch directory and loopback port, and writes a row-format binlog.
// Servers that the machine lacks are fetched into the user's cache on first use.
package mysqld

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/canal-server/canal-server/test/cache"
	"github.com/canal-server/canal-server/test/child"
)

// The account for the product. It has only SELECT, REPLICATION SLAVE and
// REPLICATION CLIENT, and the server's default authentication plugin.
const (
	User     = "canal"
	Password = "canal"
)

// Options chooses a server. The zero value is the default one.
type Options struct {
	Version Version
	Flags   []string // added last, so they override ours
	DataDir string   // if set, is created when missing and outlives the server
}

// Server is one database server. Its root account has no password.
type Server struct {
	child.Service
	Addr    string // 127.0.0.1:port
	Version Version

	programs installation
	flags    []string
	port     int
	dataDir  string
}

// Start returns a server that accepts connections. ctx bounds only its
// installation; the server runs until Close.
func Start(ctx context.Context, opts Options) (*Server, error) {
	if opts.Version == "" {
		opts.Version = Default()
	}
	programs, err := install(ctx, opts.Version)
	if err != nil {
		return nil, err
	}
	template, err := programs.template(ctx, opts.Flags)
	if err != nil {
		return nil, fmt.Errorf("initialise %s: %w", opts.Version, err)
	}
	s, err := newServer(programs, opts)
	if err != nil {
		return nil, err
	}
	if !cache.Exists(s.dataDir) {
		err = os.CopyFS(s.dataDir, os.DirFS(template))
	}
	if err == nil {
		err = s.launch()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// ForTest starts a server that is closed when the test ends.
func ForTest(tb testing.TB, opts Options) *Server {
	tb.Helper()
	s, err := Start(tb.Context(), opts)
	if err != nil {
		tb.Fatal(err)
	}
	child.CloseAfter(tb, s)
	return s
}

func newServer(programs installation, opts Options) (*Server, error) {
	ports, err := child.FreePorts(1)
	if err != nil {
		return nil, err
	}
	service, err := child.NewService("mysqld")
	if err != nil {
		return nil, err
	}
	if opts.DataDir == "" {
		opts.DataDir = service.Path("data")
	}
	return &Server{
		Service: service, Addr: fmt.Sprint("127.0.0.1:", ports[0]), Version: programs.version,
		programs: programs, flags: opts.Flags, port: ports[0], dataDir: opts.DataDir,
	}, nil
}

// DataDir holds the server's binlog files and its generated certificates.
func (s *Server) DataDir() string { return s.dataDir }

func (s *Server) socket() string { return s.Path("socket") }

func (s *Server) launch() error {
	cmd := s.programs.command(context.Background(), s.programs.server, s.allFlags()...)
	cmd.Env = append(cmd.Env, "TZ=UTC")
	// Unlike the port, the socket file cannot belong to someone else's server.
	return s.Launch(cmd, func() error {
		conn, err := connect(s.socket())
		if err != nil {
			return err
		}
		return conn.Quit()
	})
}

// Restart starts the server again with the same data and port, stopping it first if it runs.
func (s *Server) Restart() error {
	if err := s.Stop(); err != nil {
		return err
	}
	return s.launch()
}
