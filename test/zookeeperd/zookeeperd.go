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
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/canal-server/canal-server/test/child"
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
}

// Start returns a server that accepts sessions. ctx bounds only its installation;
// the server runs until Close. The error may be child.ErrUnavailable.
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
	if s.Service, err = child.NewService("zookeeperd"); err != nil {
		return nil, err
	}
	err = s.WriteLines("zoo.cfg",
		"clientPortAddress=127.0.0.1", fmt.Sprint("clientPort=", ports[0]), "dataDir="+s.Path("data"),
		fmt.Sprint("tickTime=", Tick.Milliseconds()), fmt.Sprint("maxSessionTimeout=", MaxSessionTimeout.Milliseconds()),
		"admin.enableServer=false", "maxClientCnxns=0", "preAllocSize=1024",
		"forceSync=no", // a killed server still recovers all that it confirmed
	)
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
	child.Require(tb, err)
	child.CloseAfter(tb, s)
	return s
}

// Erase kills the server and removes its nodes and sessions, as the loss of its disk would.
func (s *Server) Erase() error {
	s.Kill()
	return os.RemoveAll(s.Path("data"))
}

// Restart starts the server again with the same data, sessions and port, killing it first if it runs.
func (s *Server) Restart() error {
	s.Kill()
	cmd := exec.Command("java", "-cp", s.classPath, "-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dzookeeper.jmx.log4j.disable=true",
		"org.apache.zookeeper.server.ZooKeeperServerMain", s.Path("zoo.cfg"))
	return s.Launch(cmd, s.ready)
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
