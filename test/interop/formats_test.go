//go:build interop

package interop

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

// everyType returns the statements that create the table "every", and those that fill it.
func everyType(t *testing.T) (create, fill string) {
	script, err := os.ReadFile("testdata/types.sql")
	must(t, err)
	create, fill, _ = strings.Cut(string(script), ";")
	return create + ";", fill + ";"
}

func (p pipeline) testJavaReadsAvro(t *testing.T) {
	command := javaCommand(t, "ReadAvro.java", "org.apache.avro:avro:1.12.1")
	registry := srfake.New()
	defer registry.Close()
	client, err := sr.NewClient(sr.URLs(registry.URL()))
	must(t, err)
	f := p.feed(t, "canal.mq.format=avro", "canal.mq.registry.url="+registry.URL(), "canal.instance.filter.regex=shop.every")
	create, fill := everyType(t)
	f.exec("USE shop;" + create + fill)
	defer f.exec("DROP TABLE shop.every")

	want := p.spellEvery(t)
	must(t, f.reader.Count(4))
	var files []string
	for _, record := range f.reader.Records {
		for _, data := range [][]byte{record.Key, record.Value} {
			schema, err := client.SchemaByID(t.Context(), int(binary.BigEndian.Uint32(data[1:])))
			must(t, err)
			files = append(files, writeFile(t, "schema", []byte(schema.Schema)), writeFile(t, "datum", data[5:]))
		}
	}
	reader := start(t, command, files...)
	must(t, reader.process.Wait())
	reader.expect(want...)
}

// spellEvery asks the database for each row's key and then its columns.
func (p pipeline) spellEvery(t *testing.T) (fields []string) {
	columns, err := p.db.Query("SELECT column_name, data_type FROM information_schema.columns WHERE table_schema = 'shop' AND table_name = 'every' ORDER BY ordinal_position")
	must(t, err)
	spellings := map[string]string{
		"bit": "? + 0", "year": "MAKEDATE(?, 1)", "time": "CAST(? AS TIME(6))", "datetime": "CAST(? AS DATETIME(6))", "timestamp": "CAST(? AS DATETIME(6))",
		"float": "TRIM(TRAILING '0' FROM ?)", "binary": "HEX(?)", "varbinary": "HEX(?)", "blob": "HEX(?)", "point": "HEX(?)", "geometry": "HEX(?)",
	}
	items := []string{"CONCAT('id=', id)"}
	for _, column := range columns {
		value, special := spellings[column[1]]
		if !special {
			value = "?"
		}
		items = append(items, strings.ReplaceAll("CONCAT('?=', COALESCE(CAST("+value+" AS CHAR), 'NULL'))", "?", column[0]))
	}
	rows, err := p.db.Query("SELECT " + strings.Join(items, ", ") + " FROM shop.every ORDER BY id")
	must(t, err)
	return slices.Concat(rows...)
}

const (
	otherTables = `CREATE TABLE pair (n INT, name VARCHAR(9), v INT, PRIMARY KEY (name, n));
		CREATE TABLE keyless (a DATE, b DATE NOT NULL, c DATETIME NOT NULL, d TIMESTAMP NOT NULL, t TIME(3), y YEAR); CREATE TABLE zend (id BIGINT AUTO_INCREMENT PRIMARY KEY);`
	otherChanges = `UPDATE every SET i8 = 5, tx = NULL WHERE id < 3; UPDATE every SET id = 9 WHERE id = 2; DELETE FROM every WHERE id IN (1, 4);
		INSERT INTO pair VALUES (1, CONCAT('🍵"', CHAR(31)), 1); UPDATE pair SET n = 2; ALTER TABLE pair ADD w TEXT NOT NULL; DELETE FROM pair;
		SET sql_mode = ''; INSERT INTO keyless VALUES (0, 0, 0, 0, '838:59:59', 2000); UPDATE keyless SET t = '-12:00:00.5'; DELETE FROM keyless;
		INSERT INTO zend VALUES (1)`
)

// connectors has the options of each, by its topic prefix.
var connectors = map[string]string{
	"stock": "tombstones.on.delete=true",
	"texts": "decimal.handling.mode=string binary.handling.mode=hex bigint.unsigned.handling.mode=precise tombstones.on.delete=false",
	"round": "decimal.handling.mode=double binary.handling.mode=base64-url-safe",
}

// testDebezium has a database of its own, since the connector is for MySQL not for MariaDB.
func (p pipeline) testDebezium(t *testing.T) {
	const release = ":3.4.1.Final"
	command := javaCommand(t, "Debezium.java", "io.debezium:debezium-embedded"+release, "io.debezium:debezium-connector-mysql"+release)
	p.db = mysqld.ForTest(t, mysqld.Options{Version: mysqld.MySQL80, Flags: mysqld.GTIDFlags(mysqld.MySQL80)})
	create, fill := everyType(t)
	must(t, p.db.Exec("CREATE DATABASE shop CHARACTER SET utf8mb4; USE shop;"+create+otherTables))
	host, port, err := net.SplitHostPort(p.db.Addr)
	must(t, err)

	var arguments []string
	var destinations []rig.Destination
	for prefix, options := range connectors {
		arguments = append(arguments, fmt.Sprintf("name=%s topic.prefix=%[1]s %s database.hostname=%s database.port=%s database.server.id=%d database.user=root ", prefix, options, host, port, 100+len(arguments))+
			"connector.class=io.debezium.connector.mysql.MySqlConnector snapshot.mode=no_data snapshot.locking.mode=none database.include.list=shop include.schema.changes=false "+
			"heartbeat.interval.ms=500 poll.interval.ms=50 offset.storage=org.apache.kafka.connect.storage.MemoryOffsetBackingStore "+
			"schema.history.internal=io.debezium.relational.history.MemorySchemaHistory")
		for _, schemas := range []string{"true", "false"} {
			settings := []string{`canal.instance.filter.regex=shop\\..*`, "canal.instance.gtidon=true", "canal.mq.format=debezium-json", "canal.mq.topicPrefix=" + prefix}
			for option := range strings.FieldsSeq(options + " key.converter.schemas.enable=" + schemas + " value.converter.schemas.enable=" + schemas) {
				settings = append(settings, "canal.mq.debezium."+option)
			}
			destinations = append(destinations, p.destination(prefix+schemas, settings...))
		}
	}
	theirs := start(t, command, arguments...)
	server := rig.ForTest(t, rig.Options{Destinations: destinations})
	must(t, server.AwaitLog(regexp.MustCompile(fmt.Sprintf("(?s)(reading the binlog.*){%d}", len(destinations)))))
	theirs.awaitEach("streaming __debezium-heartbeat.%s")
	must(t, p.db.Exec("USE shop;"+fill+otherChanges))
	theirs.awaitEach("record false\t%s.shop.zend")

	want, got, count := map[string][]debeziumRecord{}, map[string][]debeziumRecord{}, 0
	for line := range strings.Lines(theirs.output()) {
		if line, found := strings.CutPrefix(line, "record "); found {
			parts := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
			want[parts[1]], count = append(want[parts[1]], newDebeziumRecord(t, parts[2], parts[3], parts[4:])), count+1
		}
	}
	reader := p.read(t, `\w+\.shop\.\w+`)
	must(t, reader.Count(count))
	for _, record := range reader.Records {
		got[record.Topic] = append(got[record.Topic], newDebeziumRecord(t, string(record.Key), string(record.Value), headersOf(record)))
	}
	for topic := range want {
		// Two destinations write each topic, and each keeps its own order.
		for _, records := range [][]debeziumRecord{want[topic], got[topic]} {
			slices.SortStableFunc(records, func(a, b debeziumRecord) int { return strings.Compare(a.form(), b.form()) })
		}
		if diff := cmp.Diff(want[topic], got[topic]); diff != "" {
			t.Errorf("topic %s (-Debezium's +ours):\n%s", topic, diff)
		}
	}
	t.Logf("compared %d records in %d topics", count, len(want))
}

// awaitEach waits until the output has a text for each connector.
func (p *program) awaitEach(layout string) {
	p.t.Helper()
	for prefix := range connectors {
		must(p.t, p.process.Await(func() error {
			if text := fmt.Sprintf(layout, prefix); !strings.Contains(p.output(), text) {
				return fmt.Errorf("it has not written %q", text)
			}
			return nil
		}))
	}
}

func headersOf(record *kgo.Record) (headers []string) {
	for _, header := range record.Headers {
		headers = append(headers, header.Key+"="+string(header.Value))
	}
	return headers
}

// A debeziumRecord keeps its key's exact bytes, which choose the partition.
type debeziumRecord struct {
	Key, Headers string
	Value        map[string]any
}

var times = regexp.MustCompile(`("ts_[mun]s":)\d+`)

func newDebeziumRecord(t *testing.T, key, value string, headers []string) debeziumRecord {
	r := debeziumRecord{Key: key, Headers: strings.Join(headers, " ")}
	if value != "" {
		decoder := json.NewDecoder(strings.NewReader(times.ReplaceAllString(value, "${1}0")))
		decoder.UseNumber()
		must(t, decoder.Decode(&r.Value))
	}
	return r
}

func (r debeziumRecord) form() string {
	return fmt.Sprint(r.Key == "" && r.Value == nil, strings.HasPrefix(r.Key, `{"schema"`) || r.Value["schema"] != nil)
}
