package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	canalpb "github.com/canal-server/canal-server/proto"
	"github.com/canal-server/canal-server/test/certs"
	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/relay"
	"github.com/canal-server/canal-server/test/rig"
)

// withNeighbour adds the destination "other", which no fault of "example" may touch.
func withNeighbour(db *mysqld.Server, settings ...string) rig.Options {
	options := rig.Example(db, settings...)
	options.Destinations = append(options.Destinations, rig.Destination{Name: "other", Source: db.Addr})
	return options
}

func expectNeighbourGets(t *testing.T, server *rig.Server, ids ...int) {
	t.Helper()
	client, err := server.Subscribe("other", "")
	must(t, err)
	defer client.Close()
	expect(t, client, inserted("t", ids...)...)
	expectNothing(t, client)
}

func historyPath(t *testing.T, server *rig.Server) string {
	paths, err := filepath.Glob(filepath.Join(server.ConfDir, "example", "*.history"))
	if must(t, err); len(paths) != 1 {
		t.Fatalf("the histories are %q", paths)
	}
	return paths[0]
}

func TestDamagedStateHaltsOnlyItsDestination(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, withNeighbour(db))
	meta, history := metaPath(server), historyPath(t, server)
	for id, c := range []struct {
		path      string
		damage    func(string) string
		complaint string
	}{
		{meta, func(string) string { return "" }, "meta.dat cannot be read"},
		{meta, func(s string) string { return s[:len(s)/2] }, "meta.dat cannot be read"},
		{meta, func(s string) string { return strings.Repeat("\x00", len(s)) }, "meta.dat cannot be read"},
		{meta, func(string) string { return "{}" }, "meta.dat cannot be read"},
		{history, func(string) string { return "" }, ".history is damaged at line 1"},
		{history, func(s string) string { return strings.Replace(s, `"shop"`, `"ship"`, 1) }, ".history is damaged at line"},
	} {
		must(t, server.Stop())
		sound := readFile(t, c.path)
		must(t, os.WriteFile(c.path, []byte(c.damage(sound)), 0o600))
		insert(t, db, "t", id)
		must(t, server.Start())
		expectReport(t, server, http.StatusServiceUnavailable, c.complaint)
		expectNeighbourGets(t, server, id)
		must(t, server.Stop())
		if readFile(t, c.path) != c.damage(sound) {
			t.Fatalf("case %d: the damaged file was written over", id)
		}

		must(t, os.WriteFile(c.path, []byte(sound), 0o600))
		must(t, server.Start())
		client := subscribe(t, server, "")
		expect(t, client, inserted("t", id)...)
		expectNothing(t, client)
	}
}

func TestFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	const full = "/dev/full" // where every write fails as on a full disk
	if _, err := os.Stat(full); err != nil {
		t.Skip("this system has no " + full)
	}
	db := shop(t)
	server := rig.ForTest(t, withNeighbour(db, "canal.file.flush.period=20"))
	client := subscribe(t, server, "")
	next := metaPath(server) + ".next"
	must(t, os.Symlink(full, next))
	insert(t, db, "t", 1)
	expect(t, client, inserted("t", 1)...)
	expectReport(t, server, http.StatusServiceUnavailable, "no space left on device")
	expectNeighbourGets(t, server, 1)
	if server.Stop() == nil {
		t.Error("the server stopped with status 0, though it could not save")
	}

	insert(t, db, "t", 2)
	must(t, server.Start())
	client = subscribe(t, server, "")
	expect(t, client, inserted("t", 1, 2)...)
	expectReport(t, server, http.StatusServiceUnavailable, "no space left on device")
	must(t, os.Remove(next))
	eventually(t, "the server is healthy again", func() bool {
		healthy, _ := server.Fetch("/healthz")
		return healthy
	})
}

func TestFirstStartServesNothingUntilItsPlaceIsSaved(t *testing.T) {
	t.Parallel()
	db, dir := shop(t), t.TempDir()
	obstacle := filepath.Join(dir, "example", "meta.dat.next")
	must(t, os.MkdirAll(obstacle, 0o700))
	server := rig.ForTest(t, withNeighbour(db, "canal.file.data.dir="+dir))
	expectReport(t, server, http.StatusServiceUnavailable, "save the cursors")
	insert(t, db, "t", 1)
	if _, err := server.Subscribe("example", ""); err == nil {
		t.Error("a subscription was confirmed that is not saved")
	}
	expectNeighbourGets(t, server, 1)
	must(t, os.Remove(obstacle))
	expect(t, subscribe(t, server, ""), inserted("t", 1)...)
}

func TestUnusableDataDirectoryIsReported(t *testing.T) {
	t.Parallel()
	db, file := shop(t), filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	server := rig.ForTest(t, withNeighbour(db, "canal.file.data.dir="+file))
	expectReport(t, server, http.StatusServiceUnavailable, "set canal.file.data.dir to a directory that this user can write")
	insert(t, db, "t", 1)
	expectNeighbourGets(t, server, 1)
}

func TestStateIsPrivateToOneProcessAndUser(t *testing.T) {
	t.Parallel()
	db, dir := shop(t), filepath.Join(t.TempDir(), "state")
	options := rig.Example(db, "canal.file.data.dir="+dir)
	first := rig.ForTest(t, options)
	second, err := rig.New(options)
	must(t, err)
	defer second.Close()
	_ = second.Start() // its port is open for a moment
	eventually(t, "the second says why it stops", func() bool { return strings.Contains(second.Log(), "another process is using its state") })
	if second.Stop() == nil {
		t.Error("the second ended with status 0")
	}
	insert(t, db, "t", 1)
	expect(t, subscribe(t, first, ""), inserted("t", 1)...)

	must(t, first.Stop())
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		return err
	}))
}

func dial(t *testing.T, server *rig.Server, destination string) *rig.Client {
	t.Helper()
	client, err := rig.Dial(server.Addr, destination)
	must(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

// expectHangUp fails if anything more arrives first.
func expectHangUp(t *testing.T, conn *rig.Conn) {
	t.Helper()
	if frame, err := conn.ReadFrame(); !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) {
		t.Fatalf("got %.100q, %v; want the connection closed", frame, err)
	}
}

func expectRefused(t *testing.T, err error, reason string) {
	t.Helper()
	if refusal, refused := errors.AsType[*rig.Refusal](err); !refused || !strings.Contains(refusal.Message, reason) {
		t.Fatalf("got %.300v, want a refusal with %q", err, reason)
	}
}

func TestClientPortLimits(t *testing.T) {
	t.Parallel()
	db := shop(t)
	for name, test := range map[string]func(*testing.T, *mysqld.Server, *rig.Server){
		"frame size": testFrameSize, "connections": testConnections, "outstanding batches": testOutstandingBatches,
		"subscriptions": testSubscriptions, "filter": testFilterLimits, "destination names": testDestinationNames,
	} {
		t.Run(name, func(t *testing.T) { test(t, db, rig.ForTest(t, withNeighbour(db))) })
	}
}

func testFrameSize(t *testing.T, _ *mysqld.Server, server *rig.Server) {
	for limit, client := range map[uint32]*rig.Client{16 << 10: dial(t, server, "example"), 1 << 20: subscribe(t, server, "")} {
		_, err := client.Write(binary.BigEndian.AppendUint32(nil, limit+1))
		must(t, err)
		expectHangUp(t, &client.Conn)
		awaitLog(t, server, fmt.Sprint("over the limit of ", limit))
	}
}

func testConnections(t *testing.T, _ *mysqld.Server, server *rig.Server) {
	const limit = 1024
	var clients []*rig.Client
	for range limit {
		clients = append(clients, dial(t, server, "example"))
	}
	if _, err := rig.Dial(server.Addr, "example"); err == nil {
		t.Fatal("one connection too many was served")
	}
	awaitLog(t, server, "too many connections")
	must(t, clients[0].Login("", ""))
	clients[1].Close()
	eventually(t, "the place that was freed is given out", func() bool {
		client, err := rig.Dial(server.Addr, "example")
		return err == nil && client.Close() == nil
	})
}

func testOutstandingBatches(t *testing.T, db *mysqld.Server, server *rig.Server) {
	const limit = 4096
	client := subscribe(t, server, "")
	must(t, db.Exec("BEGIN;"+strings.Repeat("INSERT INTO shop.u VALUES (1); DELETE FROM shop.u;", limit/2+1)+"COMMIT"))
	for range limit {
		_, err := client.Get(0, rig.WaitForever)
		must(t, err)
	}
	expectNothing(t, client)
	must(t, client.Ack(1))
	if batch, err := client.Get(0, rig.WaitForever); err != nil || batch.ID != limit+1 {
		t.Fatalf("after an ack, got batch %d, %v", batch.ID, err)
	}
}

func testSubscriptions(t *testing.T, _ *mysqld.Server, server *rig.Server) {
	const limit = 16
	client := subscribe(t, server, "")
	for id := range limit - 1 {
		client.ID = fmt.Sprint(id + 1)
		must(t, client.Subscribe(""))
	}
	client.ID = "99"
	expectRefused(t, client.Subscribe(""), "16 subscriptions, which is the limit")
}

func testFilterLimits(t *testing.T, db *mysqld.Server, server *rig.Server) {
	const limit, names = 256 << 10, 20_000
	client := subscribe(t, server, "")
	expectRefused(t, client.Subscribe(strings.Repeat("x", limit+1)), "the limit is 262144")
	expectRefused(t, client.Subscribe("shop.(t"), "is not a regular expression")
	must(t, client.Subscribe(strings.Repeat("shop.tx,", names)+"shop.t"))
	insert(t, db, "t", 1)
	expect(t, client, inserted("t", 1)...)

	must(t, client.Subscribe(`shop\.(a|aa|a?)+(?=b)\w`))
	must(t, db.Exec("CREATE TABLE shop."+strings.Repeat("a", 60)+" (id INT)"))
	awaitLog(t, server, "halted: .*simplify its nested repetitions")
	must(t, client.Subscribe(`shop\.t`))
	insert(t, db, "t", 2)
	expect(t, client, inserted("t", 2)...)
}

func testDestinationNames(t *testing.T, _ *mysqld.Server, server *rig.Server) {
	files := func() (paths []string) {
		must(t, filepath.WalkDir(filepath.Dir(server.ConfDir), func(path string, _ fs.DirEntry, err error) error {
			paths = append(paths, path)
			return err
		}))
		return paths
	}
	before := files()
	client := dial(t, server, "")
	must(t, client.Login("", ""))
	for _, name := range []string{"new", "../new", ".", "example/", "./example", "other/../example", filepath.Join(server.ConfDir, "example"), "example\x00"} {
		client.Destination = name
		expectRefused(t, client.Subscribe(""), "no destination of that name")
	}
	if after := files(); !slices.Equal(before, after) {
		t.Errorf("the files were %q, and are %q", before, after)
	}
}

func TestNothingIsServedWithoutALogin(t *testing.T) {
	t.Parallel()
	db := shop(t)
	options := rig.Example(db)
	options.Settings = []string{"canal.user=reader", "canal.passwd=" + rig.StoredPassword("secret")}
	server := rig.ForTest(t, options)
	insert(t, db, "t", 1)

	earlier := dial(t, server, "example")
	login := func(user string, token []byte) *canalpb.ClientAuth {
		return &canalpb.ClientAuth{Username: &user, Password: token, Destination: new("example"), ClientId: new("1001"), Filter: new("planted")}
	}
	for name, first := range map[string]func(*rig.Client) error{
		"no login": func(c *rig.Client) error { return c.SendGet(1, rig.NoWait) },
		"wrong password": func(c *rig.Client) error {
			return c.Send(canalpb.PacketType_CLIENTAUTHENTICATION, login("reader", rig.Token("guess", c.Seed)))
		},
		"wrong user": func(c *rig.Client) error {
			return c.Send(canalpb.PacketType_CLIENTAUTHENTICATION, login("writer", rig.Token("secret", c.Seed)))
		},
		"another connection's token": func(c *rig.Client) error {
			return c.Send(canalpb.PacketType_CLIENTAUTHENTICATION, login("reader", rig.Token("secret", earlier.Seed)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			client := dial(t, server, "example")
			must(t, first(client))
			_ = client.SendGet(1, rig.NoWait) // the connection may be closed already
			if err := client.Expect(canalpb.PacketType_ACK, new(canalpb.Ack)); !errors.Is(err, syscall.ECONNRESET) {
				expectRefused(t, err, "auth failed")
			}
			expectHangUp(t, &client.Conn)
		})
	}
	if now := readFile(t, metaPath(server)); strings.Contains(now, "planted") {
		t.Errorf("a refused login subscribed: %s", now)
	}
	must(t, errors.Join(earlier.Login("reader", "secret"), earlier.Subscribe("")))
	expect(t, earlier, inserted("t", 1)...)
}

// portTLS returns the settings of a client port that demands a certificate from authority.
func portTLS(t *testing.T, authority *tls.Certificate) []string {
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/ca", certs.TrustStore(t, "PEM", authority), 0o600))
	must(t, os.WriteFile(dir+"/server", certs.KeyStore(t, "JKS", certs.Issue(t, "127.0.0.1", authority)), 0o600))
	return []string{"canal.tls.keyStore=" + dir + "/server", "canal.tls.keyStorePassword=" + certs.Password, "canal.tls.trustStore=" + dir + "/ca"}
}

func TestAPeerThatNeverLogsInIsDropped(t *testing.T) {
	db := shop(t)
	peers := map[*rig.Server]net.Conn{}
	for _, settings := range [][]string{nil, portTLS(t, certs.Issue(t, "authority", nil))} {
		options := rig.Example(db)
		options.Settings = settings
		server := rig.ForTest(t, options)
		conn, err := net.Dial("tcp", server.Addr)
		must(t, err)
		defer conn.Close()
		peers[server] = conn
	}
	t.Parallel() // only now, so that the time passes while other tests run
	for server, conn := range peers {
		must(t, conn.SetReadDeadline(time.Now().Add(30*time.Second)))
		_, err := io.Copy(io.Discard, conn)
		must(t, err)
		awaitLog(t, server, "did not log in within 10s")
	}
}

func TestClientPortOverTLS(t *testing.T) {
	t.Parallel()
	db, authority := shop(t), certs.Issue(t, "authority", nil)
	options := rig.Example(db)
	options.Settings = portTLS(t, authority)
	server := rig.ForTest(t, options)

	roots := x509.NewCertPool()
	roots.AddCert(authority.Leaf)
	connect := func(certificates ...tls.Certificate) (*rig.Client, error) {
		conn, err := tls.Dial("tcp", server.Addr, &tls.Config{RootCAs: roots, Certificates: certificates})
		if err != nil {
			return nil, err
		}
		t.Cleanup(func() { conn.Close() })
		return rig.Greet(conn, "example")
	}
	if _, err := connect(); err == nil {
		t.Error("a client without a certificate was greeted")
	}
	if _, err := connect(*certs.Issue(t, "stranger", certs.Issue(t, "authority", nil))); err == nil {
		t.Error("a client with another authority's certificate was greeted")
	}
	client, err := connect(*certs.Issue(t, "client", authority))
	must(t, err)
	must(t, errors.Join(client.Login("", ""), client.Subscribe("")))
	insert(t, db, "t", 1)
	expect(t, client, inserted("t", 1)...)
}

func TestReconnectsLeakNothing(t *testing.T) {
	t.Parallel()
	const reconnects, destinations = 1000, 40
	db := shop(t)
	link := relay.ForTest(t, db.Addr)
	options := reading(link.Addr)
	for i := range destinations - 1 {
		options.Destinations = append(options.Destinations, rig.Destination{Name: fmt.Sprint("other", i), Source: link.Addr})
	}
	server := rig.ForTest(t, options)
	subscribe(t, server, "").Close()
	before := map[string]float64{"go_goroutines": 0, "process_open_fds": 0}
	for series := range before {
		before[series] = metric(t, server, series)
	}

	for i := range reconnects {
		client, err := server.Subscribe("example", "")
		if must(t, err); i%2 == 0 {
			must(t, client.SendGet(1, rig.WaitForever))
		}
		client.Close()
	}
	for round := range reconnects / destinations {
		link.Cut()
		insert(t, db, "t", round) // also ends the dumps that were cut
		eventually(t, "every destination has reconnected", func() bool {
			return strings.Count(server.Log(), "reading the binlog from") >= (round+2)*destinations
		})
	}
	for series, was := range before {
		const slack = 3 // such as a save under way
		eventually(t, fmt.Sprint(series, " is back at ", was), func() bool { return metric(t, server, series) <= was+slack })
		t.Logf("%s: %v before, %v after", series, was, metric(t, server, series))
	}
}
