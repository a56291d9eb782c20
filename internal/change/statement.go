package change

// Statement is SQL text from the binlog, in UTF-8.
type Statement struct {
	Origin Origin
	Class  Class
	SQL    string
	// Schema and Table name the first object that the statement acts on. Either may be empty.
	Schema, Table string
	// DefaultSchema is the database that the session was using.
	DefaultSchema string
	// Effect is set in a stream that has an event for each object of a statement. Schema and Table then name that one.
	Effect *Effect
}

// IsDDL is Canal's flag of that name, which any statement that is the change itself has, unless it is DML.
func (s *Statement) IsDDL() bool { return s.Origin == Executed && !s.Class.IsDML() }

// Origin says why a statement is in the binlog.
type Origin uint8

// The origins of a statement.
const (
	// Executed statements are the change itself: DDL, or DML in statement format.
	Executed Origin = iota
	// RowsQuery is MySQL's copy of the statement that caused the rows after it.
	RowsQuery
	// Annotation is MariaDB's form of RowsQuery, or a variable that the next statement reads.
	Annotation
)

// Class is Canal's classification of a statement.
type Class uint8

// The classes of statement.
const (
	OtherStatement Class = iota
	InsertStatement
	UpdateStatement
	DeleteStatement
	CreateTable
	AlterTable
	DropTable
	TruncateTable
	RenameTable
	CreateIndex
	DropIndex
)

// IsDML reports whether the class changes rows.
func (c Class) IsDML() bool { return c >= InsertStatement && c <= DeleteStatement }

// IsTableDDL reports whether the class is one of the seven that Canal treats as DDL on a table.
func (c Class) IsTableDDL() bool { return c >= CreateTable }
