package property

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

func TestPolledTextIsTheBinlogs(t *testing.T) {
	for _, version := range mysqld.Versions() {
		t.Run(string(version), func(t *testing.T) { checkPolledText(t, mysqld.ForTest(t, mysqld.Options{Version: version})) })
	}
}

// checkPolledText has every row arrive from the binlog, and from polling its table, a view of that, a query, and one that the server must copy.
func checkPolledText(t *testing.T, db *mysqld.Server) {
	w := newWriter(t, db, rand.New(rand.NewPCG(*seed, 3)))
	w.query("CREATE DATABASE IF NOT EXISTS one")
	w.createEveryType(t)
	w.survey()
	var tables, queries []string
	for _, target := range w.targets {
		w.query(fmt.Sprintf("ALTER TABLE %s ADD id INT AUTO_INCREMENT PRIMARY KEY", target.Name))
		w.query(fmt.Sprintf("CREATE VIEW %s_view AS SELECT * FROM %[1]s", target.Name))
		tables = append(tables, target.Name.String(), target.Name.String()+"_view")
		queries = append(queries, fmt.Sprintf("%s_query: SELECT * FROM %s t WHERE id > 0", target.Name, target.Name.Table),
			fmt.Sprintf("%s_copied: SELECT * FROM %[1]s LIMIT 1000", target.Name))
	}
	options := rig.Example(db)
	options.Destinations = append(options.Destinations, rig.Destination{Name: "polled", Source: db.Addr, Settings: []string{
		"canal.instance.poll.tables=" + strings.Join(tables, ","), "canal.instance.poll.queries=" + strings.Join(queries, ";"),
		"canal.instance.poll.incrementing.column.name=id", "canal.instance.poll.interval.ms=200",
	}})
	server := rig.ForTest(t, options)
	collector := func(destination string) func(rows int) []rig.Entry {
		client, err := server.Subscribe(destination, "")
		check(t, err)
		return func(rows int) []rig.Entry {
			defer client.Close()
			entries, err := client.Collect(func(entries []rig.Entry) bool {
				left := rows
				for _, e := range entries {
					left -= len(e.Change.GetRowDatas())
				}
				return left <= 0
			})
			check(t, err)
			return entries
		}
	}
	collectLogged, collectPolled := collector("example"), collector("polled")
	w.query("BEGIN")
	total := 0
	for _, target := range w.targets {
		for range 25 {
			w.try(w.generator.Insert(target))
		}
		total += len(w.query("SELECT id FROM " + target.Name.String()))
	}
	w.query("COMMIT")

	logged, polled := w.cellsOf(collectLogged(total), false), w.cellsOf(collectPolled(4*total), true)
	for name, want := range logged {
		for _, suffix := range []string{"", "_view", "_query", "_copied"} {
			if got := polled[model.Name{Schema: name.Schema, Table: name.Table + suffix}]; !slices.Equal(want, got) {
				t.Errorf("%s%s differs (-binlog +polled):\n%.2000s", name, suffix, cmp.Diff(want, got))
			}
			for i := range want { // only a table has a key
				want[i] = strings.Replace(want[i], "key=true", "key=false", 1)
			}
		}
	}
	if t.Logf("seed %d: %d rows in %d tables", *seed, total, len(logged)); len(logged) < len(w.targets)*9/10 {
		t.Error("too few rows were accepted to prove much")
	}
}
