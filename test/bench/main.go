// Bench measures a server from outside: how fast it drains backlogs through each outlet and at what cost, its latency,
// and more. The database, the brokers, the server and this consumer all run on one Linux machine.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/canal-server/canal-server/test/mysqld"
)

const usage = `Usage: go run ./test/bench [flags] [command...]

A command gets a Canal conf directory as its last argument, and must be the
server's own process (a wrapper script has to exec it). By default it is
"canal-server --conf", built from this tree. Brokers and Java clients need
what make interop needs. A backlog is built once, and cached.

`

// A plan says what is measured.
type plan struct {
	command  []string
	peers    []contender
	settings []string
	loads    []load
	outlets  []outlet
	sizes    []int
	limit    time.Duration
	// tableRows is the size of the table that a snapshot reads.
	tableRows int
	brokers   *brokers
}

var parts = map[string]func(context.Context, plan) error{
	"matrix": measureMatrix, "latency": measureLatencies, "launch": measureLaunch, "snapshot": measureSnapshot,
	"subscriptions": measureSubscriptions, "idle": measureIdle, "join": measureJoin,
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	p := plan{brokers: new(brokers)}
	defer p.brokers.close()
	partNames := slices.Sorted(maps.Keys(parts))
	chosen := listFlag("run", "matrix,launch,latency", partNames, func(name string) string { return name })
	chosenLoads := listFlag("load", "bulk,oltp", loads, func(l load) string { return l.name })
	chosenOutlets := listFlag("outlet", "tcp", outlets, func(o outlet) string { return o.name })
	sizes := flag.String("rows", "1000000", "`sizes` of the backlogs in row changes, each a multiple of 2000; a load of large rows has fewer")
	flag.Func("set", "a `key=value` for the destination; may be repeated", func(setting string) error {
		p.settings = append(p.settings, setting)
		return nil
	})
	flag.Func("peer", "another server, as `name:outlet,outlet=command`, run on the largest size; may be repeated", p.addPeer)
	flag.DurationVar(&p.limit, "limit", 20*time.Second, "how long a server may spend on a backlog, or on timed commits")
	flag.IntVar(&p.tableRows, "table-rows", 10_000_000, "rows in the table of the snapshot, a multiple of 100000")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
	}
	flag.Parse()
	p.command, p.loads, p.outlets = flag.Args(), *chosenLoads, *chosenOutlets
	for text := range strings.SplitSeq(*sizes, ",") {
		size, err := strconv.Atoi(text)
		if err != nil || size <= 0 || size%2000 != 0 {
			return fmt.Errorf("-rows has %q; give multiples of 2000", text)
		}
		p.sizes = append(p.sizes, size)
	}
	fmt.Println("Database:", mysqld.Default())
	for _, part := range *chosen {
		if err := parts[part](ctx, p); err != nil {
			return fmt.Errorf("%s: %w", part, err)
		}
	}
	return nil
}

// listFlag picks from choices by their names, separated by commas.
func listFlag[T any](flagName, fallback string, choices []T, nameOf func(T) string) *[]T {
	var names []string
	for _, choice := range choices {
		names = append(names, nameOf(choice))
	}
	picked := new([]T)
	pick := func(text string) error {
		if *picked = nil; text == "all" {
			text = strings.Join(names, ",")
		}
		for name := range strings.SplitSeq(text, ",") {
			if !slices.Contains(names, name) {
				return fmt.Errorf("there is no %q", name)
			}
			*picked = append(*picked, choices[slices.Index(names, name)])
		}
		return nil
	}
	_ = pick(fallback) // it is among the names
	flag.Func(flagName, fmt.Sprintf("all, or `some` of %s (default %s)", strings.Join(names, ","), fallback), pick)
	return picked
}

func (p *plan) addPeer(text string) error {
	name, command, found := strings.Cut(text, "=")
	name, served, hasOutlets := strings.Cut(name, ":")
	if !found || !hasOutlets {
		return errors.New("write it as canal:tcp,kafka=/path/to/wrapper")
	}
	p.peers = append(p.peers, contender{name, strings.Fields(command), strings.Split(served, ",")})
	return nil
}

func (p plan) contenders(o outlet, withPeers bool) []contender {
	all := []contender{{name: "canal-server", command: p.command}}
	for _, peer := range p.peers {
		if withPeers && slices.Contains(peer.outlets, o.name) {
			all = append(all, peer)
		}
	}
	return all
}

func (p plan) largest() int { return slices.Max(p.sizes) }
