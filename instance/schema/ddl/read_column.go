package ddl

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/canal-server/canal-server/internal/change"
)

// columnSpec is a column definition as written, before the table's defaults apply.
type columnSpec struct {
	dataType
	charset charsetChoice
	null    nullability
	key     bool
	// generated marks a computed column, rowStart and rowEnd those of MariaDB's explicit system versioning.
	generated, rowStart, rowEnd bool
	invisible, autoIncrement    bool
	// binary is the attribute that stands for a _bin collation.
	binary bool
}

type nullability uint8

const (
	nullUnstated nullability = iota
	nullAllowed
	nullForbidden
)

// respelling replaces a type that the parser lacks, or would read wrongly, with one that it knows.
type respelling struct{ pattern, as, charset string }

var (
	respellings = []respelling{
		{"NATIONAL VARCHAR|VARCHARACTER", "VARCHAR", "utf8mb3"},
		{"NATIONAL CHAR|CHARACTER", "CHAR", "utf8mb3"},
		{"NCHAR VARCHAR|VARCHARACTER|VARYING", "VARCHAR", "utf8mb3"},
		{"NVARCHAR", "VARCHAR", "utf8mb3"},
		{"NCHAR", "CHAR", "utf8mb3"},
		{"FLOAT8 PRECISION", "DOUBLE", ""},
	}
	mariaDBRespellings = []respelling{{"JSON", "LONGTEXT", "utf8mb4"}}
	oracleRespellings  = []respelling{
		{"VARCHAR2", "VARCHAR", ""}, {"RAW", "VARBINARY", ""}, {"CLOB", "LONGTEXT", ""}, {"DATE", "DATETIME", ""},
	}
	maxDBRespellings = []respelling{{"TIMESTAMP", "DATETIME", ""}}
)

var spatialTypes = strings.Join(change.SpatialTypes, "|")

// harmlessAttributes change nothing in a definition.
var harmlessAttributes = []string{
	"COMMENT|SRID|COLUMN_FORMAT|STORAGE ?", "VISIBLE|VIRTUAL|STORED|PERSISTENT", "UNIQUE [KEY]",
	"CHECK ()", "[NOT] ENFORCED", "NOT SECONDARY", "WITHOUT SYSTEM VERSIONING", "GENERATED ALWAYS",
	"ENGINE_ATTRIBUTE|SECONDARY_ENGINE_ATTRIBUTE [=] ?", "? = ?", "COMPRESSED", "ENABLE",
}

// readColumn reads a column's name, definition and place. It takes out what the parser does not know,
// expressions above all, and leaves it the rest, so that a word that neither knows is an error.
func (a *alteration) readColumn(c *scanner, edit columnEdit) error {
	if edit.name = c.columnName(); edit.name == "" {
		return c.unexpected("a column name")
	}
	spec := &columnSpec{}
	rest := []string{spec.readTypeName(c)}
	for !c.done() {
		switch {
		case c.accept("FIRST"):
			edit.first = true
		case c.accept("AFTER"):
			edit.after = c.name()
		case c.at("REFERENCES"):
			// Before 9.0, MySQL ignores a reference that is not a FOREIGN KEY clause.
			a.cascades = c.skipReference() && (c.session.Server.MariaDB || c.session.Server.MySQLSince(90000)) || a.cascades
		case c.accept("WITH SYSTEM VERSIONING"):
			a.versionedColumn = true
		case spec.readAttribute(c):
		default:
			rest = append(rest, c.takeForParser())
		}
	}
	if err := cmp.Or(spec.charset.err, spec.parse(strings.Join(rest, " "), c.session)); err != nil {
		return fmt.Errorf("column %s: %w", edit.name, err)
	}
	edit.spec = spec
	a.columns = append(a.columns, edit)
	return nil
}

// readTypeName reads the first words of a type and returns them in a form that the parser knows.
func (s *columnSpec) readTypeName(c *scanner) string {
	session := c.session
	oracle := session.Server.MariaDB && session.has(modeOracle)
	maxDB := session.has(modeMaxDB)
	if c.at("MARIADB_SCHEMA|ORACLE_SCHEMA|MAXDB_SCHEMA .") {
		oracle, maxDB = c.at("ORACLE_SCHEMA"), c.at("MAXDB_SCHEMA")
		c.accept("? .")
	}
	switch {
	case c.at(spatialTypes, "UUID|INET4|INET6"):
		// The parser lacks these, and they have no parameters.
		s.name = strings.ToLower(c.name())
		return "BLOB"
	case c.at("ENUM|SET ()"):
		name := c.take().text
		members := c.inside()
		for member := range members.items() {
			s.inBytes = append(s.inBytes, member.kind == word)
		}
		return name
	case c.accept("YEAR"):
		// The parser refuses every width but 4.
		if c.kind == group {
			width := c.inside()
			s.twoDigitYear = width.at("2")
			c.take()
		}
		return "YEAR"
	case oracle && c.at("NUMBER ()") && c.accept("NUMBER"):
		return "DECIMAL"
	case oracle && c.accept("NUMBER"):
		return "DOUBLE"
	case oracle && !c.at("BLOB ()") && c.accept("BLOB"):
		return "LONGBLOB"
	}
	return cmp.Or(s.respell(c, respellings, true), s.respell(c, mariaDBRespellings, session.Server.MariaDB),
		s.respell(c, oracleRespellings, oracle), s.respell(c, maxDBRespellings, maxDB))
}

func (s *columnSpec) respell(c *scanner, list []respelling, applies bool) string {
	for _, r := range list {
		if applies && c.accept(r.pattern) {
			s.charset.name, s.charset.caseSensitive = r.charset, r.pattern == "JSON"
			return r.as
		}
	}
	return ""
}

// readAttribute moves past one attribute that the parser is not to see, if there is one.
func (s *columnSpec) readAttribute(c *scanner) bool {
	switch {
	case s.charset.read(c), c.accept(harmlessAttributes...):
	case c.accept("ASCII"):
		s.charset.choose("latin1")
	case c.accept("UNICODE"):
		s.charset.choose("ucs2")
	case c.accept("BYTE"):
		s.charset.choose(binaryCharset)
	case c.accept("INVISIBLE"):
		s.invisible = true
	case c.accept("AS ROW START"):
		s.rowStart = true
	case c.accept("AS ROW END"):
		s.rowEnd = true
	case c.accept("AS ()"):
		s.generated = true
	case c.accept("DEFAULT", "ON UPDATE"):
		c.skipValue()
	case c.at("CONSTRAINT"):
		c.skipConstraintName()
	default:
		return false
	}
	return true
}

// takeForParser returns the next token, without the comments that a group may hold.
func (c *scanner) takeForParser() string {
	if c.accept("SERIAL DEFAULT VALUE") {
		return "NOT NULL"
	}
	if c.kind != group {
		return c.take().text
	}
	var text strings.Builder
	for in := c.inside(); !in.done(); {
		t := in.take()
		if t.kind == word {
			t.text, _, _ = strings.Cut(t.text, ".") // servers read DECIMAL(19.5) as DECIMAL(19)
		}
		text.WriteString(t.text)
	}
	c.take()
	return "(" + text.String() + ")"
}

// skipValue moves past a default value: a literal, a name, a call or an expression in parentheses.
func (c *scanner) skipValue() {
	for c.accept("+|-|@|.") {
	}
	switch {
	case c.accept("NEXT|PREVIOUS VALUE FOR"):
		c.tableName()
	case c.accept("CASE"):
		c.until("END")
		c.take()
	case c.accept("{"):
		c.until("}")
		c.take()
	case strings.HasPrefix(c.text, "_") && c.accept("? X|B <string>", "? <string>"):
	case strings.HasPrefix(c.text, "_") && c.at("? ?"):
		if c.take(); !c.done() && isDigit(c.text[0]) {
			c.take()
		}
	default:
		c.take()
		for c.accept(". ?", "()") {
		}
	}
	for c.accept("<string>") {
	}
}
