package change

// Part places a row change in its transaction. Only a stream that waits for each commit has these.
type Part struct {
	*Transaction
	// FirstRow counts the transaction's delivered rows before this event, and Last says that none follow it.
	FirstRow int64
	Last     bool
	// Query is the statement that caused the rows, if the source logs that and no filter hides it.
	Query string
}

// Transaction is what the parts of one share.
type Transaction struct {
	// XID counts only if HasXID: XA transactions have none, nor those of tables that cannot roll back.
	XID    uint64
	HasXID bool
	// ThreadID is zero where the binlog does not give it.
	ThreadID uint64
}
