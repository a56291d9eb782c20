package e2e

import (
	"strings"
	"testing"

	"github.com/canal-server/canal-server/test/rig"
)

// No server runs, and nothing listens for a broker or a registry.
func TestExport(t *testing.T) {
	t.Parallel()
	db := shop(t)
	must(t, db.Exec("CREATE TABLE shop.users (id INT PRIMARY KEY, hash TEXT); CREATE TABLE shop.hidden (id INT)"))
	kafka := func(name string, settings ...string) rig.Destination {
		return rig.Destination{Name: name, Source: db.Addr, Settings: append([]string{
			"canal.serverMode=kafka", "kafka.bootstrap.servers=127.0.0.1:1", "kafka.security.protocol=SASL_PLAINTEXT", "kafka.sasl.mechanism=PLAIN",
			`kafka.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="u" password="hunter2";`,
			"canal.instance.filter.regex=shop.t,shop.users", "canal.instance.filter.black.field=shop.users:hash",
		}, settings...)}
	}
	server, err := rig.New(rig.Options{Destinations: []rig.Destination{
		{Name: "tcp", Source: db.Addr},
		kafka("plain"),
		kafka("routed", `canal.mq.dynamicTopic=people:shop\\.users`, "canal.mq.ddlTopic=ddl"),
		kafka("typed", "canal.mq.topic=${table}.${type}"),
		kafka("avro", "canal.mq.format=avro", "canal.mq.topicPrefix=db-", "canal.mq.registry.url=http://u:hunter2@127.0.0.1:1"),
	}})
	must(t, err)
	defer server.Close()

	scripts := says(t, server, "TABLE `t` .*'topic' = 'routed'.*TABLE `users` .*KEY \\(`id`\\).*'topic' = 'people'.*SASL_PLAINTEXT", "export", "flink", "routed") +
		says(t, server, "TABLE `users` .*'http://127.0.0.1:1'.*'topic' = 'db-users'", "export", "flink", "avro") +
		says(t, server, "STREAM `USERS_MESSAGES` .*KAFKA_TOPIC='plain'", "export", "ksql", "plain")
	for _, unwanted := range []string{"hunter2", "hash", "hidden"} {
		if strings.Contains(strings.ToLower(scripts), unwanted) {
			t.Errorf("%q is in\n%s", unwanted, scripts)
		}
	}
	fails(t, server, "canal.mq.ddlTopic", "export", "flink", "plain")
	fails(t, server, `take \$\{type\} out`, "export", "ksql", "typed")
	fails(t, server, "set canal.serverMode=kafka", "export", "ksql", "tcp")
	fails(t, server, `choose from \["flink" "ksql"\]`, "export", "spark", "plain")
}
