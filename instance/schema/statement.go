package schema

import (
	"fmt"
	"hash/crc32"
	"strings"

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
	Time    uint32
	// usesTemporary is the server's hint that a name may be that of a temporary table.
	usesTemporary bool
}

// Statement reads a query event. It returns nil for one that only prepares or abandons a change, and for other events.
func (t *Tracker) Statement(e *raw.Event) (*Statement, error) {
	if !e.IsStatement() {
		return nil, nil
	}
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
	s := &Statement{SQL: string(client.AppendUTF8(nil, query.Text)), At: e.Position(), Time: e.Time, usesTemporary: e.IsThreadSpecific()}
	s.Session = ddl.Session{
		Server: t.dialect, Schema: Text(query.Schema), SQLMode: session.SQLMode, ExplicitTimestampDefaults: session.ExplicitTimestampDefaults, Failed: query.Failed,
	}
	if server, known := charset.OfCollation(session.ServerCollation); known {
		s.Session.ServerCharset, s.Session.ServerCaseSensitive = server.Name, charset.IsCaseSensitive(session.ServerCollation)
	}
	return s, nil
}

var utf8, _ = charset.Named("utf8mb4")

// Text returns what should be UTF-8 as valid UTF-8.
func Text(b []byte) string { return string(utf8.AppendUTF8(nil, b)) }

// Parse classifies the statement. One that may have changed only a temporary table leaves the real one to be looked up.
func (s *Statement) Parse() *ddl.Statement {
	parsed := ddl.Parse(s.SQL, s.Session)
	if s.usesTemporary && parsed.Class.IsTableDDL() && parsed.Class != change.CreateTable && parsed.Class != change.DropTable {
		doubted := s.Session
		doubted.Failed = true
		return ddl.Parse(s.SQL, doubted)
	}
	return parsed
}

func (s *Statement) revision(name model.Name, definition *model.Definition) revision {
	r := newRevision(name, s.At, definition)
	r.Statement, r.Time = s.fingerprint(), s.Time
	return r
}

// fingerprint names a statement on any server, since a replica logs it with the same time and text.
func (s *Statement) fingerprint() string {
	text := strings.Replace(s.SQL, "DROP TABLE IF EXISTS ", "DROP TABLE ", 1) // but for these words, which MariaDB's adds
	return fmt.Sprintf("%d-%08x", s.Time, crc32.ChecksumIEEE([]byte(text)))
}

// excerpt shortens a statement for a message. It stops before any string, which may be a password.
func excerpt(sql string) string {
	const limit = 160
	whole := strings.Join(strings.Fields(sql), " ")
	short := fmt.Sprintf("%.*s", limit, whole)
	if quote := strings.IndexAny(short, `'"`); quote >= 0 {
		short = short[:quote]
	}
	if short != whole {
		short += "..."
	}
	return short
}
