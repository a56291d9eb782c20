//go:build interop

package interop

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/canal-server/canal-server/test/kafkad"
	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
	"github.com/canal-server/canal-server/test/topics"
)

var kills = flag.Int("kills", 2, "how often TestKafkaCrashes kills each of the broker and the server")

// An update of every counter makes 12 MiB of messages.
const counters, padding = 6000, 2000

// TestKafkaCrashes kills while a large transaction is partly published, and while small ones go on.
func TestKafkaCrashes(t *testing.T) {
	p := newPipeline(t, kafkad.Options{Settings: []string{"num.partitions=4"}})
	must(t, p.db.Exec("CREATE TABLE shop.counters (id INT PRIMARY KEY, n INT, round INT, padding TEXT)"))
	file, offset, err := p.db.BinlogEnd()
	must(t, err)
	var options rig.Options
	audits := map[string]*audit{}
	for name, setting := range map[string]string{"at_least_once": "", "event_ids": "canal.mq.eventId=true", "exactly_once": "canal.mq.exactlyOnce=true"} {
		options.Destinations = append(options.Destinations, p.destination(name, append(rig.StartAt(file, offset), setting,
			"canal.instance.filter.regex=shop.counters", "canal.mq.partitionHash=.*:$pk$", "canal.mq.partitionsNum=4")...))
		audits[name] = &audit{t: t, name: name, reader: p.read(t, name), ids: map[[2]int]string{}}
	}
	server, exact := rig.ForTest(t, options), audits["exactly_once"]
	insert := "INSERT INTO shop.counters (id) VALUES (0)"
	for id := 1; id < counters; id++ {
		insert += fmt.Sprintf(",(%d)", id)
	}
	must(t, p.db.Exec(fmt.Sprintf("%s; UPDATE shop.counters SET n = 1, round = 0, padding = REPEAT('x', %d)", insert, padding)))

	ctx, stopWriting := context.WithCancel(t.Context())
	defer stopWriting()
	var writer errgroup.Group
	writer.Go(func() error { return countUp(ctx, p.db) })
	random := rand.New(rand.NewPCG(1, 1))
	for round := 1; round <= 2**kills; round++ {
		must(t, p.db.Exec(fmt.Sprint("UPDATE shop.counters SET n = n + 1, round = ", round)))
		exact.readUntil(func() bool { return exact.round == round })
		if time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond); round%2 == 0 {
			must(t, p.broker.Restart())
			exact.reader.ForceMetadataRefresh()
		} else {
			server.Kill()
			must(t, server.Start())
		}
	}
	stopWriting()
	must(t, writer.Wait())

	last := 2**kills + 1
	must(t, p.db.Exec(fmt.Sprint("UPDATE shop.counters SET n = n + 1, round = ", last)))
	source, err := p.db.Query("SELECT n FROM shop.counters ORDER BY id")
	must(t, err)
	for _, a := range audits {
		done := 0
		a.readUntil(func() bool {
			for done < counters && source[done][0] == strconv.Itoa(a.latest[done].n) {
				done++
			}
			return done == counters
		})
		t.Logf("%s: %d row changes, %d repeats; %d times a partition went on inside a large transaction on a new connection", a.name, a.changes, a.repeats, a.resumed)
	}
	if exact.repeats > 0 {
		t.Errorf("exactly-once repeated %d rows", exact.repeats)
	}
	awaitHealth(t, server, "")
}

func countUp(ctx context.Context, db *mysqld.Server) error {
	conn, err := db.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	const busyCounters = 50
	for i := 0; ctx.Err() == nil; i++ {
		if _, err := conn.Execute(fmt.Sprint("UPDATE shop.counters SET n = n + 1 WHERE id = ", i%busyCounters)); err != nil {
			return err
		}
		time.Sleep(time.Millisecond)
	}
	return nil
}

// An audit follows one topic. A counter may go back, which is a replay, but never skips a value.
type audit struct {
	t      *testing.T
	name   string
	reader *topics.Reader

	latest  [counters]struct{ n, highest, round int }
	ids     map[[2]int]string // event ids, by counter and value
	lastID  [4]string         // of the last row that was no repeat, by partition
	batches [4]struct{ id, round int }
	round   int

	changes, repeats, resumed int
}

func (a *audit) readUntil(done func() bool) {
	a.t.Helper()
	if err := a.reader.Drain(a.check, done); err != nil {
		a.t.Fatalf("%s, in round %d: %v", a.name, a.round, err)
	}
}

func (a *audit) check(record *kgo.Record) {
	var message struct {
		ID   int
		Data []struct {
			ID, N, Round int `json:",string"`
		}
	}
	must(a.t, json.Unmarshal(record.Value, &message))
	for _, row := range message.Data {
		counter, batch := &a.latest[row.ID], &a.batches[record.Partition]
		if row.N > counter.n+1 {
			a.t.Fatalf("%s: counter %d goes from %d to %d, at offset %d", a.name, row.ID, counter.n, row.N, record.Offset)
		}
		if row.Round > counter.round { // the row is part of a large transaction
			if row.Round == batch.round && message.ID < batch.id {
				a.resumed++
			}
			batch.id, batch.round = message.ID, row.Round
		}
		repeat := row.N < counter.highest
		if repeat {
			a.repeats++
		} else {
			a.changes++
		}
		if len(record.Headers) > 0 {
			a.checkID(record, [2]int{row.ID, row.N}, repeat)
		}
		counter.n, counter.highest, counter.round, a.round = row.N, max(counter.highest, row.N+1), row.Round, max(a.round, row.Round)
	}
}

// checkID holds ids to what a consumer needs to drop repeats: they rise, and a repeat keeps its own.
func (a *audit) checkID(record *kgo.Record, change [2]int, repeat bool) {
	id := string(record.Headers[0].Value)
	switch {
	case repeat && id != a.ids[change]:
		a.t.Fatalf("change %v had the id %s, and is repeated as %s", change, a.ids[change], id)
	case !repeat && id <= a.lastID[record.Partition]:
		a.t.Fatalf("the id %s follows %s", id, a.lastID[record.Partition])
	case !repeat:
		a.ids[change], a.lastID[record.Partition] = id, id
	}
}
