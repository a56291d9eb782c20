package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/canal-server/canal-server/test/child"
	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

// A maxwellHome is an installation with Maxwell's scripts and a config.properties.
type maxwellHome struct {
	*installation
	config string
}

func installMaxwell(t *testing.T, db *mysqld.Server, options ...string) maxwellHome {
	in := install(t, rig.Options{})
	for _, script := range []string{"maxwell", "maxwell-bootstrap"} {
		must(t, os.WriteFile(in.path("bin/"+script), []byte(readFile(t, "../../bin/"+script)), 0o644))
	}
	host, port, err := net.SplitHostPort(db.Addr)
	must(t, err)
	options = append(options, "host="+host, "port="+port, "user="+mysqld.User, "password="+mysqld.Password)
	must(t, os.WriteFile(in.path("config.properties"), []byte(strings.Join(options, "\n")), 0o600))
	return maxwellHome{in, in.path("config.properties")}
}

// start runs bin/maxwell in the foreground, with its standard output in a file.
func (h maxwellHome) start(args ...string) (*child.Process, *recordFile) {
	stdout, log := newRecordFile(h.t), filepath.Join(h.t.TempDir(), "log")
	cmd := exec.Command("sh", append([]string{"-c", `exec sh "$@" >"$0"`, stdout.path, h.path("bin/maxwell")}, args...)...)
	cmd.Dir = h.path("")
	process, err := child.Start(cmd, log)
	must(h.t, err)
	h.t.Cleanup(func() {
		if process.Kill(); h.t.Failed() {
			h.t.Log(readFile(h.t, log))
		}
	})
	must(h.t, process.Await(func() error {
		if !strings.Contains(readFile(h.t, log), "running now") {
			return os.ErrNotExist
		}
		return nil
	}))
	return process, stdout
}

// daemons finds this installation's processes as operators' scripts do.
func (h maxwellHome) daemons() (pids []int) {
	home, err := filepath.EvalSymlinks(h.path(""))
	must(h.t, err)
	processes, err := exec.Command("ps", "-eww", "-o", "pid=,args=").Output()
	must(h.t, err)
	for line := range strings.Lines(string(processes)) {
		if strings.Contains(line, "com.zendesk.maxwell.Maxwell") && strings.Contains(line, home+"/bin/") {
			pid, err := strconv.Atoi(strings.Fields(line)[0])
			must(h.t, err)
			pids = append(pids, pid)
		}
	}
	return pids
}

func (h maxwellHome) killDaemons() {
	for _, pid := range h.daemons() {
		must(h.t, syscall.Kill(pid, syscall.SIGKILL))
	}
	eventually(h.t, "the daemon is gone", func() bool { return h.daemons() == nil })
}

func insertedRecord(id int) string {
	return fmt.Sprintf(`{"database":"shop","table":"t","type":"insert",<ts>,<xid>,"commit":true,"data":{"id":%d}}`+"\n", id)
}

func TestMaxwellDaemonAndBootstrap(t *testing.T) {
	t.Parallel()
	db, kafka := shop(t), newKafka(t)
	insert(t, db, "t", 1, 2, 3, 4)
	h := installMaxwell(t, db, "log_level=info", "producer=kafka", "kafka.bootstrap.servers="+kafka.ListenAddrs()[0], "kafka_topic=topic_db",
		"kafka.compression.type=snappy", "kafka.retries=0", "kafka.acks=1", "jdbc_options=useSSL=false&serverTimezone=Asia/Shanghai",
		"filter=exclude: shop.u, exclude: shop.t.id=3")
	t.Cleanup(h.killDaemons)
	mustMention(t, h.succeeds("maxwell", "--config", h.config, "--daemon"), "Redirecting STDOUT to ", "logs/MaxwellDaemon.out")
	mustMention(t, h.succeeds("maxwell-bootstrap", "--database", "shop", "--table", "t", "--where", "id > 1", "--comment=why", "--config", h.config), "done")
	if pids := h.daemons(); len(pids) != 1 {
		t.Fatalf("ps shows the processes %v", pids)
	}
	if log := readFile(t, h.path("logs/MaxwellDaemon.out")); strings.Contains(log, "WARN") || strings.Contains(log, "listening") {
		t.Errorf("the log is:\n%s", log)
	}
	must(t, kafka.published.Count(4))
	var got []string
	for _, record := range kafka.published.Records {
		r := maxwellOf(t, record.Value)
		if got = append(got, fmt.Sprint(record.Topic, " ", r.Type, " ", r.Data.ID)); r.TS != maxwellOf(t, kafka.published.Records[0].Value).TS {
			t.Errorf("%s has a time of its own", record.Value)
		}
		mustMention(t, string(record.Value), `"comment":"why"`)
	}
	mustMention(t, strings.Join(got, ", "), "topic_db bootstrap-start 0, topic_db bootstrap-insert 2, topic_db bootstrap-insert 4, topic_db bootstrap-complete 0")
	mustMention(t, h.fails("maxwell-bootstrap", "--database=shop", "--table=u", "--config", h.config), "matches no table")
	mustMention(t, h.fails("maxwell-bootstrap", "--abort", "7", "--config", h.config), "no snapshot 7")
	mustMention(t, h.fails("maxwell", "--config", h.config), "another process is using its state")

	h.killDaemons()
	insert(t, db, "t", 5)
	h.succeeds("maxwell", "--daemon", "--config", h.config)
	must(t, kafka.published.Until(func(records []*kgo.Record) bool { // the crash may repeat the bootstrap
		return slices.ContainsFunc(records, func(r *kgo.Record) bool {
			return strings.Contains(string(r.Value), `"commit":true,"data":{"id":5}`)
		})
	}))
}

const maxwellsPositions = `CREATE DATABASE maxwell;
	CREATE TABLE maxwell.positions (server_id INT UNSIGNED, binlog_file TEXT, binlog_position INT UNSIGNED, gtid_set TEXT, client_id TEXT);
	INSERT INTO maxwell.positions VALUES (1, 'gone.000001', 4, NULL, 'other'), (2, 'gone.000001', 4, NULL, 'maxwell');`

func TestMaxwellGoesOnFromMaxwellsPosition(t *testing.T) {
	t.Parallel()
	db := shop(t)
	must(t, db.Exec(maxwellsPositions))
	before := binlogEnd(t, db)
	must(t, db.Exec("BEGIN; INSERT INTO shop.t VALUES (1); INSERT INTO shop.u VALUES (1); COMMIT"))
	events, err := db.Query(fmt.Sprintf("SHOW BINLOG EVENTS IN '%s' FROM %d", before.file, before.offset))
	must(t, err)
	for !strings.HasPrefix(events[0][2], "Write_rows") {
		events = events[1:]
	}
	insert(t, db, "t", 2)
	must(t, db.Exec(fmt.Sprintf("INSERT INTO maxwell.positions VALUES (1, '%s', %s, NULL, 'maxwell')", before.file, events[1][1])))
	insert(t, db, "t", 3)

	h := installMaxwell(t, db)
	process, stdout := h.start() // config.properties is in its working directory
	stdout.expect(insertedRecord(2) + insertedRecord(3))
	must(t, process.Stop())

	insert(t, db, "t", 4)
	mustMention(t, h.fails("maxwell", "--config", h.config, "--init_position", before.file+":4"), "init_position: a position is saved already", "state/maxwell.maxwell")
	file := &recordFile{t: t, path: h.path("out.json"), seen: 1}
	must(t, os.WriteFile(file.path, []byte("{}\n"+`{"database":"torn`), 0o600))
	h.start("--producer=file", "--output_file", "out.json")
	file.expect(insertedRecord(4))

	_, stdout = h.start("--client_id=new", "--replica_server_id=7", fmt.Sprintf("--init_position=%s:%d:0", before.file, before.offset), "--filter=exclude: shop.u")
	stdout.expect(insertedRecord(1) + insertedRecord(2))
}

func TestMaxwellGoesOnFromMaxwellsGTIDSet(t *testing.T) {
	t.Parallel()
	db := gtidDatabase(t)
	must(t, db.Exec(maxwellsPositions+"CREATE DATABASE IF NOT EXISTS shop; CREATE TABLE IF NOT EXISTS shop.t (id INT PRIMARY KEY)"))
	insert(t, db, "t", 1)
	delivered := executedSet(t, db)
	insert(t, db, "t", 2)
	latest := executedSet(t, db)
	must(t, db.Exec("INSERT INTO maxwell.positions VALUES (0, 'gone.000001', 4, '"+delivered+"', 'maxwell')"))
	_, stdout := installMaxwell(t, db, "gtid_mode=true", "output_gtid_position=true").start()
	r := maxwellOf(t, stdout.next(1)[0])
	if last := strings.LastIndexAny(r.GTID, ":-"); r.Data.ID != 2 || last < 0 || !strings.Contains(latest, r.GTID[:last]) || !strings.Contains(latest, "-"+r.GTID[last+1:]) {
		t.Errorf("got %+v, with %s executed", r, latest)
	}
}
