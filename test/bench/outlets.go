package main

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/canal-server/canal-server/test/maven"
	"github.com/canal-server/canal-server/test/rig"
)

// An outlet is a way to get changes out of the server.
type outlet struct {
	name string
	// prepare returns the settings that the outlet needs, and how to start the server and read from it.
	prepare func(context.Context, *brokers) (sink, error)
}

// A sink is an outlet that is ready for one server.
type sink struct {
	settings []string
	// start runs the server, and returns what consumes its changes.
	start func(*rig.Server) (feed, error)
	// watch, if set, follows a drain without a consumer.
	watch func(*rig.Server, *drain) error
	close func()
}

// A feed is a consumer, and the process that serves it.
type feed struct {
	pid int
	// next waits for rows, and returns how many have come.
	next  func() (rows int, err error)
	close func()
}

const byKey = `canal.mq.partitionHash=.*\\..*:$pk$`

var outlets = []outlet{
	{"tcp", clientOf(1000)},
	{"tcp-1", clientOf(1)},
	{"tcp-100", clientOf(100)},
	{"tcp-5000", clientOf(5000)},
	{"tcp-java", javaClient},
	{"kafka", kafkaOf(1)},
	{"kafka-hashed", kafkaOf(8, byKey)},
	{"protobuf", kafkaOf(1, "canal.mq.flatMessage=false")},
	{"protobuf-hashed", kafkaOf(8, "canal.mq.flatMessage=false", byKey)},
	{"maxwell", kafkaOf(1, "canal.mq.format=maxwell")},
	{"maxwell-hashed", kafkaOf(8, "canal.mq.format=maxwell", "canal.mq.maxwell.producer_partition_by=primary_key")},
	{"avro", kafkaOf(1, "canal.mq.format=avro")},
	{"avro-hashed", kafkaOf(8, "canal.mq.format=avro")},
	{"debezium", kafkaOf(1, debezium...)},
	{"debezium-hashed", kafkaOf(8, debezium...)},
	{"exactly-once", kafkaOf(1, "canal.mq.exactlyOnce=true")},
	{"rabbitmq", rabbitQueue},
	{"rocketmq", rocketQueue},
	{"tail", tail},
}

var debezium = []string{"canal.mq.format=debezium-json", "canal.mq.debezium.key.converter.schemas.enable=false", "canal.mq.debezium.value.converter.schemas.enable=false"}

// with runs use on a server that is configured for the outlet, but not started.
func (o outlet) with(ctx context.Context, b *brokers, opts rig.Options, use func(sink, *rig.Server) error) error {
	s, err := o.prepare(ctx, b)
	if err != nil {
		return err
	}
	if s.close != nil {
		defer s.close()
	}
	opts.Settings = slices.Concat(opts.Settings, s.settings, []string{"canal.instance.filter.query.dml=true"})
	return withServer(opts, func(server *rig.Server) error { return use(s, server) })
}

func (o outlet) drain(ctx context.Context, b *brokers, opts rig.Options, rows int, d *drain) error {
	return o.with(ctx, b, opts, func(s sink, server *rig.Server) error {
		if s.watch != nil {
			return s.watch(server, d)
		}
		f, err := s.start(server)
		if err != nil {
			return err
		}
		defer f.close()
		return d.through(f, rows)
	})
}

func clientOf(fetchSize int32) func(context.Context, *brokers) (sink, error) {
	start := func(server *rig.Server) (feed, error) {
		client, err := launch(server)
		if err != nil {
			return feed{}, err
		}
		return feed{server.Pid(), func() (int, error) { return nextRows(client, fetchSize, 10*time.Millisecond) }, func() { client.Close() }}, nil
	}
	return func(context.Context, *brokers) (sink, error) { return sink{start: start}, nil }
}

//go:embed CountRows.java
var countRowsInJava []byte

// javaClient parses every row, as a real consumer does.
func javaClient(ctx context.Context, _ *brokers) (sink, error) {
	classPath, err := maven.ClassPath(ctx, "com.alibaba.otter:canal.client:1.1.8", "com.alibaba.otter:canal.protocol:1.1.8")
	return sink{start: func(server *rig.Server) (feed, error) {
		source := filepath.Join(server.ConfDir, "CountRows.java")
		client, err := launch(server)
		if err != nil {
			return feed{}, err
		}
		if err := errors.Join(client.Close(), os.WriteFile(source, countRowsInJava, 0o600)); err != nil {
			return feed{}, err
		}
		host, port, _ := net.SplitHostPort(server.Addr) // it is the rig's own
		f, err := linesOf(exec.Command("java", "-XX:+UseSerialGC", "-Xmn256m", "-cp", classPath, source, host, port), func(line []byte) int {
			rows, _ := strconv.Atoi(string(line)) // the library logs too
			return rows
		})
		f.pid = server.Pid()
		return f, err
	}}, err
}

func tail(context.Context, *brokers) (sink, error) {
	return sink{start: func(server *rig.Server) (feed, error) {
		return linesOf(server.Command("tail", "example", "--from", "earliest"), func(line []byte) int {
			return bytes.Count(line[:min(len(line), 120)], []byte(" id="))
		})
	}}, nil
}

// linesOf starts a program, and counts rows in what it prints.
func linesOf(cmd *exec.Cmd, count func(line []byte) int) (feed, error) {
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return feed{}, err
	}
	lines := bufio.NewScanner(output)
	lines.Buffer(make([]byte, 1<<20), largestMessage)
	next := func() (int, error) {
		for lines.Scan() {
			if rows := count(lines.Bytes()); rows > 0 {
				return rows, nil
			}
		}
		return 0, errors.Join(io.ErrUnexpectedEOF, lines.Err())
	}
	return feed{cmd.Process.Pid, next, func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may have ended
		output.Close()
		_ = cmd.Wait() // its status is that of the signal
	}}, nil
}

// rowsInMessage counts by the form of a message: flat, a packet, or one row. A DDL message is flat or a packet.
func rowsInMessage(message []byte) (rows int) {
	const avroStart = 0
	switch {
	case len(message) > 0 && message[0] != '{' && message[0] != avroStart:
		_, rows = countRows(message, rowsInEntry)
	case bytes.HasPrefix(message, []byte(`{"data":`)):
		data, _, _ := bytes.Cut(message, []byte(`],"database":`))
		if !bytes.HasPrefix(data, []byte(`{"data":null`)) {
			rows = bytes.Count(data, []byte(`{"id":"`))
		}
	case len(message) > 0:
		rows = 1
	}
	return rows
}
