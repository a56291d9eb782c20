package live

import (
	"slices"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change/charset"
)

// reader gathers definitions from rows that come in no order, since sorting would cost the server more than reading.
type reader struct {
	server      model.Server
	definitions map[model.Name]*model.Definition
	// texts holds one copy of each name and type: most recur in many tables.
	texts map[string]string
	// children holds the tables with foreign keys whose actions are still to be read.
	children map[model.Name]bool
}

func (r *reader) queries() []query {
	// Whether a column is a row end, and whether it could be a generated key.
	roles := "0, COLUMN_NAME = '" + model.RowID + "' AND EXTRA = 'auto_increment INVISIBLE'"
	if r.server.MariaDB {
		roles = "GENERATION_EXPRESSION <=> 'ROW END', 0"
	}
	return []query{
		{"SCHEMATA", "SCHEMA_NAME", "DEFAULT_COLLATION_NAME", "", r.database},
		{
			"TABLES", "TABLE_SCHEMA", "TABLE_NAME, TABLE_COLLATION, TABLE_TYPE, ENGINE",
			storedTables, r.table,
		},
		{
			"COLUMNS", "TABLE_SCHEMA",
			"TABLE_NAME, ORDINAL_POSITION, COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, IS_NULLABLE = 'YES', " + roles, "", r.column,
		},
		// COLUMN_KEY will not do: it says PRI for a NOT NULL unique key too.
		{"STATISTICS", "TABLE_SCHEMA", "TABLE_NAME, COLUMN_NAME, SEQ_IN_INDEX", " AND INDEX_NAME = 'PRIMARY'", r.keyPart},
		r.foreignKeyQuery(),
	}
}

func (r *reader) text(b []byte) string {
	s, ok := r.texts[string(b)]
	if !ok {
		s = string(b)
		r.texts[s] = s
	}
	return s
}

func (r *reader) charset(b []byte) string { return model.CharsetOf(r.text(b)) }

func (r *reader) caseSensitive(b []byte) bool { return charset.NamesCaseSensitive(r.text(b)) }

func (r *reader) tableName(row row) model.Name {
	return r.server.Fold(model.Name{Schema: r.text(row.bytes(0)), Table: r.text(row.bytes(1))})
}

func (r *reader) database(row row) {
	r.definitions[r.server.Fold(model.Name{Schema: row.text(0)})] = &model.Definition{Charset: r.charset(row.bytes(1)), CaseSensitive: r.caseSensitive(row.bytes(1))}
}

func (r *reader) table(row row) {
	r.definitions[r.tableName(row)] = &model.Definition{
		Charset: r.charset(row.bytes(2)), CaseSensitive: r.caseSensitive(row.bytes(2)),
		// These two hold until the columns say otherwise.
		Versioned: row.text(3) == "SYSTEM VERSIONED", GeneratedKey: row.text(4) == "InnoDB",
	}
}

func (r *reader) column(row row) {
	table, position := r.definitions[r.tableName(row)], row.number(2)
	if table == nil || position < 1 {
		return // a view
	}
	for len(table.Columns) < position {
		table.Columns = append(table.Columns, model.Column{})
	}
	c := ShownColumn(r.text(row.bytes(3)), r.text(row.bytes(4)), r.text(row.bytes(5)), row.number(6) != 0)
	c.RowEnd = row.number(7) != 0
	if c.Charset == "" && (c.Type == "enum" || c.Type == "set") {
		c.Charset = "binary"
	}
	table.Columns[position-1] = c
	table.Versioned = table.Versioned && !c.RowEnd
	table.GeneratedKey = table.GeneratedKey && (position > 1 || row.number(8) != 0)
}

func (r *reader) keyPart(row row) {
	table := r.definitions[r.tableName(row)]
	if table == nil {
		return
	}
	if i := model.IndexOf(table.Columns, row.text(2)); i >= 0 {
		table.Columns[i].Key, table.Columns[i].KeyPlace = true, uint8(row.number(3))
	}
}

func (r *reader) finish() {
	for name, table := range r.definitions {
		switch {
		case name.Table == "":
		case len(table.Columns) == 0 || slices.Contains(table.Columns, model.Column{}):
			*table = model.Definition{Unknown: "the server does not show all its columns; grant SELECT on the whole table"}
		default:
			model.NumberKey(table.Columns)
			table.GeneratedKey = table.GeneratedKey && table.StartsWithRowID()
			table.Columns = slices.Clone(table.Columns) // without the spare room that appending left
		}
	}
}
