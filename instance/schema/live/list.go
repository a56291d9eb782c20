package live

import (
	"github.com/go-mysql-org/go-mysql/client"

	"github.com/canal-server/canal-server/instance/schema/model"
)

// List returns the tables that hold users' rows.
func List(conn *client.Conn) (tables []model.Name, err error) {
	q := query{view: "TABLES", schema: "TABLE_SCHEMA", columns: "TABLE_NAME", where: storedTables + " AND TABLE_SCHEMA NOT IN ('mysql', 'sys')"}
	err = eachRow(conn, q.sql(), func(r row) { tables = append(tables, model.Name{Schema: r.text(0), Table: r.text(1)}) })
	return tables, err
}

// EstimateRows adds up the server's guesses. Each may make it open a table, so of many tables it asks about a sample.
func EstimateRows(conn *client.Conn, tables []model.Name) (rows int64, err error) {
	const sample = 200
	err = allowEscapes(conn)
	stride := len(tables)/sample + 1
	q := query{view: "TABLES", schema: "TABLE_SCHEMA", columns: "IFNULL(TABLE_ROWS, 0)"}
	for i := 0; i < len(tables) && err == nil; i += stride {
		err = eachRow(conn, q.about(tables[i]).sql(), func(r row) { rows += int64(r.number(1) * stride) })
	}
	return rows, err
}
