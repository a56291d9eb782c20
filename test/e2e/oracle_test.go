package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

type position struct {
	file   string
	offset int64
}

func positionOf(e rig.Entry) position {
	return position{e.Header.GetLogfileName(), e.Header.GetLogfileOffset()}
}

func (p position) before(q position) bool {
	return p.file < q.file || p.file == q.file && p.offset < q.offset
}

func binlogEnd(t *testing.T, db *mysqld.Server) position {
	file, offset, err := db.BinlogEnd()
	must(t, err)
	return position{file, int64(offset)}
}

// An oracle runs SQL and learns from the database what a recording cannot say:
// how column types are spelled, and where each event lies.
type oracle struct {
	t       *testing.T
	db      *mysqld.Server
	started time.Time
	history []definitions
}

// definitions are the column types in force for the events that precede end.
type definitions struct {
	end   position
	types map[string]string // by schema.table.column
}

func newOracle(t *testing.T, db *mysqld.Server) *oracle {
	return &oracle{t: t, db: db, started: time.Now()}
}

func (o *oracle) query(sql string) [][]string {
	rows, err := o.db.Query(sql)
	must(o.t, err)
	return rows
}

// variable is empty if the server has none of that name.
func (o *oracle) variable(name string) string {
	if rows := o.query("SHOW VARIABLES LIKE '" + name + "'"); len(rows) > 0 {
		return rows[0][1]
	}
	return ""
}

// exec runs a script on one connection, and notes the definitions after each statement that is logged.
func (o *oracle) exec(script string) {
	conn, err := o.db.Connect()
	must(o.t, err)
	defer conn.Close()
	var noted position
	for _, statement := range mysqld.Split(script) {
		if _, err := conn.Execute(statement); err != nil {
			o.t.Fatalf("%s: %v", statement, err)
		}
		if end := binlogEnd(o.t, o.db); end != noted {
			noted, o.history = end, append(o.history, definitions{end, o.columnTypes()})
		}
	}
}

func (o *oracle) columnTypes() map[string]string {
	types := map[string]string{}
	for _, row := range o.query(`SELECT table_schema, table_name, column_name, column_type FROM information_schema.columns
		WHERE table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')`) {
		types[strings.Join(row[:3], ".")] = row[3]
	}
	return types
}

func (o *oracle) typesAt(p position) map[string]string {
	for _, d := range o.history {
		if p.before(d.end) {
			return d.types
		}
	}
	return nil
}

// event is one row of SHOW BINLOG EVENTS.
type event struct {
	kind, end, info string
}

// events lists those inside a compressed transaction, which have no extent, at its position.
func (o *oracle) events() map[string][]event {
	events := map[string][]event{}
	for _, file := range o.query("SHOW BINARY LOGS") {
		var at string
		for _, row := range o.query("SHOW BINLOG EVENTS IN '" + file[0] + "'") {
			if compressed := row[1] == row[4]; !compressed {
				at = row[0] + ":" + row[1]
			}
			events[at] = append(events[at], event{kind: row[2], end: row[4], info: row[5]})
		}
	}
	return events
}

// verify checks the fields that differ from one run to the next.
func (o *oracle) verify(entries []rig.Entry) {
	events := o.events()
	for _, e := range entries {
		at := fmt.Sprint(e.Header.GetLogfileName(), ":", e.Header.GetLogfileOffset())
		if !slices.ContainsFunc(events[at], func(ev event) bool { return ev.gives(e) }) {
			o.t.Errorf("%.80q (length %d, table id %d, transaction id %q) is not the event at %s: %.80q",
				rig.Lines(e), e.Header.GetEventLength(), e.Change.GetTableId(), e.End.GetTransactionId(), at, events[at])
		}
		// The database's clock is coarser than ours, and may be a tick behind.
		executed := time.UnixMilli(e.Header.GetExecuteTime())
		if executed.Nanosecond() != 0 || executed.Before(o.started.Add(-2*time.Second)) || executed.After(time.Now()) {
			o.t.Errorf("%.80q: executeTime %s is no whole second since %s", rig.Lines(e), executed, o.started)
		}
	}
}

func (ev event) gives(e rig.Entry) bool {
	if ev.end != fmt.Sprint(e.Header.GetLogfileOffset()+e.Header.GetEventLength()) {
		return false
	}
	xa := strings.HasPrefix(ev.info, "XA ")
	switch {
	case e.Begin != nil:
		return ev.info == "BEGIN" || xa
	case e.End != nil && e.End.GetTransactionId() == "0":
		return ev.info == "COMMIT" || xa
	case e.End != nil:
		return strings.Contains(ev.info, "xid="+e.End.GetTransactionId()+" ")
	case len(e.Change.RowDatas) > 0:
		return ev.kind != "Table_map" && strings.HasPrefix(ev.info+" ", fmt.Sprintf("table_id: %d ", e.Change.GetTableId()))
	case ev.kind == "Intvar" || ev.kind == "User var" || ev.kind == "RAND":
		return strings.HasPrefix(e.Change.GetSql(), "SET ")
	}
	return strings.Contains(ev.info, e.Change.GetSql())
}
