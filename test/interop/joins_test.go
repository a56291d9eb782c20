//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/canal-server/canal-server/test/kafkad"
	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

// TestJoins needs MySQL 8, where a session can choose the time of its commits.
func TestJoins(t *testing.T) {
	broker := kafkad.ForTest(t, kafkad.Options{Settings: []string{"group.initial.rebalance.delay.ms=0"}})
	p := pipeline{mysqld.ForTest(t, mysqld.Options{Version: mysqld.MySQL80}), broker}
	t.Run("kafka streams", p.testEqualsKafkaStreams)
	t.Run("exported to flink", p.testExportRunsOnFlink)
}

// A clause is one JOIN. Times are in seconds. Its table's k must equal the column on, of an earlier table.
type clause struct {
	table                string
	left                 bool
	before, after, grace int
	on                   string
}

const (
	inner, left = false, true
	noGrace     = -1
)

// A joinCase joins further tables to a. The tables differ in how late their rows may be.
type joinCase struct {
	clauses []clause
	// relax leaves out what Kafka Streams does not fix. If it is nil, the results must be equal, and in the same order.
	relax func([]result) []result
}

// Kafka Streams pads a waiting row some time after its grace ends, and we do just then. So such a row has no fixed place,
// and whether it is padded at all is fixed only if no match comes after its grace.
var joinCases = []joinCase{
	{[]clause{{"b", inner, 5, 5, noGrace, "a.k"}}, nil},
	{[]clause{{"b", inner, 2, 7, noGrace, "a.k"}}, nil},
	{[]clause{{"b", inner, 4, 4, 3, "a.k"}}, nil},
	{[]clause{{"b", inner, 6, 1, 0, "a.k"}}, nil},
	{[]clause{{"b", left, 3, 3, noGrace, "a.k"}}, nil},
	{[]clause{{"b", left, 7, 2, noGrace, "a.k"}}, nil},
	{[]clause{{"ordered", left, 3, 3, 0, "a.k"}}, paddedLast},
	{[]clause{{"timely", left, 2, 6, 4, "a.k"}}, paddedLast},
	{[]clause{{"timely", left, 6, 1, 9, "a.k"}}, paddedLast},
	{[]clause{{"b", left, 4, 4, 2, "a.k"}}, paddedOnlyIfNeverMatched},
	{[]clause{{"b", inner, 5, 5, 2, "a.k"}, {"c", inner, 3, 8, 1, "b.j"}}, nil},
	{[]clause{{"b", left, 4, 2, noGrace, "a.k"}, {"c", left, 3, 3, noGrace, "b.j"}}, nil},
	{[]clause{{"b", left, 3, 3, noGrace, "a.k"}, {"timely", left, 2, 3, 4, "b.j"}}, paddedLast},
	{[]clause{{"timely", left, 3, 3, 4, "a.k"}, {"ordered", inner, 5, 5, noGrace, "a.j"}}, paddedLast},
}

// A result has the id of each table's row, which is empty where that is padding.
type result struct {
	IDs  []string
	Time int64
}

func (r result) padded() bool { return slices.Contains(r.IDs, "") }

func paddedLast(results []result) []result {
	padded := slices.DeleteFunc(slices.Clone(results), func(r result) bool { return !r.padded() })
	slices.SortFunc(padded, func(a, b result) int { return slices.Compare(a.IDs, b.IDs) })
	return append(slices.DeleteFunc(results, result.padded), padded...)
}

func paddedOnlyIfNeverMatched(results []result) []result {
	matched := map[string]bool{}
	for _, r := range results {
		matched[r.IDs[0]] = matched[r.IDs[0]] || !r.padded()
	}
	return paddedLast(slices.DeleteFunc(results, func(r result) bool { return r.padded() && matched[r.IDs[0]] }))
}

func (c joinCase) statement(name string) string {
	items, from := "a.id AS id0", "a"
	for i, j := range c.clauses {
		items += fmt.Sprintf(", %s.id AS id%d", j.table, i+1)
		from += fmt.Sprintf(" %s JOIN %s WITHIN (%d SECONDS, %d SECONDS)", map[bool]string{inner: "INNER", left: "LEFT"}[j.left], j.table, j.before, j.after)
		if j.grace != noGrace {
			from += fmt.Sprintf(" GRACE PERIOD %d SECONDS", j.grace)
		}
		from += fmt.Sprintf(" ON %s = %s.k", j.on, j.table)
	}
	return fmt.Sprintf("CREATE STREAM %s AS SELECT %s FROM %s;", name, items, from)
}

// argument is for StreamsJoins.java.
func (c joinCase) argument(name string) string {
	words, cells := []string{name, "a"}, []string{"a", "a.id", "a.k", "a.j"}
	for _, j := range c.clauses {
		words = append(words, fmt.Sprintf("%s,%t,%d,%d,%d,%d", j.table, j.left, j.before*1000, j.after*1000, j.grace*1000, slices.Index(cells, j.on)))
		cells = append(cells, j.table, j.table+".id", j.table+".k", j.table+".j")
	}
	return strings.Join(words, " ")
}

var joinedTables = []string{"a", "b", "timely", "ordered", "c"}

// An arrival is a row. Its keys are empty for NULL.
type arrival struct {
	table, k, j string
	time        time.Time
}

// randomArrivals keeps to whole seconds, or a millisecond beside them, so that many rows fall on an edge.
// The last rows, one for each table, match only each other and end every window.
func randomArrivals(seed uint64, count int) (rows []arrival) {
	random := rand.New(rand.NewPCG(seed, seed))
	key := func() string { return []string{"", "1", "2", "3", "4"}[random.IntN(5)] }
	seconds := func(most int) time.Duration {
		return max(time.Duration(random.IntN(most+1))*time.Second+time.Duration(random.IntN(7)/3-1)*time.Duration(random.IntN(2))*time.Millisecond, 0)
	}
	now := time.Now().Add(-72 * time.Hour).Truncate(time.Second) // the broker would delete much older records
	for range count {
		now = now.Add(time.Duration(random.IntN(5)/3) * time.Second)
		row := arrival{joinedTables[random.IntN(len(joinedTables))], key(), key(), now}
		switch lateness := random.IntN(5); {
		case row.table == "timely":
			row.time = now.Add(-min(seconds(4), 4*time.Second))
		case row.table == "ordered" || lateness < 2:
		case lateness < 4:
			row.time = now.Add(-seconds(15))
		default: // about where the default grace ends
			row.time = now.Add(-24*time.Hour + 8*time.Second - seconds(14))
		}
		rows = append(rows, row)
	}
	for _, table := range joinedTables {
		rows = append(rows, arrival{table, "0", "0", now.Add(48 * time.Hour)})
	}
	return rows
}

func (p pipeline) testEqualsKafkaStreams(t *testing.T) {
	command := javaCommand(t, "StreamsJoins.java", "org.apache.kafka:kafka-streams:"+kafkad.Version)
	rows := randomArrivals(1, 4000)
	var names, statements, arguments []string
	for i, c := range joinCases {
		names = append(names, fmt.Sprint("JOIN", i))
		statements, arguments = append(statements, c.statement(names[i])), append(arguments, c.argument(names[i]))
	}
	p.writeArrivals(t, "arrivals", rows)
	streams := start(t, command, append([]string{p.broker.Addr, t.TempDir(), "arrivals"}, arguments...)...)
	got := p.joinArrivals(t, statements, rows)
	must(t, streams.process.Wait())

	want := map[string][]result{}
	for _, report := range streams.reports() {
		var name, row string
		var r result
		_, err := fmt.Sscan(report, &name, &r.Time, &row)
		must(t, err)
		for cells := range slices.Chunk(strings.Split(row, ","), 4) {
			r.IDs = append(r.IDs, cells[1])
		}
		want[name] = append(want[name], r)
	}
	for i, c := range joinCases {
		ours, theirs := got[names[i]], want[names[i]]
		if c.relax != nil {
			ours, theirs = c.relax(ours), c.relax(theirs)
		}
		t.Logf("%d results of %s", len(theirs), statements[i])
		if diff := cmp.Diff(theirs, ours); diff != "" || len(theirs) < 100 {
			t.Errorf("%s (-Kafka Streams +ours):\n%.1000s", statements[i], diff)
		}
	}
}

func (p pipeline) writeArrivals(t *testing.T, topic string, rows []arrival) {
	client, err := kgo.NewClient(kgo.SeedBrokers(p.broker.Addr), kgo.DefaultProduceTopic(topic), kgo.MetadataMinAge(20*time.Millisecond))
	must(t, err)
	defer client.Close()
	_, err = kadm.NewClient(client).CreateTopic(t.Context(), 1, 1, nil, topic)
	must(t, err)
	var records []*kgo.Record
	for id, row := range rows {
		record := &kgo.Record{Value: fmt.Appendf(nil, "%s,%d,%s,%s", row.table, id, row.k, row.j), Timestamp: row.time}
		if records = append(records, record); row.k != "" {
			record.Key = []byte(row.k)
		}
	}
	must(t, client.ProduceSync(t.Context(), append(records, kgo.KeyStringRecord("end", "end"))...).FirstErr())
}

// joinArrivals returns our results, by stream.
func (p pipeline) joinArrivals(t *testing.T, statements []string, rows []arrival) map[string][]result {
	script := []string{"CREATE DATABASE arrivals", "USE arrivals"}
	for _, table := range joinedTables {
		script = append(script, "CREATE TABLE "+table+" (id INT, k INT, j INT)")
	}
	must(t, p.db.Exec(strings.Join(script, ";\n")))
	rig.ForTest(t, rig.Options{Destinations: []rig.Destination{
		p.destination("arrivals_joined", "canal.mq.recordTime=commit", "canal.instance.joins="+strings.Join(statements, " ")),
	}})
	script = []string{"USE arrivals"}
	for id, row := range rows {
		script = append(script, committedAt(row.time, fmt.Sprintf("INSERT INTO %s VALUES (%d, NULLIF('%s', ''), NULLIF('%s', ''))", row.table, id, row.k, row.j)))
	}
	must(t, p.db.Exec(strings.Join(script, ";\n")))

	results, ended := map[string][]result{}, 0
	must(t, p.read(t, "JOIN.*").Drain(func(record *kgo.Record) {
		var message struct {
			Table string
			Data  []map[string]string
		}
		must(t, json.Unmarshal(record.Value, &message))
		for _, row := range message.Data {
			r := result{Time: record.Timestamp.UnixMilli()}
			for i := range len(row) {
				r.IDs = append(r.IDs, row[fmt.Sprint("ID", i)])
			}
			if results[message.Table] = append(results[message.Table], r); r.IDs[0] == strconv.Itoa(len(rows)-len(joinedTables)) && !r.padded() {
				ended++
			}
		}
	}, func() bool { return ended == len(statements) }))
	return results
}

func committedAt(moment time.Time, statement string) string {
	return fmt.Sprintf("SET original_commit_timestamp = %d; %s", moment.UnixMicro(), statement)
}
