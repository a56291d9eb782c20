package binlog

import (
	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/instance/schema"
	"github.com/canal-server/canal-server/instance/schema/ddl"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// A Whole stream keeps the start of each transaction in the outbox, decoded. Only what outgrows that is spooled.

// parts is what a Whole stream knows of the open transaction.
type parts struct {
	// shared and last are nil until there is a row.
	shared *change.Transaction
	last   *change.Part
	rows   int64
	query  string
}

func (d *decoder) transaction() *change.Transaction {
	if d.tx.parts.shared == nil {
		d.tx.parts.shared = new(change.Transaction)
	}
	return d.tx.parts.shared
}

// number gives a row change its Part.
func (d *decoder) number(event *change.Event, rows int) {
	p := &d.tx.parts
	p.last = &change.Part{Transaction: d.transaction(), FirstRow: p.rows, Query: p.query}
	event.Part, p.rows = p.last, p.rows+int64(rows)
}

// release lets the transaction out, once its commit is at hand.
func (d *decoder) release(commit *raw.Event) {
	if !d.out.waits {
		return
	}
	d.out.waits = false
	if tx := d.transaction(); commit.Type == raw.TypeXID {
		tx.XID, tx.HasXID = commit.XID(), true
	}
}

// showEffects gives an event for each table or database that a statement acts on and the filter passes.
func (d *decoder) showEffects(e *raw.Event, statement *schema.Statement, parsed *ddl.Statement) error {
	for _, step := range d.Schema.Steps(statement, parsed) {
		d.tx.step++ // so that each has an id, and a reader can resume between two
		switch passes, err := d.passesAny(step.From, step.To); {
		case err != nil:
			return err
		case !passes:
			continue
		}
		event, name := d.event(change.Query, e), d.Schema.Fold(step.From)
		event.Statement = &change.Statement{
			Class: parsed.Class, SQL: statement.SQL, Schema: name.Schema, Table: name.Table, DefaultSchema: statement.Session.Schema, Effect: d.Schema.Effect(step),
		}
		d.show(&event)
	}
	return nil
}

func (d *decoder) passesAny(names ...model.Name) (bool, error) {
	for _, name := range names {
		if name = d.Schema.Fold(name); name.Table == "" {
			return d.Filter.Database(name.Schema)
		}
		if verdict, err := d.Filter.Table(name.Schema, name.Table); err != nil || verdict.Passes() {
			return err == nil, err
		}
	}
	return false, nil
}
