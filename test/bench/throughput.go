package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

// options makes the destination start at a position, as every server can.
func options(command []string, db *mysqld.Server, file string, offset uint32, settings ...string) rig.Options {
	opts := rig.Example(db, append(settings,
		"canal.instance.master.journal.name="+file, fmt.Sprint("canal.instance.master.position=", offset))...)
	opts.Command = command
	return opts
}

// progress is a moment in a drain.
type progress struct {
	at   time.Time
	rows int
	cpu  time.Duration // the server's, user and system
}

// A drain is what it took to deliver a backlog.
type drain struct {
	warm, end  progress
	peakMemory int64
}

// warmUp is how many rows are left out, to let a JIT compiler warm up.
func warmUp(rows int) int { return rows / 3 }

func measureThroughput(ctx context.Context, p plan, b backlog) error {
	db, err := b.open(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	dumps := make([]time.Duration, 3)
	for i := range dumps {
		if dumps[i], err = rawDump(db); err != nil {
			return fmt.Errorf("raw dump: %w", err)
		}
	}
	slices.Sort(dumps)
	dumpPerRow := dumps[1].Seconds() / float64(b.rows)

	opts, deliver := options(p.command, db, firstFile, firstOffset, p.settings...), drainIntoClient
	if p.kafka {
		deliver = drainIntoKafka
	}
	d, err := deliver(ctx, opts, b.rows)
	if err != nil {
		return err
	}
	if d.end.rows != b.rows || d.warm.rows == b.rows {
		return fmt.Errorf("got %d rows of %d, %d of them during the warm-up", d.end.rows, b.rows, d.warm.rows)
	}
	rows := float64(d.end.rows - d.warm.rows)
	cpuPerRow := (d.end.cpu - d.warm.cpu).Seconds() / rows
	fmt.Printf("%-8s %.0f rows/s, server CPU %.2f µs/row = %.1f raw dumps (raw dump %.2f µs/row), peak memory %d MiB\n",
		b.name, rows/d.end.at.Sub(d.warm.at).Seconds(), cpuPerRow*1e6, cpuPerRow/dumpPerRow, dumpPerRow*1e6, d.peakMemory>>20)
	return nil
}

func drainIntoClient(_ context.Context, opts rig.Options, rows int) (d drain, err error) {
	err = withServer(opts, func(server *rig.Server) error {
		client, err := launch(server)
		if err != nil {
			return err
		}
		defer client.Close()
		if d.warm, err = consume(server, client, 0, warmUp(rows)); err != nil {
			return err
		}
		if d.end, err = consume(server, client, d.warm.rows, rows); err != nil {
			return err
		}
		d.peakMemory, err = peakMemory(server.Pid())
		return err
	})
	return d, err
}

func consume(server *rig.Server, client *rig.Client, rows, until int) (progress, error) {
	for rows < until {
		n, err := nextRows(client, 1000, 10*time.Millisecond)
		if err != nil {
			return progress{}, fmt.Errorf("after %d rows: %w", rows, err)
		}
		rows += n
	}
	return progressOf(server, rows)
}

func progressOf(server *rig.Server, rows int) (progress, error) {
	cpu, err := cpuTime(server.Pid())
	return progress{at: time.Now(), rows: rows, cpu: cpu}, err
}

func cpuTime(pid int) (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	const tick = 10 * time.Millisecond
	afterName := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	var user, system int64
	_, err = fmt.Sscan(afterName[11]+" "+afterName[12], &user, &system)
	return time.Duration(user+system) * tick, err
}

// peakMemory is the most bytes that the process has had resident.
func peakMemory(pid int) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, err = fmt.Sscan(line, &kibibytes)
	return kibibytes << 10, err
}
