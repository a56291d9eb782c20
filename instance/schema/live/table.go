package live

import (
	"slices"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/canal-server/canal-server/instance/schema/model"
)

// KeyPart is one column of an index.
type KeyPart struct {
	Column     int
	Descending bool
	Collation  string
	// Unordered is set if the index holds only a prefix or a hash, so that the server must sort.
	Unordered bool
}

// ReadTable returns nil for a table that does not exist. The key is one that orders its rows strictly, if it has any.
func ReadTable(conn *client.Conn, server model.Server, name model.Name) (_ *model.Definition, key []KeyPart, err error) {
	if err := allowEscapes(conn); err != nil {
		return nil, nil, err
	}
	definitions, err := read(conn, server, &name)
	definition := definitions[server.Fold(name)]
	if err != nil || definition == nil {
		return nil, nil, err
	}
	key, err = readKey(conn, server, name, definition)
	return definition, key, err
}

// readKey picks the primary key, or else the first unique one that allows no NULL.
func readKey(conn *client.Conn, server model.Server, name model.Name, definition *model.Definition) (key []KeyPart, err error) {
	// The server may also show a table whose name differs in letter case.
	isIt := func(r row) bool {
		return server.Fold(model.Name{Schema: r.text(0), Table: r.text(1)}) == server.Fold(name)
	}
	indexes, unfit := map[string][]KeyPart{}, map[string]bool{}
	var names []string
	q := query{view: "STATISTICS", schema: "TABLE_SCHEMA", columns: "TABLE_NAME, INDEX_NAME, COLUMN_NAME, COLLATION, NULLABLE, INDEX_TYPE, SUB_PART IS NOT NULL", where: " AND NON_UNIQUE = 0"}
	err = eachRow(conn, q.about(name).sql()+" ORDER BY INDEX_NAME <> 'PRIMARY', INDEX_NAME, SEQ_IN_INDEX", func(r row) {
		index := r.text(2)
		column := model.IndexOf(definition.Columns, r.text(3))
		switch {
		case !isIt(r):
		case column < 0 && definition.Versioned && r.text(3) == "row_end":
		case column < 0 || r.text(5) == "YES" || r.text(6) == "HASH" && index != "PRIMARY":
			unfit[index] = true
		default:
			part := KeyPart{Column: column, Descending: r.text(4) == "D", Unordered: r.number(7) != 0 || r.text(6) == "HASH"}
			names, indexes[index] = append(names, index), append(indexes[index], part)
		}
	})
	first := slices.IndexFunc(names, func(index string) bool { return !unfit[index] })
	if err != nil || first < 0 {
		return nil, err
	}
	key = indexes[names[first]]
	q = query{view: "COLUMNS", schema: "TABLE_SCHEMA", columns: "TABLE_NAME, ORDINAL_POSITION, COLLATION_NAME"}
	return key, eachRow(conn, q.about(name).sql(), func(r row) {
		if i := slices.IndexFunc(key, func(part KeyPart) bool { return part.Column == r.number(2)-1 }); i >= 0 && isIt(r) {
			key[i].Collation = r.text(3)
		}
	})
}
