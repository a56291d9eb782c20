package property

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/canal-server/canal-server/instance/schema/live"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/sqlgen"
)

var schemas = []string{"one", "two"}

// step is a transaction or a statement of DDL, with what the database held after it.
type step struct {
	sql string
	end mysql.Position
	// tables holds those that the step may have changed: after DDL, all of them.
	tables tables
	// rewrites marks DDL that changes rows without logging them, and announced DDL that must arrive as an entry.
	rewrites, announced bool
}

// writer runs random statements, and reads back what each did.
type writer struct {
	t         *testing.T
	conn      *client.Conn
	server    model.Server
	random    *rand.Rand
	generator *sqlgen.Generator

	catalog model.Definitions
	targets []sqlgen.Target
	steps   []step
	end     mysql.Position

	accepted, acceptedDDL, refused int
	// types and charsets are those in which a value has been read back.
	types, charsets map[string]bool
}

func newWriter(t *testing.T, db *mysqld.Server, random *rand.Rand) *writer {
	conn, err := db.Connect()
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	w := &writer{t: t, conn: conn, random: random, types: map[string]bool{}, charsets: map[string]bool{}}
	w.server, err = live.Describe(conn)
	check(t, err)
	w.generator = sqlgen.New(*seed, w.server, schemas...)
	w.query("DROP DATABASE IF EXISTS sys") // its views make information_schema slow
	w.query("SET sql_mode = ''")           // so that most changes of type succeed
	if w.server.MySQLSince(90000) {
		w.query("SET innodb_ddl_threads = 1, innodb_parallel_read_threads = 1") // 9.6 can crash in a parallel ADD UNIQUE
	}
	w.end = w.binlogEnd()
	return w
}

// write runs at least count statements. Its last step changes nothing, and shows a reader that the others are complete.
func (w *writer) write(count int) []step {
	w.steps = nil
	w.changeSetting()
	for goal := w.accepted + count; w.accepted < goal; {
		if len(w.targets) > 0 && w.random.IntN(8) > 0 {
			w.transaction()
			continue
		}
		for _, sql := range w.generator.DDL(w.catalog) {
			w.ddl(sql)
		}
	}
	const marker = "DROP TABLE IF EXISTS one.marker"
	w.query(marker)
	w.record(step{sql: marker})
	return w.steps
}

// changeSetting varies the form of the binlog.
func (w *writer) changeSetting() {
	switches := []string{"explicit_defaults_for_timestamp"}
	switch {
	case w.server.MariaDB:
		switches = append(switches, "GLOBAL log_bin_compress", "GLOBAL binlog_row_metadata", "binlog_annotate_row_events")
	case w.server.Version >= 80030:
		switches = append(switches, "binlog_transaction_compression", "binlog_row_value_options", "GLOBAL binlog_row_metadata", "sql_generate_invisible_primary_key")
		fallthrough
	default:
		switches = append(switches, "binlog_rows_query_log_events")
	}
	for _, name := range switches {
		value := w.random.IntN(2)
		if name == "GLOBAL binlog_row_metadata" && w.server.MariaDB {
			value = w.random.IntN(3)
		}
		w.query("SET " + name + " = " + strconv.Itoa(value))
	}
	if w.random.IntN(10) == 0 {
		w.query("FLUSH BINARY LOGS")
		w.end = w.binlogEnd()
	}
}

func (w *writer) transaction() {
	statements := w.generator.Transaction(w.targets)
	for _, sql := range statements {
		w.try(sql)
	}
	s := step{sql: strings.Join(statements, ";\n"), tables: tables{}}
	for i, target := range w.targets {
		if strings.Contains(s.sql, target.Name.Quoted()) {
			s.tables[target.Name] = w.selectAll(target.Name)
			w.targets[i].Rows = len(s.tables[target.Name])
		}
	}
	w.record(s)
}

func (w *writer) ddl(sql string) {
	accepted := w.try(sql)
	if accepted {
		w.acceptedDDL++
	}
	if w.binlogEnd() == w.end {
		return
	}
	w.record(step{
		sql: sql, tables: w.survey(), rewrites: !strings.Contains(sql, " SELECT "),
		announced: accepted && !strings.HasPrefix(sql, "ALTER DATABASE"),
	})
}

// survey reads every definition and row, and finds what DML may change.
func (w *writer) survey() tables {
	var err error
	w.catalog, err = live.Read(w.conn, w.server)
	check(w.t, err)
	all := tables{}
	w.targets = nil
	for _, schema := range schemas {
		generated := w.query("SELECT table_name, column_name FROM information_schema.columns WHERE generation_expression <> '' AND table_schema = '" + schema + "'")
		for _, name := range w.catalog.Tables(schema) {
			all[name] = w.selectAll(name)
			writable := slices.DeleteFunc(slices.Clone(w.catalog[name].Columns), func(c model.Column) bool {
				return slices.ContainsFunc(generated, func(r [][]byte) bool { return string(r[0]) == name.Table && string(r[1]) == c.Name })
			})
			if len(writable) > 0 {
				w.targets = append(w.targets, sqlgen.Target{Name: name, Columns: writable, Rows: len(all[name])})
			}
		}
	}
	return all
}

func (w *writer) record(s step) {
	w.end = w.binlogEnd()
	s.end = w.end
	w.steps = append(w.steps, s)
}

// try runs a statement that the server may refuse.
func (w *writer) try(sql string) bool {
	_, err := w.conn.Execute(sql)
	if _, refused := errors.AsType[*mysql.MyError](err); refused {
		w.refused++
		return false
	}
	if err != nil {
		w.t.Fatalf("%s: %v", sql, err)
	}
	w.accepted++
	return true
}

func (w *writer) selectAll(name model.Name) (rows []row) {
	columns := w.catalog[name].Columns
	expressions := make([]string, len(columns))
	for i, c := range columns {
		expressions[i] = selectExpression(c)
	}
	for _, values := range w.query("SELECT " + strings.Join(expressions, ", ") + " FROM " + name.Quoted()) {
		rows = append(rows, selectedRow(columns, values))
		for i, c := range columns {
			if values[i] != nil {
				w.types[c.Type] = true
			}
			if values[i] != nil && c.Charset != "" {
				w.charsets[c.Charset] = true
			}
		}
	}
	return rows
}

func (w *writer) binlogEnd() mysql.Position {
	show := "SHOW MASTER STATUS"
	if w.server.MySQLSince(80400) {
		show = "SHOW BINARY LOG STATUS"
	}
	status := w.query(show)[0]
	offset, err := strconv.ParseUint(string(status[1]), 10, 32)
	check(w.t, err)
	return mysql.Position{Name: string(status[0]), Pos: uint32(offset)}
}

// query returns each value as the server's own text, and NULL as nil.
func (w *writer) query(sql string) [][][]byte {
	rows, err := mysqld.Values(w.conn, sql)
	check(w.t, err)
	return rows
}
