package property

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/go-cmp/cmp"

	"github.com/canal-server/canal-server/instance/schema/model"
	canalpb "github.com/canal-server/canal-server/proto"
	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
	"github.com/canal-server/canal-server/test/sqlgen"
)

// keyShapes declare the columns that identify a row, whose names start with "key".
var keyShapes = []string{
	"key1 BIGINT UNSIGNED PRIMARY KEY",
	"key1 BIT(2), key2 TINYINT ZEROFILL, key3 INT, PRIMARY KEY (key1, key3, key2)",
	"key1 VARCHAR(30) CHARSET utf8mb4 PRIMARY KEY",
	"key1 CHAR(3) COLLATE latin1_german2_ci, key2 CHAR(4) COLLATE utf8_unicode_ci, PRIMARY KEY (key1, key2)",
	"key1 BIT, key2 VARCHAR(9) CHARSET gbk, key3 VARCHAR(9) CHARSET utf16, PRIMARY KEY (key1, key2, key3)",
	"key1 TEXT CHARSET utf8mb4, PRIMARY KEY (key1(5))",
	"key1 BINARY(1), key2 VARBINARY(20), PRIMARY KEY (key1, key2)",
	"key1 ENUM('z', 'b', '1', 'a'), key2 BIT(64), PRIMARY KEY (key1 DESC, key2)",
	"key1 ENUM('z', 'b', '1', 'a'), key2 SET('y', 'x', '1'), key3 YEAR, PRIMARY KEY (key1, key2, key3 DESC)",
	"key1 DECIMAL(65,30) PRIMARY KEY",
	"key1 FLOAT PRIMARY KEY",
	"key1 FLOAT(3,1), key2 DOUBLE, PRIMARY KEY (key1, key2)",
	"key1 TIME(6) PRIMARY KEY",
	"key1 DATE, key2 DATETIME(3), PRIMARY KEY (key1, key2)",
	"key1 TIMESTAMP(2) NOT NULL DEFAULT 0 PRIMARY KEY",
	"key1 INT NOT NULL UNIQUE, maybe INT UNIQUE",
	keyless,
}

const (
	// keyless is left idle, and all its columns identify a row.
	keyless = "n INT"
	// wordKeys sort differently as bytes and under a collation.
	wordKeys = `('a'), ('B'), ('c '), ('a\t'), ('É'), ('ä'), ('af'), ('ß'), ('st'), ('Z'), ('_'), (''), ('it''s'), ('\\')`

	rowsBefore = 40
	// rate makes chunks of three rows.
	rate = "29"
)

func TestSnapshots(t *testing.T) {
	for _, version := range mysqld.Versions() {
		t.Run(string(version), func(t *testing.T) {
			db := mysqld.ForTest(t, mysqld.Options{Version: version})
			for name, test := range map[string]func(*testing.T, *mysqld.Server, *writer){"rebuild": checkRebuild, "same text": checkSameText} {
				t.Run(name, func(t *testing.T) {
					w := newWriter(t, db, rand.New(rand.NewPCG(*seed, 2)))
					w.query("DROP DATABASE IF EXISTS one")
					w.query("CREATE DATABASE one")
					test(t, db, w)
				})
			}
		})
	}
}

// checkRebuild gives each shape of key two tables and a destination, so that all are read slowly at once.
func checkRebuild(t *testing.T, db *mysqld.Server, w *writer) {
	shapes := keyShapes
	if w.server.MariaDB {
		shapes = append(slices.Clip(shapes), "key1 UUID PRIMARY KEY", "key1 INET6 PRIMARY KEY")
	}
	pairs, options := make([]*pair, len(shapes)), rig.Options{Settings: []string{"canal.file.flush.period=200"}}
	for i, shape := range shapes {
		pairs[i] = newPair(w, fmt.Sprint("shape", i), shape)
		options.Destinations = append(options.Destinations, rig.Destination{
			Name: pairs[i].name, Source: db.Addr, Settings: []string{"canal.instance.filter.regex=one." + pairs[i].name + "_."},
		})
	}
	w.survey()
	for _, p := range pairs {
		p.fill()
	}

	server := rig.ForTest(t, options)
	outcomes := make(chan error, len(pairs))
	for _, p := range pairs {
		p.subscribe(server)
		t.Cleanup(func() { p.client.Close() })
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	defer cancel()
	for _, p := range pairs {
		go func() {
			_, err := server.Snapshot(ctx, "--rate", rate, p.name, "one.*")
			outcomes <- err
		}()
	}

	// Trouble is spread over the rows that arrive, so that a slow machine has as much of it as a quick one.
	kills, alterations, writes := 0, 0, 0
	for len(outcomes) < len(pairs) {
		arrived, started := 0, true
		for _, p := range pairs {
			p.poll()
			arrived, started = arrived+p.snapshotRows, started && (p.snapshotRows > 0 || len(outcomes) > 0)
		}
		share := float64(arrived) / float64(2*rowsBefore*len(pairs))
		switch p := pairs[w.random.IntN(len(pairs))]; {
		case started && kills < min(int(share*4), 3):
			server.Kill()
			check(t, server.Start())
			for _, p := range pairs {
				p.client.Close()
				p.subscribe(server)
			}
			kills++
		case float64(alterations) < min(share, 1)*1.5*float64(len(pairs)):
			p.alter()
			alterations++
		case float64(writes) < share*20*float64(len(pairs)):
			for range 5 {
				pairs[w.random.IntN(len(pairs))].write()
				writes++
			}
		default:
			time.Sleep(5 * time.Millisecond)
		}
	}
	for range pairs {
		check(t, <-outcomes)
	}

	want, snapshotRows := w.survey(), 0
	for _, p := range pairs {
		p.compare(want)
		snapshotRows += p.snapshotRows
	}
	t.Logf("seed %d: %d rows from snapshots, during %d transactions, %d statements of DDL and %d kills", *seed, snapshotRows, writes, alterations, kills)
	if kills == 0 || snapshotRows < rowsBefore*len(pairs) {
		t.Error("too little happened to prove much")
	}
}

// pair is two tables of one definition that may trade names, and a consumer that upserts their rows.
type pair struct {
	*writer
	name, shape string
	tables      [2]model.Name
	client      *rig.Client

	// rows holds each table's rows by key, under the name that it began with.
	rows [2]map[string]row
	// swaps are remembered by position, since a kill makes the stream repeat itself.
	swaps        []mysql.Position
	snapshotRows int
	ended        bool
}

func newPair(w *writer, name, shape string) *pair {
	p := &pair{writer: w, name: name, shape: shape, rows: [2]map[string]row{{}, {}}}
	p.tables = [2]model.Name{{Schema: "one", Table: name + "_a"}, {Schema: "one", Table: name + "_b"}}
	for !w.try(fmt.Sprintf("CREATE TABLE %s (a %s, b %s, %s)", p.tables[0], w.generator.Column(), w.generator.Column(), shape)) {
		if w.refused > 100*len(keyShapes) {
			w.t.Fatalf("the server refuses %s", shape)
		}
	}
	w.query(fmt.Sprintf("CREATE TABLE %s LIKE %s", p.tables[1], p.tables[0]))
	return p
}

func (p *pair) targets() (targets []sqlgen.Target) {
	for _, target := range p.writer.targets {
		if target.Rows = 1; slices.Contains(p.tables[:], target.Name) { // for DML of every kind
			targets = append(targets, target)
		}
	}
	return targets
}

func (p *pair) fill() {
	p.query("BEGIN")
	for _, target := range p.targets() {
		if strings.Contains(p.shape, "CHAR") {
			p.try(fmt.Sprintf("INSERT IGNORE %s (key1) VALUES %s", target.Name, wordKeys))
		}
		for tries := 0; tries < 10 && len(p.query(fmt.Sprint("SELECT 1 FROM ", target.Name))) < rowsBefore; tries++ {
			for range 5 {
				p.try(p.generator.Insert(target))
			}
		}
	}
	p.query("COMMIT")
}

func (p *pair) write() {
	if p.shape != keyless {
		for _, sql := range p.generator.Transaction(p.targets()) {
			p.try(sql)
		}
	}
}

// alter runs DDL that a consumer can follow. The column "spare" comes and goes, and shifts the others.
func (p *pair) alter() {
	table := p.tables[p.random.IntN(2)].String()
	swap := fmt.Sprintf("RENAME TABLE %[1]s TO one.aside, %[2]s TO %[1]s, one.aside TO %[2]s", p.tables[0], p.tables[1])
	choices := []string{swap, swap, swap, "CREATE INDEX i ON " + table + " (key1)", "ALTER TABLE " + table + " FORCE", "TRUNCATE " + table}
	if strings.Contains(p.shape, "key1, key2)") {
		choices = append(choices, "ALTER TABLE "+table+" DROP PRIMARY KEY, ADD PRIMARY KEY (key2, key1)")
	}
	if p.random.IntN(3) > 0 {
		p.try(choices[p.random.IntN(len(choices))])
	} else if !p.try("ALTER TABLE " + table + " DROP spare") {
		p.try("ALTER TABLE " + table + " ADD spare INT FIRST")
	}
}

func (p *pair) subscribe(server *rig.Server) {
	var err error
	p.client, err = server.Subscribe(p.name, "")
	check(p.t, err)
}

func (p *pair) poll() {
	batch, err := p.client.Get(1000, rig.NoWait)
	if check(p.t, err); batch.ID == rig.EmptyBatch {
		return
	}
	for _, e := range batch.Entries {
		p.apply(e)
	}
	check(p.t, p.client.Ack(batch.ID))
}

func (p *pair) apply(e rig.Entry) {
	at := positionOf(e)
	swapsBefore, known := slices.BinarySearchFunc(p.swaps, at, mysql.Position.Compare)
	rows := p.rows[(swapsBefore+max(slices.Index(p.tables[:], tableOf(e)), 0))%2]
	switch kind := e.Change.GetEventType(); {
	case kind == canalpb.EventType_RENAME && !known:
		p.swaps = append(p.swaps, at)
	case kind == canalpb.EventType_TRUNCATE:
		clear(rows)
	case kind == canalpb.EventType_ERASE:
		p.ended = true
	}
	for _, change := range e.Change.GetRowDatas() {
		if e.IsSnapshot() {
			p.snapshotRows++
		}
		if change.BeforeColumns != nil {
			delete(rows, p.keyOf(change.BeforeColumns))
		}
		if change.AfterColumns != nil {
			rows[p.keyOf(change.AfterColumns)] = withoutSpare(streamedRow(change.AfterColumns))
		}
	}
}

func (p *pair) keyOf(image []*canalpb.Column) (key string) {
	for _, c := range image {
		if strings.HasPrefix(c.GetName(), "key") || p.shape == keyless && c.GetName() != "spare" {
			key += fmt.Sprintf("%q %t,", c.GetValue(), c.GetIsNull())
		}
	}
	return key
}

func withoutSpare(r row) row {
	if strings.HasPrefix(string(r), "spare ") {
		return r[strings.IndexByte(string(r), '\n')+1:]
	}
	return r
}

// compare drops a table, to know when the stream is complete.
func (p *pair) compare(selected tables) {
	p.query(fmt.Sprint("DROP TABLE ", p.tables[0]))
	for deadline := time.Now().Add(patience); !p.ended; time.Sleep(time.Millisecond) {
		if p.poll(); time.Now().After(deadline) {
			p.t.Fatalf("the stream of %s has stopped", p.name)
		}
	}
	for i, name := range p.tables {
		var want []row
		for _, r := range selected[name] {
			want = append(want, withoutSpare(r))
		}
		slices.Sort(want)
		got := slices.Sorted(maps.Values(p.rows[(i+len(p.swaps))%2]))
		if p.shape == keyless {
			want, got = slices.Compact(want), slices.Compact(got)
		}
		if !slices.Equal(want, got) {
			p.t.Errorf("%s (%s) differs (-database +stream):\n%s", name, p.shape, cmp.Diff(want, got))
		}
	}
}
