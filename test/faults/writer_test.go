//go:build interop

package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/canal-server/canal-server/test/mysqld"
)

// The table "progress" is not delivered. It tells whether a commit that a crash interrupted took effect.
const createTables = `CREATE DATABASE d;
	CREATE TABLE d.t (number INT PRIMARY KEY, width INT, padding TEXT, c1 VARCHAR(30), c2 VARCHAR(30));
	CREATE TABLE d.progress (id INT PRIMARY KEY, number INT); INSERT INTO d.progress VALUES (1, 0)`

// writer commits numbered rows, and changes their table between them.
type writer struct {
	random *rand.Rand

	// mu is held for each step, so whoever takes it pauses the writer.
	mu      sync.Mutex
	db      *mysqld.Server
	conn    *client.Conn // nil when the members below must be read again
	labels  []string
	rows    int
	ddl     int
	names   int
	lastErr error
}

func (w *writer) run(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(15 * time.Millisecond) {
		w.mu.Lock()
		if w.lastErr = w.step(); w.lastErr != nil {
			w.disconnect()
		}
		w.mu.Unlock()
	}
}

// committed also returns why the last step failed, if it did.
func (w *writer) committed() (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.rows, w.lastErr
}

func (w *writer) disconnect() {
	if w.conn != nil {
		w.conn.Close()
		w.conn = nil
	}
}

func (w *writer) step() error {
	switch chance := w.random.IntN(200); {
	case w.conn == nil:
		return w.connect()
	case chance < 10:
		return w.alter()
	case chance == 10:
		return w.insert(20, 20_000) // delivered in parts, before its commit is read
	default:
		return w.insert(1+w.random.IntN(4), 0)
	}
}

func (w *writer) connect() (err error) {
	if w.conn, err = w.db.Connect(); err != nil {
		return err
	}
	result, err := w.conn.Execute("SELECT number FROM d.progress FOR UPDATE")
	if err != nil {
		return err
	}
	rows, _ := result.GetInt(0, 0)
	w.rows = int(rows)
	return w.readLabels()
}

func (w *writer) readLabels() error {
	result, err := w.conn.Execute("SELECT * FROM d.t LIMIT 0")
	if err != nil {
		return err
	}
	w.labels = nil
	for _, field := range result.Fields {
		if field.Name[0] == 'c' {
			w.labels = append(w.labels, string(field.Name))
		}
	}
	return nil
}

func (w *writer) exec(statements ...string) error {
	for _, statement := range statements {
		if _, err := w.conn.Execute(statement); err != nil {
			return fmt.Errorf("%.100s: %w", statement, err)
		}
	}
	return nil
}

func (w *writer) insert(count, padding int) error {
	columns := slices.Concat([]string{numberColumn, widthColumn, paddingColumn}, w.labels)
	var values []string
	for number := w.rows + 1; number <= w.rows+count; number++ {
		row := fmt.Sprintf("%d, %d, REPEAT('x', %d)", number, len(columns), padding)
		for _, column := range w.labels {
			row += ", '" + label(column, number) + "'"
		}
		values = append(values, "("+row+")")
	}
	err := w.exec("BEGIN", fmt.Sprintf("INSERT INTO d.t (%s) VALUES %s", strings.Join(columns, ", "), strings.Join(values, ", ")),
		fmt.Sprint("UPDATE d.progress SET number = ", w.rows+count), "COMMIT")
	if err == nil {
		w.rows += count
	}
	return err
}

// alter keeps every labelled column of one type, so that only its value can betray a wrong name.
func (w *writer) alter() error {
	w.names++
	fresh, i := fmt.Sprint("c", w.names+2), w.random.IntN(len(w.labels))
	one, another := w.labels[i], w.labels[(i+1)%len(w.labels)]
	var script string
	switch kind := w.random.IntN(6); {
	case kind < 2 && len(w.labels) < 3+w.random.IntN(4):
		script = fmt.Sprintf("ALTER TABLE d.t ADD %s VARCHAR(30) AFTER %s", fresh, one)
	case kind < 2:
		script = "ALTER TABLE d.t DROP " + one
	case kind == 2:
		script = fmt.Sprintf("ALTER TABLE d.t CHANGE %s %s VARCHAR(30)", one, fresh)
	case kind == 3:
		script = fmt.Sprintf("ALTER TABLE d.t MODIFY %s VARCHAR(30) AFTER %s", one, another)
	case kind == 4:
		script = fmt.Sprintf("ALTER TABLE d.t DROP %s, ADD %s VARCHAR(30) FIRST", one, fresh)
	default: // as an online schema change does; it also keeps the table small
		script = fmt.Sprintf("CREATE TABLE d.new_%[1]s LIKE d.t; ALTER TABLE d.new_%[1]s MODIFY %[2]s VARCHAR(30) FIRST;"+
			"RENAME TABLE d.t TO d.old_%[1]s, d.new_%[1]s TO d.t; DROP TABLE d.old_%[1]s", fresh, one)
	}
	for _, statement := range mysqld.Split(script) {
		if err := w.exec(statement); err != nil {
			return err
		}
		w.ddl++
	}
	return w.readLabels()
}
