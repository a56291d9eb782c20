package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

const mostCommits = 1500

// live is a load that is written while its changes are consumed.
type live struct {
	writer *client.Conn
	// statements are those still to run.
	statements []string
	server     *rig.Server
	sink
	consumer feed
}

func withLiveLoad(ctx context.Context, p plan, load load, o outlet, command []string, measure func(*live) error) error {
	db, err := mysqld.Start(ctx, mysqld.Options{Flags: load.flags})
	if err != nil {
		return err
	}
	defer db.Close()
	writer, err := db.Connect()
	if err != nil {
		return err
	}
	defer writer.Close()
	l := &live{writer: writer, statements: mysqld.Split(load.liveScript(p.largest()))}
	// Canal would also send the transaction before its start, and tail all of them.
	if err := cmp.Or(db.Exec(schema), l.prepare(), db.ResetBinlog()); err != nil {
		return err
	}
	file, offset, err := db.BinlogEnd()
	if err != nil {
		return err
	}

	// With these, a get of one entry returns as soon as there is a row.
	prompt := []string{"canal.instance.memory.batch.mode=ITEMSIZE", "canal.instance.filter.transaction.entry=true", "canal.instance.filter.query.ddl=true"}
	opts := options(command, db, file, offset, slices.Concat(load.settings, p.settings, prompt)...)
	return o.with(ctx, p.brokers, opts, func(s sink, server *rig.Server) error {
		l.server, l.sink = server, s
		if _, err := l.launch(); err != nil {
			return err
		}
		defer func() { l.consumer.close() }()
		return measure(l)
	})
}

// prepare runs the statements before the next one whose rows are delivered. It returns io.EOF if there is none.
func (l *live) prepare() error {
	for ; len(l.statements) > 0; l.statements = l.statements[1:] {
		if next := l.statements[0]; strings.HasPrefix(next, "INSERT INTO t") || strings.HasPrefix(next, "UPDATE") {
			return nil
		}
		if _, err := l.writer.Execute(l.statements[0]); err != nil {
			return err
		}
	}
	return io.EOF
}

// write opens a transaction, and runs in it the next statement whose rows are delivered.
func (l *live) write() (rows int, err error) {
	if err := l.prepare(); err != nil {
		return 0, err
	}
	if err := l.writer.Begin(); err != nil {
		return 0, err
	}
	result, err := l.writer.Execute(l.statements[0])
	if l.statements = l.statements[1:]; err != nil {
		return 0, err
	}
	return int(result.AffectedRows), nil
}

func (l *live) await(rows int) error {
	for rows > 0 {
		got, err := l.consumer.next()
		if rows -= got; err != nil {
			return err
		}
	}
	return nil
}

// launch commits a transaction, and times the server from its start until that has been consumed.
func (l *live) launch() (time.Duration, error) {
	rows, err := l.write()
	if err := cmp.Or(err, l.writer.Commit()); err != nil {
		return 0, err
	}
	started := time.Now()
	consumer, err := l.start(l.server)
	if err == nil {
		l.consumer = consumer
		err = l.await(rows)
	}
	return time.Since(started), err
}

// measureLaunch times a restart, from launch to the arrival of a row written meanwhile.
func measureLaunch(ctx context.Context, p plan) error {
	o := outlet{"tcp", clientOf(1)}
	for _, c := range p.contenders(o, true) {
		if err := withLiveLoad(ctx, p, oltp, o, c.command, func(l *live) error { return l.timeRestart(c.name) }); err != nil {
			return err
		}
	}
	return nil
}

func (l *live) timeRestart(name string) error {
	time.Sleep(2 * time.Second) // Canal saves its cursor once a second
	var exit *exec.ExitError    // a JVM ends with status 143 on SIGTERM
	if err := l.server.Stop(); err != nil && !errors.As(err, &exit) {
		return err
	}
	l.consumer.close()
	took, err := l.launch()
	if err == nil {
		fmt.Printf("launch   %s: first row %s after launch from saved state\n", name, took.Round(time.Millisecond))
	}
	return err
}

// measureLatencies prints a line of a table for each load, outlet and contender. A failure is part of the table.
func measureLatencies(ctx context.Context, p plan) (failed error) {
	fmt.Println("| Load | Outlet | Server | Commits | Median, ms | 99th percentile, ms |\n|---|---|---|---|---|---|")
	for _, load := range p.loads {
		for _, o := range p.outlets {
			if why := load.misfit(o); why != "" {
				fmt.Printf("| %s | %s | | %s |\n", load.name, o.name, why)
				continue
			}
			if o.name == "tcp" { // a larger get waits to be filled
				o.prepare = clientOf(1)
			}
			for _, c := range p.contenders(o, true) {
				fmt.Printf("| %s | %s | %s | ", load.name, o.name, c.name)
				if err := withLiveLoad(ctx, p, load, o, c.command, func(l *live) error { return l.printLatency(p.limit) }); err != nil {
					failed = cmp.Or(failed, printFailure(err, load, o, c))
				}
			}
		}
	}
	return failed
}

// printLatency leaves out the first third of the commits.
func (l *live) printLatency(limit time.Duration) error {
	var latencies []time.Duration
	for began := time.Now(); len(latencies) < mostCommits && time.Since(began) < limit; {
		latency, err := l.timeCommit()
		if errors.Is(err, io.EOF) && len(l.statements) == 0 && len(latencies) > 0 {
			break
		} else if err != nil {
			return err
		}
		latencies = append(latencies, latency)
	}
	timed := slices.Sorted(slices.Values(latencies[len(latencies)/3:]))
	percentile := func(p int) float64 { return timed[len(timed)*p/100].Seconds() * 1000 }
	fmt.Printf("%d | %.2f | %.2f |\n", len(timed), percentile(50), percentile(99))
	return nil
}

// timeCommit times a transaction from just before its COMMIT is sent until the consumer has its last row.
func (l *live) timeCommit() (time.Duration, error) {
	rows, err := l.write()
	if err != nil {
		return 0, err
	}
	var arrived time.Time
	consumed := make(chan error)
	go func() {
		err := l.await(rows)
		arrived = time.Now()
		consumed <- err
	}()
	time.Sleep(time.Millisecond) // for the consumer to ask
	sent := time.Now()
	if err = errors.Join(l.writer.Commit(), <-consumed); err == nil && arrived.Before(sent) {
		err = errors.New("rows arrived before their commit, so some were repeated")
	}
	return arrived.Sub(sent), err
}
