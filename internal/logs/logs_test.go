package logs

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/canal-server/canal-server/test/verify"
)

var timestamps = regexp.MustCompile(`(?m)^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3} `)

func TestLines(t *testing.T) {
	var out bytes.Buffer
	log := New(&out, slog.LevelInfo)
	log.Debug("hidden")
	log.Info("the canal server is running now ......")
	log.With(DestinationKey, "订单", "n", 1).WithGroup("g").Warn("it's \"late\"", "msg", "a b")
	log.With(DestinationKey, "a\nb").Error("x\r\ny\x1b[2J\u2028", "k\n", errors.New("v\nw"))
	want := `T [main] INFO  canal-server - the canal server is running now ......
T [destination = 订单] WARN  canal-server - it's "late" n=1 g.msg="a b"
T [destination = a\nb] ERROR canal-server - x\r\ny\x1b[2J\u2028 "k\n"="v\nw"
`
	if got := timestamps.ReplaceAllString(out.String(), "T "); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

var must = verify.NoError

func open(t *testing.T, dir string) *slog.Logger {
	log, files, err := Open(dir, slog.LevelInfo)
	must(t, err)
	t.Cleanup(func() { must(t, files.Close()) })
	return log
}

func assertMessages(t *testing.T, file, want string) {
	t.Helper()
	content, err := os.ReadFile(file)
	must(t, err)
	if got := strings.Fields(regexp.MustCompile(`(?m)^.* - `).ReplaceAllString(string(content), "")); strings.Join(got, " ") != want {
		t.Errorf("%s holds %q, want %q", file, got, want)
	}
}

func TestEachDestinationHasItsFile(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "logs")
	log := open(t, dir)
	log.Info("1")
	log.With(DestinationKey, "orders").Info("2")
	log.With(DestinationKey, "../up").Info("3")
	log.Info("4", DestinationKey, "asked-for")
	open(t, dir).With(DestinationKey, "orders").Info("5")
	assertMessages(t, dir+"/canal/canal.log", "1 3 4 destination=asked-for")
	assertMessages(t, dir+"/orders/orders.log", "2 5")
}

func TestANewDayRotatesCompressesAndExpires(t *testing.T) {
	dir := t.TempDir()
	current, expired := dir+"/canal/canal.log", dir+"/canal/canal-2020-01-01T00-00-00.000.log.gz"
	must(t, os.Mkdir(dir+"/canal", 0o755))
	must(t, os.WriteFile(expired, nil, 0o644))
	must(t, os.WriteFile(current, []byte("old\n"), 0o644))
	must(t, os.Chtimes(current, time.Time{}, time.Now().AddDate(0, 0, -2)))
	open(t, dir).Info("new")
	assertMessages(t, current, "new")

	// Old files are dealt with in the background.
	var old []string
	for deadline := time.Now().Add(30 * time.Second); len(old) != 1 || old[0] == expired || filepath.Ext(old[0]) != ".gz"; time.Sleep(5 * time.Millisecond) {
		if old, _ = filepath.Glob(dir + "/canal/canal-*"); time.Now().After(deadline) {
			t.Fatalf("want one new archive, got %q", old)
		}
	}
	archive, err := os.ReadFile(old[0])
	must(t, err)
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	must(t, err)
	if content, err := io.ReadAll(unzipped); err != nil || string(content) != "old\n" {
		t.Errorf("the archive holds %q, %v", content, err)
	}
}
