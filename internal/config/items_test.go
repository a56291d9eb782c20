package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestItemsAreNeverDroppedSilently(t *testing.T) {
	const where = "canal.instance.filter.where = shop.orders: paid\n"
	for _, c := range []struct{ server, instance, complaint string }{
		{"", where + "canal.instance.filter.WHERE: shop.user: active\n", "filter.where: set twice"},
		{"", "canal.instance.poll.tables=a.b\ncanal.instance.poll.tables=a.c\n", "poll.tables: set twice"},
		{"", "canal.instance.subscriptions=x\ncanal.instance.subscriptions=y\n", "subscriptions: set twice"},
		{"", where + "  AND total > 100\n", "filter.where: the line after it"},
		{where + "  shop.user: active\n", "", "filter.where: the line after it"},
		{"", "canal.instance.poll.queries = a.b: SELECT * FROM t\n  WHERE paid\n", "poll.queries: the line after it"},
		{"", "canal.instance.joins = -- pay \\\n  CREATE STREAM\n", "the comment in line 3"},
		{"", "canal.instance.poll.queries = a.b: SELECT '#' FROM t \\\n# WHERE a \\\n WHERE b\n", "the comment in line 4"},
		{"", `canal.instance.poll.queries = "a.b: SELECT 1"`, "needs a table name"},
		{"", "canal.instance.poll.tables = a.b; a.c", "put commas between names"},
	} {
		if _, err := loadAll(confWith(t, c.server, c.instance)); !strings.Contains(fmt.Sprint(err), c.complaint) {
			t.Errorf("%q: got %v, want %q", c.server+c.instance, err, c.complaint)
		}
	}
}

func TestSQLMayRunOnAndPrecedeAPlaceholder(t *testing.T) {
	dir := confWith(t, "", "#canal.instance.filter.where = a.b: c\ncanal.instance.filter.where = shop.orders: paid \\\n  AND total > ${least}\nleast = 100\n")
	assertEqual(t, must(loadAll(dir))(t).Instances[0].Filter.Where, "shop.orders: paid AND total > 100")
}

func TestTOMLArrayOfQueries(t *testing.T) {
	dir := files{
		serverProperties: "canal.destinations=a\n" + minimalInstance,
		instanceTOML:     `poll.queries = ["a.b: SELECT 1, 2 -- both", "a.c: SELECT 3;"]`,
	}.writeTo(t, t.TempDir())
	assertEqual(t, must(loadAll(dir))(t).Instances[0].Poll.Tables,
		[]PolledTable{{Schema: "a", Table: "b", Query: "SELECT 1, 2 -- both"}, {Schema: "a", Table: "c", Query: "SELECT 3"}})
}

func TestConvertedRegistriesLoad(t *testing.T) {
	dir := confWith(t, "", "canal.serverMode=kafka\ncanal.mq.format=avro\ncanal.mq.registry.url=http://r1:8081,http://r2:8081\n")
	before := must(loadAll(dir))(t)
	must(before.Server.Convert())(t)
	assertEqual(t, must(loadAll(dir))(t).Instances[0].MQ.Registry, before.Instances[0].MQ.Registry)
}

func TestNameUnderTheWrongTableIsPointedOut(t *testing.T) {
	for written, want := range map[string]string{"snapshot": "start.snapshot", "source.joins": "joins", "filter.subscriptions": "subscriptions"} {
		got, _ := nearest(written, knownNames(true))
		assertEqual(t, got, want)
	}
}
