package live

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
)

func (r *reader) foreignKeyQuery() query {
	if r.server.MariaDB { // it shows REFERENTIAL_CONSTRAINTS only to an account that may do more than SELECT
		return query{"KEY_COLUMN_USAGE", "TABLE_SCHEMA", "TABLE_NAME", " AND REFERENCED_TABLE_NAME IS NOT NULL", r.child}
	}
	return query{
		"REFERENTIAL_CONSTRAINTS", "CONSTRAINT_SCHEMA", "TABLE_NAME",
		" AND (UPDATE_RULE IN ('CASCADE', 'SET NULL') OR DELETE_RULE IN ('CASCADE', 'SET NULL'))", r.cascade,
	}
}

func (r *reader) cascade(row row) {
	if table := r.definitions[r.tableName(row)]; table != nil {
		table.Cascades = true
	}
}

func (r *reader) child(row row) {
	if name := r.tableName(row); r.definitions[name] != nil {
		r.children[name] = true
	}
}

var cascadingKey = regexp.MustCompile(`(?m)^  CONSTRAINT .* FOREIGN KEY .* ON (DELETE|UPDATE) (CASCADE|SET NULL)[A-Z ]*,?$`)

func (r *reader) readActions(conn *client.Conn) error {
	for name := range r.children {
		err := eachRow(conn, "SHOW CREATE TABLE "+name.Quoted(), func(row row) {
			r.definitions[name].Cascades = cascadingKey.Match(row.bytes(1))
		})
		// The server refuses for a table that has just been dropped, or that the account may read only in part.
		if _, refused := errors.AsType[*mysql.MyError](err); err != nil && !refused {
			return fmt.Errorf("read the foreign keys of %s: %w", name, err)
		}
	}
	return nil
}
