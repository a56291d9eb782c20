package schema

import (
	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/instance/schema/ddl"
	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/change/charset"
)

// Statement is a query event, ready to be parsed.
type Statement struct {
	// SQL is the text in UTF-8.
	SQL     string
	Session ddl.Session
	At      change.Position
	// Failed is set when the statement ended in an error, and so may have done only part of what it says.
	Failed bool
}

// Statement reads a query event. It returns nil for one that only prepares or abandons a change.
func (t *Tracker) Statement(e *raw.Event) (*Statement, error) {
	query, err := e.Query()
	if err != nil {
		return nil, err
	}
	session := query.Session()
	if session.Unfinished {
		return nil, nil
	}
	client, known := charset.OfCollation(session.ClientCollation)
	if !known || client.Name == "binary" {
		client = utf8
	}
	s := &Statement{SQL: string(client.AppendUTF8(nil, query.Text)), At: e.Position(), Failed: query.Failed}
	s.Session = ddl.Session{Server: t.dialect, Schema: Text(query.Schema), SQLMode: session.SQLMode, ExplicitTimestampDefaults: session.ExplicitTimestampDefaults}
	if server, known := charset.OfCollation(session.ServerCollation); known {
		s.Session.ServerCharset = server.Name
	}
	return s, nil
}

var utf8, _ = charset.Named("utf8mb4")

// Text returns what should be UTF-8 as valid UTF-8.
func Text(b []byte) string { return string(utf8.AppendUTF8(nil, b)) }

// Parse classifies the statement.
func (s *Statement) Parse() *ddl.Statement { return ddl.Parse(s.SQL, s.Session) }

// unknowns marks every table that a statement names as unknown.
func unknowns(parsed *ddl.Statement, server model.Server, reason string) (changes []model.Change) {
	for _, name := range parsed.Tables {
		changes = append(changes, model.Change{Name: server.Fold(name), Definition: &model.Definition{Unknown: reason}})
	}
	return changes
}
