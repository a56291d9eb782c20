package live

import (
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/canal-server/canal-server/instance/schema/model"
)

// Listed is a table and the server's guess at its number of rows.
type Listed struct {
	Name model.Name
	Rows int64
}

// List returns the tables that hold users' rows, in the order of their names.
func List(conn *client.Conn) (tables []Listed, err error) {
	q := query{view: "TABLES", schema: "TABLE_SCHEMA", columns: "TABLE_NAME, IFNULL(TABLE_ROWS, 0)", where: storedTables + " AND TABLE_SCHEMA NOT IN ('mysql', 'sys')"}
	err = eachRow(conn, q.sql(), func(r row) {
		tables = append(tables, Listed{model.Name{Schema: r.text(0), Table: r.text(1)}, int64(r.number(2))})
	})
	slices.SortFunc(tables, func(a, b Listed) int { return a.Name.Compare(b.Name) })
	return tables, err
}

// KeyPart is one column of an index.
type KeyPart struct {
	Column     int
	Descending bool
	Collation  string
}

// ReadTable returns nil for a table that does not exist. The key is one that orders its rows strictly, if it has any.
func ReadTable(conn *client.Conn, server model.Server, name model.Name) (_ *model.Definition, key []KeyPart, err error) {
	if _, err := conn.Execute("SET sql_mode = ''"); err != nil { // for the escapes in names
		return nil, nil, err
	}
	definitions, err := read(conn, server, &name)
	definition := definitions[server.Fold(name)]
	if err != nil || definition == nil {
		return nil, nil, err
	}
	indexes, unfit := map[string][]KeyPart{}, map[string]bool{}
	var names []string
	q := query{view: "STATISTICS", schema: "TABLE_SCHEMA", columns: "TABLE_NAME, INDEX_NAME, COLUMN_NAME, COLLATION, NULLABLE, INDEX_TYPE", where: " AND NON_UNIQUE = 0"}
	err = eachRow(conn, q.about(name).sql()+" ORDER BY INDEX_NAME <> 'PRIMARY', INDEX_NAME, SEQ_IN_INDEX", func(r row) {
		index := r.text(2)
		column := slices.IndexFunc(definition.Columns, func(c model.Column) bool { return strings.EqualFold(c.Name, r.text(3)) })
		switch {
		case server.Fold(model.Name{Schema: r.text(0), Table: r.text(1)}) != server.Fold(name): // one that differs in letter case
		case column < 0 && definition.Versioned && r.text(3) == "row_end":
		case column < 0 || r.text(5) == "YES" || r.text(6) == "HASH" && index != "PRIMARY":
			unfit[index] = true
		default:
			names, indexes[index] = append(names, index), append(indexes[index], KeyPart{Column: column, Descending: r.text(4) == "D"})
		}
	})
	if i := slices.IndexFunc(names, func(index string) bool { return !unfit[index] }); i >= 0 {
		key = indexes[names[i]]
	}
	if err != nil {
		return nil, nil, err
	}
	q = query{view: "COLUMNS", schema: "TABLE_SCHEMA", columns: "ORDINAL_POSITION, COLLATION_NAME"}
	return definition, key, eachRow(conn, q.about(name).sql(), func(r row) {
		if i := slices.IndexFunc(key, func(part KeyPart) bool { return part.Column == r.number(1)-1 }); i >= 0 {
			key[i].Collation = r.text(2)
		}
	})
}
