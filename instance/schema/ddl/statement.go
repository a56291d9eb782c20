// Package ddl reads the statements of a binlog and works out what they do to table definitions, forwards and
// backwards. It never guesses: what a statement and a catalog do not prove is marked unknown, and only on the
// tables that the statement names. It does no I/O and is safe for concurrent use.
//
// A token pre-pass finds the names and clauses of a statement and passes over all that cannot change a row image.
// Column definitions then go to the TiDB parser.
package ddl

import (
	"slices"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// Session holds what, besides its text, decided a statement's meaning when it ran.
type Session struct {
	Server model.Server
	// Schema is the default database.
	Schema string
	// SQLMode has the bits of the query event.
	SQLMode uint64
	// ServerCharset is character_set_server, or empty when that is not known.
	ServerCharset string
	// ServerCaseSensitive is that of collation_server.
	ServerCaseSensitive bool
	// ExplicitTimestampDefaults is explicit_defaults_for_timestamp.
	ExplicitTimestampDefaults bool
	// Failed says that the query event carries an error code: the statement was logged for what it did before failing.
	Failed bool
}

// The bits of sql_mode that change how DDL reads.
const (
	modeRealAsFloat        = 1 << 0
	modeANSIQuotes         = 1 << 2
	modeOracle             = 1 << 9
	modeMaxDB              = 1 << 12
	modeNoBackslashEscapes = 1 << 20
)

func (s *Session) has(mode uint64) bool { return s.SQLMode&mode != 0 }

// Kind sorts statements by how a reader must treat them.
type Kind uint8

// The kinds of statement.
const (
	// Other covers views, triggers, routines, sequences, ALTER DATABASE, maintenance and the rest.
	Other Kind = iota
	// TableDDL creates, alters, renames, truncates or drops a table or an index.
	TableDDL
	// DML is INSERT, REPLACE, UPDATE, DELETE or LOAD.
	DML
	// DatabaseDDL is CREATE DATABASE or DROP DATABASE.
	DatabaseDDL
	// AlterView is ALTER VIEW.
	AlterView
	// Account covers users, roles, grants, passwords and servers. Its text may hold a secret.
	Account
)

// Statement is a classified statement. Its names keep the case in which they were written.
type Statement struct {
	Kind Kind
	// Class is what Canal's default classifier gives.
	Class change.Class
	// KeywordClass goes by the leading keywords alone.
	KeywordClass change.Class
	// Verb is the first keyword, in upper case.
	Verb string
	// Subject is what Canal puts in the header: the first table, the new name of a rename, or the database.
	Subject model.Name
	// Tables lists, once each, the tables that the statement acts on; for multi-table DML, all that it joins.
	Tables []model.Name
	// Err is set when DDL that may change definitions could not be parsed.
	Err error

	server  model.Server
	effects []effect
}

// Parse classifies one statement, given in UTF-8. Of DML it reads no further than the table names.
func Parse(sql string, s Session) *Statement {
	return parse(newScanner(sql, &s))
}

func parse(c scanner) *Statement {
	r := reader{scanner: c, Statement: &Statement{server: c.session.Server}}
	r.statement()
	if c.session.Failed {
		r.effects = afterFailure(r.effects)
	}
	return r.Statement
}

// ChangesDefinitions reports whether Apply or Undo can return anything. Statements of kind Other may.
func (s *Statement) ChangesDefinitions() bool { return len(s.effects) > 0 }

// Apply returns the changes that the statement makes to a catalog: at most one for each name, which is folded.
func (s *Statement) Apply(before model.Catalog) []model.Change {
	d := newDraft(before, s.server)
	for _, e := range s.effects {
		e.apply(d)
	}
	return d.changes()
}

// Undo returns the changes that lead back to the catalog before the statement, as far as that can be proved.
//
// What CREATE ... IF NOT EXISTS names is kept: if it existed before, it had the same definition.
// The tables that DROP DATABASE removed cannot be listed, so the database itself becomes unknown.
// A column's old name has the letter case that the statement gives it.
func (s *Statement) Undo(after model.Catalog) []model.Change {
	d := newDraft(after, s.server)
	for _, e := range slices.Backward(s.effects) {
		e.undo(d)
	}
	return d.changes()
}
