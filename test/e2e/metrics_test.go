package e2e

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	canalpb "github.com/canal-server/canal-server/proto"
	"github.com/canal-server/canal-server/test/rig"
)

// canalsMetrics is a recording of Canal's metrics page, which is not ours to include.
const canalsMetrics = "../../../shared/reference/metrics.txt"

// A metricsPage is text in Prometheus's format.
type metricsPage struct {
	t    *testing.T
	text string
}

func scrape(t *testing.T, server *rig.Server) metricsPage {
	t.Helper()
	ok, text := server.Fetch("/metrics")
	if !ok {
		t.Fatal(text)
	}
	return metricsPage{t, text}
}

// named returns the lines of a metric that hold all the given labels.
func (p metricsPage) named(name string, labels ...string) (lines []string) {
	for _, line := range regexp.MustCompile(`(?m)^`+name+`[{ ].*`).FindAllString(p.text, -1) {
		if !slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(line, label) }) {
			lines = append(lines, line)
		}
	}
	return lines
}

// of returns the value of the one series that has a name and labels.
func (p metricsPage) of(name string, labels ...string) float64 {
	p.t.Helper()
	lines := p.named(name, labels...)
	if len(lines) != 1 {
		p.t.Fatalf("%s%s has the series %q, want one", name, labels, lines)
	}
	value, err := strconv.ParseFloat(lines[0][strings.LastIndexByte(lines[0], ' ')+1:], 64)
	must(p.t, err)
	return value
}

// shapes gives the type and the labels of each metric.
func (p metricsPage) shapes() map[string]string {
	shapes := map[string]string{}
	for _, metric := range regexp.MustCompile(`(?m)^# TYPE (\S+) (\S+)\n(.*)`).FindAllStringSubmatch(p.text, -1) {
		labels := regexp.MustCompile(`\w+="`).FindAllString(metric[3], -1)
		shapes[metric[1]] = metric[2] + " " + strings.Join(slices.Sorted(slices.Values(labels)), "")
	}
	return shapes
}

func awaitTransactions(t *testing.T, server *rig.Server, n float64) {
	t.Helper()
	eventually(t, fmt.Sprint(n, " transactions are read"), func() bool { return scrape(t, server).of("canal_instance_transactions") == n })
}

// busyServer has had one request of each outcome.
func busyServer(t *testing.T) *rig.Server {
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db))
	client := subscribe(t, server, "")
	insert(t, db, "t", 1)
	drain(t, client, 1)
	expectNothing(t, client)
	client.Destination = "unknown"
	mustMention(t, fmt.Sprint(client.Subscribe("")), "error 400")
	eventually(t, "the error is counted", func() bool { return len(scrape(t, server).named("canal_instance_client_request_error")) > 0 })
	return server
}

func TestMetricsHaveCanalsShapes(t *testing.T) {
	t.Parallel()
	recorded, err := os.ReadFile(canalsMetrics)
	if os.IsNotExist(err) {
		t.Skipf("there is no recording of Canal's metrics: %v", err)
	}
	must(t, err)
	want, got := metricsPage{t, string(recorded)}.shapes(), scrape(t, busyServer(t)).shapes()
	maps.DeleteFunc(want, func(name, _ string) bool { return strings.HasPrefix(name, "jvm_") })
	maps.DeleteFunc(got, func(name, _ string) bool { return want[name] == "" && !strings.HasPrefix(name, "canal_instance") })
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("metrics (-Canal's +ours):\n%s", diff)
	}
}

func TestTheManualListsEveryMetric(t *testing.T) {
	t.Parallel()
	manual, page := readFile(t, "../../docs/monitoring.md"), scrape(t, busyServer(t))
	for name := range page.shapes() {
		if strings.HasPrefix(name, "canal_") && !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("the manual lacks %s", name)
		}
	}
	// Canal's dashboard selects by these values.
	for _, series := range [][]string{
		{"canal_instance_received_binlog_bytes", `parser="0"`},
		{"canal_instance_publish_blocking_time", `parser="0"`},
		{"canal_instance_client_packets", `packetType="GET"`},
		{"canal_instance_client_packets", `packetType="CLIENTACK"`},
	} {
		page.of(series[0], series[1], `destination="example"`)
	}
}

func TestMetricsFollowAConsumer(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db))
	client := subscribe(t, server, "")
	settles := func(want map[string]float64) (page metricsPage) {
		t.Helper()
		eventually(t, fmt.Sprint("the metrics are ", want), func() bool {
			page = scrape(t, server)
			return !slices.ContainsFunc(slices.Collect(maps.Keys(want)), func(name string) bool { return page.of("canal_"+name) != want[name] })
		})
		return page
	}
	held := func(page metricsPage, unit string) float64 {
		return page.of("canal_instance_store_produce_"+unit) - page.of("canal_instance_store_consume_"+unit)
	}

	must(t, db.Exec("INSERT INTO shop.t VALUES (1), (2), (3); INSERT INTO shop.u VALUES (1)"))
	eventually(t, "the lag grows", func() bool { return scrape(t, server).of("canal_lag_seconds") >= 2 })
	page := settles(map[string]float64{"instance_transactions": 2, "instance_get_rows": 0, "instance_traffic_delay": 0, "instance_subscriptions": 1})
	if held(page, "seq") < 6 || held(page, "mem") == 0 || page.of("canal_instance_get_delay") < 2000 || page.of("canal_instance_received_binlog_bytes") < 500 {
		t.Errorf("before any get:\n%s", page.text)
	}

	_, err := client.Get(1000, rig.NoWait)
	must(t, errors.Join(err, client.Rollback(0)))
	batch, err := client.Get(1000, rig.NoWait)
	must(t, err)
	page = settles(map[string]float64{"instance_put_rows": 4, "instance_get_rows": 8, "instance_ack_rows": 0, "instance_get_delay": 0})
	if page.of("canal_instance_ack_delay") < 2000 {
		t.Errorf("before the ack:\n%s", page.text)
	}

	must(t, errors.Join(client.Ack(batch.ID), client.Ack(rig.EmptyBatch)))
	expectNothing(t, client)
	for kind := range canalpb.PacketType(3) {
		must(t, client.Send(100+kind, new(canalpb.Ack)))
		mustMention(t, fmt.Sprint(client.Expect(canalpb.PacketType_ACK, new(canalpb.Ack))), "NOT supported")
	}
	eventually(t, "the errors are counted", func() bool {
		return scrape(t, server).named("canal_instance_client_request_error", `errorCode="400"} 3`) != nil
	})
	page = settles(map[string]float64{"instance_ack_rows": 4, "instance_ack_delay": 0, "lag_seconds": 0, "instance_client_empty_batches": 1})
	if held(page, "seq") != 0 || held(page, "mem") != 0 {
		t.Errorf("after the ack:\n%s", page.text)
	}
	for kind, want := range map[string]float64{"SUBSCRIPTION": 1, "GET": 2, "CLIENTACK": 1, "CLIENTROLLBACK": 2, "UNKNOWN": 3} {
		if got := page.of("canal_instance_client_packets", `packetType="`+kind+`"`); got != want {
			t.Errorf("%v %s packets, want %v", got, kind, want)
		}
	}
}

func TestMetricsShowAFullBuffer(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db, "canal.instance.memory.buffer.size=1", "canal.instance.memory.buffer.memunit=1"))
	insert(t, db, "t", 1)
	awaitTransactions(t, server, 1)
	insert(t, db, "t", 2)
	eventually(t, "reading is blocked and behind", func() bool {
		page := scrape(t, server)
		return page.of("canal_instance_sink_blocking_time") > 100 && page.of("canal_instance_traffic_delay") >= 1000
	})
}

// expectState checks a destination's state metric, and that only an open one has Canal's series.
func expectState(t *testing.T, server *rig.Server, destination, state string, open bool) {
	t.Helper()
	page, label := scrape(t, server), `destination="`+destination+`"`
	if set := page.named("canal_state", label, "} 1"); len(set) != 1 || !strings.Contains(set[0], `state="`+state+`"`) {
		t.Errorf("the state of %s is %q, want %s", destination, set, state)
	}
	if has := page.named("canal_instance", label); len(has) > 0 != open {
		t.Errorf("%s has the series %q", destination, has)
	}
}

func expectPage(t *testing.T, server *rig.Server, path string, wantOK bool, parts ...string) {
	t.Helper()
	ok, body := server.Fetch(path)
	if mustMention(t, body, parts...); ok != wantOK {
		t.Errorf("%s is OK: %t, with %s", path, ok, body)
	}
}

func TestAHaltShowsInHealthAndMetrics(t *testing.T) {
	t.Parallel()
	db := shop(t)
	opts := rig.Example(db)
	opts.Destinations = append(opts.Destinations, rig.Destination{Name: "purged", Source: db.Addr, Settings: startAt(position{"mysql-bin.000099", 4})})
	server := rig.ForTest(t, opts)
	expectState(t, server, "example", "streaming", true)
	expectState(t, server, "purged", "halted", true)
	if at := scrape(t, server).of("canal_last_error_timestamp_seconds", `destination="purged"`, "mysql-bin.000099"); time.Since(time.Unix(int64(at), 0)).Abs() > time.Minute {
		t.Errorf("the error's time is %v", at)
	}
	expectPage(t, server, "/healthz", false, `"healthy": false`, `"halted"`, "mysql-bin.000099")
	expectPage(t, server, "/readyz", true, "ready")

	must(t, errors.Join(server.Stop(), os.WriteFile(metaPath(server), []byte("{"), 0o600), server.Start()))
	awaitLog(t, server, "meta.dat cannot be read")
	expectState(t, server, "example", "halted", true)
}

func TestAStandbyIsHealthy(t *testing.T) {
	t.Parallel()
	e, db := newEnsemble(t), shop(t)
	active, standby := e.join(rig.Example(db)), e.join(rig.Example(db))
	expectState(t, active, "example", "streaming", true)
	expectState(t, standby, "example", "standby", false)
	expectPage(t, standby, "/healthz", true, `"standby"`)
	expectPage(t, standby, "/readyz", true, "ready")
}
