// Package rocketmqd starts real Apache RocketMQ brokers for tests, each with its own scratch directory and
// loopback ports. The name server is a stand-in.
package rocketmqd

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/canal-server/canal-server/test/child"
	"github.com/canal-server/canal-server/test/maven"
)

// Version is that of RocketMQ.
const Version = "5.3.1"

// The one account of the broker's ACL.
const (
	AccessKey = "canal-key"
	SecretKey = "hunter2-secret"
)

//go:embed Unreplicated.java
var unreplicated string

// Broker is one broker, which creates topics of four queues by itself.
type Broker struct {
	child.Service
	NameServer string

	addr, classPath string
	names           *nameServer
}

// Start returns a broker that has registered. Settings are lines of broker.conf. ctx bounds only its installation;
// the broker runs until Close. The error may be child.ErrUnavailable.
func Start(ctx context.Context, settings ...string) (_ *Broker, err error) {
	b := new(Broker)
	if b.classPath, err = maven.ClassPath(ctx, "org.apache.rocketmq:rocketmq-broker:"+Version); err != nil {
		return nil, err
	}
	if b.names, err = startNameServer(); err != nil {
		return nil, err
	}
	b.NameServer = b.names.Addr().String()
	if b.Service, err = child.NewService("rocketmqd"); err == nil {
		err = b.configure(settings)
	}
	if err == nil {
		err = b.Restart()
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// ForTest starts a broker that is closed when the test ends. It skips the test if RocketMQ cannot be fetched.
func ForTest(tb testing.TB, settings ...string) *Broker {
	tb.Helper()
	b, err := Start(tb.Context(), settings...)
	child.Require(tb, err)
	child.CloseAfter(tb, b)
	return b
}

// freePort finds one whose second neighbour below is free too, since the broker takes both.
func freePort() (int, error) {
	for {
		ports, err := child.FreePorts(1)
		if err != nil {
			return 0, err
		}
		if trial, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", ports[0]-2)); err == nil {
			return ports[0], trial.Close()
		}
	}
}

func (b *Broker) configure(settings []string) error {
	port, err := freePort()
	if err != nil {
		return err
	}
	b.addr = fmt.Sprint("127.0.0.1:", port)
	for name, content := range map[string]string{
		"broker.conf": strings.Join(append([]string{
			"brokerName=test", "brokerIP1=127.0.0.1", "brokerIP2=127.0.0.1", "bindAddress=127.0.0.1", fmt.Sprint("listenPort=", port), "namesrvAddr=" + b.NameServer,
			"aclEnable=true", "timerWheelEnable=false", "mappedFileSizeCommitLog=67108864", "mappedFileSizeConsumeQueue=600000",
			"maxHashSlotNum=10000", "maxIndexNum=400000", "maxTransferCountOnMessageInMemory=1000", "maxTransferBytesOnMessageInMemory=4194304",
		}, settings...), "\n"),
		"conf/plain_acl.yml": fmt.Sprintf("accounts:\n- accessKey: %s\n  secretKey: %s\n  admin: true\n", AccessKey, SecretKey),
		"Unreplicated.java":  unreplicated,
		"META-INF/service/org.apache.rocketmq.store.ha.HAService": "Unreplicated",
	} {
		if err := b.WriteLines(name, content); err != nil {
			return err
		}
	}
	_, err = child.Run(exec.Command("javac", "-proc:none", "-cp", b.classPath, b.Path("Unreplicated.java")))
	return err
}

// Restart starts the broker again with the same data and ports, killing it first if it runs.
func (b *Broker) Restart() error {
	b.Kill()
	command := exec.Command("java", "-cp", b.Path("")+string(filepath.ListSeparator)+b.classPath, "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
		"--add-opens=java.base/java.nio=ALL-UNNAMED", "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED", "--add-opens=java.base/jdk.internal.ref=ALL-UNNAMED",
		"-Duser.home="+b.Path(""), "-Drocketmq.home.dir="+b.Path(""), "org.apache.rocketmq.broker.BrokerStartup", "-c", b.Path("broker.conf"))
	return b.Launch(command, func() error {
		if !b.names.hasBroker() {
			return errors.New("the broker has not registered")
		}
		_, err := b.Read("none", 0, 0)
		return err
	})
}

// Close kills the broker and its name server, and removes the scratch directory.
func (b *Broker) Close() error {
	return errors.Join(b.Service.Close(), b.names.Close())
}
