// Package rabbitmqd starts real RabbitMQ nodes for tests, from Debian's rabbitmq-server.
// Each has its own scratch directory, loopback ports and port mapper.
package rabbitmqd

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/canal-server/canal-server/test/child"
)

// The one account.
const (
	User     = "canal"
	Password = "hunter2"
)

// script runs a node as the caller. The one on the PATH would switch to the system's account and directories.
const script = "/usr/lib/rabbitmq/bin/rabbitmq-server"

// Broker is one node.
type Broker struct {
	child.Service
	Addr string

	environ []string
	mapper  *child.Process
}

// Start returns a node that accepts logins, and runs until Close. Settings are lines of rabbitmq.conf.
// The error may be child.ErrUnavailable.
func Start(settings ...string) (*Broker, error) {
	if _, err := os.Stat(script); err != nil {
		return nil, fmt.Errorf("the package rabbitmq-server is %w", child.ErrUnavailable)
	}
	ports, err := child.FreePorts(3)
	if err != nil {
		return nil, err
	}
	b := &Broker{Addr: fmt.Sprint("127.0.0.1:", ports[0])}
	if b.Service, err = child.NewService("rabbitmqd"); err != nil {
		return nil, err
	}
	b.environ = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + b.Path(""), "LANG=C.UTF-8", "RABBITMQ_NODENAME=test@localhost", "RABBITMQ_LOGS=-",
		"RABBITMQ_CONFIG_FILE=" + b.Path("rabbitmq.conf"), "RABBITMQ_CONF_ENV_FILE=" + b.Path("none"), "RABBITMQ_ENABLED_PLUGINS_FILE=" + b.Path("plugins"),
		"RABBITMQ_MNESIA_BASE=" + b.Path("data"), "RABBITMQ_LOG_BASE=" + b.Path(""),
		fmt.Sprint("RABBITMQ_DIST_PORT=", ports[1]), fmt.Sprint("ERL_EPMD_PORT=", ports[2]), "ERL_EPMD_ADDRESS=127.0.0.1",
		"ERL_AFLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none",
		"RUNNING_UNDER_SYSTEMD=true", // makes the script become the node, so that killing one kills the other
	}
	settings = append([]string{"listeners.tcp.1=" + b.Addr, "default_user=" + User, "default_pass=" + Password, "log.console.level=warning"}, settings...)
	if err = b.WriteLines("rabbitmq.conf", settings...); err == nil {
		b.mapper, err = child.Start(b.command("epmd"), b.Path("epmd.log"))
	}
	if err == nil {
		err = b.Restart()
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// ForTest starts a node that is closed when the test ends. It skips the test if RabbitMQ is not installed.
func ForTest(tb testing.TB, settings ...string) *Broker {
	tb.Helper()
	b, err := Start(settings...)
	child.Require(tb, err)
	child.CloseAfter(tb, b)
	return b
}

func (b *Broker) command(program string) *exec.Cmd {
	command := exec.Command(program)
	command.Env, command.Dir = b.environ, b.Path("")
	return command
}

// URI has the login in it.
func (b *Broker) URI() string { return "amqp://" + User + ":" + Password + "@" + b.Addr }

// Restart starts the node again with the same data and ports, killing it first if it runs.
func (b *Broker) Restart() error {
	b.Kill()
	return b.Launch(b.command(script), func() error {
		conn, err := amqp.Dial(b.URI())
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// Close kills the node and its port mapper, and removes the scratch directory.
func (b *Broker) Close() error {
	if b.Kill(); b.mapper != nil {
		b.mapper.Kill()
	}
	return b.Service.Close()
}
