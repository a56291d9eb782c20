package ddl

import (
	"errors"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/model"
)

// undoFrom returns the definition before the alteration, or says why it cannot be proved.
func (a *alteration) undoFrom(after *model.Definition) (*model.Definition, error) {
	if err := a.checkReversible(); err != nil {
		return nil, err
	}
	columns := slices.Clone(after.Columns)
	a.undoKey(columns)
	before := *after
	before.Columns = nil
	for _, c := range columns {
		if old, existed := a.undoColumn(c); existed {
			// A new column that takes over the name of a key column takes its place in the key too.
			if heir := model.IndexOf(columns, old.Name); heir >= 0 && a.adds(old.Name) && !old.Key {
				old.Key, old.KeyPlace = columns[heir].Key, columns[heir].KeyPlace
			}
			before.Columns = append(before.Columns, old)
		}
	}
	if a.charset.given || a.charset.collated || a.convert.given {
		before.Charset, before.CaseSensitive = "", false
	}
	before.Versioned = after.Versioned && !a.addVersioning || a.dropVersioning
	// An engine that was set may have been set to what it was, so this claims too little at worst.
	before.GeneratedKey = after.GeneratedKey && !a.setsEngine && !a.altersRowID && before.StartsWithRowID()

	again, err := a.applyTo(&before, collation{})
	if err != nil || checkNames(before.Columns) != nil || !slices.EqualFunc(again.Columns, after.Columns, sameName) {
		return nil, errors.New("does not fit the definition after it")
	}
	return &before, nil
}

func (a *alteration) adds(name string) bool {
	return slices.ContainsFunc(a.columns, func(e columnEdit) bool { return e.old == "" && strings.EqualFold(e.name, name) })
}

func sameName(a, b model.Column) bool { return strings.EqualFold(a.Name, b.Name) }

func (a *alteration) checkReversible() error {
	switch {
	case len(a.drops) > 0:
		return errors.New("drops a column")
	case a.dropKey:
		return errors.New("drops its primary key")
	case a.keyOptional:
		return errors.New("may have added its primary key")
	}
	for _, e := range a.columns {
		switch {
		case e.old != "" && e.moves():
			return errors.New("moves a column")
		case e.optional && (!strings.EqualFold(e.old, e.name) || e.spec != nil && e.spec.key):
			return errors.New("has IF EXISTS or IF NOT EXISTS, so it may or may not have changed a column")
		case e.old != "" && e.spec != nil && (e.spec.rowStart || e.spec.rowEnd):
			return errors.New("redefines a column of system versioning")
		}
	}
	return nil
}

// undoKey takes away a primary key that was added, which proves that there was none.
// Whether the columns of a new key or period allowed NULL is lost.
func (a *alteration) undoKey(columns []model.Column) {
	added, _ := a.addedKey(a.columns)
	for i, c := range columns {
		inNewKey := len(added) > 0 && c.Key
		if inNewKey {
			columns[i].Key, columns[i].KeyPlace = false, 0
		}
		if inNewKey || slices.ContainsFunc(a.period, func(n string) bool { return strings.EqualFold(n, c.Name) }) {
			columns[i].Nullable, columns[i].NullUnknown = true, true
		}
	}
}

func (a *alteration) undoColumn(c model.Column) (old model.Column, existed bool) {
	if a.convert.given {
		c = unconvertColumn(c, a.convert)
	}
	i := slices.IndexFunc(a.columns, func(e columnEdit) bool { return strings.EqualFold(e.name, c.Name) })
	if i < 0 {
		return c, true
	}
	e := a.columns[i]
	if e.spec != nil {
		c = withoutType(c)
	}
	c.Name = e.old
	return c, e.old != ""
}
