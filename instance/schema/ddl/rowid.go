package ddl

import (
	"errors"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/model"
)

// MySQL keeps a generated primary key in first place, even when another column is put FIRST. It knows one by its shape,
// of which a definition holds only a part, so GeneratedKey records that the rest has been seen.

// pinRowID puts a generated primary key back in first place.
func (a *alteration) pinRowID(old *model.Definition, columns []model.Column) ([]model.Column, error) {
	at := model.IndexOf(columns, model.RowID)
	edit, edited := a.rowIDEdit()
	switch {
	case !a.session.Server.MySQLSince(80030), at <= 0, !mayStartWithRowID(old), edited && (edit.old == "" || edit.moves()):
		return columns, nil
	case !old.GeneratedKey || a.otherEngine:
		return nil, errors.New("whether " + model.RowID + " stays first depends on its being a generated key, which is not known")
	}
	return slices.Concat(columns[at:at+1], columns[:at], columns[at+1:]), nil
}

func mayStartWithRowID(d *model.Definition) bool {
	return d.StartsWithRowID() || model.IndexOf(d.Columns, model.RowID) == 0 && d.Columns[0].Type == ""
}

func (a *alteration) rowIDEdit() (columnEdit, bool) {
	i := slices.IndexFunc(a.columns, func(e columnEdit) bool { return strings.EqualFold(e.name, model.RowID) })
	if i < 0 {
		return columnEdit{}, false
	}
	return a.columns[i], true
}

// provesGeneratedKey reports whether table, made from old, surely has a generated primary key.
func (a *alteration) provesGeneratedKey(old, table *model.Definition) bool {
	if a.session.Server.MariaDB || a.otherEngine || a.altersRowID || !table.StartsWithRowID() {
		return false
	}
	edit, edited := a.rowIDEdit()
	if !edited {
		return old.GeneratedKey
	}
	return edit.spec != nil && edit.spec.invisible && edit.spec.autoIncrement && (old.GeneratedKey || len(old.Columns) == 0)
}
