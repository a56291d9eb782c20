// Package zookeeperd starts real ZooKeeper servers for tests. Each is an ensemble
// of one, with its own scratch directory and loopback port.
package zookeeperd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/canal-server/canal-server/test/child"
	"github.com/canal-server/canal-server/test/maven"
)

// Tick is how late a session may expire. Timeouts from two ticks to MaxSessionTimeout are granted.
const (
	Tick              = 100 * time.Millisecond
	MaxSessionTimeout = 6 * time.Second
)

// Server is one ZooKeeper server.
type Server struct {
	child.Service
	Addr string // 127.0.0.1:port

	classPath string
	scratch   string
}

// Start returns a server that accepts sessions. ctx bounds only its installation;
// the server runs until Close. The error may be maven.ErrUnavailable.
func Start(ctx context.Context) (*Server, error) {
	classPath, err := install(ctx)
	if err != nil {
		return nil, err
	}
	ports, err := child.FreePorts(1)
	if err != nil {
		return nil, err
	}
	s := &Server{Addr: fmt.Sprint("127.0.0.1:", ports[0]), classPath: classPath}
	if s.scratch, err = os.MkdirTemp("", "zookeeperd-"); err != nil {
		return nil, err
	}
	err = os.WriteFile(s.config(), []byte(strings.Join([]string{
		"clientPortAddress=127.0.0.1", fmt.Sprint("clientPort=", ports[0]), "dataDir=" + s.dataDir(),
		fmt.Sprint("tickTime=", Tick.Milliseconds()), fmt.Sprint("maxSessionTimeout=", MaxSessionTimeout.Milliseconds()),
		"admin.enableServer=false", "maxClientCnxns=0", "preAllocSize=1024",
		"forceSync=no", // a killed server still recovers all that it confirmed
	}, "\n")), 0o600)
	if err == nil {
		err = s.Restart()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// ForTest starts a server that is closed when the test ends. It skips the test if the machine cannot run one.
func ForTest(tb testing.TB) *Server {
	tb.Helper()
	s, err := Start(tb.Context())
	maven.Require(tb, err)
	child.CloseAfter(tb, s)
	return s
}

func (s *Server) config() string { return filepath.Join(s.scratch, "zoo.cfg") }

func (s *Server) dataDir() string { return filepath.Join(s.scratch, "data") }

// Erase kills the server and removes its nodes and sessions, as the loss of its disk would.
func (s *Server) Erase() error {
	s.Kill()
	return os.RemoveAll(s.dataDir())
}

// Restart starts the server again with the same data, sessions and port, killing it first if it runs.
func (s *Server) Restart() error {
	s.Kill()
	cmd := exec.Command("java", "-cp", s.classPath, "-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dzookeeper.jmx.log4j.disable=true",
		"org.apache.zookeeper.server.ZooKeeperServerMain", s.config())
	return s.Launch(cmd, filepath.Join(s.scratch, "log"), s.ready)
}

func (s *Server) ready() error {
	conn, err := net.Dial("tcp", s.Addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(time.Second)); err != nil {
		return err
	}
	if _, err := io.WriteString(conn, "srvr"); err != nil {
		return err
	}
	if status, err := io.ReadAll(conn); !bytes.Contains(status, []byte("Mode: standalone")) {
		return errors.Join(fmt.Errorf("its status is %q", status), err)
	}
	return nil
}

// Connect opens a session for looking at nodes and changing them. It outlasts a restart.
func (s *Server) Connect() (*zk.Conn, error) {
	conn, _, err := zk.Connect([]string{s.Addr}, MaxSessionTimeout, zk.WithLogger(log.New(io.Discard, "", 0)))
	return conn, err
}

// Close kills the server and removes its scratch directory.
func (s *Server) Close() error {
	s.Kill()
	return os.RemoveAll(s.scratch)
}
