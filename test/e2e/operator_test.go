package e2e

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/canal-server/canal-server/test/child"
	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

const twoTables = "CREATE DATABASE shop; CREATE TABLE shop.a (id INT PRIMARY KEY); CREATE TABLE shop.b (id INT PRIMARY KEY)"

func twoTableDatabase(t *testing.T) *mysqld.Server {
	db := database(t, mysqld.Options{})
	must(t, db.Exec(twoTables))
	return db
}

func insertIntoBoth(t *testing.T, db *mysqld.Server, id int) {
	t.Helper()
	must(t, db.Exec(fmt.Sprintf("INSERT INTO shop.a VALUES (%[1]d); INSERT INTO shop.b VALUES (%[1]d)", id)))
}

// expectAndLeave is expect on a connection of its own. The acks have been handled when it returns.
func expectAndLeave(t *testing.T, server *rig.Server, destination string, want ...string) {
	t.Helper()
	client, err := server.Subscribe(destination, "")
	must(t, err)
	defer client.Close()
	expect(t, client, want...)
	must(t, client.Subscribe(""))
}

func mustBeAbsent(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("%s should not exist: %v", path, err)
	}
}

// An installation is bin, conf and logs, run through the scripts.
type installation struct {
	*rig.Server
	t   *testing.T
	env []string
}

func install(t *testing.T, opts rig.Options) *installation {
	server, err := rig.New(opts)
	must(t, err)
	in := &installation{Server: server, t: t}
	t.Cleanup(func() {
		defer server.Close()
		if t.Failed() {
			t.Logf("logs:\n%s", in.logs())
		}
		in.succeeds("stop.sh")
	})
	binary, err := rig.Binary()
	must(t, err)
	must(t, os.Mkdir(in.path("bin"), 0o755))
	must(t, os.Symlink(binary, in.path("bin/canal-server")))
	for _, script := range []string{"common.sh", "startup.sh", "stop.sh", "restart.sh"} {
		must(t, os.WriteFile(in.path("bin/"+script), []byte(readFile(t, "../../bin/"+script)), 0o644))
	}
	return in
}

func (in *installation) path(name string) string { return filepath.Join(in.ConfDir, "..", name) }

func (in *installation) run(script string, args ...string) (string, error) {
	cmd := exec.Command("sh", append([]string{in.path("bin/" + script)}, args...)...)
	cmd.Env = append(os.Environ(), in.env...)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (in *installation) succeeds(script string, args ...string) string {
	in.t.Helper()
	output, err := in.run(script, args...)
	if err != nil {
		in.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return output
}

func (in *installation) fails(script string, args ...string) string {
	in.t.Helper()
	output, err := in.run(script, args...)
	if err == nil {
		in.t.Fatalf("%s should fail, but said:\n%s", script, output)
	}
	return output
}

func (in *installation) pid() string {
	return strings.TrimSpace(readFile(in.t, in.path("bin/canal.pid")))
}

func (in *installation) logs() string {
	files, err := filepath.Glob(in.path("logs/*/*"))
	must(in.t, err)
	var all strings.Builder
	for _, file := range files {
		all.WriteString(readFile(in.t, file))
	}
	return all.String()
}

func TestScriptsStartRestartAndStop(t *testing.T) {
	t.Parallel()
	db := twoTableDatabase(t)
	in := install(t, rig.Example(db))

	started := in.succeeds("startup.sh")
	first := in.pid()
	mustMention(t, started, "running as process "+first)
	// No client has come yet, so these arrive only if the script waited for the position.
	insertIntoBoth(t, db, 1)
	mustMention(t, in.fails("startup.sh"), "already running as process "+first)
	mustMention(t, in.fails("restart.sh", "local"), "canal-admin")
	if in.pid() != first {
		t.Fatal("a refused command changed the pid file")
	}
	expectAndLeave(t, in.Server, "example", "INSERT shop.a id=1", "INSERT shop.b id=1")

	in.succeeds("restart.sh", in.path("conf/canal.properties"))
	if in.pid() == first {
		t.Fatal("restart.sh left the old process id")
	}
	insertIntoBoth(t, db, 2)
	expectAndLeave(t, in.Server, "example", "INSERT shop.a id=2", "INSERT shop.b id=2")

	mustMention(t, in.succeeds("stop.sh"), "has stopped")
	mustBeAbsent(t, in.path("bin/canal.pid"))
	mustMention(t, in.succeeds("stop.sh"), "not running")
	mustMention(t, readFile(t, in.path("logs/canal/canal.log")), "the canal server is running now", "stopping")
	mustMention(t, readFile(t, in.path("logs/example/example.log")), "reading the binlog")
}

func TestStartupFailsWithTheReason(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		server, instance []string
		portTaken        bool
		want             []string
	}{
		"server setting":   {server: []string{"canal.auto.scan=maybe"}, want: []string{"canal.properties: canal.auto.scan: write true or false"}},
		"instance setting": {instance: []string{"canal.instance.master.address=db"}, want: []string{"instance.properties: canal.instance.master.address", "host:port"}},
		"filter":           {instance: []string{"canal.instance.filter.regex=shop.(a"}, want: []string{"example", "shop.(a"}},
		"port taken":       {portTaken: true, want: []string{"address already in use", "canal.port"}},
	} {
		t.Run(name, func(t *testing.T) {
			source := holdPort(t, "127.0.0.1:0")
			in := install(t, rig.Options{Settings: c.server, Destinations: []rig.Destination{{Name: "example", Source: source, Settings: c.instance}}})
			if c.portTaken {
				holdPort(t, in.Addr)
			}
			mustMention(t, in.fails("startup.sh"), append(c.want, "did not start")...)
			mustMention(t, readFile(t, in.path("logs/canal/canal.log")), c.want...)
			mustBeAbsent(t, in.path("bin/canal.pid"))
		})
	}
}

func holdPort(t *testing.T, addr string) string {
	listener, err := net.Listen("tcp", addr)
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

func TestScriptsSeeThroughAStalePidFile(t *testing.T) {
	t.Parallel()
	in := install(t, rig.Options{})
	bystander, err := child.Start(exec.Command("sleep", "600"), os.DevNull)
	must(t, err)
	defer bystander.Kill()
	for script, want := range map[string]string{"stop.sh": "is another program", "startup.sh": "running as process"} {
		in.succeeds("stop.sh")
		must(t, os.WriteFile(in.path("bin/canal.pid"), fmt.Appendln(nil, bystander.Pid()), 0o644))
		mustMention(t, in.succeeds(script), want)
	}
	if err := syscall.Kill(bystander.Pid(), 0); err != nil {
		t.Fatalf("the process named in the stale file was ended: %v", err)
	}

	in.succeeds("restart.sh")
	crashed, err := strconv.Atoi(in.pid())
	must(t, err)
	must(t, syscall.Kill(crashed, syscall.SIGKILL))
	must(t, bystander.Await(func() error { _, err := in.run("startup.sh"); return err }))
}

func TestEnvironmentOverridesTheFiles(t *testing.T) {
	t.Parallel()
	db := twoTableDatabase(t)
	in := install(t, rig.Example(db, "canal.instance.dbPassword=${DB_PASSWORD}", "canal.instance.dbUsername=nobody"))
	ports, err := child.FreePorts(1)
	must(t, err)
	in.Addr = fmt.Sprint("127.0.0.1:", ports[0])
	in.env = []string{
		fmt.Sprint("canal.port=", ports[0]),
		`canal.instance.filter.regex=shop\.b`,
		"DB_PASSWORD=" + mysqld.Password,
		"JAVA_OPTS=-Xmx1g -Dcanal.instance.dbUsername=" + mysqld.User,
	}
	for id, script := range []string{"startup.sh", "restart.sh"} {
		in.succeeds(script)
		insertIntoBoth(t, db, id)
		expectAndLeave(t, in.Server, "example", fmt.Sprint("INSERT shop.b id=", id))
	}
}

func TestConvertedSettingsResumeFromTheSameCursor(t *testing.T) {
	t.Parallel()
	db := twoTableDatabase(t)
	in := install(t, rig.Example(db, `canal.instance.filter.regex=shop\\.b`))
	in.succeeds("startup.sh")
	in.succeeds("stop.sh")
	insertIntoBoth(t, db, 1)

	output, err := exec.Command(in.path("bin/canal-server"), "config", "convert", "--conf", in.ConfDir).CombinedOutput()
	mustMention(t, string(output), "canal.toml", "instance.toml")
	must(t, err)
	mustBeAbsent(t, in.path("conf/canal.properties"))
	mustBeAbsent(t, in.path("conf/example/instance.properties"))
	in.succeeds("startup.sh")
	expectAndLeave(t, in.Server, "example", "INSERT shop.b id=1")
}

func TestLazyDestinationWaitsForItsFirstClient(t *testing.T) {
	t.Parallel()
	db := twoTableDatabase(t)
	in := install(t, rig.Options{
		Settings:     []string{"canal.instance.global.lazy=true", "canal.instance.eager.lazy=false"},
		Destinations: []rig.Destination{{Name: "example", Source: db.Addr}, {Name: "eager", Source: db.Addr}},
	})
	in.succeeds("startup.sh")
	must(t, db.Exec("INSERT INTO shop.a VALUES (1)"))
	expectAndLeave(t, in.Server, "eager", "INSERT shop.a id=1")
	lazy := subscribe(t, in.Server, "")
	must(t, db.Exec("INSERT INTO shop.a VALUES (2)"))
	expect(t, lazy, "INSERT shop.a id=2")
}

func TestAutoScanFollowsTheConfDirectory(t *testing.T) {
	t.Parallel()
	db := twoTableDatabase(t)
	opts := rig.Example(db, `canal.instance.filter.regex=shop\\.a`)
	opts.Settings = []string{"canal.auto.scan=true", "canal.auto.scan.interval=1"}
	server := rig.ForTest(t, opts)
	untouched := subscribe(t, server, "")
	edit := func(setting, logged string) {
		t.Helper()
		must(t, server.WriteDestination(rig.Destination{Name: "added", Source: db.Addr, Settings: []string{setting}}))
		must(t, server.AwaitLog(regexp.MustCompile(logged)))
	}

	edit(`canal.instance.filter.regex=shop\\.a`, `destination = added.*reading the binlog from`)
	added, err := server.Subscribe("added", "")
	must(t, err)
	defer added.Close()
	edit("canal.instance.gtidon=perhaps", `refused.*canal.instance.gtidon: write true or false`)
	insertIntoBoth(t, db, 1)
	expect(t, added, "INSERT shop.a id=1")
	must(t, added.Subscribe("")) // its reply shows that the ack was handled

	edit(`canal.instance.filter.regex=shop\\.b`, `(?s)refused.*with new settings.*destination = added[^\n]*reading the binlog from`)
	insertIntoBoth(t, db, 2)
	client, err := server.Subscribe("added", "")
	must(t, err)
	defer client.Close()
	// Whether b's first row comes too depends on how far the cursor had passed over filtered traffic.
	_, err = client.Collect(func(entries []rig.Entry) bool {
		got := strings.Join(changes(entries), "\n")
		if strings.Contains(got, "shop.a") {
			t.Fatalf("the old filter still holds:\n%s", got)
		}
		return strings.Contains(got, "INSERT shop.b id=2")
	})
	must(t, err)

	dir := filepath.Join(server.ConfDir, "added")
	must(t, os.Rename(dir, filepath.Join(server.ConfDir, "..", "removed")))
	for deadline := time.Now().Add(time.Minute); err == nil && time.Now().Before(deadline); {
		_, err = client.Get(1, 100*time.Millisecond)
	}
	_, err = server.Subscribe("added", "")
	mustMention(t, fmt.Sprint(err), "added")

	insertIntoBoth(t, db, 3)
	expect(t, untouched, "INSERT shop.a id=1", "INSERT shop.a id=2", "INSERT shop.a id=3")
	must(t, server.Stop())
	mustBeAbsent(t, dir)
}

// druidSettings encrypts a password as Druid's ConfigTools does: it is an RSA signature of the unhashed text.
func druidSettings(t *testing.T, password string) (sealed string, settings []string) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	must(t, err)
	block, err := rsa.SignPKCS1v15(nil, key, 0, []byte(password))
	must(t, err)
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	must(t, err)
	sealed = base64.StdEncoding.EncodeToString(block)
	return sealed, []string{
		"canal.instance.enableDruid=true",
		"canal.instance.dbPassword=" + sealed,
		"canal.instance.pwdPublicKey=" + base64.StdEncoding.EncodeToString(public),
	}
}

func TestPasswordsWorkAndStayOutOfTheLogs(t *testing.T) {
	t.Parallel()
	const secret = "Tr0ub4dor" // in every password below
	db := mysqld.ForTest(t, mysqld.Options{})
	must(t, db.Exec(fmt.Sprintf("%s; ALTER USER %s IDENTIFIED BY '%s-db'", twoTables, mysqld.User, secret)))
	sealed, druid := druidSettings(t, secret+"-db")
	hash := rig.StoredPassword(secret + "-client")
	binary, err := rig.Binary()
	must(t, err)
	server := rig.ForTest(t, rig.Options{
		Command:  []string{binary, "--log-level", "debug", "--conf"},
		Settings: []string{"canal.user=reader", "canal.passwd=" + hash, "canal.auto.scan=true", "canal.auto.scan.interval=1"},
		Destinations: []rig.Destination{
			{Name: "example", Source: db.Addr, Settings: druid},
			{Name: "wrong", Source: db.Addr, Settings: []string{`canal.instance.dbPassword="` + secret + `"`}},
			{Name: "slips", Source: db.Addr, Settings: []string{"canal.instance.dbPasword=" + secret, "canal.instance.dbPassword=", secret}},
		},
	})
	must(t, server.WriteDestination(rig.Destination{Name: "undecryptable", Source: db.Addr, Settings: append(druid, "canal.instance.dbPassword="+secret)}))

	login := func(password string) (*rig.Client, error) {
		client, err := rig.Dial(server.Addr, "example")
		must(t, err)
		t.Cleanup(func() { client.Close() })
		return client, client.Login("reader", password)
	}
	if _, err := login(secret + "-guess"); err == nil {
		t.Fatal("a wrong password was accepted")
	}
	client, err := login(secret + "-client")
	must(t, err)
	must(t, client.Subscribe(""))
	must(t, db.Exec("CREATE USER other IDENTIFIED BY '"+secret+"-other'; INSERT INTO shop.a VALUES (1)"))
	expect(t, client, "INSERT shop.a id=1")

	for _, logged := range []string{"destination = wrong.*Access denied", "dbPasword: unknown setting", "is not a setting", "does not decrypt"} {
		must(t, server.AwaitLog(regexp.MustCompile(logged)))
	}
	must(t, server.Stop())
	for _, private := range []string{secret, sealed, hash} {
		if strings.Contains(strings.ToLower(server.Log()), strings.ToLower(private)) {
			t.Errorf("the log holds %s", private)
		}
	}
}
