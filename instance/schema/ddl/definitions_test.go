package ddl_test

import (
	"strings"
	"testing"

	"github.com/canal-server/canal-server/instance/schema/ddl"
)

const dump = "\uFEFF" + `-- MySQL dump
/*!40101 SET NAMES utf8mb4 */;
CREATE DATABASE /*!32312 IF NOT EXISTS*/ shop /*!40100 DEFAULT CHARACTER SET gbk */;
USE shop;
DROP TABLE IF EXISTS t;
CREATE TABLE t (
  id int NOT NULL COMMENT 'a; b',
  name varchar(9) DEFAULT NULL,
  PRIMARY KEY (id)
) ENGINE=InnoDB;
DELIMITER ;;
/*!50003 CREATE*/ /*!50003 TRIGGER g BEFORE INSERT ON t FOR EACH ROW BEGIN SET @a = 1; DROP TABLE t; END */;;
DELIMITER ;
CREATE TABLE d.u (s text);
`

func TestParseDefinitions(t *testing.T) {
	for _, c := range []struct{ name, schema, script, want string }{
		{"dump", "d", dump, "shop.t (id int required key, name varchar(9) gbk) gbk\nd.u (s text utf8mb4) utf8mb4"},
		{"Windows line ends", "d", strings.ReplaceAll(dump, "\n", "\r\n"), "shop.t (id int required key, name varchar(9) gbk) gbk\nd.u (s text utf8mb4) utf8mb4"},
		{"no semicolon", "d", "CREATE TABLE t (a CHAR(1)) CHARSET latin2", "d.t (a char(1) latin2) latin2"},
		{"altered", "d", "CREATE TABLE t (a INT); ALTER TABLE t ADD b DATE FIRST", "d.t (b date, a int) utf8mb4"},
		{"unknown database", "gone", "CREATE TABLE t (a CHAR(1))", "gone.t (a char(1)) ?"},
		{"no database", "", "CREATE TABLE t (a INT)", "line 1: table t has no database; write USE before it, or name it as database.t"},
		{"empty", "d", "-- nothing\n", "there is no CREATE TABLE statement; give the output of SHOW CREATE TABLE or mysqldump --no-data"},
		{"not SQL", "d", "\nTable: t", `line 2: expected CREATE TABLE but found "Table"`},
		{"missing semicolon", "d", "CREATE TABLE t (a INT)\nCREATE TABLE u (a INT)", `line 1: expected a table option or a semicolon but found "CREATE"`},
		{"bad type", "d", "USE d;\nCREATE TABLE t (a INTT)", `line 2: column a: cannot read "INTT" as a type with its attributes: unknown syntax`},
		{"copy of nothing", "d", "CREATE TABLE t LIKE u", "line 1: table d.t: no definition of d.u is on record"},
	} {
		t.Run(c.name, func(t *testing.T) {
			session := sessionOf([]string{"mysql80"})
			session.Schema = c.schema
			tables, err := ddl.ParseDefinitions(c.script, session, emptyDatabase())
			got := strings.Join(formatChanges("", tables), "\n")
			if err != nil {
				got = err.Error()
			}
			if got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}
