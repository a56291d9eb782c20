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
	warmUpCommits    = 1000
	timedCommits     = 2500
)

// live is a table that is written while a client is subscribed.
type live struct {
	writer   *client.Conn
	server   *rig.Server
	consumer *rig.Client
}

func withLiveTable(ctx context.Context, command []string, measure func(*live) error) error {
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
	opts := options(command, db, file, offset, "canal.instance.memory.batch.mode=ITEMSIZE",
		"canal.instance.filter.transaction.entry=true", "canal.instance.filter.query.dml=true")
	return withServer(opts, func(server *rig.Server) error {
		consumer, err := launch(server)
		if err != nil {
			return err
		}
		defer consumer.Close()
		l := &live{writer: writer, server: server, consumer: consumer}
		if err := errors.Join(l.insert(), awaitRow(consumer)); err != nil {
			return err
		}
		return measure(l)
	})
}

func (l *live) insert() error {
	_, err := l.writer.Execute("INSERT INTO bench.t (v) VALUES ('a short value')")
	return err
}

func awaitRow(consumer *rig.Client) error {
	_, err := nextRows(consumer, 1, time.Second)
	return err
}

// measureLaunch times a restart, from launch to the arrival of a row written meanwhile.
func measureLaunch(l *live) error {
	time.Sleep(2 * time.Second) // Canal saves its cursor once a second
	var exit *exec.ExitError    // a JVM ends with status 143 on SIGTERM
	if err := l.server.Stop(); err != nil && !errors.As(err, &exit) {
		return err
	}
	if err := l.insert(); err != nil {
		return err
	}
	started := time.Now()
	consumer, err := launch(l.server)
	if err != nil {
		return err
	}
	defer consumer.Close()
	if err := awaitRow(consumer); err != nil {
		return err
	}
	fmt.Printf("%-8s first row %s after launch from saved state\n", "launch", time.Since(started).Round(time.Millisecond))
	return nil
}

// measureLatency times each row from just before its statement is sent.
func measureLatency(l *live) error {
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
		for range commits {
			if err := awaitRow(l.consumer); err != nil {
				return err
			}
			latencies = append(latencies, time.Since(<-sent))
		}
		return nil
	})
	if err := both.Wait(); err != nil {
		return err
	}
	timed := slices.Sorted(slices.Values(latencies[warmUpCommits:]))
	percentile := func(p int) time.Duration { return timed[len(timed)*p/100].Round(10 * time.Microsecond) }
	fmt.Printf("%-8s statement to client at %d commits/s: p50 %s, p99 %s\n", "latency", commitsPerSecond, percentile(50), percentile(99))
	return nil
}
