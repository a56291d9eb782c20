package main

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

const subscriptions = 8

// measureSubscriptions drains a backlog through all subscriptions, and then through all but one, which catches up afterwards.
func measureSubscriptions(ctx context.Context, p plan) error {
	b := backlog{loads[0], p.largest()}
	db, err := b.open(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	names, declared := []string{"example"}, []string{}
	for i := 1; i < subscriptions; i++ {
		names, declared = append(names, fmt.Sprint("example@s", i)), append(declared, fmt.Sprint("s", i))
	}
	opts := options(p.command, db, firstFile, firstOffset, append(p.settings, "canal.instance.subscriptions="+strings.Join(declared, ","))...)
	var checksums []uint32
	for _, stalled := range []int{0, 1} {
		err = withServer(opts, func(server *rig.Server) error {
			if err := server.Start(); err != nil {
				return err
			}
			if err := server.AwaitLog(regexp.MustCompile(fmt.Sprintf("(?s)(reading the binlog.*){%d}", subscriptions))); err != nil {
				return err
			}
			if err := drainTogether(server, db, names[stalled:], b.rows, &checksums); err != nil || stalled == 0 {
				return err
			}
			return drainTogether(server, db, names[:stalled], b.rows, &checksums)
		})
		// The database keeps an idle dump's thread until its next heartbeat, and it would be counted.
		if err = errors.Join(err, db.DisconnectUser()); err != nil {
			return err
		}
	}
	return nil
}

// drainTogether fails unless each stream has the checksum of those seen before.
func drainTogether(server *rig.Server, db *mysqld.Server, names []string, rows int, seen *[]uint32) error {
	var clients []*rig.Client
	for _, name := range names {
		client, err := server.Subscribe(name, "")
		if err != nil {
			return err
		}
		defer client.Close()
		clients = append(clients, client)
	}
	start, err := progressOf(server.Pid(), 0)
	if err != nil {
		return err
	}
	var draining errgroup.Group
	var dumps [][]string
	checksums := make([]uint32, len(clients))
	for i, client := range clients {
		draining.Go(func() error {
			for got := 0; got != rows; {
				n, err := nextCounted(client, 1000, 10*time.Millisecond, func(entry []byte) (count int) {
					if count = rowsInEntry(entry); count > 0 { // the last entry, a commit, may come in a later batch
						checksums[i] = crc32.Update(checksums[i], crc32.IEEETable, entry)
					}
					return count
				})
				if got += n; err == nil && i == 0 && dumps == nil && got >= rows/2 {
					dumps, err = db.Query("SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'")
				}
				if err != nil {
					return fmt.Errorf("%s, after %d rows of %d: %w", client.Destination, got, rows, err)
				}
			}
			return nil
		})
	}
	if err := draining.Wait(); err != nil {
		return err
	}
	if *seen = append(*seen, checksums...); len(slices.Compact(slices.Clone(*seen))) != 1 {
		return fmt.Errorf("the streams differ: their checksums are %x", *seen)
	}
	end, err := progressOf(server.Pid(), rows)
	if err != nil {
		return err
	}
	peak, err := peakMemory(server.Pid())
	fmt.Printf("%d of %d subscriptions: %.0f rows/s each, server CPU %.2f µs/row delivered, %d binlog connections half-way, %d times left behind, peak memory %d MiB\n", len(names), subscriptions,
		float64(rows)/end.at.Sub(start.at).Seconds(), (end.cpu-start.cpu).Seconds()*1e6/float64(rows*len(names)), len(dumps), strings.Count(server.Log(), "will catch up"), peak>>20)
	return err
}

// measureIdle runs many destinations on a source that has no changes.
func measureIdle(ctx context.Context, p plan) error {
	const destinations, period = 100, 30 * time.Second
	db, err := mysqld.Start(ctx, mysqld.Options{Flags: []string{"--max-connections=1000"}})
	if err != nil {
		return err
	}
	defer db.Close()
	if err := db.Exec(schema); err != nil {
		return err
	}
	opts := rig.Example(db)
	for opts.Command = p.command; len(opts.Destinations) < destinations; {
		opts.Destinations = append(opts.Destinations, rig.Destination{Name: fmt.Sprint("d", len(opts.Destinations)), Source: db.Addr})
	}
	return withServer(opts, func(server *rig.Server) error {
		if err := server.Start(); err != nil {
			return err
		}
		for _, d := range opts.Destinations {
			client, err := server.Subscribe(d.Name, "")
			if err != nil {
				return err
			}
			defer client.Close()
		}
		start, err := cpuTime(server.Pid())
		if err != nil {
			return err
		}
		time.Sleep(period)
		end, err := cpuTime(server.Pid())
		if err != nil {
			return err
		}
		peak, err := peakMemory(server.Pid())
		fmt.Printf("idle     %d destinations: %.2f%% of a core, peak memory %d MiB\n", destinations, 100*(end-start).Seconds()/period.Seconds(), peak>>20)
		return err
	})
}
