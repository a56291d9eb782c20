package live

import (
	"regexp"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change/charset"
)

// ShownColumn makes a column of what SHOW FULL COLUMNS says, which also describes a view.
func ShownColumn(name, declared, collation string, nullable bool) model.Column {
	c := typedColumn(declared)
	c.Name, c.Charset, c.Nullable = name, model.CharsetOf(collation), nullable
	c.CaseSensitive = charset.NamesCaseSensitive(collation)
	return c
}

// storageNote matches what MariaDB appends to a type, such as /* mariadb-5.3 */ or /*M!100301 COMPRESSED*/.
var storageNote = regexp.MustCompile(` ?/\*[^']*\*/$`)

func typedColumn(declared string) model.Column {
	if strings.HasSuffix(declared, "*/") {
		declared = storageNote.ReplaceAllString(declared, "")
	}
	c := model.Column{Type: declared, Declared: declared}
	if i := strings.IndexAny(declared, "( "); i >= 0 {
		c.Type = declared[:i]
	}
	c.Unsigned = strings.HasSuffix(strings.TrimSuffix(declared, " zerofill"), " unsigned")
	return c
}
