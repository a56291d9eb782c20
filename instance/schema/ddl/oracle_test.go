package ddl_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/canal-server/canal-server/instance/schema/ddl"
	"github.com/canal-server/canal-server/instance/schema/live"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change/charset"
	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/sqlgen"
)

var (
	steps = flag.Int("steps", 150, "how many steps of random DDL to run on each server")
	seed  = flag.Uint64("seed", 1, "the seed of the random DDL")
)

func TestAgainstServer(t *testing.T) {
	for _, version := range mysqld.Versions() {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			o := newOracle(t, mysqld.Options{Version: version})
			o.runScript("all")
			switch {
			case o.facts.MariaDB:
				o.runScript("mariadb")
			case o.facts.Version >= 90000:
				o.runScript("mysql9")
				fallthrough
			case o.facts.Version >= 80000:
				o.runScript("mysql8")
			}
			o.checkShowCreate()
			o.runRandom()
		})
	}
}

func TestAgainstServerThatFoldsNames(t *testing.T) {
	t.Parallel()
	// MySQL 8 fixes this setting when its data directory is made.
	o := newOracle(t, mysqld.Options{Version: mysqld.MariaDB, Flags: []string{"--lower-case-table-names=1"}})
	o.runScript("lower-case")
}

// oracle runs statements on a server, and checks Apply and Undo of what it logs against what it then describes.
type oracle struct {
	t            *testing.T
	server       *mysqld.Server
	root, reader *client.Conn
	facts        model.Server
	now          model.Definitions
	file         string
	offset       int64
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newOracle(t *testing.T, options mysqld.Options) *oracle {
	o := &oracle{t: t, server: mysqld.ForTest(t, options)}
	o.root, o.reader = must(o.server.Connect()), must(o.server.Connect())
	t.Cleanup(func() { o.root.Close(); o.reader.Close() })
	o.facts = must(live.Describe(o.reader))
	must(o.root.Execute("DROP DATABASE IF EXISTS sys")) // its views make information_schema slow
	if o.facts.MariaDB {
		must(o.root.Execute("SET system_versioning_alter_history = KEEP"))
	}
	o.now = must(live.Read(o.reader, o.facts))
	file, offset, err := o.server.BinlogEnd()
	o.file, o.offset = file, int64(must(offset, err))
	return o
}

func (o *oracle) runScript(name string) {
	for _, sql := range mysqld.Split(string(must(os.ReadFile("testdata/oracle/" + name + ".sql")))) {
		result := o.run(sql)
		if result.refused != nil || len(result.problems) > 0 {
			o.t.Errorf("%s\nrefused: %v\n%s", sql, result.refused, strings.Join(result.problems, "\n"))
		}
	}
}

func (o *oracle) runRandom() {
	g := sqlgen.New(*seed, o.facts, "one", "two")
	g.Versioning = true
	total, accepted := 0, 0
	for step := range *steps {
		if step%50 == 0 {
			o.run([]string{"SET sql_mode = DEFAULT", "SET sql_mode = 'REAL_AS_FLOAT'"}[step/50%2])
			o.run(fmt.Sprint("SET explicit_defaults_for_timestamp = ", step/100%2))
		}
		for _, sql := range g.DDL(o.now) {
			result := o.run(sql)
			if total++; result.refused == nil {
				accepted++
			}
			if len(result.problems) > 0 {
				o.t.Errorf("step %d: %s\n%s", step, sql, strings.Join(result.problems, "\n"))
			}
		}
	}
	if o.t.Logf("the server accepted %d of %d random statements", accepted, total); accepted < total/2 {
		o.t.Error("too few to prove much")
	}
}

// checkShowCreate reads back what the server prints for each of its tables.
func (o *oracle) checkShowCreate() {
	for name, want := range o.now {
		if name.Table == "" {
			continue
		}
		text := must(o.server.Query("SHOW CREATE TABLE " + name.Quoted()))[0][1]
		changes, err := ddl.ParseDefinitions(text, ddl.Session{Server: o.facts, Schema: name.Schema, ExplicitTimestampDefaults: true}, o.now)
		if err != nil {
			o.t.Errorf("%s\n%v", text, err)
		} else if got := changes[0].Definition; !sameAsServer(got, want) {
			o.t.Errorf("%s\n got %s\nwant %s", text, format(got), format(want))
		}
	}
}

type outcome struct {
	refused error
	// logged holds what the server wrote to the binlog, which it may do for a refused statement too.
	logged []*ddl.Statement
	// problems describes each definition that contradicts the server, or that Apply gave up on.
	problems []string
}

// execute runs a statement and parses what the server logged.
func (o *oracle) execute(sql string) (result outcome) {
	session := o.session()
	_, result.refused = o.root.Execute(sql)
	must(o.root.Execute("COMMIT")) // CREATE TABLE can start a transaction
	result.logged = o.readBinlog(session)
	return result
}

// run also compares the definitions.
func (o *oracle) run(sql string) outcome {
	result := o.execute(sql)
	if len(result.logged) == 0 {
		return result
	}
	before := o.now
	o.now = must(live.Read(o.reader, o.facts))
	applied, undone := applyAll(before, result.logged), maps.Clone(o.now)
	for _, s := range slices.Backward(result.logged) {
		undone.Update(s.Undo(undone))
	}
	redone := applyAll(undone, result.logged)
	for _, name := range allNames(before, o.now, applied, undone) {
		describe := func(step string, got, want *model.Definition) string {
			return fmt.Sprintf("%s %s\n from %s\n  got %s\n want %s", step, name, format(before[name]), format(got), format(want))
		}
		if got := applied[name]; !sameAsServer(got, o.now[name]) {
			result.problems = append(result.problems, describe("Apply", got, o.now[name]))
		}
		// Undo keeps what IF NOT EXISTS created, and cannot list the tables of a dropped database.
		kept := before[name] == nil && strings.Contains(strings.ToUpper(sql), "IF NOT EXISTS")
		database := undone[model.Name{Schema: name.Schema}]
		unlisted := undone[name] == nil && database != nil && database.Unknown != ""
		if !kept && !unlisted && contradicts(undone[name], before[name]) {
			result.problems = append(result.problems, describe("Undo", undone[name], before[name]))
		}
		if (redone[name] == nil || redone[name].Unknown == "") && contradicts(redone[name], o.now[name]) {
			result.problems = append(result.problems, describe("Apply after Undo", redone[name], o.now[name]))
		}
	}
	return result
}

func applyAll(catalog model.Definitions, statements []*ddl.Statement) model.Definitions {
	catalog = maps.Clone(catalog)
	for _, s := range statements {
		catalog.Update(s.Apply(catalog))
	}
	return catalog
}

func allNames(catalogs ...model.Definitions) []model.Name {
	all := model.Definitions{}
	for _, c := range catalogs {
		maps.Copy(all, c)
	}
	return slices.Collect(maps.Keys(all))
}

func (o *oracle) session() ddl.Session {
	r := must(o.root.Execute("SELECT DATABASE(), @@sql_mode, @@character_set_server, @@explicit_defaults_for_timestamp, @@collation_server"))
	return ddl.Session{
		Server: o.facts, Schema: strings.Clone(must(r.GetString(0, 0))), SQLMode: modeBits(must(r.GetString(0, 1))),
		ServerCharset: strings.Clone(must(r.GetString(0, 2))), ExplicitTimestampDefaults: must(r.GetInt(0, 3)) == 1,
		ServerCaseSensitive: charset.NamesCaseSensitive(must(r.GetString(0, 4))),
	}
}

func modeBits(names string) (bits uint64) {
	places := map[string]int{"REAL_AS_FLOAT": 0, "ANSI_QUOTES": 2, "ORACLE": 9, "MAXDB": 12, "NO_BACKSLASH_ESCAPES": 20}
	for name := range strings.SplitSeq(names, ",") {
		if place, ok := places[name]; ok {
			bits |= 1 << place
		}
	}
	return bits
}

func (o *oracle) readBinlog(session ddl.Session) (statements []*ddl.Statement) {
	err := replication.NewBinlogParser().ParseFile(filepath.Join(o.server.DataDir(), o.file), o.offset, func(e *replication.BinlogEvent) error {
		o.offset = max(o.offset, int64(e.Header.LogPos))
		if query, ok := e.Event.(*replication.QueryEvent); ok {
			session.Failed = query.ErrorCode != 0
			statements = append(statements, ddl.Parse(string(query.Query), session))
		}
		return nil
	})
	return must(statements, err)
}

// sameAsServer allows Cascades to outlast its foreign key.
func sameAsServer(got, want *model.Definition) bool {
	if got != nil && want != nil && got.Cascades {
		relaxed := *want
		relaxed.Cascades = true
		want = &relaxed
	}
	return got.Equal(want)
}

// contradicts reports whether something that claim holds as known differs from the truth.
func contradicts(claim, truth *model.Definition) bool {
	switch {
	case claim != nil && claim.Unknown != "":
		return false
	case claim == nil || truth == nil:
		return claim != truth
	}
	return claim.Charset != "" && (claim.Charset != truth.Charset || claim.CaseSensitive != truth.CaseSensitive) || claim.Versioned != truth.Versioned ||
		claim.GeneratedKey && !truth.GeneratedKey ||
		!slices.EqualFunc(claim.Columns, truth.Columns, columnAgrees)
}

var textTwin = strings.NewReplacer("binary", "char", "blob", "text")

func columnAgrees(claim, truth model.Column) bool {
	if !strings.EqualFold(claim.Name, truth.Name) || claim.Key != truth.Key || claim.KeyPlace != truth.KeyPlace {
		return false
	}
	claim.Name = truth.Name
	if claim.NullUnknown {
		claim.Nullable, claim.NullUnknown = truth.Nullable, false
	}
	if claim.Charset == "" && claim.Type != truth.Type { // the unknown character set may be binary
		truth.Type, truth.Declared = textTwin.Replace(truth.Type), textTwin.Replace(truth.Declared)
	}
	if claim.Charset == "" {
		truth.Charset, truth.CaseSensitive = "", false
	}
	return claim.Type == "" || claim == truth
}

// format writes a definition on one line. A question mark stands for what is not known.
func format(d *model.Definition) string {
	switch {
	case d == nil:
		return "none"
	case d.Unknown != "":
		return "unknown: " + d.Unknown
	}
	when := func(on bool, text string) string {
		if on {
			return text
		}
		return ""
	}
	var columns []string
	for _, c := range d.Columns {
		columns = append(columns, c.Name+" "+c.Declared+when(c.Type == "", "?")+when(c.Charset != "", " "+c.Charset)+when(c.CaseSensitive, " cs")+
			when(c.Type != "" && !c.Nullable, " required")+when(c.NullUnknown, " required?")+when(c.Key, " key")+when(c.RowEnd, " row-end"))
	}
	return when(len(columns) > 0, "("+strings.Join(columns, ", ")+") ") + d.Charset + when(d.Charset == "", "?") + when(d.CaseSensitive, " cs") +
		when(d.Versioned, " versioned") + when(d.Cascades, " cascades") + when(d.GeneratedKey, " generated-key")
}
