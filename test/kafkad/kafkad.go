// Package kafkad starts real Apache Kafka brokers for tests. Each is a cluster
// of one, with its own scratch directory and loopback ports.
package kafkad

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/canal-server/canal-server/test/child"
	"github.com/canal-server/canal-server/test/maven"
)

// Version is that of Kafka.
const Version = "4.1.0"

const properties = "server.properties"

// Options describes a broker. The zero value creates topics of one partition by itself.
type Options struct {
	Settings []string // lines of server.properties, added last, so they override ours
	// Protocols each get a listener of that name, beside the plain one: SSL, SASL_PLAINTEXT or SASL_SSL.
	Protocols []string
	JavaFlags []string // added last; ours favour a quick start over throughput
}

// Broker is one broker, which is also its own controller.
type Broker struct {
	child.Service
	Addr  string            // of the plain listener
	Addrs map[string]string // by protocol

	java []string
}

// Start returns a broker that accepts requests. ctx bounds only its installation;
// the broker runs until Close. The error may be child.ErrUnavailable.
func Start(ctx context.Context, opts Options) (*Broker, error) {
	classPath, err := maven.ClassPath(ctx, "org.apache.kafka:kafka_2.13:"+Version, "org.slf4j:slf4j-simple:1.7.36")
	if err != nil {
		return nil, err
	}
	b := &Broker{java: slices.Concat([]string{
		"-cp", classPath, "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
	}, opts.JavaFlags)}
	if b.Service, err = child.NewService("kafkad"); err != nil {
		return nil, err
	}
	if err = b.configure(opts); err == nil {
		err = b.format()
	}
	if err == nil {
		err = b.Restart()
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// ForTest starts a broker that is closed when the test ends. It skips the test if Kafka cannot be fetched.
func ForTest(tb testing.TB, opts Options) *Broker {
	tb.Helper()
	b, err := Start(tb.Context(), opts)
	child.Require(tb, err)
	child.CloseAfter(tb, b)
	tb.Cleanup(func() {
		if tb.Failed() {
			tb.Logf("broker log:\n%.5000s", b.Log())
		}
	})
	return b
}

func (b *Broker) configure(opts Options) error {
	names := append([]string{"CONTROLLER", "PLAINTEXT"}, opts.Protocols...)
	ports, err := child.FreePorts(len(names))
	if err != nil {
		return err
	}
	b.Addrs = map[string]string{}
	var listeners []string
	for i, name := range names {
		b.Addrs[name] = fmt.Sprint("127.0.0.1:", ports[i])
		listeners = append(listeners, name+"://"+b.Addrs[name])
	}
	b.Addr = b.Addrs["PLAINTEXT"]
	return b.WriteLines(properties, append([]string{
		"node.id=1", "process.roles=broker,controller", "controller.listener.names=CONTROLLER", "controller.quorum.voters=1@" + b.Addrs["CONTROLLER"],
		"listeners=" + strings.Join(listeners, ","), "log.dirs=" + b.Path("data"), "log.cleaner.dedupe.buffer.size=4194304",
		"listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL",
		"offsets.topic.replication.factor=1", "offsets.topic.num.partitions=1",
		"transaction.state.log.replication.factor=1", "transaction.state.log.min.isr=1", "transaction.state.log.num.partitions=1",
		// After a crash the broker cannot join until its old session has expired.
		"broker.heartbeat.interval.ms=200", "broker.session.timeout.ms=2000",
	}, opts.Settings...)...)
}

func (b *Broker) command(args ...string) *exec.Cmd {
	return exec.Command("java", slices.Concat(b.java, args)...)
}

func (b *Broker) format() error {
	const anyClusterID = "Y2FuYWwtc2VydmVyLXRlcw"
	_, err := child.Run(b.command("kafka.tools.StorageTool", "format", "--cluster-id", anyClusterID, "--config", b.Path(properties)))
	return err
}

// Restart starts the broker again with the same data and ports, killing it first if it runs.
func (b *Broker) Restart() error {
	b.Kill()
	return b.Launch(b.command("kafka.Kafka", b.Path(properties)), b.ready)
}

func (b *Broker) ready() error {
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Addr))
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	brokers, err := kadm.NewClient(client).ListBrokers(ctx)
	if err == nil && len(brokers) == 0 {
		err = errors.New("the broker has not joined its cluster")
	}
	return err
}
