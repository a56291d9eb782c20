package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/canal-server/canal-server/test/child"
	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

func runBinary(t *testing.T, args ...string) (string, error) {
	binary, err := rig.Binary()
	must(t, err)
	output, err := exec.Command(binary, args...).CombinedOutput()
	return string(output), err
}

func filesUnder(t *testing.T, dir string) string {
	var names []string
	must(t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, strings.TrimPrefix(path, dir+"/"))
		}
		return err
	}))
	return strings.Join(names, " ")
}

func TestInitWritesTheShippedConf(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new", "conf")
	output, err := runBinary(t, "init", dir)
	must(t, err)
	mustMention(t, output, "canal-server check --conf "+dir)
	for _, name := range []string{"canal.properties", "example/instance.properties"} {
		if readFile(t, filepath.Join(dir, name)) != readFile(t, "../../conf/"+name) {
			t.Errorf("%s differs from the one in conf", name)
		}
	}
}

func TestInitOverwritesNothing(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"canal.properties", "canal.toml", "example/instance.properties", "example/instance.toml"} {
		dir := t.TempDir()
		placeFile(t, filepath.Join(dir, name), "mine")
		output, err := runBinary(t, "init", dir)
		mustMention(t, output, name+" exists")
		if err == nil || filesUnder(t, dir) != name || readFile(t, filepath.Join(dir, name)) != "mine" {
			t.Errorf("beside %s, init gave %v and left %s", name, err, filesUnder(t, dir))
		}
	}
}

func TestVersion(t *testing.T) {
	t.Parallel()
	output, err := runBinary(t, "version", "--json")
	must(t, err)
	var build struct{ Version, Go, Platform string }
	must(t, json.Unmarshal([]byte(output), &build))
	output, err = runBinary(t, "version")
	must(t, err)
	if want := fmt.Sprintf("canal-server %s %s %s/%s\n", build.Version, build.Go, runtime.GOOS, runtime.GOARCH); output != want || build.Version == "" {
		t.Errorf("got %q and %+v", output, build)
	}
}

func TestDashboardAndAlertsNameWhatIsServed(t *testing.T) {
	t.Parallel()
	server := busyServer(t)
	healthy := scrape(t, server)
	must(t, errors.Join(server.Stop(), os.WriteFile(metaPath(server), []byte("{"), 0o600), server.Start()))
	awaitLog(t, server, "meta.dat cannot be read")
	served := metricsPage{t, healthy.text + scrape(t, server).text} // the last error is there only after a fault

	for _, file := range []string{"grafana.json", "alerts.yml"} {
		text := strings.ReplaceAll(readFile(t, "../../deploy/monitoring/"+file), `\"`, `"`)
		names := regexp.MustCompile(`\b(?:canal|process|go)_\w+`).FindAllString(text, -1)
		if len(names) == 0 {
			t.Errorf("%s names no metric", file)
		}
		for _, name := range names {
			if served.named(name) == nil {
				t.Errorf("%s names %s, which is not served", file, name)
			}
		}
		for _, selector := range regexp.MustCompile(`state=~?"(.*?)"`).FindAllStringSubmatch(text, -1) {
			for state := range strings.SplitSeq(selector[1], "|") {
				if served.named("canal_state", `state="`+state+`"`) == nil {
					t.Errorf("%s names the state %s, which is not served", file, state)
				}
			}
		}
	}
	if !json.Valid([]byte(readFile(t, "../../deploy/monitoring/grafana.json"))) {
		t.Error("the dashboard is not JSON")
	}
}

func TestTheMetricsPortHidesARowsKey(t *testing.T) {
	t.Parallel()
	db, kafka := shop(t), newKafka(t)
	must(t, db.Exec("CREATE TABLE shop.big (id VARCHAR(20) PRIMARY KEY, v BLOB)"))
	_, err := kadm.NewClient(kafka.published.Client).CreateTopic(t.Context(), 1, 1, map[string]*string{"max.message.bytes": new("8000")}, "example")
	must(t, err)
	server := kafka.serve(t, db)
	hidden := func(message string, paths ...string) {
		t.Helper()
		awaitLog(t, server, "s3cret.*"+message)
		says(t, server, "s3cret.*"+message, "status")
		for _, path := range paths {
			_, body := server.Fetch(path)
			if mustMention(t, body, "with key [hidden], takes", message); strings.Contains(body, "s3cret") {
				t.Errorf("%s is:\n%s", path, body)
			}
		}
	}
	must(t, db.Exec("INSERT INTO shop.big VALUES ('s3cret', REPEAT('x', 9000))"))
	hidden("raise kafka.max.request.size", "/healthz", "/metrics")

	must(t, server.WriteDestination(kafka.destination(db, "canal.mq.deadLetterTopic=letters")))
	must(t, server.Restart())
	hidden("so it is left out", "/healthz")
}

// imageHome lays out a directory as the Dockerfile does /home/admin.
func imageHome(t *testing.T) string {
	home := t.TempDir()
	for to, from := range map[string]string{
		"app.sh": "deploy/docker/app.sh", "health.sh": "deploy/docker/health.sh",
		"canal-server/conf/canal.properties":            "deploy/docker/canal.properties",
		"canal-server/conf/example/instance.properties": "deploy/starter/example/instance.properties",
	} {
		mustMention(t, readFile(t, "../../deploy/docker/Dockerfile"), from)
		placeFile(t, filepath.Join(home, to), readFile(t, "../../"+from))
	}
	binary, err := rig.Binary()
	must(t, err)
	must(t, os.Mkdir(home+"/canal-server/bin", 0o755))
	must(t, os.Symlink(binary, home+"/canal-server/bin/canal-server"))
	return home
}

func imageScript(path string, env []string, args ...string) *exec.Cmd {
	cmd := exec.Command("bash", append([]string{path}, args...)...)
	cmd.Env = slices.Concat(os.Environ(), env)
	return cmd
}

func TestImageMakesDestinations(t *testing.T) {
	t.Parallel()
	const example = "example/instance.properties"
	for _, c := range []struct{ env, mounted, files, refusal string }{
		{files: example},
		{env: "canal.destinations=example", files: example},
		{env: "canal.destinations=orders", files: "orders/instance.properties"},
		{env: "canal.destinations=orders", mounted: "example/meta.dat", files: "orders/instance.properties orders/meta.dat"},
		{env: "canal.destinations=orders", mounted: "orders/meta.dat", files: example + ".unused orders/instance.properties orders/meta.dat"},
		{env: "canal.destinations=orders", mounted: "orders/instance.toml", files: example + ".unused orders/instance.toml"},
		{env: "canal.destinations=x, *,", files: "*/instance.properties " + example + ".unused x/instance.properties"},
		{env: "canal.destinations=example,x", files: example + " x/instance.properties"},
		{env: "canal.destinations=x,../y", files: example, refusal: "use plain names"},
		{env: "canal.destinations.expr=shard{1-3}", files: example, refusal: "set canal.auto.scan=false"},
	} {
		home := imageHome(t)
		conf := home + "/canal-server/conf"
		if c.mounted != "" {
			placeFile(t, filepath.Join(conf, c.mounted), "")
		}
		for start := range 2 {
			output, err := imageScript(home+"/app.sh", []string{c.env}, "version").CombinedOutput()
			files := strings.Replace(filesUnder(t, conf), "canal.properties ", "", 1)
			if files != c.files || (err != nil) != (c.refusal != "") || !strings.Contains(string(output), c.refusal) {
				t.Errorf("%+v, start %d: left %s, with %v and %s", c, start, files, err, output)
			}
		}
	}
}

func TestImageServesFromVariablesAlone(t *testing.T) {
	t.Parallel()
	db, home := shop(t), imageHome(t)
	ports, err := child.FreePorts(1)
	must(t, err)
	env := []string{
		"canal.ip=127.0.0.1", fmt.Sprint("canal.port=", ports[0]), "canal.metrics.pull.port=0", "canal.destinations=orders",
		"canal.instance.master.address=" + db.Addr, "canal.instance.dbUsername=" + mysqld.User, "canal.instance.dbPassword=" + mysqld.Password,
		`canal.instance.filter.regex=shop\.u`,
	}
	output, _ := imageScript(home+"/app.sh", append(env, "canal.admin.manager=127.0.0.1:1")).CombinedOutput()
	mustMention(t, string(output), "canal.admin.manager", "not supported")

	health := func() error { return imageScript(home+"/health.sh", env).Run() }
	process, err := child.Start(imageScript(home+"/app.sh", env), home+"/output")
	must(t, err)
	defer process.Kill()
	must(t, process.Await(health))
	eventually(t, "the server has started", func() bool { return strings.Contains(readFile(t, home+"/output"), "running now") })
	insert(t, db, "t", 1)
	insert(t, db, "u", 2)
	expectAndLeave(t, &rig.Server{Addr: net.JoinHostPort("127.0.0.1", fmt.Sprint(ports[0]))}, "orders", inserted("u", 2)...)

	must(t, process.Stop()) // the signal must reach the server itself
	if health() == nil {
		t.Error("a stopped server is healthy")
	}
}
