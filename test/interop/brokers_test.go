//go:build interop

package interop

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/canal-server/canal-server/server/mq"
	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

// publish starts a server for what happens in db from now on. When the test ends, its log must hold no secret, and no line but its own.
func publish(t *testing.T, db *mysqld.Server, settings ...[]string) *rig.Server {
	file, offset, err := db.BinlogEnd()
	must(t, err)
	server := rig.ForTest(t, rig.Example(db, append(slices.Concat(append(settings, rig.StartAt(file, offset))...), "canal.instance.filter.query.dml=true")...))
	t.Cleanup(func() {
		if log := server.Log(); strings.Contains(log, "hunter") || strings.Contains(log, "level=warning") || strings.Contains(log, "level=info") {
			t.Errorf("the log has a secret, or a library's line:\n%s", log)
		}
	})
	return server
}

func expectCheck(t *testing.T, server *rig.Server, want string) {
	t.Helper()
	output, err := server.Run("", "check")
	if output = fmt.Sprint(output, err); !strings.Contains(output, want) || strings.Contains(output, "hunter") {
		t.Errorf("check says %s, want %q and no secret", output, want)
	}
}

func rowIDs(t *testing.T, body []byte) (ids []string) {
	var message struct{ Data []struct{ ID string } }
	must(t, json.Unmarshal(body, &message))
	for _, row := range message.Data {
		ids = append(ids, row.ID)
	}
	return ids
}

// publishPastLease sends the row "held" to the topic "leased", loses the lease, and tries the row "lost".
func publishPastLease(t *testing.T, connect func(lease func() error) (mq.Broker, error)) {
	lease, lose := context.WithCancel(t.Context())
	defer lose()
	broker, err := connect(lease.Err)
	must(t, err)
	defer broker.Close()
	_, err = broker.Limits(t.Context(), "leased", mq.Shape{Partitions: 1})
	must(t, err)
	send := func(id string) error {
		return <-broker.Publish(t.Context(), []mq.Message{{Topic: "leased", Value: fmt.Appendf(nil, `{"data":[{"id":%q}]}`, id)}})
	}
	must(t, send("held"))
	if lose(); send("lost") == nil {
		t.Error("a message was confirmed without the lease")
	}
}

// A restartable broker gives the bodies that have come since the last call, in each queue's order.
type restartable struct {
	kill    func()
	restart func() error
	read    func() [][]byte
	// holds says whether the broker has many messages yet.
	holds func() bool
}

// crashUnderLoad kills a broker while large and small transactions are being published.
// A counter may then go back, which is a replay, but never skips a value.
func crashUnderLoad(t *testing.T, db *mysqld.Server, start func() *rig.Server, broker restartable) {
	const rounds = 4
	must(t, db.Exec("CREATE TABLE shop.counters (id INT PRIMARY KEY, n INT, padding TEXT)"))
	server := start()
	script := "INSERT INTO shop.counters VALUES (0, 0, '')"
	for id := 1; id < counters; id++ {
		script += fmt.Sprintf(",(%d, 0, '')", id)
	}
	must(t, db.Exec(script))
	ctx, stopWriting := context.WithCancel(t.Context())
	defer stopWriting()
	var writers errgroup.Group
	writers.Go(func() error { return countUp(ctx, db) })
	writers.Go(func() error {
		return db.Exec(strings.Repeat(fmt.Sprintf("UPDATE shop.counters SET n = n + 1, padding = REPEAT('x', %d);", padding), rounds))
	})
	eventually(t, "the first messages", broker.holds)
	broker.kill()
	awaitHealth(t, server, "MQ|broker")
	stopWriting()
	must(t, broker.restart())
	must(t, writers.Wait())
	must(t, db.Exec("UPDATE shop.counters SET n = n + 1"))
	source, err := db.Query("SELECT n FROM shop.counters ORDER BY id")
	must(t, err)

	var next, highest [counters]int
	done, rows, repeats := 0, 0, 0
	eventually(t, "every counter's last value", func() bool {
		for _, body := range broker.read() {
			var message struct {
				Data []struct {
					ID, N int `json:",string"`
				}
			}
			must(t, json.Unmarshal(body, &message))
			for _, row := range message.Data {
				if row.N > next[row.ID] {
					t.Fatalf("counter %d goes from %d to %d", row.ID, next[row.ID]-1, row.N)
				}
				if rows++; row.N < highest[row.ID] {
					repeats++
				}
				next[row.ID], highest[row.ID] = row.N+1, max(highest[row.ID], row.N+1)
			}
		}
		for done < counters && source[done][0] == strconv.Itoa(next[done]-1) {
			done++
		}
		return done == counters
	})
	t.Logf("%d rows, of which %d are repeats", rows, repeats)
	awaitHealth(t, server, "")
}
