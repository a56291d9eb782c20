package live

import (
	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/canal-server/canal-server/instance/schema/model"
)

// query reads one view of information_schema. Each row starts with the name of a database.
type query struct {
	view, schema, columns, where string
	read                         func(row)
}

func (q query) sql() string {
	return "SELECT " + q.schema + ", " + q.columns + " FROM information_schema." + q.view +
		" WHERE " + q.schema + " NOT IN ('information_schema', 'performance_schema')" + q.where
}

// about narrows the query to one table, which the server can then find without listing all.
func (q query) about(name model.Name) query {
	q.where += " AND " + q.schema + " = '" + mysql.Escape(name.Schema) + "'"
	if q.view != "SCHEMATA" {
		q.where += " AND TABLE_NAME = '" + mysql.Escape(name.Table) + "'"
	}
	return q
}

const storedTables = " AND TABLE_TYPE NOT IN ('VIEW', 'TEMPORARY')"

// allowEscapes undoes a NO_BACKSLASH_ESCAPES that would change the meaning of a quoted name.
func allowEscapes(conn *client.Conn) error {
	_, err := conn.Execute("SET sql_mode = ''")
	return err
}

// row is valid only until the next one is read.
type row []mysql.FieldValue

func (r row) bytes(i int) []byte {
	if r[i].Type != mysql.FieldValueTypeString {
		return nil
	}
	return r[i].AsString()
}

func (r row) text(i int) string { return string(r.bytes(i)) }
func (r row) number(i int) int  { return int(r[i].AsInt64()) }

func eachRow(conn *client.Conn, query string, read func(row)) error {
	var result mysql.Result
	return conn.ExecuteSelectStreaming(query, &result, func(values []mysql.FieldValue) error {
		read(values)
		return nil
	}, nil)
}
