package e2e

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

// fakeRegistry is a schema registry in this process.
type fakeRegistry struct{ *srfake.Registry }

func newRegistry(t *testing.T) fakeRegistry {
	registry := srfake.New()
	t.Cleanup(registry.Close)
	return fakeRegistry{registry}
}

func (r fakeRegistry) setting() string { return "canal.mq.registry.url=" + r.URL() }

// decode finds the schema as a consumer would, by the id in the data.
func (r fakeRegistry) decode(t *testing.T, data []byte) (row map[string]any) {
	client, err := sr.NewClient(sr.URLs(r.URL()))
	must(t, err)
	found, err := client.SchemaByID(t.Context(), int(binary.BigEndian.Uint32(data[1:])))
	must(t, err)
	must(t, avro.Unmarshal(parseSchema(t, found.Schema), data[5:], &row))
	for name, value := range row {
		if number, ok := value.(*big.Rat); ok {
			digits, _ := number.FloatPrec()
			row[name] = json.Number(number.FloatString(digits))
		}
	}
	return row
}

func parseSchema(t *testing.T, text string) avro.Schema {
	schema, err := avro.ParseWithCache(text, "", new(avro.SchemaCache))
	must(t, err)
	return schema
}

// show leaves out the members of JSON formats that vary from run to run.
func (r fakeRegistry) show(t *testing.T, data []byte) string {
	var members map[string]any
	switch {
	case data == nil:
		return "-"
	case len(data) > 5 && data[0] == 0:
		members = r.decode(t, data)
	case bytes.HasPrefix(data, []byte("{")):
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		must(t, decoder.Decode(&members))
	default:
		return fmt.Sprintf("%x", data)
	}
	if source, ok := members["source"].(map[string]any); ok {
		members = map[string]any{"before": members["before"], "after": members["after"], "op": members["op"], "snapshot": source["snapshot"]}
	} else if data, ok := members["data"]; ok {
		members = map[string]any{"data": data}
	}
	delete(members, "_uuid")
	text, err := json.Marshal(members)
	must(t, err)
	return string(text)
}

// TestRecords runs each case of testdata/records.txt.
func TestRecords(t *testing.T) {
	for _, text := range strings.Split(readFile(t, "testdata/records.txt"), "\n== ")[1:] {
		name, rest, _ := strings.Cut(text, "\n")
		script, records, _ := strings.Cut(rest, "\n--\n")
		records, halt, _ := strings.Cut(records, "halt ")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db, kafka, registry := database(t, mysqld.Options{}), newKafka(t), newRegistry(t)
			settings := []string{registry.setting(), "canal.mq.topic="}
			for strings.HasPrefix(script, "canal.") {
				var setting string
				setting, script, _ = strings.Cut(script, "\n")
				settings = append(settings, setting)
			}
			earlier, later, found := strings.Cut(script, "\nSTART\n")
			if !found {
				earlier, later = "DO 0", script
			}
			must(t, db.Exec("CREATE DATABASE d CHARSET utf8mb4; USE d;"+earlier))
			server := kafka.serve(t, db, settings...)
			if slices.Contains(settings, "canal.instance.snapshot=initial") {
				awaitLog(t, server, "the snapshot has been read")
			}
			must(t, db.Exec("USE d;"+later))
			if halt != "" {
				awaitLog(t, server, "halted: .*"+strings.TrimSpace(halt))
			}
			want := strings.FieldsFunc(records, func(r rune) bool { return r == '\n' })
			must(t, kafka.published.Count(len(want)))
			if got := registry.lines(t, kafka.published.Records); !slices.Equal(got, want) {
				t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), records)
			}
		})
	}
}

func (r fakeRegistry) lines(t *testing.T, records []*kgo.Record) (lines []string) {
	slices.SortStableFunc(records, func(a, b *kgo.Record) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	for _, record := range records {
		line := fmt.Sprintf("%s %d %s %s", record.Topic, record.Partition, r.show(t, record.Key), r.show(t, record.Value))
		for _, header := range record.Headers {
			line += fmt.Sprintf(" %s=%s", header.Key, r.show(t, header.Value))
		}
		lines = append(lines, line)
	}
	return lines
}

// refuseIncompatible applies the registry's default level, BACKWARD, which the fake does not.
func (r fakeRegistry) refuseIncompatible(t *testing.T) {
	r.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		var latest sr.SubjectSchema
		for subject := strings.Split(request.URL.Path, "/")[2]; ; {
			next, found := r.GetSchema(subject, latest.Version+1)
			if !found {
				break
			}
			latest = next
		}
		if latest.Version == 0 || request.Method != http.MethodPost {
			return false
		}
		var offered sr.Schema
		must(t, json.NewDecoder(request.Body).Decode(&offered))
		if err := avro.NewSchemaCompatibility().Compatible(parseSchema(t, offered.Schema), parseSchema(t, latest.Schema.Schema)); err != nil {
			http.Error(w, fmt.Sprintf(`{"error_code":409,"message":%q}`, err), http.StatusConflict)
			return true
		}
		id, _, err := r.RegisterSchema(latest.Subject, offered)
		must(t, err)
		fmt.Fprintf(w, `{"id":%d}`, id)
		return true
	})
}

func TestAvroSchemasEvolve(t *testing.T) {
	t.Parallel()
	db, kafka, registry := shop(t), newKafka(t), newRegistry(t)
	registry.refuseIncompatible(t)
	// As the JDBC source left it.
	registry.SeedSchema("example-value", 1, 1, sr.Schema{Schema: `{"type":"record","name":"t","fields":[{"name":"id","type":"int"}],"connect.name":"t"}`})
	server := kafka.serve(t, db, registry.setting(), "canal.mq.format=avro")
	must(t, db.Exec(`USE shop; INSERT INTO t VALUES (1); ALTER TABLE t ADD n INT NOT NULL; UPDATE t SET n = 1;
		ALTER TABLE t MODIFY n BIGINT; UPDATE t SET n = 2; ALTER TABLE t MODIFY n TEXT; UPDATE t SET n = 'x'`))
	awaitLog(t, server, "halted: table shop.t: the schema registry finds the new schema of subject example-value incompatible.*compatibility to NONE")
	must(t, kafka.published.Count(3))

	registry.ClearInterceptors()
	must(t, server.Restart())
	must(t, kafka.published.Count(4))
	var got []string
	for _, record := range kafka.published.Records {
		if got = append(got, registry.show(t, record.Value)); !bytes.Equal(record.Key, kafka.published.Records[0].Key) {
			t.Errorf("the key has become %x", record.Key)
		}
	}
	if want := `[{"id":1} {"id":1,"n":1} {"id":1,"n":2} {"id":1,"n":"x"}]`; fmt.Sprint(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAvroKeepsTablesApartAcrossARestart(t *testing.T) {
	t.Parallel()
	db, kafka, registry := shop(t), newKafka(t), newRegistry(t)
	server := kafka.serve(t, db, registry.setting(), "canal.mq.format=avro", "canal.mq.topic=")
	insert(t, db, "t", 1)
	must(t, kafka.published.Count(1))
	must(t, server.Restart())
	must(t, db.Exec("CREATE DATABASE other; CREATE TABLE other.t LIKE shop.t; INSERT INTO other.t VALUES (2)"))
	awaitLog(t, server, "halted: .*shop.t and other.t would share topic t,.*soft-delete the subject t-value")

	api, err := sr.NewClient(sr.URLs(registry.URL()))
	must(t, err)
	_, err = api.DeleteSubject(t.Context(), "t-value", sr.SoftDelete)
	must(t, err)
	must(t, server.Restart())
	must(t, kafka.published.Until(func(records []*kgo.Record) bool {
		return len(records) > 1 && registry.show(t, records[len(records)-1].Value) == `{"id":2}`
	}))
}

func TestAvroWaitsForARegistryBehindTLSAndAPassword(t *testing.T) {
	t.Parallel()
	db, kafka, registry := shop(t), newKafka(t), newRegistry(t)
	var up atomic.Bool
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case user != "writer" || password != "s3cret":
			w.WriteHeader(http.StatusUnauthorized)
		case !up.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			registry.Handler().ServeHTTP(w, r)
		}
	}))
	defer front.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600))
	server := kafka.serve(t, db, "canal.mq.format=avro", "canal.mq.registry.url="+front.URL,
		"canal.mq.registry.trustStore="+authority, "canal.mq.registry.user=writer", "canal.mq.registry.password=s3cret")
	insert(t, db, "t", 1)
	awaitLog(t, server, "the schema registry answers 503")
	up.Store(true)
	must(t, kafka.published.Count(1))
	if got := registry.show(t, kafka.published.Records[0].Value); got != `{"id":1}` || strings.Contains(server.Log(), "s3cret") {
		t.Errorf("got %s, and the log:\n%s", got, server.Log())
	}
}

func TestRecordTime(t *testing.T) {
	t.Parallel()
	db := shop(t)
	start := startAt(binlogEnd(t, db))
	insert(t, db, "t", 1)
	committed := time.Now()
	for _, settings := range []string{"canal.mq.recordTime=commit", "canal.mq.recordTime=commit canal.mq.format=maxwell", ""} {
		kafka := newKafka(t)
		kafka.serve(t, db, append(strings.Fields(settings), start...)...)
		must(t, kafka.published.Count(1))
		if got := kafka.published.Records[0].Timestamp; got.After(committed) != (settings == "") || committed.Sub(got) > time.Minute {
			t.Errorf("%q: got the time %s for a commit just before %s", settings, got, committed)
		}
	}
}

// A snapshot's rows and their results share one place to resume from, so neither may be committed without the other.
func TestExactlyOnceKeepsASnapshotsRowsWithTheirResults(t *testing.T) {
	t.Parallel()
	db, kafka, registry := staff(t, "INSERT INTO employee VALUES (1, 1, 'a'); INSERT INTO salary VALUES (1, 1, 10.5)"), newKafka(t), newRegistry(t)
	registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	server := kafka.serve(t, db, registry.setting(), "canal.mq.exactlyOnce=true", "canal.instance.snapshot=initial", "canal.instance.filter.regex=hr.salary,hr.PAY",
		"canal.instance.joins="+strings.Replace(payJoin, " as ", " with (value_format='avro', kafka_topic='example') as ", 1))
	awaitLog(t, server, "(?s)(the schema registry answers 503.*){2}")
	server.Kill()
	registry.ClearInterceptors()
	must(t, server.Start())
	awaitLog(t, server, "(?s)reading the binlog.*reading the binlog")
	must(t, kafka.published.Until(func(records []*kgo.Record) bool {
		return slices.ContainsFunc(records, func(r *kgo.Record) bool { return r.Key != nil })
	}))
	if got := registry.lines(t, kafka.published.Records); len(got) != 2 {
		t.Errorf("want the salary and its result once each, got %q", got)
	}
}

func TestKsqlRecordsKeepTheirKeyWhereThereAreNoKeys(t *testing.T) {
	t.Parallel()
	db, file := staff(t, "INSERT INTO employee VALUES (1, 1, 'a'); INSERT INTO salary VALUES (1, 1, 10.5)"), newRecordFile(t)
	rig.ForTest(t, rig.Example(db, "canal.serverMode=file", "canal.mq.file="+file.path, "canal.instance.snapshot=initial", onlyResults,
		"canal.instance.joins="+strings.Replace(payJoin, " as ", " with (value_format='json') as ", 1)))
	file.expect(`{"EMP_ID":1,"NAME":"a","MONEY":10.5}`)
}
