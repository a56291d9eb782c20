// Package mysqld starts real MySQL and MariaDB servers for tests. Each has its
// own scratch directory and loopback port, and writes a row-format binlog.
// Servers that the machine lacks are fetched into the user's cache on first use.
package mysqld

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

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
	Addr    string // 127.0.0.1:port
	Version Version

	programs installation
	flags    []string
	port     int
	scratch  string
	dataDir  string
	process  *child.Process // nil while stopped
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
	if !exists(s.dataDir) {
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
	tb.Cleanup(func() {
		if err := s.Close(); err != nil {
			tb.Error(err)
		}
	})
	return s
}

func newServer(programs installation, opts Options) (*Server, error) {
	ports, err := child.FreePorts(1)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "mysqld-")
	if err != nil {
		return nil, err
	}
	if opts.DataDir == "" {
		opts.DataDir = filepath.Join(scratch, "data")
	}
	return &Server{
		Addr: fmt.Sprint("127.0.0.1:", ports[0]), Version: programs.version,
		programs: programs, flags: opts.Flags, port: ports[0], scratch: scratch, dataDir: opts.DataDir,
	}, nil
}

// DataDir holds the server's binlog files and its generated certificates.
func (s *Server) DataDir() string { return s.dataDir }

func (s *Server) socket() string { return filepath.Join(s.scratch, "socket") }

func (s *Server) launch() (err error) {
	logPath := filepath.Join(s.scratch, "log")
	cmd := s.programs.command(context.Background(), s.programs.server, s.allFlags()...)
	cmd.Env = append(cmd.Env, "TZ=UTC")
	if s.process, err = child.Start(cmd, logPath); err != nil {
		return err
	}
	// Unlike the port, the socket file cannot belong to someone else's server.
	err = s.process.Await(func() error {
		conn, err := connect(s.socket())
		if err != nil {
			return err
		}
		return conn.Quit()
	})
	if err != nil {
		s.Kill()
		log, _ := os.ReadFile(logPath)
		return fmt.Errorf("%w\n%s", err, log)
	}
	return nil
}

// Stop shuts the server down cleanly.
func (s *Server) Stop() error {
	if s.process == nil {
		return nil
	}
	defer func() { s.process = nil }()
	return s.process.Stop()
}

// Kill ends the server as a crash would.
func (s *Server) Kill() {
	if s.process != nil {
		s.process.Kill()
		s.process = nil
	}
}

// Restart starts the server again with the same data and port, stopping it first if it runs.
func (s *Server) Restart() error {
	if err := s.Stop(); err != nil {
		return err
	}
	return s.launch()
}

// Close kills the server and removes its scratch directory.
func (s *Server) Close() error {
	s.Kill()
	return os.RemoveAll(s.scratch)
}
