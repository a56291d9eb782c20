package e2e

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/canal-server/canal-server/test/rig"
	"github.com/canal-server/canal-server/test/verify"
)

// subscribe connects to the destination "example" until the test ends.
func subscribe(t *testing.T, server *rig.Server, filter string) *rig.Client {
	t.Helper()
	client, err := server.Subscribe("example", filter)
	must(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

// changes is rig.Lines without what differs between servers: BEGIN and END,
// and the statement text that MariaDB logs beside rows.
func changes(entries []rig.Entry) []string {
	return rig.Lines(slices.DeleteFunc(slices.Clone(entries), func(e rig.Entry) bool {
		return e.Change == nil || e.Change.IsDdl == nil
	})...)
}

// drain gets and acks entries until they hold at least n changes and no row awaits its END.
// With filter.transaction.entry, use Collect.
func drain(t *testing.T, client *rig.Client, n int) []string {
	t.Helper()
	entries, err := client.Collect(func(entries []rig.Entry) bool {
		return len(changes(entries)) >= n && (n == 0 || entries[len(entries)-1].EndsTransaction())
	})
	if err != nil {
		t.Fatalf("waiting for %d changes: %v; got:\n%s", n, err, strings.Join(rig.Lines(entries...), "\n"))
	}
	return changes(entries)
}

// expect checks the next changes, such as "INSERT shop.t id=1 name=x", and acks them.
func expect(t *testing.T, client *rig.Client, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, drain(t, client, len(want))); diff != "" {
		t.Fatalf("changes (-want +got):\n%s", diff)
	}
}

// expectNothing also proves that the server has handled the client's last ack.
func expectNothing(t *testing.T, client *rig.Client) {
	t.Helper()
	batch, err := client.Get(1000, 50*time.Millisecond)
	if must(t, err); batch.ID != rig.EmptyBatch {
		t.Fatalf("got %q, want nothing", rig.Lines(batch.Entries...))
	}
}

func awaitLog(t *testing.T, server *rig.Server, pattern string) {
	t.Helper()
	must(t, server.AwaitLog(regexp.MustCompile(pattern)))
}

// expectReport waits for text in the log, and checks that health has it too.
func expectReport(t *testing.T, server *rig.Server, status int, text string) {
	t.Helper()
	awaitLog(t, server, regexp.QuoteMeta(text))
	verify.Within(t, 10*time.Second, func() error {
		reply, err := http.Get("http://" + server.MetricsAddr + "/healthz")
		must(t, err)
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		if err == nil && (reply.StatusCode != status || !strings.Contains(string(body), text)) {
			err = fmt.Errorf("health is %d %s; want %d with %q", reply.StatusCode, body, status, text)
		}
		return err
	})
}

func mustMention(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in:\n%s", part, text)
		}
	}
}

// says runs a command that must succeed, and fails does one that must not. The output must match the pattern.
func says(t *testing.T, server *rig.Server, pattern string, args ...string) string {
	t.Helper()
	return runs(t, server, true, "", pattern, args...)
}

func fails(t *testing.T, server *rig.Server, pattern string, args ...string) {
	t.Helper()
	runs(t, server, false, "", pattern, args...)
}

func runs(t *testing.T, server *rig.Server, succeeds bool, input, pattern string, args ...string) string {
	t.Helper()
	output, err := server.Run(input, args...)
	if (err == nil) != succeeds || !regexp.MustCompile("(?s)"+pattern).MatchString(output) {
		t.Fatalf("%q gave %v and this, which should match %s:\n%s", args, err, pattern, output)
	}
	return output
}

func metric(t *testing.T, server *rig.Server, series string) float64 {
	t.Helper()
	value, err := server.Metric(series)
	must(t, err)
	return value
}
