package ddl

import "github.com/canal-server/canal-server/internal/change"

// maxJoinDepth bounds the work on nested parentheses. Servers join at most 61 tables.
const maxJoinDepth = 64

func (r *reader) dml() {
	if r.accept("WITH") {
		r.until("UPDATE|DELETE|SELECT")
	}
	switch {
	case r.accept("INSERT|REPLACE [LOW_PRIORITY|DELAYED|HIGH_PRIORITY] [IGNORE] [INTO]"):
		r.classify(DML, change.InsertStatement)
		r.table()
	case r.accept("LOAD DATA|XML"):
		r.classify(DML, change.InsertStatement)
		r.until("INTO TABLE")
		r.accept("INTO TABLE")
		r.table()
	case r.accept("UPDATE [LOW_PRIORITY] [IGNORE]"):
		r.classify(DML, change.UpdateStatement)
		r.joinedTables(r.until("SET"), 0)
	case r.accept("DELETE"):
		r.classify(DML, change.DeleteStatement)
		r.deletedTables()
	}
}

// deletedTables skips the targets of a multi-table DELETE, which may be aliases, and reads the join that holds them.
func (r *reader) deletedTables() {
	r.until("FROM")
	r.take()
	join := r.until("WHERE|RETURNING", "ORDER BY")
	using := join
	if using.until("USING|JOIN|STRAIGHT_JOIN"); using.accept("USING") {
		join = using
	}
	r.joinedTables(join, 0)
}

func (r *reader) joinedTables(c scanner, depth int) {
	for !c.done() {
		switch {
		case c.at("LATERAL", "JSON_TABLE ()"), c.atQuery():
		case c.kind != group:
			r.tableFrom(&c)
		case depth < maxJoinDepth:
			r.joinedTables(c.inside(), depth+1)
		}
		for c.until(",|JOIN|STRAIGHT_JOIN", "FOR JOIN"); c.accept("FOR JOIN"); {
			c.until(",|JOIN|STRAIGHT_JOIN", "FOR JOIN")
		}
		c.take()
	}
}

// atQuery reports whether a query starts here, within parentheses or not.
func (c *scanner) atQuery() bool {
	first := *c
	for depth := 0; first.kind == group && depth < maxJoinDepth; depth++ {
		first = first.inside()
	}
	return first.at("SELECT|WITH|TABLE|VALUES")
}
