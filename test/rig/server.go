// Package rig runs the real canal-server binary and talks to it as a client
// would. It shares only the generated messages with the product, so a fault
// there cannot hide itself here.
package rig

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/canal-server/canal-server/test/child"
	"github.com/canal-server/canal-server/test/mysqld"
)

// Options describes a conf directory and the program that serves it.
type Options struct {
	Command      []string // the conf directory is appended; by default "canal-server --conf"
	Settings     []string // lines added to canal.properties
	Destinations []Destination
}

// Destination is one conf/<Name>/instance.properties.
type Destination struct {
	Name     string
	Source   string   // the database's address
	Settings []string // lines added last, so they override ours
}

// Example is the usual set-up: one destination, "example", that reads db.
func Example(db *mysqld.Server, settings ...string) Options {
	return Options{Destinations: []Destination{{Name: "example", Source: db.Addr, Settings: settings}}}
}

// StartAt returns the settings for a first start at a place in the binlog.
func StartAt(file string, offset uint32) []string {
	return []string{"canal.instance.master.journal.name=" + file, fmt.Sprint("canal.instance.master.position=", offset)}
}

// Server is a conf directory and, while it runs, the process that serves it.
type Server struct {
	child.Service
	Addr        string // of Canal's TCP protocol
	MetricsAddr string
	ConfDir     string

	command []string
}

// New writes the conf directory but starts nothing.
func New(opts Options) (*Server, error) {
	if len(opts.Command) == 0 {
		binary, err := Binary()
		if err != nil {
			return nil, err
		}
		opts.Command = []string{binary, "--conf"}
	}
	ports, err := child.FreePorts(2)
	if err != nil {
		return nil, err
	}
	service, err := child.NewService("canal")
	if err != nil {
		return nil, err
	}
	s := &Server{
		Addr: fmt.Sprint("127.0.0.1:", ports[0]), MetricsAddr: fmt.Sprint("127.0.0.1:", ports[1]),
		Service: service, ConfDir: service.Path("conf"), command: opts.Command,
	}
	var names []string
	for _, d := range opts.Destinations {
		names = append(names, d.Name)
		err = errors.Join(err, s.WriteDestination(d))
	}
	err = errors.Join(err, s.WriteLines("conf/canal.properties", append([]string{
		"canal.ip=127.0.0.1",
		fmt.Sprint("canal.port=", ports[0]),
		fmt.Sprint("canal.metrics.pull.port=", ports[1]),
		"canal.destinations=" + strings.Join(names, ","),
	}, opts.Settings...)...))
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// ForTest starts a server that is closed when the test ends, and shows its log if the test fails.
func ForTest(tb testing.TB, opts Options) *Server {
	tb.Helper()
	s, err := New(opts)
	if err != nil {
		tb.Fatal(err)
	}
	child.CloseAfter(tb, s)
	tb.Cleanup(func() {
		if tb.Failed() {
			tb.Logf("server log:\n%s", s.Log())
		}
	})
	if err = s.Start(); err == nil {
		err = s.AwaitLog(regexp.MustCompile("running now")) // by then the place of a first start is saved
	}
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

// WriteDestination creates or replaces a destination's settings, also while the server runs.
func (s *Server) WriteDestination(d Destination) error {
	return s.WriteLines(filepath.Join("conf", d.Name, "instance.properties"), append([]string{
		"canal.instance.master.address=" + d.Source,
		"canal.instance.dbUsername=" + mysqld.User,
		"canal.instance.dbPassword=" + mysqld.Password,
		`canal.instance.filter.regex=.*\\..*`,
	}, d.Settings...)...)
}

// Start runs the server, in UTC, and returns once its port accepts connections or it is running without one.
func (s *Server) Start() error {
	cmd := exec.Command(s.command[0], slices.Concat(s.command[1:], []string{s.ConfDir})...)
	cmd.Env = append(os.Environ(), "TZ=UTC")
	earlier := len(s.Log())
	return s.Launch(cmd, func() error {
		conn, err := net.Dial("tcp", s.Addr)
		if err == nil {
			return conn.Close()
		}
		if strings.Contains(s.Log()[earlier:], "running now") {
			return nil
		}
		return err
	})
}

// Restart starts the server again with the same state and ports, stopping it first if it runs.
func (s *Server) Restart() error {
	if err := s.Stop(); err != nil {
		return err
	}
	return s.Start()
}

// AwaitLog waits until the running server's log matches pattern.
func (s *Server) AwaitLog(pattern *regexp.Regexp) error {
	return s.Await(func() error {
		if !pattern.MatchString(s.Log()) {
			return fmt.Errorf("its log does not match %s", pattern)
		}
		return nil
	})
}

// Subscribe connects as client 1001 with no password, and subscribes. On a
// first start, every change made after it returns is delivered.
func (s *Server) Subscribe(destination, filter string) (*Client, error) {
	c, err := Dial(s.Addr, destination)
	if err != nil {
		return nil, err
	}
	if err = c.Login("", ""); err == nil {
		err = errors.Join(c.Subscribe(filter), c.Rollback(0))
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}
