package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"golang.org/x/sync/errgroup"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

const (
	commitsPerSecond = 500
	warmUpCommits    = 500
	timedCommits     = 1500
)

// live is a table that is written while its changes are consumed.
type live struct {
	writer *client.Conn
	server *rig.Server
	sink
	consumer feed
}

func withLiveTable(ctx context.Context, p plan, o outlet, command []string, measure func(*live) error) error {
	db, err := mysqld.Start(ctx, mysqld.Options{})
	if err != nil {
		return err
	}
	defer db.Close()
	if err := db.Exec("CREATE DATABASE bench; CREATE TABLE bench.t (id INT AUTO_INCREMENT PRIMARY KEY, v VARCHAR(20))"); err != nil {
		return err
	}
	file, offset, err := db.BinlogEnd()
	if err != nil {
		return err
	}
	writer, err := db.Connect()
	if err != nil {
		return err
	}
	defer writer.Close()

	// With these, a get of one entry returns as soon as there is a row.
	opts := options(command, db, file, offset, append(p.settings, "canal.instance.memory.batch.mode=ITEMSIZE", "canal.instance.filter.transaction.entry=true")...)
	return o.with(ctx, p.brokers, opts, func(s sink, server *rig.Server) error {
		l := &live{writer: writer, server: server, sink: s}
		if err := errors.Join(l.insert(), l.launch()); err != nil {
			return err
		}
		defer func() { l.consumer.close() }()
		return measure(l)
	})
}

// launch returns with the first row.
func (l *live) launch() error {
	consumer, err := l.start(l.server)
	if err == nil {
		l.consumer = consumer
		_, err = consumer.next()
	}
	return err
}

func (l *live) insert() error {
	_, err := l.writer.Execute("INSERT INTO bench.t (v) VALUES ('a short value')")
	return err
}

// measureLaunch times a restart, from launch to the arrival of a row written meanwhile.
func measureLaunch(ctx context.Context, p plan) error {
	o := outlet{"tcp", clientOf(1)}
	for _, c := range p.contenders(o, true) {
		if err := withLiveTable(ctx, p, o, c.command, func(l *live) error { return l.timeLaunch(c.name) }); err != nil {
			return err
		}
	}
	return nil
}

func (l *live) timeLaunch(name string) error {
	time.Sleep(2 * time.Second) // Canal saves its cursor once a second
	var exit *exec.ExitError    // a JVM ends with status 143 on SIGTERM
	if err := l.server.Stop(); err != nil && !errors.As(err, &exit) {
		return err
	}
	if err := l.insert(); err != nil {
		return err
	}
	started := time.Now()
	l.consumer.close()
	if err := l.launch(); err != nil {
		return err
	}
	fmt.Printf("launch   %s: first row %s after launch from saved state\n", name, time.Since(started).Round(time.Millisecond))
	return nil
}

func measureLatencies(ctx context.Context, p plan) error {
	for _, o := range p.outlets {
		if o.name == "tcp" { // a larger get waits to be filled
			o.prepare = clientOf(1)
		}
		for _, c := range p.contenders(o, true) {
			if err := withLiveTable(ctx, p, o, c.command, func(l *live) error { return l.timeLatency(o.name + ", " + c.name) }); err != nil {
				return fmt.Errorf("%s, %s: %w", o.name, c.name, err)
			}
		}
	}
	return nil
}

// timeLatency times each row from just before its statement is sent.
func (l *live) timeLatency(name string) error {
	const commits = warmUpCommits + timedCommits
	sent := make(chan time.Time, commits)
	var latencies []time.Duration
	var both errgroup.Group
	both.Go(func() error {
		defer close(sent)
		pace := time.NewTicker(time.Second / commitsPerSecond)
		defer pace.Stop()
		for range commits {
			<-pace.C
			sent <- time.Now()
			if err := l.insert(); err != nil {
				return err
			}
		}
		return nil
	})
	both.Go(func() error {
		for len(latencies) < commits {
			rows, err := l.consumer.next()
			if err != nil {
				return err
			}
			for range rows {
				latencies = append(latencies, time.Since(<-sent))
			}
		}
		return nil
	})
	if err := both.Wait(); err != nil {
		return err
	}
	timed := slices.Sorted(slices.Values(latencies[warmUpCommits:]))
	percentile := func(p int) time.Duration { return timed[len(timed)*p/100].Round(10 * time.Microsecond) }
	fmt.Printf("latency  %s: statement to consumer at %d commits/s: p50 %s, p99 %s\n", name, commitsPerSecond, percentile(50), percentile(99))
	return nil
}
