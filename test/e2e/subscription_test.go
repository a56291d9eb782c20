package e2e

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	canalpb "github.com/canal-server/canal-server/proto"
	"github.com/canal-server/canal-server/test/rig"
)

func TestClientFilter(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db, `canal.instance.filter.regex=shop\\.t`))
	insert(t, db, "t", 1)
	insert(t, db, "u", 1)
	client := subscribe(t, server, `shop\.u`)
	expect(t, client, inserted("u", 1)...) // it holds from the last ack, not from now
	awaitLog(t, server, "filter is wider.*shop.u")
	if err := client.Subscribe("shop.("); err == nil || !strings.Contains(err.Error(), "not a regular expression") {
		t.Errorf("a malformed filter gave %v", err)
	}

	must(t, server.Restart())
	insert(t, db, "t", 2)
	insert(t, db, "u", 2)
	client = subscribe(t, server, "")
	expect(t, client, inserted("u", 2)...)
	expectNothing(t, client)

	edited := rig.Destination{Name: "example", Source: db.Addr, Settings: []string{`canal.instance.filter.regex=shop\\.[t]`, "canal.instance.filter.strict=true"}}
	must(t, server.WriteDestination(edited))
	must(t, server.Restart())
	insert(t, db, "u", 3)
	insert(t, db, "t", 3)
	expect(t, subscribe(t, server, ""), inserted("t", 3)...)

	client = subscribe(t, server, `.*\..*`)
	insert(t, db, "u", 4)
	insert(t, db, "t", 4)
	if got := drain(t, client, 1); strings.Contains(fmt.Sprint(got), "shop.u") {
		t.Errorf("a strict filter let %q through", got)
	}
	awaitLog(t, server, "is withheld.*shop.u")
}

func TestUnsubscribeKeepsTheCursor(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db))
	client := subscribe(t, server, "")
	must(t, client.Unsubscribe())
	insert(t, db, "t", 1)
	if _, err := client.Get(1, rig.NoWait); err == nil || !strings.Contains(err.Error(), "should subscribe first") {
		t.Errorf("a get gave %v", err)
	}
	must(t, server.Restart())
	expect(t, subscribe(t, server, ""), inserted("t", 1)...)
}

func TestEachClientIDGetsEverything(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db, "canal.instance.mysql.slaveId=77"))
	first, second := subscribe(t, server, ""), subscribe(t, server, "")
	insert(t, db, "t", 1)
	second.ID = "1002"
	must(t, second.Subscribe(""))
	insert(t, db, "t", 2)
	expect(t, first, inserted("t", 1, 2)...)
	expect(t, second, inserted("t", 1, 2)...)
}

func TestUnackedBatchesPassToAnotherConnection(t *testing.T) {
	t.Parallel()
	db := shop(t)
	server := rig.ForTest(t, rig.Example(db))
	first := subscribe(t, server, "")
	insert(t, db, "t", 1)
	batch, err := first.Get(0, rig.WaitForever)
	must(t, err)

	second := subscribe(t, server, "")
	must(t, second.Ack(batch.ID)) // as a cluster client repeats it
	expectNothing(t, second)
	must(t, first.SendGet(1000, rig.WaitForever))
	must(t, first.Close())
	expect(t, second, inserted("t", 1)...)
}

func TestBatchShapes(t *testing.T) {
	t.Parallel()
	db := shop(t)
	start := append(startAt(binlogEnd(t, db)), "canal.instance.filter.transaction.entry=true", "canal.instance.filter.query.dml=true")
	insert(t, db, "t", 1, 2, 3)
	must(t, db.Exec("TRUNCATE shop.u"))
	insert(t, db, "t", 4, 5)

	for name, c := range map[string]struct {
		settings string
		fetch    int32
		want     []int
	}{
		"entries":              {"memory.batch.mode=ITEMSIZE", 2, []int{2, 2, 2}},
		"isolated DDL":         {"memory.batch.mode=ITEMSIZE get.ddl.isolation=true", 2, []int{2, 1, 1, 2}},
		"the last overshoots":  {"memory.buffer.memunit=35", 4, []int{2, 2, 2}},
		"zero is one entry":    {"", 0, []int{1, 1, 1, 1, 1, 1}},
		"more than ring holds": {"memory.buffer.size=1 memory.buffer.memunit=1", 1 << 30, []int{1, 1, 1, 1, 1, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			options := rig.Example(db, start...)
			for setting := range strings.FieldsSeq(c.settings) {
				options.Settings = append(options.Settings, "canal.instance."+setting)
			}
			client := subscribe(t, rig.ForTest(t, options), "")
			var got []int
			for range c.want {
				batch, err := client.Get(c.fetch, rig.WaitForever)
				must(t, err)
				must(t, client.Ack(batch.ID))
				got = append(got, len(batch.Entries))
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("entries in each batch (-want +got):\n%s", diff)
			}
		})
	}
}

func TestIdleTimeDoesNotCountAWaitingGet(t *testing.T) {
	t.Parallel()
	client, err := rig.Dial(rig.ForTest(t, rig.Example(shop(t))).Addr, "example")
	must(t, err)
	defer client.Close()
	must(t, client.Send(canalpb.PacketType_CLIENTAUTHENTICATION, &canalpb.ClientAuth{NetReadTimeout: new(int32(1000))}))
	must(t, client.Expect(canalpb.PacketType_ACK, new(canalpb.Ack)))
	must(t, client.Subscribe(""))
	_, err = client.Get(1, 1200*time.Millisecond)
	must(t, err)
	expectNothing(t, client)
	if _, err := client.Receive(); !errors.Is(err, io.EOF) {
		t.Errorf("an idle connection gave %v", err)
	}
}
