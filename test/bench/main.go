// Bench measures a server of Canal's protocol from outside: how fast it drains
// a backlog and at what cost, how soon it serves after launch, its latency, and its snapshots.
// The database, the server and this client all run on one Linux machine.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"

	"github.com/canal-server/canal-server/test/mysqld"
)

const usage = `Usage: go run ./test/bench [flags] [command...]

The command gets a Canal conf directory as its last argument, and must be the
server's own process (a wrapper script has to exec it). By default it is
"canal-server --conf", built from this tree.

`

// rowsPerStatement tells the backlogs apart. Each statement is a transaction.
var rowsPerStatement = map[string]int{"bulk": 1000, "oltp": 1}

// A plan says what is measured.
type plan struct {
	command  []string
	kafka    bool
	settings []string
	// tableRows is the size of the table that a snapshot reads.
	tableRows int
}

func main() {
	var p plan
	parts := flag.String("run", "", "what to measure, of bulk,oltp,launch,latency,snapshot,subscriptions,idle,join (default the first five; with a command, no snapshot; with -kafka, bulk,oltp)")
	flag.BoolVar(&p.kafka, "kafka", false, "drain the backlogs as flat messages into a real Kafka broker, and run the join in Kafka Streams too (needs Java and Maven)")
	flag.Func("set", "a `key=value` for the destination that drains a backlog or a snapshot; may be repeated", func(setting string) error {
		p.settings = append(p.settings, setting)
		return nil
	})
	rows := flag.Int("rows", 1_000_000, "row changes in each backlog, a multiple of 2000; a backlog is built once and cached")
	flag.IntVar(&p.tableRows, "table-rows", 10_000_000, "rows in the table of the snapshot, a multiple of 100000; it is built once and cached")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
	}
	flag.Parse()
	p.command = flag.Args()
	all := "bulk,oltp,launch,latency"
	if p.kafka {
		all = "bulk,oltp"
	} else if len(p.command) == 0 {
		all += ",snapshot"
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, strings.Split(cmp.Or(*parts, all), ","), *rows, p)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, parts []string, rows int, p plan) error {
	if rows <= 0 || rows%2000 != 0 {
		return fmt.Errorf("-rows is %d; give a multiple of 2000", rows)
	}
	fmt.Println("Database:", mysqld.Default())
	for _, part := range parts {
		if p.kafka && rowsPerStatement[part] == 0 && part != "join" {
			return fmt.Errorf("-run names %q; with -kafka, choose from bulk, oltp and join", part)
		}
		var err error
		switch part {
		case "bulk", "oltp":
			err = measureThroughput(ctx, p, backlog{name: part, rows: rows})
		case "launch":
			err = withLiveTable(ctx, p.command, measureLaunch)
		case "latency":
			err = withLiveTable(ctx, p.command, measureLatency)
		case "snapshot":
			err = measureSnapshot(ctx, p)
		case "subscriptions":
			err = measureSubscriptions(ctx, p, backlog{name: "bulk", rows: rows})
		case "idle":
			err = measureIdle(ctx, p)
		case "join":
			err = measureJoin(ctx, p, rows)
		default:
			return fmt.Errorf("-run names %q; choose from bulk, oltp, launch, latency, snapshot, subscriptions, idle and join", part)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", part, err)
		}
	}
	return nil
}
