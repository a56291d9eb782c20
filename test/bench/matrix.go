package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

// A contender is a server under test. Its command gets a conf directory; ours is nil unless another build is named.
type contender struct {
	name    string
	command []string
	// outlets are those that a peer is run with.
	outlets []string
}

// options makes the destination start at a position, as every server can.
func options(command []string, db *mysqld.Server, file string, offset uint32, settings ...string) rig.Options {
	opts := rig.Example(db, slices.Concat(settings, []string{"canal.instance.master.journal.name=" + file, fmt.Sprint("canal.instance.master.position=", offset)})...)
	opts.Command = command
	return opts
}

// A drain is what it took to deliver a backlog, or as much of it as time allowed.
type drain struct {
	samples    []progress
	peakMemory int64
	// limit is how long it may go on after its first rows.
	limit time.Duration
	// database is that process's id.
	database int
}

func (d *drain) last() progress { return d.samples[len(d.samples)-1] }

func (d *drain) timedOut() bool {
	return len(d.samples) > 0 && d.last().at.Sub(d.samples[0].at) > d.limit
}

func (d *drain) sample(pid, rows int) error {
	now, err := progressOf(pid, rows)
	var databaseErr, idleErr error
	now.database, databaseErr = cpuTime(d.database)
	now.idle, idleErr = idleTime()
	d.samples = append(d.samples, now)
	return errors.Join(err, databaseErr, idleErr)
}

// through reads a feed until it has given a number of rows.
func (d *drain) through(f feed, rows int) (err error) {
	const period = 5 * time.Millisecond
	for got := 0; got < rows && !d.timedOut() && err == nil; {
		n, nextErr := f.next()
		if nextErr != nil {
			return fmt.Errorf("after %d rows: %w", got, nextErr)
		}
		if got += n; got >= rows || len(d.samples) == 0 || time.Since(d.last().at) > period {
			err = d.sample(f.pid, got)
		}
	}
	if err == nil {
		d.peakMemory, err = peakMemory(f.pid)
	}
	return err
}

// timed leaves out the first third, for a JIT compiler to warm up.
func (d *drain) timed() span {
	end := d.last()
	start := d.samples[max(slices.IndexFunc(d.samples, func(p progress) bool { return p.rows > end.rows/3 })-1, 0)]
	return end.since(start)
}

// measureMatrix prints a line of a table for each load, size, outlet and contender. A failure is part of the table.
func measureMatrix(ctx context.Context, p plan) error {
	fmt.Println("| Load | Rows | Outlet | Server | Rows/s | CPU µs/row | Raw dumps | MiB | MySQL µs/row | Consumer and broker µs/row | Idle |\n|---|---|---|---|---|---|---|---|---|---|---|")
	var failed error
	for _, l := range p.loads {
		for _, size := range p.sizes {
			if ctx.Err() == nil {
				failed = errors.Join(failed, measureBacklog(ctx, p, backlog{l, l.rowsOf(size)}, size == p.largest()))
			}
		}
	}
	return failed
}

func measureBacklog(ctx context.Context, p plan, b backlog, withPeers bool) (failed error) {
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
	dumpPerRow, sieve := dumps[1].Seconds()/float64(b.rows), max(b.sieve, 1)
	fmt.Printf("| %s | %d | | raw dump | %.0f |\n", b.name, b.rows, 1/dumpPerRow)
	for _, o := range p.outlets {
		if why := b.misfit(o); why != "" {
			fmt.Printf("| %s | %d | %s | | %s |\n", b.name, b.rows, o.name, why)
			continue
		}
		for _, c := range p.contenders(o, withPeers) {
			d := &drain{limit: p.limit, database: db.Pid()}
			err := o.drain(ctx, p.brokers, options(c.command, db, firstFile, firstOffset, slices.Concat(b.settings, p.settings)...), b.rows/sieve, d)
			if err == nil && !d.timedOut() && d.last().rows != b.rows/sieve {
				err = fmt.Errorf("got %d rows of %d", d.last().rows, b.rows/sieve)
			}
			fmt.Printf("| %s | %d | %s | %s | ", b.name, b.rows, o.name, c.name)
			if err != nil {
				failed = cmp.Or(failed, printFailure(err, b.load, o, c))
				continue
			}
			s := d.timed()
			if s.rows *= float64(sieve); s.rows == 0 {
				fmt.Printf("too quick to time | | | %d |\n", d.peakMemory>>20)
				continue
			}
			fmt.Printf("%.0f | %.2f | %.1f | %d | %.2f | %.2f | %.0f%% |\n", s.rows/s.took.Seconds(), s.microsPerRow(s.cpu), s.cpu.Seconds()/s.rows/dumpPerRow,
				d.peakMemory>>20, s.microsPerRow(s.database), s.microsPerRow(s.rest()), 100*s.idle.Seconds()/s.capacity().Seconds())
		}
	}
	return failed
}

// printFailure ends a line of a table, and returns the error with its place.
func printFailure(err error, l load, o outlet, c contender) error {
	fmt.Printf("failed: %.100s |\n", strings.SplitN(err.Error(), "\n", 2)[0])
	return fmt.Errorf("%s, %s, %s: %.3000s", l.name, o.name, c.name, err.Error())
}
