package e2e

import (
	"fmt"
	"testing"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

// All these tables look the same in the binlog.
func TestTablesThatAreAlikeKeepTheirOwnNamesAndFilters(t *testing.T) {
	t.Parallel()
	db, kafka := database(t, mysqld.Options{}), newKafka(t)
	must(t, db.Exec(`CREATE DATABASE d; CREATE DATABASE e; USE d; CREATE TABLE a (id INT, n INT);
		CREATE TABLE e.b LIKE a; CREATE TABLE hidden LIKE a; CREATE TABLE other (id INT, m INT)`))
	settings := []string{rowsOnly, "canal.instance.filter.black.field=d.hidden:n"}
	options := rig.Example(db, settings...)
	options.Destinations = append(options.Destinations, rig.Destination{Name: "flat", Source: db.Addr, Settings: kafka.settings(append(settings, "canal.mq.partitionsNum=1")...)})
	client := subscribe(t, rig.ForTest(t, options), "")
	must(t, db.Exec(`USE d; INSERT INTO a VALUES (1, 1); INSERT INTO e.b VALUES (2, 2); INSERT INTO hidden VALUES (3, 3); INSERT INTO other VALUES (4, 4);
		ALTER TABLE a CHANGE n k INT; INSERT INTO a VALUES (5, 5); INSERT INTO e.b VALUES (6, 6)`))
	expect(t, client, "INSERT d.a id=1 n=1", "INSERT e.b id=2 n=2", "INSERT d.hidden id=3", "INSERT d.other id=4 m=4", "INSERT d.a id=5 k=5", "INSERT e.b id=6 n=6")

	must(t, kafka.published.Count(6))
	for i, want := range [][3]string{
		{"d", "a", `"1","n":"1"`}, {"e", "b", `"2","n":"2"`}, {"d", "hidden", `"3"`}, {"d", "other", `"4","m":"4"`}, {"d", "a", `"5","k":"5"`}, {"e", "b", `"6","n":"6"`},
	} {
		mustMention(t, string(kafka.published.Records[i].Value), fmt.Sprintf(`[{"id":%s}],"database":%q`, want[2], want[0]), fmt.Sprintf(`"table":%q`, want[1]))
	}
}
