package raw

import (
	"bytes"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// Query is the body of a query event. Its slices point into the event.
type Query struct {
	ThreadID uint32
	// Failed is set when the statement ended in an error after it had changed something.
	Failed bool
	Schema []byte
	// Text is in the character set of the client that sent it.
	Text   []byte
	status []byte
}

// Query decodes an event of TypeQuery or TypeLoadQuery.
func (e *Event) Query() (Query, error) {
	f := fields{rest: e.Body}
	q := Query{ThreadID: uint32(f.uint(4))}
	f.bytes(4) // duration
	schemaSize := f.int(1)
	q.Failed = f.int(2) != 0
	statusSize := f.int(2)
	if e.Type == TypeLoadQuery {
		f.bytes(13) // where the file is
	}
	q.status = f.bytes(statusSize)
	q.Schema = f.bytes(schemaSize)
	f.bytes(1)
	q.Text = f.rest
	if f.short {
		return Query{}, e.malformed()
	}
	return q, nil
}

func (e *Event) inflateQuery() error {
	q, err := e.Query()
	if err != nil {
		return err
	}
	text, err := mysql.DecompressMariadbData(q.Text)
	if err != nil {
		return e.malformed()
	}
	e.Type, e.Body = TypeQuery, slices.Concat(e.Body[:len(e.Body)-len(q.Text)], text)
	return nil
}

// Control is a statement that steers a transaction.
type Control uint8

// The control statements.
const (
	NoControl Control = iota
	Begin
	Commit
	Rollback
	Savepoint
	RollbackToSavepoint
	XAStart
	XAEnd
	XACommit
	XARollback
	// MayRollBack opens a transaction that is logged even if it ends in ROLLBACK.
	MayRollBack
)

// The server writes these itself, always in this spelling.
var controlPrefixes = []struct {
	prefix  []byte
	control Control
}{
	{[]byte("SAVEPOINT "), Savepoint},
	{[]byte("ROLLBACK TO "), RollbackToSavepoint},
	{[]byte("XA START "), XAStart},
	{[]byte("XA END "), XAEnd},
	{[]byte("XA COMMIT "), XACommit},
	{[]byte("XA ROLLBACK "), XARollback},
}

// Control says how the query steers its transaction, and gives the savepoint or XA transaction that it names.
func (q *Query) Control() (Control, []byte) {
	switch string(q.Text) {
	case "BEGIN":
		return Begin, nil
	case "COMMIT":
		return Commit, nil
	case "ROLLBACK":
		return Rollback, nil
	}
	for _, c := range controlPrefixes {
		if name, found := bytes.CutPrefix(q.Text, c.prefix); found {
			return c.control, name
		}
	}
	return NoControl, nil
}

// Session is the state of the session that ran a query, as far as it changes the query's meaning.
type Session struct {
	SQLMode uint64
	// ClientCollation and ServerCollation are collation ids, or zero where they were not logged.
	ClientCollation, ServerCollation int
	ExplicitTimestampDefaults        bool
	// Unfinished marks the two records of a MariaDB two-phase ALTER that do not commit it.
	Unfinished bool
}

// Codes of the status variables.
const (
	statusFlags            = 0
	statusSQLMode          = 1
	statusCharsets         = 4
	statusTimeZone         = 5
	statusCatalog          = 6
	statusInvoker          = 11
	statusUpdatedSchemas   = 12
	statusExplicitDefaults = 16
	statusMariaGTIDFlags   = 130

	tooManySchemas        = 254
	mariaExplicitDefaults = 1 << 24
	mariaStartAlter       = 0x02
	mariaRollbackAlter    = 0x08
)

// skippedStatus holds the size of each fixed-size status variable that is of no use here.
var skippedStatus = map[int]int{3: 4, 7: 2, 8: 2, 9: 8, 10: 4, 13: 3, 17: 8, 18: 2, 19: 1, 20: 1, 128: 3, 129: 8}

// Session decodes the status variables. They carry no lengths, so it stops at the first unknown one, as replicas do.
func (q *Query) Session() (s Session) {
	for f := (fields{rest: q.status}); f.more(); {
		switch code := f.int(1); code {
		case statusFlags:
			s.ExplicitTimestampDefaults = f.uint(4)&mariaExplicitDefaults != 0
		case statusSQLMode:
			s.SQLMode = f.uint(8)
		case statusCharsets:
			s.ClientCollation, _, s.ServerCollation = f.int(2), f.int(2), f.int(2)
		case statusTimeZone, statusCatalog:
			f.bytes(f.int(1))
		case statusInvoker:
			f.bytes(f.int(1))
			f.bytes(f.int(1))
		case statusUpdatedSchemas:
			for n := f.int(1); n > 0 && n != tooManySchemas; n-- {
				f.terminated()
			}
		case statusExplicitDefaults:
			s.ExplicitTimestampDefaults = f.int(1) != 0
		case statusMariaGTIDFlags:
			s.Unfinished = f.int(1)&(mariaStartAlter|mariaRollbackAlter) != 0
			return s
		default:
			size, known := skippedStatus[code]
			if !known {
				return s
			}
			f.bytes(size)
		}
	}
	return s
}
