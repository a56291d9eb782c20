package ddl

import (
	"slices"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// reader fills in a Statement from its text.
type reader struct {
	scanner
	*Statement
}

func (r *reader) statement() {
	for r.accept("SET STATEMENT") {
		r.until("FOR")
		r.take()
	}
	if r.kind == word {
		r.Verb = strings.ToUpper(r.unquoted())
	}
	switch {
	case r.at("GRANT|REVOKE", "SET PASSWORD|ROLE", "SET DEFAULT ROLE", "CHANGE MASTER|REPLICATION",
		"CREATE|ALTER|DROP|RENAME [OR] [REPLACE] USER|ROLE|SERVER"):
		r.Kind = Account
	case r.accept("CREATE"):
		r.create(r.accept("OR REPLACE"))
	case r.accept("ALTER"):
		r.alter()
	case r.accept("DROP"):
		r.drop()
	case r.accept("RENAME TABLE|TABLES"):
		r.renameTables()
	case r.accept("TRUNCATE [TABLE]"):
		r.classify(TableDDL, change.TruncateTable)
		r.table()
	default:
		r.dml()
	}
}

func (r *reader) classify(kind Kind, class change.Class) {
	r.Kind, r.Class, r.KeywordClass = kind, class, class
}

func (r *reader) add(e effect) { r.effects = append(r.effects, e) }

func (r *reader) fail(err error) {
	if r.Err == nil {
		r.Err = err
	}
}

// table reads the name of a table that the statement acts on.
func (r *reader) table() model.Name { return r.tableFrom(&r.scanner) }

func (r *reader) tableFrom(c *scanner) model.Name {
	name := c.tableName()
	switch {
	case name.Table == "":
		if r.Kind != DML {
			r.fail(c.unexpected("a table name"))
		}
	case len(r.Tables) == 0:
		r.Subject, r.Tables = name, []model.Name{name}
	case !slices.Contains(r.Tables, name):
		r.Tables = append(r.Tables, name)
	}
	return name
}

func (r *reader) create(replace bool) {
	temporary := r.accept("TEMPORARY")
	switch {
	case r.accept("TABLE"):
		r.classify(TableDDL, change.CreateTable)
		r.createTable(replace, r.tableBody)
	case r.accept("SEQUENCE"):
		r.createTable(replace, r.sequenceBody)
	case r.accept("[ONLINE|OFFLINE] [UNIQUE|FULLTEXT|SPATIAL|VECTOR] INDEX"):
		r.classify(TableDDL, change.CreateIndex)
		r.until("ON")
		r.take()
		r.table()
	case r.accept("DATABASE|SCHEMA"):
		r.createDatabase(replace)
	}
	if temporary {
		r.effects, r.Err = nil, nil
	}
}

func (r *reader) alter() {
	switch {
	case r.accept("[ONLINE|OFFLINE] [IGNORE] [ONLINE] TABLE"):
		r.classify(TableDDL, change.AlterTable)
		r.alterTable()
	case r.accept("DATABASE|SCHEMA"):
		r.alterDatabase()
	case r.at("ALGORITHM|DEFINER|SQL|VIEW"):
		if r.until("VIEW|EVENT"); r.accept("VIEW") {
			r.Kind = AlterView
		}
	}
}

func (r *reader) drop() {
	temporary := r.accept("TEMPORARY")
	switch {
	case r.accept("TABLE|TABLES"):
		r.classify(TableDDL, change.DropTable)
		r.dropTables()
	case r.accept("SEQUENCE"):
		r.dropTables()
	case r.accept("[ONLINE|OFFLINE] INDEX"):
		r.classify(TableDDL, change.DropIndex)
		r.dropIndex()
	case r.accept("DATABASE|SCHEMA"):
		r.accept("IF EXISTS")
		r.Kind = DatabaseDDL
		r.add(dropDatabase{r.database()})
	}
	if temporary {
		r.effects, r.Err = nil, nil
	}
}

func (r *reader) dropTables() {
	r.accept("IF EXISTS")
	for item := range r.items() {
		r.add(dropTable{r.tableFrom(item)})
	}
}

func (r *reader) dropIndex() {
	r.accept("IF EXISTS")
	index := r.name()
	r.accept("ON")
	if table := r.table(); isPrimary(index) {
		r.add(alterTable{name: table, alteration: &alteration{session: r.session, dropKey: true}})
	}
}

func isPrimary(index string) bool { return strings.EqualFold(index, "PRIMARY") }

func (r *reader) renameTables() {
	r.classify(TableDDL, change.RenameTable)
	ifExists := r.accept("IF EXISTS")
	for item := range r.items() {
		from := r.tableFrom(item)
		item.accept("WAIT ?", "NOWAIT")
		item.accept("TO")
		to := r.tableFrom(item)
		if len(r.effects) == 0 {
			r.Subject = to
		}
		r.add(renameTable{from: from, to: to, ifExists: ifExists})
	}
}
