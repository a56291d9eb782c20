package ddl_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/canal-server/canal-server/instance/schema/ddl"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

var (
	servers = map[string]model.Server{
		"mysql57": {Version: 50744}, "mysql80": {Version: 80036}, "mysql9": {Version: 90600}, "mariadb": {MariaDB: true, Version: 101111},
	}
	kinds = map[ddl.Kind]string{
		ddl.Other: "other", ddl.TableDDL: "table", ddl.DML: "dml", ddl.DatabaseDDL: "database", ddl.AlterView: "view", ddl.Account: "account",
	}
	classes = map[change.Class]string{
		change.OtherStatement: "QUERY", change.InsertStatement: "INSERT", change.UpdateStatement: "UPDATE", change.DeleteStatement: "DELETE",
		change.CreateTable: "CREATE", change.AlterTable: "ALTER", change.DropTable: "ERASE", change.TruncateTable: "TRUNCATE",
		change.RenameTable: "RENAME", change.CreateIndex: "CINDEX", change.DropIndex: "DINDEX",
	}
)

// scriptCase is a line of a script, with the indented lines under it.
type scriptCase struct {
	place, text string
	want        []string
}

// TestScripts runs testdata/*.txt. A line is a statement, or "@" and the session of those that follow, which start
// from an empty database d. Under a statement, indented lines say what must hold of it; see observe for their forms.
func TestScripts(t *testing.T) {
	for _, path := range scripts() {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var session ddl.Session
			var catalog model.Definitions
			for _, c := range readScript(path) {
				if settings, ok := strings.CutPrefix(c.text, "@ "); ok {
					session, catalog = sessionOf(strings.Fields(settings)), emptyDatabase()
					continue
				}
				got := slices.DeleteFunc(observe(ddl.Parse(c.text, session), catalog), func(line string) bool {
					topic, _, _ := strings.Cut(line, " ")
					return topic != "error" && !slices.ContainsFunc(c.want, func(want string) bool { return strings.HasPrefix(want, topic+" ") })
				})
				if !slices.Equal(c.want, got) {
					t.Errorf("%s: %s (-want +got):\n%s", c.place, c.text, cmp.Diff(c.want, got))
				}
			}
		})
	}
}

func scripts() []string { return must(filepath.Glob("testdata/*.txt")) }

func readScript(path string) (cases []scriptCase) {
	for i, line := range strings.Split(string(must(os.ReadFile(path))), "\n") {
		switch {
		case line == "", strings.HasPrefix(line, "# "):
		case line[0] == ' ':
			cases[len(cases)-1].want = append(cases[len(cases)-1].want, strings.TrimSpace(line))
		default:
			cases = append(cases, scriptCase{place: fmt.Sprint(path, ":", i+1), text: line})
		}
	}
	return cases
}

func emptyDatabase() model.Definitions { return model.Definitions{{Schema: "d"}: {Charset: "utf8mb4"}} }

// sessionOf reads a server's name, then any of "lower-case", "failed", "old-timestamps" and the names of SQL modes.
func sessionOf(words []string) ddl.Session {
	s := ddl.Session{
		Server: servers[words[0]], Schema: "d", ServerCharset: "latin1", SQLMode: modeBits(strings.Join(words, ",")),
		ExplicitTimestampDefaults: !slices.Contains(words, "old-timestamps"), Failed: slices.Contains(words, "failed"),
	}
	if slices.Contains(words, "lower-case") {
		s.Server.LowerCaseTableNames = 1
	}
	return s
}

// observe applies a statement to the catalog, and describes it. A script checks the topics that it names, and "error".
func observe(s *ddl.Statement, catalog model.Definitions) []string {
	lines := []string{
		strings.TrimSpace(fmt.Sprint("is ", kinds[s.Kind], " ", classes[s.Class], " ", s.Subject)),
		"keyword " + classes[s.KeywordClass],
		fmt.Sprint("tables ", s.Tables),
	}
	if s.Err != nil {
		lines = append(lines, "error "+s.Err.Error())
	}
	applied := s.Apply(catalog)
	catalog.Update(applied)
	return slices.Concat(lines, formatChanges("apply ", applied), formatChanges("undo ", s.Undo(maps.Clone(catalog))))
}

func formatChanges(prefix string, changes []model.Change) (lines []string) {
	for _, c := range changes {
		lines = append(lines, fmt.Sprint(prefix, c.Name, " ", format(c.Definition)))
	}
	if len(lines) == 0 {
		return []string{prefix + "nothing"}
	}
	return lines
}
