package live

import (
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
