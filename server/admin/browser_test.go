//go:build interop

package admin

import (
	"context"
	"fmt"
	"html"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/store"
	"github.com/canal-server/canal-server/store/meta"
)

// browse returns the console's main element, once Chromium has run it for seven seconds of its own clock.
func browse(t *testing.T, reports Reports) string {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir="+t.TempDir(), "--enable-logging=stderr", "--virtual-time-budget=7000", "--dump-dom")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // or it does not start
	}
	cmd.Args = append(cmd.Args, serve(t, reports))
	var log strings.Builder
	cmd.Stderr = &log
	page, err := cmd.Output()
	if err != nil {
		t.Fatalf("run chromium, which must be on PATH: %v\n%s", err, &log)
	}
	// Script errors and breaches of the policy are logged so.
	for _, complaint := range regexp.MustCompile(`:CONSOLE.*`).FindAllString(log.String(), -1) {
		t.Error(complaint)
	}
	return regexp.MustCompile(`(?s)<main>.*</main>`).FindString(string(page))
}

func expectText(t *testing.T, page string, parts ...string) {
	t.Helper()
	text := html.UnescapeString(strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page, " ")), " "))
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in: %s", part, text)
		}
	}
}

func streaming(filter string, acked int64) Report {
	condition := instance.Condition{State: instance.Streaming}
	return Report{Status: instance.Status{Condition: condition, Subscriptions: []instance.SubscriptionStatus{{
		Client: 1001, Condition: condition, Held: meta.Subscribed, Cursor: "binlog.000007:120", Filter: filter,
		Traffic: instance.Traffic{Totals: store.Totals{AckedRows: acked}, AckLag: 3 * time.Minute},
	}}}}
}

func TestBrowserShowsTextAsText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>`
	page := browse(t, func() map[string]Report {
		r := streaming("filter"+markup, 0)
		r.Condition = instance.Condition{
			State: instance.Halted, At: change.Position{File: "binlog.000007", Offset: 200},
			Error: "cause" + markup + `, with key {"id":"s3cret"}, takes 9 bytes; remedy` + markup,
		}
		r.Snapshots = []instance.SnapshotSummary{{ID: 4, Tables: "tables" + markup, Table: "table" + markup, Rows: 12345}}
		r.Notices = []string{"notice" + markup}
		return map[string]Report{"it's" + markup: r}
	})
	if strings.Contains(page, "<img") || strings.Contains(page, "s3cret") {
		t.Errorf("the page is %s", page)
	}
	expectText(t, page, "it's"+markup+" halted binlog.000007:120 0 3 min", "Client 1001 filter"+markup, "notice"+markup,
		"cause"+markup+", with key [hidden], takes 9 bytes remedy"+markup, `canal-server skip 'it'\''s`+markup+"'",
		"Snapshot of tables"+markup+" Reading table"+markup+", with 12,345 rows")
}

func TestBrowserFollowsAHundredDestinations(t *testing.T) {
	var polls atomic.Int64
	page := browse(t, func() map[string]Report {
		n, reports := polls.Add(1), map[string]Report{}
		for i := range 99 {
			reports[fmt.Sprint("shard", i)] = streaming("", 2000*n)
		}
		if n == 1 {
			reports["removed"] = streaming("", 0)
		} else {
			reports["unlucky"] = Report{Status: instance.Status{Condition: instance.Condition{State: instance.Retrying, Error: "no answer; check the address"}}}
		}
		return reports
	})
	expectText(t, page, "1 retrying 99 streaming", "Worst lag 3 min", "Lag unlucky retrying – – no answer; check the address")
	if rows := strings.Count(page, "<details"); rows != 100 || strings.Contains(page, "removed") || strings.Index(page, ">shard9<") > strings.Index(page, ">shard10<") {
		t.Errorf("there are %d rows in %s", rows, page)
	}
	// Each shard acks 2,000 rows between polls that are a little over two seconds apart.
	for _, pattern := range []string{`class="now">[89]\d,\d{3}<`, `class="line" d="M[\d.,]+L([\d.,]+ ){2}`} {
		if !regexp.MustCompile(pattern).MatchString(page) {
			t.Errorf("no %s in %.2000s", pattern, page)
		}
	}
}
