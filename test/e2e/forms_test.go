package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

const (
	versionedTable = "CREATE TABLE t (id INT PRIMARY KEY, v INT UNIQUE) WITH SYSTEM VERSIONING;"
	versionedRows  = `INSERT INTO t VALUES (1, 1), (2, 2); UPDATE t SET v = 3 WHERE id = 1; REPLACE t VALUES (1, 2);
		DELETE FROM t; DELETE HISTORY FROM t`
	currentRows = `
		INSERT d.t id=1 v=1
		INSERT d.t id=2 v=2
		UPDATE d.t id=1 v=1 -> id=1 v=3
		DELETE d.t id=1 v=3
		DELETE d.t id=2 v=2
		INSERT d.t id=1 v=2
		DELETE d.t id=1 v=2`

	// A server logs a rollback to a savepoint only if the transaction changed a table that cannot roll back.
	savepointTables = "CREATE TABLE t (id INT, s MEDIUMTEXT); CREATE TABLE m (n INT) ENGINE = MyISAM"

	sinceMySQL8 = "mysql8 mysql9"
)

var formCases = []rowCase{
	{name: "versioned before the start", only: "mariadb", setup: versionedTable, sql: versionedRows, want: currentRows},
	{name: "versioned after the start", only: "mariadb", sql: versionedTable + versionedRows, want: currentRows},
	{
		name: "versioned for a while", only: "mariadb", setup: "CREATE TABLE t (id INT, s TEXT UNIQUE)",
		sql: `ALTER TABLE t ADD SYSTEM VERSIONING; INSERT INTO t VALUES (1, 'a'); DELETE FROM t;
			SET system_versioning_alter_history = KEEP; ALTER TABLE t ADD n INT; INSERT INTO t VALUES (2, 'b', 3); UPDATE t SET n = 4;
			ALTER TABLE t DROP SYSTEM VERSIONING; DELETE FROM t`,
		want: `
			INSERT d.t id=1 s=a
			DELETE d.t id=1 s=a
			INSERT d.t id=2 s=b n=3
			UPDATE d.t id=2 s=b n=3 -> id=2 s=b n=4
			DELETE d.t id=2 s=b n=4`,
	},
	{
		name: "versioned by declared columns", only: "mariadb",
		setup: "CREATE TABLE t (s TIMESTAMP(6) AS ROW START, e TIMESTAMP(6) AS ROW END, id INT, PERIOD FOR SYSTEM_TIME (s, e)) WITH SYSTEM VERSIONING",
		sql:   "SET timestamp = 1; INSERT INTO t (id) VALUES (1); SET timestamp = 2; DELETE FROM t; SET timestamp = DEFAULT; DELETE HISTORY FROM t",
		want: `
			INSERT d.t s=1970-01-01 00:00:01.000000 e=2038-01-19 03:14:07.999999 id=1
			DELETE d.t s=1970-01-01 00:00:01.000000 e=2038-01-19 03:14:07.999999 id=1`,
	},
	{
		name: "versioned, with minimal images and no updates", only: "mariadb", settings: []string{"canal.instance.filter.dml.update=true"},
		setup: versionedTable, sql: "SET binlog_row_image = MINIMAL; INSERT INTO t VALUES (1, 1); UPDATE t SET v = 2; DELETE FROM t; DELETE HISTORY FROM t",
		want: "INSERT d.t id=1 v=1\nDELETE d.t id=1",
	},
	{
		name: "versioned, updated and deleted by one statement", only: "mariadb",
		setup: `CREATE TABLE t (id INT, w INT WITHOUT SYSTEM VERSIONING) WITH SYSTEM VERSIONING; INSERT INTO t VALUES (1, 1); CREATE TABLE u (n INT);
			CREATE TRIGGER a AFTER INSERT ON u FOR EACH ROW UPDATE t SET w = 2; CREATE TRIGGER b AFTER INSERT ON u FOR EACH ROW DELETE FROM t`,
		sql:  "INSERT INTO u VALUES (1)",
		want: "INSERT d.u n=1\nUPDATE d.t id=1 w=1 -> id=1 w=2\nDELETE d.t id=1 w=2",
	},
	{
		// The column is in the binlog and in no definition, as on Alibaba RDS.
		name: "RDS row id", only: "mysql", setup: "CREATE TABLE t (v INT)",
		sql:  unlogged("ALTER TABLE t ADD hidden BIGINT") + "INSERT INTO t VALUES (8, 1);" + unlogged("ALTER TABLE t DROP hidden"),
		want: "INSERT d.t v=8 __#alibaba_rds_row_id#__=1",
	},
	{
		name: "RDS health check",
		sql: unlogged("CREATE TABLE mysql.ha_health_check (id BIGINT, type CHAR(1) PRIMARY KEY) CHARSET utf8") +
			"INSERT INTO mysql.ha_health_check VALUES (7, 'm');" + unlogged("DROP TABLE mysql.ha_health_check"),
		want: "INSERT mysql.ha_health_check id=7 type=m",
	},
	{
		name: "savepoints, nested and moved", setup: savepointTables,
		sql: "BEGIN; INSERT INTO m VALUES (1); INSERT INTO t VALUES (1, ''); SAVEPOINT a; INSERT INTO t VALUES (2, ''); SAVEPOINT A;" +
			"INSERT INTO t VALUES (3, ''); SAVEPOINT `b c`; INSERT INTO t VALUES (4, ''); ROLLBACK TO `b c`; ROLLBACK TO a; INSERT INTO t VALUES (5, ''); COMMIT",
		want: "INSERT d.m n=1\nINSERT d.t id=1 s=\nINSERT d.t id=2 s=\nINSERT d.t id=5 s=",
	},
	{
		name: "a savepoint before more than memory holds", setup: savepointTables,
		sql: `BEGIN; INSERT INTO m VALUES (1); INSERT INTO t VALUES (1, ''); SAVEPOINT a; INSERT INTO t VALUES (2, REPEAT('x', 3e6));
			ROLLBACK TO a; INSERT INTO t VALUES (3, ''); COMMIT`,
		want: "INSERT d.m n=1\nINSERT d.t id=1 s=\nINSERT d.t id=3 s=",
	},
	{
		name: "a savepoint first of all", only: "mysql5 mysql8 mariadb", setup: savepointTables,
		sql:  "BEGIN; SAVEPOINT a; INSERT INTO t VALUES (1, ''); INSERT INTO m VALUES (1); ROLLBACK TO a; INSERT INTO t VALUES (2, ''); COMMIT",
		want: "INSERT d.m n=1\nINSERT d.t id=2 s=",
	},
	{
		name: "compressed XA and partial JSON", only: sinceMySQL8, setup: `CREATE TABLE t (j JSON); INSERT INTO t VALUES ('{"n": 1, "pad": "pppppppppppppppppppppppppppppp"}')`,
		sql: `SET binlog_transaction_compression = ON, binlog_row_value_options = PARTIAL_JSON;
			XA START 'x'; UPDATE t SET j = JSON_REMOVE(JSON_REPLACE(j, '$.n', 2), '$.pad'); XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x'`,
		want: `UPDATE d.t j={"n": 1, "pad": "pppppppppppppppppppppppppppppp"} -> j={"n": 2}`,
	},
}

func unlogged(sql string) string { return "SET sql_log_bin = 0;" + sql + "; SET sql_log_bin = 1;" }

func TestForms(t *testing.T) { runRowCases(t, formCases) }

func TestXAIsHeldAcrossRestarts(t *testing.T) {
	t.Parallel()
	onServers(t, "", func(t *testing.T, version mysqld.Version) {
		db := database(t, mysqld.Options{Version: version})
		server, client := serveDatabaseD(t, db, "CREATE TABLE t (id INT PRIMARY KEY)")
		prepare := func(id int) (settle func(string)) {
			conn, err := db.Connect()
			must(t, err)
			t.Cleanup(func() {
				_, _ = conn.Execute(fmt.Sprintf("XA ROLLBACK '%d'", id)) // needed only after a failure
				conn.Close()
			})
			for _, sql := range []string{"XA START '%d'", "INSERT INTO d.t VALUES (%d)", "XA END '%d'", "XA PREPARE '%d'"} {
				_, err = conn.Execute(fmt.Sprintf(sql, id))
				must(t, err)
			}
			return func(outcome string) {
				_, err := conn.Execute(fmt.Sprintf("XA %s '%d'", outcome, id))
				must(t, err)
			}
		}
		restart := func() {
			_, err := client.Get(1, rig.NoWait) // its reply shows that the last ack has arrived
			must(t, err)
			must(t, server.Restart())
			client = subscribe(t, server, "")
		}
		first, second, third := prepare(1), prepare(2), prepare(3)
		must(t, db.Exec("FLUSH BINARY LOGS; INSERT INTO d.t VALUES (4)"))
		expectRows(t, db, client, "INSERT d.t id=4")
		restart()
		third("COMMIT")
		second("ROLLBACK")
		expectRows(t, db, client, "INSERT d.t id=3")
		restart()
		first("COMMIT")
		expectRows(t, db, client, "INSERT d.t id=1")
		restart()
		expectRows(t, db, client, "")
	})
}

func TestCompressedTransactionIsStreamed(t *testing.T) {
	t.Parallel()
	onServers(t, sinceMySQL8, func(t *testing.T, version mysqld.Version) {
		const rows, rowSize = 1000, 256 << 10
		db := database(t, mysqld.Options{Version: version})
		server, client := serveDatabaseD(t, db, "CREATE TABLE t (s MEDIUMTEXT)")
		must(t, db.Exec(fmt.Sprintf(`USE d; SET binlog_transaction_compression = ON;
			INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) SELECT REPEAT('x', %d) FROM n`, rows, rowSize)))
		if end := binlogEnd(t, db); end.offset > 1<<20 {
			t.Fatalf("the binlog ends at %v, so the transaction is not compressed", end)
		}
		for size := 0; size < rows*rowSize; {
			entries, err := client.Collect(func(entries []rig.Entry) bool { return len(entries) > 0 })
			must(t, err)
			for _, e := range entries {
				for _, row := range e.Change.GetRowDatas() {
					size += len(row.AfterColumns[0].GetValue())
				}
			}
		}
		if peak := peakMemory(t, server); peak > rows*rowSize/2 {
			t.Errorf("%d MiB of rows took %d MiB of memory", rows*rowSize>>20, peak>>20)
		}
	})
}

func peakMemory(t *testing.T, server *rig.Server) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Pid()))
	if os.IsNotExist(err) {
		t.Skip("only Linux tells a process's peak memory")
	}
	must(t, err)
	kib, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	must(t, err)
	t.Logf("peak memory: %d MiB", kib>>10)
	return kib << 10
}

func TestChangesWithoutRowsAreReported(t *testing.T) {
	t.Parallel()
	// MySQL 9.6 logs the rows of a cascade.
	onServers(t, "mysql5 mysql8 mariadb", func(t *testing.T, version mysqld.Version) {
		db := database(t, mysqld.Options{Version: version})
		server, client := serveDatabaseD(t, db, "CREATE TABLE p (id INT PRIMARY KEY); CREATE TABLE s (n INT); CREATE TABLE unwatched (n INT)",
			`canal.instance.filter.black.regex=d\\.unwatched`)
		must(t, db.Exec(`USE d; CREATE TABLE c (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES p (id) ON DELETE CASCADE);
			INSERT INTO p VALUES (2); INSERT INTO c VALUES (2); DELETE FROM p;
			SET binlog_format = STATEMENT; INSERT INTO unwatched VALUES (1); INSERT INTO s VALUES (1)`))
		expectRows(t, db, client, "INSERT d.p id=2\nINSERT d.c id=2\nDELETE d.p id=2")
		expectReport(t, server, http.StatusOK, "table d.c has a cascading foreign key")
		expectReport(t, server, http.StatusOK, "table d.s was changed by a statement that is logged as text")
		if strings.Contains(server.Log(), "table d.unwatched") {
			t.Error("a table that is filtered out is reported")
		}
	})
}

func TestPartialJSONWithoutItsDocumentHalts(t *testing.T) {
	t.Parallel()
	onServers(t, sinceMySQL8, func(t *testing.T, version mysqld.Version) {
		db := database(t, mysqld.Options{Version: version})
		server, client := serveDatabaseD(t, db, "CREATE TABLE t (id INT PRIMARY KEY, j JSON); INSERT INTO t VALUES (1, JSON_ARRAY(1, REPEAT('p', 60)))")
		must(t, db.Exec("SET binlog_row_value_options = PARTIAL_JSON, binlog_row_image = MINIMAL; UPDATE d.t SET j = JSON_SET(j, '$[0]', 2)"))
		entries, err := client.Collect(func([]rig.Entry) bool { return strings.Contains(server.Log(), "binlog_row_image=FULL") })
		if got := changes(entries); err != nil || len(got) > 0 {
			t.Fatalf("got %q, %v", got, err)
		}
		expectReport(t, server, http.StatusServiceUnavailable, "table d.t, column j")
	})
}

func TestTwoReadersOfOneSourceKeepTheirConnections(t *testing.T) {
	t.Parallel()
	db := database(t, mysqld.Options{})
	must(t, db.Exec("CREATE DATABASE d; CREATE TABLE d.fence (n INT)"))
	servers := []*rig.Server{rig.ForTest(t, rig.Example(db)), rig.ForTest(t, rig.Example(db))}
	for _, server := range servers {
		expectRows(t, db, subscribe(t, server, ""), "")
	}
	dumps, err := db.Query("SELECT id FROM information_schema.processlist WHERE command = 'Binlog Dump'")
	if log := servers[0].Log() + servers[1].Log(); err != nil || len(dumps) < len(servers) || strings.Contains(log, "WARN") {
		t.Errorf("%d binlog connections, %v", len(dumps), err)
	}
}

// A loginCase is an account, the settings under canal.instance.master, and why the login must fail, if it must.
type loginCase struct {
	name, requires, host, settings, refusal string
}

var loginCases = []loginCase{
	{"cold cache in the clear", "NONE", "127.0.0.1", "sslMode=DISABLED", ""},
	{"disabled", "SSL", "127.0.0.1", "sslMode=DISABLED", "1045"},
	{"preferred", "SSL", "127.0.0.1", "sslMode=PREFERRED", ""},
	{"required", "SSL", "127.0.0.1", "sslMode=REQUIRED", ""},
	{"chain", "SSL", "127.0.0.1", "sslMode=VERIFY_CA trustCertificateKeyStoreUrl=DIR/ca", ""},
	{"another's chain", "SSL", "127.0.0.1", "sslMode=VERIFY_CA trustCertificateKeyStoreUrl=DIR/other", "unknown authority"},
	{"identity", "SSL", "localhost", "sslMode=VERIFY_IDENTITY trustCertificateKeyStoreUrl=DIR/ca", ""},
	{"another's identity", "SSL", "127.0.0.1", "sslMode=VERIFY_IDENTITY trustCertificateKeyStoreUrl=DIR/ca", "cannot validate certificate for 127.0.0.1"},
	{"client certificate", "X509", "127.0.0.1", "sslMode=REQUIRED clientCertificateKeyStoreUrl=DIR/client", ""},
}

func (c loginCase) run(t *testing.T, db *mysqld.Server, user, dir string) {
	const password = "a-password-longer-than-the-twenty-bytes-of-a-nonce"
	must(t, db.Exec(fmt.Sprintf("CREATE USER `%s` IDENTIFIED BY '%s' REQUIRE %s; GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO `%[1]s`",
		user, password, c.requires)))
	settings := []string{"canal.instance.dbUsername=" + user, "canal.instance.dbPassword=" + password}
	for _, setting := range append(strings.Fields(c.settings), "address="+strings.Replace(db.Addr, "127.0.0.1", c.host, 1)) {
		settings = append(settings, "canal.instance.master."+strings.Replace(setting, "DIR", dir, 1))
	}
	server := rig.ForTest(t, rig.Example(db, settings...))
	if c.refusal == "" {
		expectRows(t, db, subscribe(t, server, ""), "")
	} else {
		expectReport(t, server, http.StatusServiceUnavailable, c.refusal)
	}
	if strings.Contains(server.Log(), password) {
		t.Error("the password is in the log")
	}
}

// The cascade empties c without one row of c in the binlog.
func TestCascadeIntoQuietTableIsReported(t *testing.T) {
	t.Parallel()
	db := database(t, mysqld.Options{})
	server, client := serveDatabaseD(t, db, `CREATE TABLE p (id INT PRIMARY KEY); INSERT INTO p VALUES (2);
		CREATE TABLE c (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES p (id) ON DELETE CASCADE); INSERT INTO c VALUES (2)`)
	must(t, db.Exec("DELETE FROM d.p"))
	expectRows(t, db, client, "DELETE d.p id=2")
	expectReport(t, server, http.StatusOK, "table d.c has a cascading foreign key")
}

// MariaDB leaves such a transaction in the file, and goes on in the next.
func TestTransactionThatACrashCutShortIsDropped(t *testing.T) {
	t.Parallel()
	db := shop(t)
	insert(t, db, "t", 1, 2)
	first := binlogEnd(t, db)
	must(t, db.Exec("FLUSH BINARY LOGS"))
	insert(t, db, "t", 3)
	dataDir, err := db.Query("SELECT @@datadir")
	must(t, err)
	const commitSize = 31
	cut := filepath.Join(t.TempDir(), first.file)
	must(t, os.WriteFile(cut, []byte(readFile(t, filepath.Join(dataDir[0][0], first.file))[:int(first.offset)-commitSize]), 0o600))
	server := rig.ForTest(t, rig.Example(db))
	output, err := server.Run("", "tail", "--json", "--file", cut, filepath.Join(dataDir[0][0], binlogEnd(t, db).file))
	if mustMention(t, output, `{"id":"1"}`, `{"id":"3"}`); err != nil || strings.Contains(output, `{"id":"2"}`) {
		t.Errorf("%v: %s", err, output)
	}
}
