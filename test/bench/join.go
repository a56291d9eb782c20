package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/canal-server/canal-server/test/child"
	"github.com/canal-server/canal-server/test/kafkad"
	"github.com/canal-server/canal-server/test/maven"
	"github.com/canal-server/canal-server/test/rig"
)

//go:embed StreamsJoin.java
var streamsJoin []byte

const (
	joinQuery = "AS SELECT emp.id, emp.name, salary.money FROM employee emp INNER JOIN salary WITHIN 60 MINUTES ON salary.emp_id = emp.id"
	// The two tables take turns, with this many rows each.
	joinTurn = 1000
	// Multiplying by a large prime, modulo the number of keys, gives each key once. Each table has its own order.
	employeeOrder, salaryOrder = 2654435761, 2246822519

	ourResults, streamsResults = "PAY", "streams"
)

// A payroll is this many employees, and a salary for each.
type payroll int

func (p payroll) script() string {
	var script strings.Builder
	script.WriteString("USE bench; CREATE TABLE employee (id INT, dept_id INT, name VARCHAR(40)); CREATE TABLE salary (id INT, emp_id INT, money DOUBLE);\n")
	for done := 0; done < int(p); done += joinTurn {
		fmt.Fprintf(&script, "INSERT INTO employee SELECT (%d + n) * %d %% %d, n, CONCAT('employee ', %[1]d + n) FROM numbers;\n", done, employeeOrder, p)
		fmt.Fprintf(&script, "INSERT INTO salary SELECT %d + n, (%[1]d + n) * %d %% %d, n + 0.5 FROM numbers;\n", done, salaryOrder, p)
	}
	return script.String()
}

// publish writes the script's rows to a topic for each table, keyed so that Kafka Streams need not repartition them.
func (p payroll) publish(ctx context.Context, client *kgo.Client) error {
	key := func(row, order int) []byte { return strconv.AppendInt(nil, int64(row*order%int(p)), 10) }
	for done := 0; done < int(p); done += joinTurn {
		var records []*kgo.Record
		now := time.Now()
		for n := range joinTurn {
			records = append(records,
				&kgo.Record{Topic: "employee", Key: key(done+n, employeeOrder), Value: fmt.Append(nil, "employee ", done+n), Timestamp: now},
				&kgo.Record{Topic: "salary", Key: key(done+n, salaryOrder), Value: fmt.Append(nil, n, ".5"), Timestamp: now.Add(time.Millisecond)})
		}
		if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
			return err
		}
	}
	return nil
}

// report is for a process that has just given the last result.
func (p payroll) report(who string, pid int, from progress) error {
	seconds, inputs := time.Since(from.at).Seconds(), float64(2*p)
	cpu, cpuErr := cpuTime(pid)
	memory, err := peakMemory(pid)
	if err = errors.Join(cpuErr, err); err == nil {
		fmt.Printf("join     %s: %.0f input records/s, CPU %.2f µs/record, peak memory %d MiB\n", who, inputs/seconds, (cpu-from.cpu).Seconds()*1e6/inputs, memory>>20)
	}
	return err
}

// measureJoin times the server from its launch. With the outlet kafka it also runs Kafka Streams.
func measureJoin(ctx context.Context, p plan) error {
	staff := payroll(p.largest() / 2)
	db, err := cachedDatabase(ctx, fmt.Sprint("backlog-join-", p.largest()), staff.script())
	if err != nil {
		return err
	}
	defer db.Close()
	joining := func(with string, settings ...string) rig.Options {
		settings = append(settings, "canal.instance.filter.regex=bench.PAY", "canal.instance.joins=CREATE STREAM PAY "+with+joinQuery)
		return options(p.command, db, firstFile, firstOffset, append(settings, p.settings...)...)
	}
	if slices.ContainsFunc(p.outlets, func(o outlet) bool { return o.name == "kafka" }) {
		k, err := p.brokers.startKafka(ctx)
		if err != nil {
			return err
		}
		return staff.joinIntoKafka(ctx, k, joining("WITH (VALUE_FORMAT='JSON') ", "canal.serverMode=kafka", "kafka.bootstrap.servers="+k.Addr))
	}
	launched, d := progress{at: time.Now()}, &drain{limit: time.Hour, database: db.Pid()}
	return outlets[0].with(ctx, p.brokers, joining(""), func(s sink, server *rig.Server) error {
		f, err := s.start(server)
		if err != nil {
			return err
		}
		defer f.close()
		if err := d.through(f, int(staff)); err != nil {
			return err
		} else if d.last().rows != int(staff) {
			return fmt.Errorf("got %d results of %d", d.last().rows, staff)
		}
		return staff.report("the server", f.pid, launched)
	})
}

// joinIntoKafka runs the server and then Kafka Streams. Each writes a record for each result.
func (p payroll) joinIntoKafka(ctx context.Context, k *kafkaCluster, opts rig.Options) error {
	for _, topic := range []string{"employee", "salary", "example", ourResults, streamsResults} {
		if err := k.create(ctx, 1, topic); err != nil {
			return err
		}
	}
	if err := p.publish(ctx, k.client); err != nil { // first, as it also warms the broker up
		return err
	}
	err := withServer(opts, func(server *rig.Server) error {
		launched := progress{at: time.Now()}
		if err := errors.Join(server.Start(), p.awaitResults(ctx, k, ourResults)); err != nil {
			return err
		}
		return p.report("the server", server.Pid(), launched)
	})
	if err != nil {
		return err
	}
	return withStreams(ctx, k.Addr, func(pid int) error {
		running, err := progressOf(pid, 0)
		if err = errors.Join(err, p.awaitResults(ctx, k, streamsResults)); err != nil {
			return err
		}
		return p.report("Kafka Streams "+kafkad.Version, pid, running)
	})
}

func (p payroll) awaitResults(ctx context.Context, k *kafkaCluster, topic string) error {
	results := 0
	for grew := time.Now(); results < int(p) && time.Since(grew) < patience && ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if size := k.size(ctx, topic); size > results {
			results, grew = size, time.Now()
		}
	}
	if results != int(p) {
		return errors.Join(fmt.Errorf("topic %s has %d results of %d", topic, results, p), ctx.Err())
	}
	return nil
}

// withStreams calls measure once Kafka Streams has started up. It compiles beforehand, so that the compiler's memory does not count.
func withStreams(ctx context.Context, broker string, measure func(pid int) error) error {
	classPath, err := maven.ClassPath(ctx, "org.apache.kafka:kafka-streams:"+kafkad.Version)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "streams-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	source, logPath := filepath.Join(dir, "StreamsJoin.java"), filepath.Join(dir, "log")
	if err := os.WriteFile(source, streamsJoin, 0o600); err != nil {
		return err
	}
	if output, err := exec.CommandContext(ctx, "javac", "-cp", classPath, source).CombinedOutput(); err != nil {
		return fmt.Errorf("javac: %w\n%s", err, output)
	}
	classPath += string(filepath.ListSeparator) + dir
	process, err := child.Start(exec.Command("java", "-cp", classPath, "-Djava.io.tmpdir="+dir, "StreamsJoin", broker, dir, streamsResults), logPath)
	if err != nil {
		return err
	}
	defer process.Kill()
	var log []byte
	err = process.Await(func() (err error) {
		if log, err = os.ReadFile(logPath); err == nil && !bytes.Contains(log, []byte("> RUNNING")) {
			err = errors.New("it is not running")
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%w\n%s", err, log)
	}
	return measure(process.Pid())
}
