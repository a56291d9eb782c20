package binlog

import (
	"fmt"
	"slices"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/instance/schema"
	"github.com/canal-server/canal-server/instance/schema/ddl"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// statement handles a query that is itself the change. Definitions follow it whether or not it is delivered.
func (d *decoder) statement(e *raw.Event) error {
	statement, err := d.Schema.Statement(e)
	if statement == nil {
		return err
	}
	parsed := statement.Parse()
	if err := d.checkRenames(statement, parsed); err != nil {
		return err
	}
	touched := d.Schema.Apply(statement, parsed)
	for _, name := range touched {
		d.tables.forget(name)
	}
	d.noticeCascades(touched, statement.At)
	d.tellSnapshotsOfDDL(parsed, touched)
	delivered, err := d.delivers(parsed)
	if d.Whole {
		if d.settlePreface(false); err != nil || d.Drop.DDL {
			return err
		}
		return d.showEffects(e, statement, parsed)
	}
	delivered = delivered && (parsed.Kind != ddl.DML || !d.readsHiddenTable(statement.SQL, statement.Session.Schema))
	if d.settlePreface(delivered); !delivered {
		return err
	}
	event := d.event(change.Query, e)
	event.Statement = &change.Statement{
		Class: parsed.Class, SQL: statement.SQL,
		Schema: parsed.Subject.Schema, Table: parsed.Subject.Table, DefaultSchema: statement.Session.Schema,
	}
	if d.ClassifyByKeyword {
		event.Statement.Class = parsed.KeywordClass
	}
	d.show(&event)
	return nil
}

// noticeCascades does not wait for a table's rows, since a cascade is just what leaves none in the binlog.
func (d *decoder) noticeCascades(tables []model.Name, at change.Position) {
	const most = 20
	watched := slices.DeleteFunc(d.Schema.Cascading(tables, at), func(name model.Name) bool {
		verdict, _ := d.Filter.Table(name.Schema, name.Table) // a filter that fails will halt at its rows
		return !verdict.Passes()
	})
	slices.SortFunc(watched, model.Name.Compare)
	for _, name := range watched[:min(len(watched), most)] {
		d.Notice(fmt.Sprintf("table %s has a cascading foreign key; the rows that this changes are not delivered, unless the source logs them as MySQL 9.6 does", name))
	}
	if len(watched) > most {
		d.Notice(fmt.Sprintf("%d more tables have cascading foreign keys", len(watched)-most))
	}
}

func (d *decoder) delivers(parsed *ddl.Statement) (bool, error) {
	anyPasses, textAllowed := false, len(parsed.Tables) > 0
	for _, name := range parsed.Tables {
		verdict, err := d.Filter.Table(name.Schema, name.Table)
		if err != nil {
			return false, err
		}
		anyPasses = anyPasses || verdict.Passes()
		textAllowed = textAllowed && verdict.Passes() && !d.hidesPartOf(name)
		if parsed.Kind == ddl.DML && verdict.Passes() {
			d.Notice(fmt.Sprintf("table %s was changed by a statement that is logged as text, so its rows are not delivered; set binlog_format=ROW", name))
		}
	}
	if parsed.Verb == "SELECT" {
		d.Notice("a stored function is logged as text, so the rows that it changed are not delivered; set binlog_format=ROW")
	}
	switch {
	case d.Drop.DDL || parsed.Kind == ddl.Account: // since Canal 1.1.6 that switch drops every statement
		return false, nil
	case parsed.Kind == ddl.TableDDL:
		return anyPasses, nil
	case parsed.Kind == ddl.DML:
		return textAllowed && !d.Drop.DML, nil
	}
	return !d.Drop.DCL && (parsed.Kind != ddl.Other || d.ClassifyByKeyword), nil
}

// rowsQuery holds a statement's text until its table maps show whether it may be delivered.
func (d *decoder) rowsQuery(e *raw.Event) error {
	d.settlePreface(false)
	if d.Drop.DML {
		return nil
	}
	statement := &change.Statement{Origin: change.Annotation, SQL: schema.Text(e.RowsQuery())}
	if e.Type == raw.TypeRowsQuery {
		statement.Origin = change.RowsQuery
		if parsed := ddl.Parse(statement.SQL, ddl.Session{}); parsed.Verb != "REPLACE" { // Canal names no table for that
			statement.Table = parsed.Subject.Table
		}
	}
	d.addPreface(e, statement)
	return nil
}

func (d *decoder) variable(e *raw.Event) error {
	sql, err := e.Assignment()
	if err == nil && !d.Drop.DML {
		d.addPreface(e, &change.Statement{Origin: change.Annotation, SQL: sql})
	}
	return err
}

func (d *decoder) addPreface(e *raw.Event, statement *change.Statement) {
	event := d.event(change.Query, e)
	event.Statement = statement
	d.tx.preface = append(d.tx.preface, event)
}

func (d *decoder) settlePreface(deliver bool) {
	for i := range d.tx.preface {
		if event := &d.tx.preface[i]; deliver && d.Whole {
			d.tx.parts.query = event.Statement.SQL
		} else if deliver {
			d.show(event)
		}
	}
	clear(d.tx.preface)
	d.tx.preface = d.tx.preface[:0]
}
