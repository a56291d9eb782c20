package ddl_test

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/canal-server/canal-server/instance/schema/ddl"
	"github.com/canal-server/canal-server/instance/schema/live"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/test/mysqld"
)

// corpusDir holds the SQL test files of Maxwell and Debezium, which are not ours to include.
const corpusDir = "../../../../shared/corpus"

var corpusDefinitions = flag.Bool("corpus-definitions", false, "compare definitions after each statement of the corpus too, which is slow")

const leadingComments = `(?is)^(?:\s|#[^\n]*\n|--[^\n]*\n|/\*[^!].*?\*/)*`

var (
	tableDDL = regexp.MustCompile(leadingComments +
		`(?:(?:create|alter|drop|rename)\s+(?:(?:or|replace|temporary|online|offline|ignore|unique|fulltext|spatial)\s+)*(?:tables?|index|sequence)|truncate)\b`)
	// Statements that could reach beyond the test server's own databases are parsed but never run.
	outward = regexp.MustCompile(`(?i)\b(?:connection|directory)\s*=?\s*['"]|\bengine\s*=?\s*(?:federated|connect|spider|s3)\b|\bmysql\W?\.`)
)

func TestCorpus(t *testing.T) {
	if _, err := os.Stat(corpusDir); err != nil {
		t.Skipf("no corpus of other projects' SQL at %s", corpusDir)
	}
	for _, version := range mysqld.Versions() {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			c := corpusRun{oracle: newOracle(t, mysqld.Options{Version: version}), seen: map[string]bool{}}
			if c.step = c.execute; *corpusDefinitions {
				c.step = c.run
			}
			must(c.root.Execute("SET sql_mode = '', foreign_key_checks = 0"))
			if err := filepath.WalkDir(corpusDir, c.visit); err != nil {
				t.Fatal(err)
			}
			t.Logf("%d statements, %d distinct ones of table DDL; the server ran %d: %d parsed", c.statements, len(c.seen), c.ran, c.parsed)
			if *corpusDefinitions {
				t.Logf("%d gave the server's definitions", c.equal)
			}
			t.Logf("it refused %d more only for a missing table, column or key: %d parsed", c.wellFormed, c.wellFormedParsed)
			if c.ran == 0 || c.parsed*1000 < c.ran*995 || c.equal*1000 < c.ran*995 {
				t.Error("fewer than 99.5% parse and apply")
			}
		})
	}
}

type corpusRun struct {
	*oracle
	step                           func(sql string) outcome
	seen                           map[string]bool
	statements, ran, parsed, equal int
	wellFormed, wellFormedParsed   int
}

func (c *corpusRun) visit(path string, entry fs.DirEntry, err error) error {
	if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), "LICENSE") || strings.HasSuffix(path, ".md") {
		return err
	}
	text := string(must(os.ReadFile(path)))
	statements := mysqld.Split(text)
	if strings.Contains(path, "maxwell") && !strings.Contains(path, "schema") {
		statements = strings.Split(text, "\n")
	}
	c.startAfresh()
	for _, sql := range statements {
		c.statements++
		s := ddl.Parse(sql, ddl.Session{Server: c.facts, Schema: "test"})
		s.Apply(c.now)
		s.Undo(c.now)
		if tableDDL.MatchString(sql) && !outward.MatchString(sql) && !c.seen[sql] {
			c.seen[sql] = true
			c.try(sql, s)
		}
	}
	return nil
}

func (c *corpusRun) startAfresh() {
	must(c.root.Execute("DROP DATABASE IF EXISTS test"))
	must(c.root.Execute("CREATE DATABASE test"))
	must(c.root.Execute("USE test"))
	c.readBinlog(ddl.Session{})
	c.now = must(live.Read(c.reader, c.facts))
}

func (c *corpusRun) try(sql string, typed *ddl.Statement) {
	if len(c.now.Tables("test")) > 30 {
		c.startAfresh()
	}
	result := c.step(sql)
	if errorCode(result.refused) == mysql.ER_TABLE_EXISTS_ERROR && typed.Subject != (model.Name{}) {
		c.step("DROP TABLE " + typed.Subject.Quoted())
		result = c.step(sql)
	}
	switch errorCode(result.refused) {
	case 0:
		c.count(sql, result)
	case mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_DB_ERROR, mysql.ER_BAD_FIELD_ERROR, mysql.ER_CANT_DROP_FIELD_OR_KEY, mysql.ER_BAD_TABLE_ERROR:
		// The server would have logged CREATE ... SELECT in another form.
		if typed.Err != nil && strings.Contains(typed.Err.Error(), "from a query") {
			return
		}
		if c.wellFormed++; typed.Err == nil {
			c.wellFormedParsed++
		} else {
			c.t.Logf("well formed but not parsed: %v\n%.400s", typed.Err, sql)
		}
	}
}

func (c *corpusRun) count(sql string, result outcome) {
	c.ran++
	for _, s := range result.logged {
		if s.Err != nil {
			c.t.Logf("not parsed: %v\n%.400s", s.Err, sql)
			return
		}
	}
	c.parsed++
	if len(result.problems) > 0 {
		c.t.Logf("not the server's definition: %.400s\n%s", sql, strings.Join(result.problems, "\n"))
	} else {
		c.equal++
	}
}

func errorCode(err error) uint16 {
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok {
		return refusal.Code
	}
	return must(uint16(0), err)
}
