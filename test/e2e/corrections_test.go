package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	canalpb "github.com/canal-server/canal-server/proto"
	"github.com/canal-server/canal-server/test/rig"
)

var uuidPattern = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f]{4}-1[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}`)

// expected is the recording with its corrections applied; testdata/README.md
// describes them. halt, if set, matches the log of a destination that must stop there.
func (s scenario) expected(t *testing.T, serverUUID string) (entries []rig.Entry, halt *regexp.Regexp) {
	// In GTID scenarios the only time-based UUID is that of the recorded server.
	read := func(name string) string {
		if !slices.Contains(s.settings, "canal.instance.gtidon=true") {
			return s.file(t, name)
		}
		return uuidPattern.ReplaceAllString(s.file(t, name), serverUUID)
	}
	r := recording{t: t, dropped: map[int]bool{}, added: map[int][]rig.Entry{}}
	for line := range strings.Lines(read("entries.jsonl")) {
		r.entries = append(r.entries, parseEntry(t, line))
	}
	for line := range strings.Lines(read("corrections")) {
		switch verb, rest, _ := strings.Cut(strings.TrimSpace(line), " "); verb {
		case "", "#":
		case "like":
			return loadScenario(t, rest).expected(t, serverUUID)
		case "halt":
			halt = regexp.MustCompile(rest)
		default:
			r.correct(verb, rest)
		}
	}
	for i, entry := range r.entries {
		if !r.dropped[i] {
			entries = append(entries, entry)
		}
		entries = append(entries, r.added[i]...)
	}
	return entries, halt
}

// recordedEntry is one line of entries.jsonl.
type recordedEntry struct {
	Header     json.RawMessage
	EntryType  string
	StoreValue json.RawMessage
}

func parseEntry(t *testing.T, line string) rig.Entry {
	var recorded recordedEntry
	must(t, json.Unmarshal([]byte(line), &recorded))
	entry, value := rig.NewEntry(new(canalpb.Header), canalpb.EntryType(canalpb.EntryType_value[recorded.EntryType]))
	mergeJSON(t, entry.Header, recorded.Header)
	mergeJSON(t, value, recorded.StoreValue)
	return entry
}

func mergeJSON(t *testing.T, into proto.Message, fields []byte) {
	if len(fields) > 0 {
		patch := into.ProtoReflect().New().Interface()
		must(t, protojson.Unmarshal(fields, patch))
		proto.Merge(into, patch)
	}
}

// recording keeps each entry at its recorded index, which is how corrections name it.
type recording struct {
	t       *testing.T
	entries []rig.Entry
	dropped map[int]bool
	added   map[int][]rig.Entry
}

func (r *recording) correct(verb, rest string) {
	words, _, _ := strings.Cut(rest, "{")
	args, fields := strings.Fields(words), []byte(rest[len(words):])
	switch verb {
	case "drop":
		for _, n := range args {
			r.dropped[r.index(n)] = true
		}
	case "set":
		for _, n := range args {
			r.set(r.entries[r.index(n)], fields)
		}
	case "before":
		mergeJSON(r.t, r.column(r.row(args[0], args[1]).BeforeColumns, args[2]), fields)
	case "after":
		mergeJSON(r.t, r.column(r.row(args[0], args[1]).AfterColumns, args[2]), fields)
	case "add":
		i := r.index(args[0])
		r.added[i] = append(r.added[i], r.newEntry(args[1], strings.Join(args[2:], ""), fields))
	default:
		r.t.Fatalf("unknown correction %q", verb)
	}
}

func (r *recording) index(countedFromOne string) int {
	n, err := strconv.Atoi(countedFromOne)
	must(r.t, err)
	return n - 1
}

func (r *recording) row(entry, row string) *canalpb.RowData {
	return r.entries[r.index(entry)].Change.RowDatas[r.index(row)]
}

func (r *recording) column(image []*canalpb.Column, name string) *canalpb.Column {
	i := slices.IndexFunc(image, func(c *canalpb.Column) bool { return c.GetName() == name || fmt.Sprint("#", c.GetIndex()) == name })
	if i < 0 {
		r.t.Fatalf("a correction names the missing column %s", name)
	}
	return image[i]
}

func (r *recording) set(entry rig.Entry, fields []byte) {
	var patch recordedEntry
	must(r.t, json.Unmarshal(fields, &patch))
	mergeJSON(r.t, entry.Change, patch.StoreValue)

	recorded := len(entry.Header.Props)
	mergeJSON(r.t, entry.Header, patch.Header)
	props := entry.Header.Props
	entry.Header.Props = props[:recorded]
	for _, changed := range props[recorded:] {
		props[slices.IndexFunc(props, func(p *canalpb.Pair) bool { return p.GetKey() == changed.GetKey() })] = changed
	}
}

// newEntry fills in what all entries of a kind share. It has no position.
func (r *recording) newEntry(kind, table string, fields []byte) rig.Entry {
	schemaName, tableName, _ := strings.Cut(table, ".")
	header := &canalpb.Header{
		Version: new(int32(1)), ServerId: new(int64(1)), ServerenCode: new("UTF-8"), ExecuteTime: new(int64(varies)),
		SourceType: canalpb.Type_MYSQL.Enum(), SchemaName: &schemaName, TableName: &tableName,
	}
	switch kind {
	case "BEGIN":
		return rig.Entry{Header: header, Begin: &canalpb.TransactionBegin{ThreadId: new(int64(varies))}}
	case "END":
		end := &canalpb.TransactionEnd{TransactionId: new(strconv.Itoa(varies))}
		mergeJSON(r.t, end, fields)
		return rig.Entry{Header: header, End: end}
	}
	header.EventType = canalpb.EventType(canalpb.EventType_value[kind]).Enum()
	change := &canalpb.RowChange{EventType: header.EventType}
	mergeJSON(r.t, change, fields)
	if rows := len(change.RowDatas); rows > 0 {
		change.TableId, change.IsDdl = new(int64(varies)), new(false)
		header.Props = []*canalpb.Pair{{Key: new("rowsCount"), Value: new(strconv.Itoa(rows))}}
	}
	return rig.Entry{Header: header, Change: change}
}
