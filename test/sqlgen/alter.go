package sqlgen

import (
	"slices"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/model"
)

// alteration is one ALTER TABLE in the making.
type alteration struct {
	*Generator
	table *model.Definition
	// untouched holds the old columns that no clause has named yet, and taken every name in use.
	untouched, taken []string
}

// AlterTable returns an ALTER TABLE of one to four clauses for a table with the given definition.
func (g *Generator) AlterTable(name model.Name, table *model.Definition) string {
	a := alteration{Generator: g, table: table}
	for _, c := range table.Columns {
		a.taken = append(a.taken, c.Name)
	}
	a.untouched = slices.Clone(a.taken)
	clauses := make([]string, pick(g, 1, 1, 2, 3, 4))
	for i := range clauses {
		clauses[i] = a.clause()
	}
	return "ALTER TABLE " + name.Quoted() + " " + strings.Join(clauses, ", ")
}

func (a *alteration) clause() string {
	column := a.sometimes(2, "COLUMN ")
	switch roll := a.rand.IntN(100); {
	case roll < 25 || len(a.untouched) < 2:
		return "ADD " + column + a.newColumn() + " " + a.Column() + a.place()
	case roll < 28:
		return "ADD " + column + "(" + a.newColumn() + " " + a.Column() + ", " + a.newColumn() + " " + a.Column() + ")"
	case roll < 42 || len(a.table.Columns) > 12:
		return "DROP " + column + a.oldColumn()
	case roll < 52:
		return "MODIFY " + column + a.oldColumn() + " " + a.Column() + a.place()
	case roll < 60:
		return "CHANGE " + column + a.oldColumn() + " " + a.newColumn() + " " + a.Column() + a.place()
	case roll < 72:
		return a.reuseNames()
	case roll < 80:
		return a.keyClause()
	case roll < 88 && a.server.MariaDB:
		return a.mariaDBClause()
	}
	return pick(a.Generator, a.conversion(), a.conversion(), a.charsetClause(),
		"ENGINE = InnoDB", "COMMENT 'drop a, b'", "ALGORITHM=COPY", "FORCE", "ALTER "+column+a.anyColumn()+" DROP DEFAULT")
}

// conversion avoids a fault of servers, which garble an ENUM's members on the way to or from a wide character set.
func (a *alteration) conversion() string {
	wide := []string{"ucs2", "utf16", "utf16le", "utf32"}
	charset := a.charset()
	for _, c := range a.table.Columns {
		if (c.Type == "enum" || c.Type == "set") && (slices.Contains(wide, c.Charset) || slices.Contains(wide, charset)) {
			return a.charsetClause()
		}
	}
	return "CONVERT TO " + pick(a.Generator, "CHARACTER SET ", "CHARSET ") + charset
}

// reuseNames returns clauses in which a name changes hands.
func (a *alteration) reuseNames() string {
	x, y := a.oldColumn(), a.oldColumn()
	choices := []string{
		"CHANGE " + x + " " + y + " " + a.Column() + a.place() + ", CHANGE " + y + " " + x + " " + a.Column(),
		"DROP " + x + ", ADD " + x + " " + a.Column() + a.place(),
		"DROP " + x + ", CHANGE " + y + " " + x + " " + a.Column(),
		"ADD " + x + " " + a.Column() + a.place() + ", CHANGE " + x + " " + a.newColumn() + " " + a.Column(),
	}
	if a.server.MariaDB || a.server.MySQLSince(80000) {
		choices = append(choices, "RENAME COLUMN "+x+" TO "+a.newColumn(),
			"RENAME COLUMN "+x+" TO "+y+", RENAME COLUMN "+y+" TO "+x)
	}
	return pick(a.Generator, choices...)
}

func (a *alteration) keyClause() string {
	drop := ""
	if slices.ContainsFunc(a.table.Columns, func(c model.Column) bool { return c.Key }) {
		if drop = "DROP PRIMARY KEY, "; a.oneIn(3) {
			return "DROP PRIMARY KEY"
		}
	}
	return pick(a.Generator, drop+"ADD PRIMARY KEY ("+a.anyColumn()+")", drop+"ADD "+a.newColumn()+" INT AUTO_INCREMENT PRIMARY KEY",
		drop+"MODIFY "+a.oldColumn()+" INT KEY", "ADD UNIQUE ("+a.anyColumn()+")", "ADD INDEX ("+a.anyColumn()+")")
}

func (a *alteration) mariaDBClause() string {
	name := model.Quote(a.name())
	if a.oneIn(2) {
		name = a.anyColumn()
	}
	choices := []string{
		"ADD COLUMN IF NOT EXISTS " + name + " " + a.Column() + a.place(),
		"DROP COLUMN IF EXISTS " + name,
		"MODIFY IF EXISTS " + name + " " + a.Column() + a.place(),
		"CHANGE IF EXISTS " + name + " " + a.newColumn() + " " + a.Column(),
		"RENAME COLUMN IF EXISTS " + name + " TO " + a.newColumn(),
		"ADD PRIMARY KEY IF NOT EXISTS (" + a.anyColumn() + ")",
	}
	if a.Versioning && a.table.Versioned {
		choices = append(choices, "DROP SYSTEM VERSIONING")
	} else if a.Versioning {
		choices = append(choices, "ADD SYSTEM VERSIONING")
	}
	return pick(a.Generator, choices...)
}

func (a *alteration) place() string {
	if len(a.untouched) == 0 {
		return ""
	}
	return pick(a.Generator, "", "", " FIRST", " AFTER "+model.Quote(pick(a.Generator, a.untouched...)))
}

func (a *alteration) anyColumn() string {
	return model.Quote(pick(a.Generator, a.table.Columns...).Name)
}

func (a *alteration) oldColumn() string {
	i := a.rand.IntN(len(a.untouched))
	name := a.untouched[i]
	a.untouched = slices.Delete(a.untouched, i, i+1)
	return model.Quote(name)
}

func (a *alteration) newColumn() string {
	name := a.unusedName(a.taken)
	a.taken = append(a.taken, name)
	return model.Quote(name)
}
