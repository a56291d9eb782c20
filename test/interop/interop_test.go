//go:build interop

package interop

import (
	"fmt"
	"net"
	"slices"
	"testing"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

func TestJavaClient(t *testing.T) {
	for _, version := range javaVersions {
		t.Run(version, func(t *testing.T) {
			password := "secret"
			if version == "1.0.23" {
				password = "" // this client never sends one
			}
			testConsumer(t, javaCommand(t, "Consumer.java", canalArtifacts("canal.client", version)...), password)
		})
	}
}

func TestGoClient(t *testing.T) {
	testConsumer(t, goCommand(t), "secret")
}

// shop has a table whose types every server spells alike.
func shop(t *testing.T) (*mysqld.Server, rig.Options) {
	db := mysqld.ForTest(t, mysqld.Options{})
	must(t, db.Exec("CREATE DATABASE shop CHARACTER SET utf8mb4; CREATE TABLE shop.t (id CHAR(2) PRIMARY KEY, name VARCHAR(20))"))
	return db, rig.Example(db, "canal.instance.filter.query.dml=true")
}

func testConsumer(t *testing.T, command []string, password string) {
	db, opts := shop(t)
	if password != "" {
		opts.Settings = []string{"canal.user=reader", "canal.passwd=" + rig.StoredPassword(password)}
	}
	server := rig.ForTest(t, opts)
	host, port, err := net.SplitHostPort(server.Addr)
	must(t, err)
	consumer := start(t, command, host, port, "reader", password)
	consumer.expect("subscribed")

	must(t, db.Exec("INSERT INTO shop.t VALUES ('a', '李雷')"))
	consumer.expect(
		"rolled back",
		"INSERT shop.t isDdl=false sql=",
		"index=0 sqlType=1 name=id isKey=true updated=true isNull=false value=a mysqlType=char(2)",
		"index=1 sqlType=12 name=name isKey=false updated=true isNull=false value=李雷 mysqlType=varchar(20)",
		"acked")

	// The consumer must reconnect by itself, miss nothing, and get nothing twice.
	must(t, server.Stop())
	must(t, db.Exec("ALTER TABLE shop.t ADD COLUMN total DECIMAL(8,2)"))
	must(t, server.Start())
	consumer.expect("subscribed", "ALTER shop.t isDdl=true sql=ALTER TABLE shop.t ADD COLUMN total DECIMAL(8,2)", "acked")

	must(t, db.Exec("INSERT INTO shop.t VALUES ('b', NULL, 9.5)"))
	consumer.expect(
		"INSERT shop.t isDdl=false sql=",
		"index=0 sqlType=1 name=id isKey=true updated=true isNull=false value=b mysqlType=char(2)",
		"index=1 sqlType=12 name=name isKey=false updated=true isNull=true value= mysqlType=varchar(20)",
		"index=2 sqlType=3 name=total isKey=false updated=true isNull=false value=9.50 mysqlType=decimal(8,2)",
		"acked")
}

// An operator can go back to Canal only if it resumes from our meta.dat.
func TestCanalReadsOurCursor(t *testing.T) {
	db, opts := shop(t)
	server := rig.ForTest(t, opts)
	client, err := server.Subscribe("example", `shop\..*`)
	must(t, err)
	defer client.Close()
	must(t, db.Exec("INSERT INTO shop.t VALUES ('a', 'x')"))
	entries, err := client.Collect(func(entries []rig.Entry) bool {
		return slices.ContainsFunc(entries, func(e rig.Entry) bool { return e.End != nil })
	})
	must(t, err)
	_, err = client.Get(1, rig.NoWait) // its reply shows that the ack was handled
	must(t, err)
	must(t, server.Stop())

	end := entries[len(entries)-1].Header
	// Canal dumps from the saved offset, which is that of the event after the commit.
	resume := end.GetLogfileOffset() + end.GetEventLength()
	for _, version := range javaVersions {
		t.Run(version, func(t *testing.T) {
			reader := start(t, javaCommand(t, "ReadCursor.java", canalArtifacts("canal.meta", version)...), server.ConfDir)
			must(t, reader.process.Wait())
			reader.expect(
				`client=1001 filter=shop\..* source=`+db.Addr,
				fmt.Sprintf("%s:%d serverId=1 timestamp=%d", end.GetLogfileName(), resume, end.GetExecuteTime()))
		})
	}
}
