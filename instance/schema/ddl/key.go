package ddl

import (
	"errors"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/model"
)

// setKey marks the primary key in the new columns. Its members, and those of a period, become NOT NULL.
func (a *alteration) setKey(columns, old []model.Column, edits []columnEdit) error {
	key := a.keptKey(columns, old, edits)
	added, optional := a.addedKey(edits)
	switch {
	case len(added) == 0, optional && slices.ContainsFunc(old, isKey):
	case len(key) > 0:
		return errors.New("it has a primary key already")
	case a.keyHasPeriod && a.period == nil:
		return errors.New("the columns of the period in its primary key are not known")
	default:
		key = added
	}
	for i := range columns {
		columns[i].Key = columns[i].RowEnd && len(key) > 0
	}
	for n, name := range slices.Concat(key, a.period) {
		i := indexOf(columns, name)
		if i < 0 {
			return errNoColumn(name)
		}
		columns[i].Key = columns[i].Key || n < len(key)
		columns[i].Nullable, columns[i].NullUnknown = false, false
	}
	return nil
}

// keptKey returns the new names of the old key's columns. Servers match them by name, so a column
// that is dropped and added again in one statement stays in the key.
func (a *alteration) keptKey(columns, old []model.Column, edits []columnEdit) []string {
	if a.dropKey {
		return nil
	}
	var key []string
	for _, c := range columns {
		origin := c.Name
		for _, e := range edits {
			if e.old != "" && strings.EqualFold(e.name, c.Name) {
				origin = e.old
			}
		}
		i := indexOf(old, origin)
		if i >= 0 && old[i].Key && !old[i].RowEnd {
			old = slices.Delete(slices.Clone(old), i, i+1)
			key = append(key, c.Name)
		}
	}
	return key
}

// addedKey returns the columns of the primary key that the statement declares, and whether it has IF NOT EXISTS.
func (a *alteration) addedKey(edits []columnEdit) (key []string, optional bool) {
	for _, e := range edits {
		if e.spec != nil && e.spec.key {
			return []string{e.name}, e.optional
		}
	}
	if a.keyHasPeriod {
		return slices.Concat(a.key, a.period), a.keyOptional
	}
	return a.key, a.keyOptional
}
