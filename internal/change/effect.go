package change

// Effect is what a statement does to one table or database.
type Effect struct {
	Action Action
	// Before and After are nil where the object does not exist, or its definition is not known.
	Before, After *Definition
}

// Action is a kind of Effect. A rename alters.
type Action uint8

// The actions.
const (
	Created Action = iota
	Altered
	Dropped
)

// Definition describes a table, or a database if Table is empty. Its columns have no Layout.
type Definition struct {
	Schema, Table, Charset string
	Columns                []Column
}
