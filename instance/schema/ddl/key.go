package ddl

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/model"
)

// setKey marks the primary key in the new columns. Its members, and those of a period, become NOT NULL.
func (b builder) setKey(columns []model.Column) error {
	key := b.keptKey(columns)
	added, optional := b.addedKey(b.edits)
	switch {
	case len(added) == 0, optional && slices.ContainsFunc(b.old, isKey):
	case len(key) > 0:
		return errors.New("it has a primary key already")
	case b.keyHasPeriod && b.period == nil:
		return errors.New("the columns of the period in its primary key are not known")
	default:
		key = added
	}
	for i := range columns {
		columns[i].Key, columns[i].KeyPlace = columns[i].RowEnd && len(key) > 0, 0
	}
	for n, name := range slices.Concat(key, b.period) {
		i := model.IndexOf(columns, name)
		if i < 0 {
			return errNoColumn(name)
		}
		if n < len(key) {
			columns[i].Key, columns[i].KeyPlace = true, uint8(n)
		}
		columns[i].Nullable, columns[i].NullUnknown = false, false
	}
	model.NumberKey(columns)
	return nil
}

// keptKey returns the new names of the old key's columns, in its order. Servers match them by name, so a column
// that is dropped and added again in one statement stays in the key.
func (b builder) keptKey(columns []model.Column) []string {
	if b.dropKey {
		return nil
	}
	oldKey := slices.DeleteFunc(slices.Clone(b.old), func(c model.Column) bool { return !c.Key || c.RowEnd })
	var key []string
	places := map[string]uint8{}
	for _, c := range columns {
		origin := c.Name
		for _, e := range b.edits {
			if e.old != "" && strings.EqualFold(e.name, c.Name) {
				origin = e.old
			}
		}
		if i := model.IndexOf(oldKey, origin); i >= 0 {
			key, places[c.Name] = append(key, c.Name), oldKey[i].KeyPlace
			oldKey = slices.Delete(oldKey, i, i+1)
		}
	}
	slices.SortStableFunc(key, func(a, b string) int { return cmp.Compare(places[a], places[b]) })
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
		key = slices.Concat(a.key, a.period)
		slices.Reverse(key[len(a.key):]) // the index has the end before the start
		return key, a.keyOptional
	}
	return a.key, a.keyOptional
}
