package e2e

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/canal-server/canal-server/test/mysqld"
)

// maxwellCorpus holds Maxwell's own cases, which are not ours to include.
var maxwellCorpus = flag.String("maxwell-corpus", "../../../shared/corpus/maxwell/sql", "a copy of src/test/resources/sql from the sources of Maxwell")

// corpusDifferences are the expected records that we do not give, by text that they have. docs/maxwell.md explains them.
var corpusDifferences = []struct{ file, text, why string }{
	{"bootstrap", `table: "bootstrap"`, "a request is no row in a table of Maxwell's"},
	{"test_blob", `"test_binary"`, "BINARY keeps the zeros that end it"},
	{"test_zero_created_at", `"id": 2`, "a date that is partly zero keeps its other parts"},
	{"test_case_insensitive", "", "names keep their case, as test_column_case expects"},
}

var (
	corpusItem       = regexp.MustCompile(`(?m)^\s*->.*(?:\n[ \t]+[^\s-].*)*|^[^#\s].*`)
	bareKey          = regexp.MustCompile(`([{,]\s*)([\w-]+)\s*:`)
	bootstrapRequest = regexp.MustCompile(`(database|table|where|comment)\w* = '([^']*)'`)
)

// comparableRecord drops what Maxwell's cases leave out, and reads the two names of one character set alike.
func comparableRecord(t *testing.T, text string) (record map[string]any) {
	decoder := json.NewDecoder(strings.NewReader(strings.ReplaceAll(text, `"utf8mb3"`, `"utf8"`)))
	decoder.UseNumber()
	if err := decoder.Decode(&record); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	for _, key := range []string{"ts", "xid", "xoffset", "commit", "sql"} {
		delete(record, key)
	}
	return record
}

// TestMaxwellCorpus looks for each expected record among those that its file gives, as Maxwell's own tests do.
func TestMaxwellCorpus(t *testing.T) {
	files, _ := filepath.Glob(*maxwellCorpus + "/json/*")
	more, _ := filepath.Glob(*maxwellCorpus + "/serialization/*")
	if files = append(files, more...); len(files) == 0 {
		t.Skipf("no copy of Maxwell's test cases at %s", *maxwellCorpus)
	}
	t.Parallel()
	db := mysqld.ForTest(t, mysqld.Options{Version: mysqld.MySQL57, Flags: []string{"--character-set-server=utf8", "--sql-mode="}})
	h := installMaxwell(t, db, "output_ddl=true", "output_row_query=true")
	_, stdout := h.start()
	expected, matched := 0, 0
	for _, file := range files {
		name := filepath.Base(file)
		want := runCorpusFile(t, h, db, file)
		var got []map[string]any
		for line := ""; !strings.Contains(line, "end_of_case"); {
			line = stdout.next(1)[0]
			got = append(got, comparableRecord(t, line))
		}
		for _, text := range want {
			record := comparableRecord(t, bareKey.ReplaceAllString(text, `$1"$2":`))
			found := slices.ContainsFunc(got, func(r map[string]any) bool { return reflect.DeepEqual(r, record) })
			i := slices.IndexFunc(corpusDifferences, func(d struct{ file, text, why string }) bool {
				return strings.HasPrefix(name, d.file) && strings.Contains(text, d.text)
			})
			switch expected++; {
			case found == (i >= 0):
				t.Errorf("%s: found is %t for %s among\n%v", name, found, text, got)
			case found:
				matched++
			default:
				t.Logf("%s differs: %s", name, corpusDifferences[i].why)
			}
		}
		must(t, db.Exec("DROP DATABASE end_of_case"))
		for line := ""; !strings.Contains(line, "end_of_case"); {
			line = stdout.next(1)[0]
		}
	}
	t.Logf("%d of %d records match, in %d files", matched, expected, len(files))
}

// runCorpusFile gives a file the tables and session that Maxwell's tests do, and returns its expected records.
func runCorpusFile(t *testing.T, h maxwellHome, db *mysqld.Server, file string) (want []string) {
	databases, err := db.Query("SELECT schema_name FROM information_schema.schemata WHERE schema_name NOT RLIKE '^(mysql|sys|.*_schema)$'")
	must(t, err)
	var setUp string
	for _, row := range databases {
		setUp += "DROP DATABASE " + row[0] + ";"
	}
	setUp += "CREATE DATABASE test; CREATE DATABASE shard_1; USE shard_1;" + readFile(t, *maxwellCorpus+"/schema/minimal.sql") + ";" + map[string]string{
		"test_minimal":             "SET binlog_row_image = MINIMAL",
		"test_row_query_log_is_on": "SET binlog_rows_query_log_events = 1",
		"bootstrap-second-server":  "CREATE DATABASE test_other; CREATE TABLE test_other.other SELECT 1 AS id",
	}[filepath.Base(file)]
	conn, err := db.Connect()
	must(t, err)
	defer conn.Close()
	content, err := os.ReadFile(file)
	must(t, err)
	for _, item := range slices.Concat(mysqld.Split(setUp), corpusItem.FindAllString(string(content), -1), []string{"CREATE DATABASE end_of_case"}) {
		switch record, isRecord := strings.CutPrefix(strings.TrimSpace(item), "->"); {
		case isRecord:
			want = append(want, record)
		case !strings.Contains(item, "maxwell.bootstrap"):
			if _, err := conn.Execute(item); err != nil {
				t.Fatalf("%s: %s: %v", file, item, err)
			}
		case strings.Contains(item, "table_name"):
			args := []string{"--config", h.config}
			for _, m := range bootstrapRequest.FindAllStringSubmatch(item, -1) {
				args = append(args, "--"+m[1], m[2])
			}
			h.succeeds("maxwell-bootstrap", args...)
		}
	}
	return want
}
