package mq

import (
	"os"
	"strings"
	"testing"
)

func routerFor(t *testing.T, routing Routing) *Router {
	t.Helper()
	router, err := NewRouter(routing)
	if err != nil {
		t.Fatal(err)
	}
	return router
}

func routeOf(t *testing.T, router *Router, name string) route {
	t.Helper()
	schema, table, _ := strings.Cut(name, ".")
	to, err := router.route(tableName{schema: schema, table: table})
	if err != nil {
		t.Fatal(err)
	}
	return to
}

func TestTopics(t *testing.T) {
	cases, err := os.ReadFile("testdata/topics.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(cases)) {
		rules, expectations, found := strings.Cut(line, " => ")
		if !found {
			continue
		}
		router := routerFor(t, Routing{Topic: "the.default", DynamicTopic: strings.TrimSpace(rules)})
		for expectation := range strings.FieldsSeq(expectations) {
			if name, want, _ := strings.Cut(expectation, "="); routeOf(t, router, name).topic != want {
				t.Errorf("%s: %s goes to %s", strings.TrimSpace(line), name, routeOf(t, router, name).topic)
			}
		}
	}
}

func TestHashesAreJavas(t *testing.T) {
	for _, c := range []struct {
		texts     string
		hash      int32
		of3, of12 int
	}{
		{"orders", -1008770331, 0, 3},
		{"polygenelubricants", -2147483648, 2, 8},
		{"shop", 3529462, 1, 10},
		{"shop 42", 3529864, 1, 4},
		{"shop 42 7", 3529919, 2, 11},
		{"shop 订单", 2416901, 2, 5},
		{"42", 1662, 0, 6},
		{"😀", 1772899, 1, 7},
	} {
		var hash int32
		for text := range strings.FieldsSeq(c.texts) {
			hash ^= javaHash([]byte(text))
		}
		if hash != c.hash || partitionOf(hash, 3) != c.of3 || partitionOf(hash, 12) != c.of12 {
			t.Errorf("%+v: got %d, %d, %d", c, hash, partitionOf(hash, 3), partitionOf(hash, 12))
		}
	}
}

func TestPartitions(t *testing.T) {
	router := routerFor(t, Routing{
		Topic: "example", DynamicTopic: "a,b,c", Partition: 7, Partitions: 12, TopicPartitions: "a.*:3,b:many", PartitionHash: `c.orders:id^n,[ab]\..*`,
	})
	for name, want := range map[string][3]int{"a.orders": {3, 0, 0}, "b.orders": {12, 3, 0}, "c.orders": {12, 3, 2}, "d.orders": {12, 0, 0}} {
		if to := routeOf(t, router, name); [3]int{to.partitions, to.rows, len(to.columns)} != want || to.statements != 0 {
			t.Errorf("%s: got %+v", name, to)
		}
	}
	if len(router.Warnings) != 1 {
		t.Errorf("got warnings %q", router.Warnings)
	}
}
