package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

const scenarioDir = "testdata/scenarios"

// recordedOn maps the "server" line of a scenario's settings to its series.
var recordedOn = map[string]mysqld.Version{
	"5.7.20": mysqld.MySQL57, "8.0.33": mysqld.MySQL80, "8.4.2": mysqld.MySQL84, "9.6.0": mysqld.MySQL9, "mariadb": mysqld.MariaDB,
}

// A scenario is SQL with the settings under which Canal's output for it was recorded.
type scenario struct {
	name     string
	release  string
	flags    []string
	settings []string
}

func TestScenarios(t *testing.T) {
	dirs, err := os.ReadDir(scenarioDir)
	must(t, err)
	for _, dir := range dirs {
		t.Run(dir.Name(), func(t *testing.T) {
			s := loadScenario(t, dir.Name())
			if version := recordedOn[s.release]; !slices.Contains(mysqld.Versions(), version) {
				t.Skipf("recorded on %s: run make interop, or set CANAL_TEST_SERVER=%[1]s", version)
			}
			t.Parallel()
			s.run(t)
		})
	}
}

func loadScenario(t *testing.T, name string) scenario {
	s := scenario{name: name}
	for line := range strings.Lines(s.file(t, "settings")) {
		line = strings.TrimSpace(line)
		switch key, value, _ := strings.Cut(line, "="); key {
		case "server":
			s.release = value
		case "mysqld":
			s.flags = strings.Fields(value)
		default:
			s.settings = append(s.settings, line)
		}
	}
	if recordedOn[s.release] == "" {
		t.Fatalf("unknown server %q in settings", s.release)
	}
	return s
}

// file is empty if the scenario has none of that name.
func (s scenario) file(t *testing.T, name string) string {
	content, err := os.ReadFile(filepath.Join(scenarioDir, s.name, name))
	if !os.IsNotExist(err) {
		must(t, err)
	}
	return string(content)
}

func (s scenario) run(t *testing.T) {
	db := database(t, mysqld.Options{Version: recordedOn[s.release], Flags: s.flags})
	must(t, db.Exec(s.file(t, "setup.sql")))
	if !slices.Contains(s.settings, "canal.instance.gtidon=true") {
		must(t, db.ResetBinlog()) // as in the recording, where only GTID scenarios logged their set-up
	}
	options, kafka := rig.Example(db, s.settings...), newKafka(t)
	options.Destinations = append(options.Destinations, rig.Destination{Name: "flat", Source: db.Addr, Settings: kafka.settings(s.settings...)})
	server := rig.ForTest(t, options)
	client := subscribe(t, server, "")

	source := newOracle(t, db)
	source.exec(s.file(t, "input.sql"))
	want, halt := s.expected(t, source.variable("server_uuid"))
	var got []rig.Entry
	if halt == nil {
		got = collectAll(t, db, client)
	} else {
		got = collectUntilHalt(t, server, client, halt, len(want))
	}
	s.checkFlat(t, kafka.published, got, halt != nil)
	source.compare(want, got, s.sameLayout(source))
}

// sameLayout reports whether each event lies at the offset that it had in the recording.
// The length of compressed events and of tagged GTIDs depends on the clock.
func (s scenario) sameLayout(source *oracle) bool {
	release, _, _ := strings.Cut(source.variable("version"), "-")
	return release == s.release && !strings.Contains(s.name, "compressed") && !strings.Contains(s.name, "tagged")
}

// collectAll proves that nothing more is coming by writing one more row and
// waiting for it. That row passes every scenario's filters.
func collectAll(t *testing.T, db *mysqld.Server, client *rig.Client) []rig.Entry {
	end := binlogEnd(t, db)
	must(t, db.Exec(`CREATE DATABASE IF NOT EXISTS shop;
		CREATE TABLE shop.orders_end (id INT PRIMARY KEY); INSERT INTO shop.orders_end VALUES (1)`))
	pastEnd := func(e rig.Entry) bool { return !positionOf(e).before(end) }
	entries, err := client.Collect(func(entries []rig.Entry) bool { return slices.ContainsFunc(entries, pastEnd) })
	if err != nil {
		t.Errorf("waiting for the end of the input: %v", err)
		return entries
	}
	return entries[:slices.IndexFunc(entries, pastEnd)]
}

func collectUntilHalt(t *testing.T, server *rig.Server, client *rig.Client, cause *regexp.Regexp, n int) []rig.Entry {
	entries, err := client.Collect(func(entries []rig.Entry) bool { return len(entries) >= n })
	if err != nil {
		t.Errorf("waiting for what came before the halt: %v", err)
	}
	must(t, server.AwaitLog(cause))
	more, err := client.Get(1000, 200*time.Millisecond)
	must(t, err)
	return append(entries, more.Entries...)
}
