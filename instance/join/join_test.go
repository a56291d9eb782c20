package join

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/canal-server/canal-server/instance/join/ksql"
	"github.com/canal-server/canal-server/instance/join/window"
	"github.com/canal-server/canal-server/internal/change"
)

// catalog has tables of the schema "s", each as a list of columns. Those called "name" are text, and all others integers.
type catalog map[string]string

var tables = catalog{"a": "k name", "b": "k name", "c": "k name", "employee": "id dept_id name", "salary": "id emp_id money", "dept": "id name"}

func (c catalog) Tables() (names []change.TableName, _ error) {
	for name := range c {
		names = append(names, change.TableName{Schema: "s", Table: name})
	}
	return names, nil
}

func (c catalog) Columns(table change.TableName) (columns []change.Column, _ error) {
	for name := range strings.FieldsSeq(c[table.Table]) {
		column := change.Column{Name: name, Type: "int", Declared: "int"}
		if name == "name" {
			column = change.Column{Name: name, Type: "varchar", Declared: "varchar(20)", Charset: "utf8mb4"}
		}
		column.PrepareForQuery(name)
		columns = append(columns, column)
	}
	return columns, nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// An arrival is a row of a, b or c. Its key is empty for NULL.
type arrival struct {
	table, key, name string
	second           int64
}

func (a arrival) event() *change.Event {
	table := must(change.NewTable("s", a.table, must(tables.Columns(change.TableName{Table: a.table})), time.UTC))
	values := [][]byte{[]byte(a.key), []byte(a.name)}
	if a.key == "" {
		values[0] = nil
	}
	return &change.Event{Kind: change.Insert, Table: table, Committed: a.second * 1000, Rows: must(table.AppendQueried(table.AppendInsertHead(nil), values))}
}

type run struct {
	*Joins
	options Options
	saved   *change.JoinProgress
}

func start(tb testing.TB, statements string) *run {
	r := &run{options: Options{Streams: must(ksql.Parse(statements)), Catalog: tables, Zone: time.UTC, Dir: tb.TempDir()}}
	r.options.Saved = func() *change.JoinProgress { return r.saved }
	r.options.Readable = func(change.TableName, string) (bool, error) { return true, nil }
	r.Joins = must(Open(nil, r.options))
	tb.Cleanup(func() { r.Close() })
	return r
}

// add returns each result as its values and its second.
func (r *run) add(a arrival) (results []string) {
	must(0, r.Add(a.event(), func(ev *change.Event, count int) error {
		var rows change.RowReader
		for rows.Open(ev); rows.Next(); {
			var values []string
			for i := range ev.Table.Columns {
				if values = append(values, "-"); !rows.After.IsNull(i) {
					values[i] = string(must(rows.After.AppendText(nil, i)))
				}
			}
			results = append(results, fmt.Sprint(strings.Join(values, ","), "@", ev.Time))
		}
		if rows.Count != count {
			panic(fmt.Sprint(rows.Count, " rows are given as ", count))
		}
		return rows.Close()
	}))
	return results
}

func TestExamples(t *testing.T) {
	const two, three = "a.name, b.name FROM a ", "a.name, b.name, c.name FROM a LEFT JOIN b WITHIN 10 SECONDS ON a.k = b.k LEFT JOIN c WITHIN 10 SECONDS ON c.k = a.k"
	const on = " ON a.k = b.k"
	for _, c := range []struct{ query, arrivals, want string }{
		{two + "JOIN b WITHIN 10 SECONDS" + on, "a,1,A,0 b,1,x,10 b,1,y,11 b,2,z,11 a,1,B,20", "A,x@10 B,x@20 B,y@20"},
		{two + "JOIN b WITHIN (1 SECOND, 5 SECONDS)" + on, "b,1,x,8 b,1,y,9 a,1,A,10 b,1,z,15 b,1,w,16", "A,y@10 A,z@15"},
		{two + "JOIN b WITHIN 1 SECOND" + on, "a,,A,0 b,,x,0", ""},
		{two + "LEFT JOIN b WITHIN 10 SECONDS" + on, "a,1,A,0 b,1,x,4 a,1,B,30 a,,C,30", "A,-@0 A,x@4 B,-@30 C,-@30"},
		{two + "LEFT JOIN b WITHIN 10 SECONDS GRACE PERIOD 0 SECONDS" + on, "a,1,A,0 b,1,x,4 a,1,B,30 b,2,y,40", "A,x@4"},
		{two + "LEFT JOIN b WITHIN 10 SECONDS GRACE PERIOD 0 SECONDS" + on, "a,1,B,30 b,2,y,41 a,3,C,5", "B,-@30 C,-@5"},
		{two + "JOIN b WITHIN 10 SECONDS GRACE PERIOD 0 SECONDS" + on, "a,9,A,100 a,1,B,70 b,1,x,70", ""},
		{two + "LEFT JOIN b WITHIN 10 SECONDS GRACE PERIOD 5 SECONDS" + on, "a,1,A,0 b,,x,16 a,2,B,5", "A,-@0 B,-@5"},
		{two + "JOIN b WITHIN 10 SECONDS GRACE PERIOD 0 SECONDS" + on, "a,1,A,0 a,1,B,1 a,2,C,20 b,1,x,5", "B,x@5"},
		{two + "JOIN b WITHIN (0 SECONDS, 10 SECONDS) GRACE PERIOD 0 SECONDS" + on, "a,1,A,0 a,2,B,10 b,1,x,10", "A,x@10"},
		{three, "a,1,A,0 b,1,B,0 c,1,C,0", "A,-,-@0 A,B,-@0 A,-,C@0 A,B,C@0"},
		{three, "c,1,C,0 b,1,B,0 a,1,A,0", "A,B,C@0"},
		{"a.name, b.name FROM a JOIN a b WITHIN 1 HOUR" + on, "a,1,A,0 a,1,B,1", "A,A@0 B,A@1 A,B@1 B,B@1"},
	} {
		r := start(t, "CREATE STREAM j AS SELECT "+c.query)
		var got []string
		for text := range strings.FieldsSeq(c.arrivals) {
			parts := strings.Split(text, ",")
			got = append(got, r.add(arrival{parts[0], parts[1], parts[2], int64(must(time.ParseDuration(parts[3] + "s")).Seconds())})...)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s\n%s\ngot  %s\nwant %s", c.query, c.arrivals, got, c.want)
		}
	}
}

func TestNames(t *testing.T) {
	const pay = " FROM employee emp JOIN salary WITHIN 1 HOUR ON salary.emp_id = emp.id"
	for query, want := range map[string]string{
		"emp.name, emp.id, salary.money" + pay: "key EMP_ID NAME MONEY",
		"money, emp_id AS who" + pay:           "key WHO MONEY",
		"money" + pay:                          "MONEY",
		"salary.*, emp.id" + pay:               "key EMP_ID SALARY_ID SALARY_EMP_ID SALARY_MONEY",
		"emp.id, emp.name, emp.dept_id, salary.money, dept.name" + pay + " LEFT JOIN dept WITHIN 1 HOUR ON emp.dept_id = dept.id": "key DEPT_ID EMP_ID EMP_NAME MONEY DEPT_NAME",
		"id" + pay:             "several sources have a column ID",
		"emp.money" + pay:      "there is no column EMP.MONEY",
		"emp.id, emp_id" + pay: "two columns of the result are called EMP_ID",
		"* FROM a JOIN nope WITHIN 1 HOUR ON a.k = nope.k": "there is no table NOPE",
		"* FROM a JOIN b WITHIN 1 HOUR ON a.k = b.name":    "compares int with varchar(20)",
		"* FROM a JOIN b WITHIN 1 HOUR ON a.k = a.k":       "must compare a column of B",
	} {
		plan, err := NewPlan(must(ksql.Parse("CREATE STREAM j AS SELECT " + query))[0], tables)
		got := fmt.Sprint(err)
		if err == nil {
			got = map[bool]string{true: "key"}[plan.Keyed]
			for _, output := range plan.Outputs {
				got = strings.TrimSpace(got + " " + output.Name)
			}
		}
		if got != want && (err == nil || !strings.Contains(got, want)) {
			t.Errorf("%s\ngot  %s\nwant %s", query, got, want)
		}
	}
}

func randomArrivals(random *rand.Rand, count int) (arrivals []arrival) {
	second := int64(100)
	for i := range count {
		second += random.Int64N(8)
		key := []string{"", "1", "2", "3", "4"}[random.IntN(5)]
		arrivals = append(arrivals, arrival{string(rune('a' + random.IntN(3))), key, fmt.Sprint(i), second - random.Int64N(5)})
	}
	return arrivals
}

func TestLeftJoinWithGraceEqualsNestedLoops(t *testing.T) {
	arrivals := append(randomArrivals(rand.New(rand.NewPCG(1, 1)), 600), arrival{"b", "9", "end", 1 << 30})
	r := start(t, "CREATE STREAM j AS SELECT a.name, b.name FROM a LEFT JOIN b WITHIN (20 SECONDS, 30 SECONDS) GRACE PERIOD 5 SECONDS ON a.k = b.k")
	var got, want []string
	for _, a := range arrivals {
		got = append(got, r.add(a)...)
		before := len(want)
		for _, b := range arrivals {
			if a.table == "a" && b.table == "b" && a.key != "" && a.key == b.key && b.second >= a.second-20 && b.second <= a.second+30 {
				want = append(want, fmt.Sprint(a.name, ",", b.name, "@", max(a.second, b.second)))
			}
		}
		if a.table == "a" && len(want) == before {
			want = append(want, fmt.Sprint(a.name, ",-@", a.second))
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" || len(want) < 200 {
		t.Errorf("%d results (-want +got):\n%s", len(want), diff)
	}
}

func TestGoingBackGivesTheSameResults(t *testing.T) {
	const statement = `CREATE STREAM j AS SELECT a.name, b.name, c.name FROM a
		LEFT JOIN b WITHIN 20 SECONDS GRACE PERIOD 3 SECONDS ON a.k = b.k LEFT JOIN c WITHIN 30 SECONDS GRACE PERIOD 0 SECONDS ON c.k = b.k`
	random := rand.New(rand.NewPCG(2, 2))
	arrivals, calm, upset := randomArrivals(random, 500), start(t, statement), start(t, statement)
	var want [][]string
	for _, a := range arrivals {
		want = append(want, calm.add(a))
	}
	progress, saved := map[int]*change.JoinProgress{}, 0
	for i := 0; i < len(arrivals); {
		if got := upset.add(arrivals[i]); !slices.Equal(got, want[i]) {
			t.Fatalf("row %d gave %q in place of %q", i, got, want[i])
		}
		if random.IntN(20) == 0 {
			must(0, upset.Rollback())
			continue
		}
		i++
		progress[i], upset.expired = upset.Commit(), time.Time{}
		must(0, upset.Sync())
		switch random.IntN(30) {
		case 0, 1, 2:
			saved += random.IntN(i - saved + 1)
			upset.saved = progress[saved]
		case 3:
			i = saved + random.IntN(i-saved+1)
			must(0, upset.Close())
			upset.Joins = must(Open(progress[i], upset.options))
		}
	}

	must(0, upset.Close())
	if _, err := Open(progress[1], upset.options); !change.IsHalt(err) {
		t.Errorf("going back to rows that have expired gave %v", err)
	}
	upset.Joins = must(Open(upset.saved, upset.options))
	var search window.Search
	defer search.Close()
	stored := upset.streams[0].steps[0].sides[left]
	must(0, search.Each(upset.store, stored.shelf, []byte("1"), 0, stored.newest-5*time.Minute.Milliseconds(), func(row window.Row) error {
		t.Errorf("a row of time %d is still stored at %d", row.Time, stored.newest)
		return nil
	}))
}

const pairs = "CREATE STREAM j AS SELECT a.name, b.name FROM a LEFT JOIN b WITHIN 10 SECONDS GRACE PERIOD 0 SECONDS ON a.k = b.k"

// commit makes each row a durable transaction, and returns the progress after the last.
func (r *run) commit(arrivals ...arrival) (progress *change.JoinProgress) {
	for _, a := range arrivals {
		r.add(a)
		progress = r.Commit()
		must(0, r.Sync())
	}
	return progress
}

// expectHalt opens the window beside the run, which must have been closed, and matches a row.
func (r *run) expectHalt(t *testing.T, from *change.JoinProgress, says string) {
	t.Helper()
	j, err := Open(from, r.options)
	if err == nil {
		err = j.Add(arrival{"b", "1", "x", 1}.event(), func(*change.Event, int) error { return nil })
		must(0, j.Close())
	}
	if !change.IsHalt(err) || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want a halt that says %q", err, says)
	}
	r.Joins = nil
}

func TestStoredRowsShowNoColumnThatIsNowHidden(t *testing.T) {
	r := start(t, pairs)
	progress := r.commit(arrival{"a", "1", "secret", 1})
	must(0, r.Close())
	r.options.Readable = func(table change.TableName, column string) (bool, error) {
		return table.Table != "a" || column != "name", nil
	}
	r.expectHalt(t, progress, "column name of s.a")
}

func TestAnOldCopyOfTheWindowHalts(t *testing.T) {
	r, old := start(t, pairs), t.TempDir()
	r.commit(arrival{"a", "2", "A", 1})
	must(0, window.Clone(r.options.Dir, old))
	progress := r.commit(arrival{"a", "1", "B", 1})
	must(0, r.Close())
	r.options.Dir = old
	r.expectHalt(t, progress, "rewind")
}

func TestADamagedWindowHalts(t *testing.T) {
	r := start(t, pairs)
	progress := r.commit(arrival{"a", "1", "to be damaged", 1})
	must(0, r.Close())
	must(0, must(Open(progress, r.options)).Close()) // which turns the log into a table
	for _, name := range must(filepath.Glob(filepath.Join(r.options.Dir, "*.sst"))) {
		must(0, os.WriteFile(name, bytes.ReplaceAll(must(os.ReadFile(name)), []byte("damaged"), []byte("DAMAGED")), 0o600))
	}
	r.expectHalt(t, progress, "rewind")
}

// Exactly-once goes on from the later of two cursors, and would pad a row again from the earlier.
func TestProgressIsLaterAfterARowThatIsNotStored(t *testing.T) {
	r := start(t, pairs)
	waiting, padded := r.commit(arrival{"a", "1", "A", 1}), r.commit(arrival{"b", "", "x", 100})
	if waiting.Later(padded) != padded || padded.Later(waiting) != padded {
		t.Errorf("%v is not later than %v", padded, waiting)
	}
}

func TestQueriedRowsAreHandedOverInWholePieces(t *testing.T) {
	r := start(t, pairs)
	for range 100 {
		r.add(arrival{"a", "1", strings.Repeat("n", 2000), 1})
	}
	pieces, puts := make([]change.Event, 50), 0
	for i := range pieces {
		pieces[i] = *arrival{"b", "1", "x", 1}.event()
		pieces[i].Resume = new(change.Checkpoint)
	}
	must(0, r.AddQueried(pieces, func(*change.Table) (bool, error) { return true, nil }, func(events []change.Event) error {
		if puts++; len(events) > 0 && events[len(events)-1].Resume == nil {
			t.Error("a piece was parted from its checkpoint")
		}
		return nil
	}))
	if puts < 3 {
		t.Errorf("10 MB were handed over in %d calls", puts)
	}
}

// BenchmarkJoin has keys in no order, and each right row matches a random earlier left one.
func BenchmarkJoin(b *testing.B) {
	r := start(b, "CREATE STREAM j AS SELECT a.k, a.name, b.name FROM a JOIN b WITHIN 1 HOUR ON a.k = b.k")
	const rows = 100
	random := rand.New(rand.NewPCG(3, 3))
	events := []*change.Event{arrival{table: "a"}.event(), arrival{table: "b"}.event()}
	for n := 0; b.Loop(); n++ {
		ev := events[n%2]
		ev.Rows = ev.Table.AppendInsertHead(ev.Rows[:0])
		for i := range rows {
			number := n/2*rows + i
			if n%2 == 1 {
				number = random.IntN(number + 1)
			}
			key := strconv.AppendUint(nil, uint64(uint32(number)*2654435761>>1), 10)
			ev.Rows = must(ev.Table.AppendQueried(ev.Rows, [][]byte{key, []byte("a name of some size")}))
		}
		must(0, r.Add(ev, func(*change.Event, int) error { return nil }))
	}
	b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
}
