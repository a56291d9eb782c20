package poll

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"

	"github.com/canal-server/canal-server/internal/change"
)

var nextID = regexp.MustCompile(`\n\) ENGINE=.*? AUTO_INCREMENT=(\d+)`)

// wentBack deals with a highest id that is gone. Only a table's own counter tells a DELETE from a TRUNCATE.
func (f *feed) wentBack() error {
	if !f.columns[find(f.columns, f.major.Name)].autoIncrement || !f.unique {
		f.notice("its highest %s has gone down; if those values are used again, as after TRUNCATE, their rows are delivered only after canal-server rewind DESTINATION --to earliest", f.major.Name)
		return nil
	}
	next := int64(1)
	err := f.selector.Select("SHOW CREATE TABLE "+f.name().Quoted(), func(values [][]byte) error {
		if match := nextID.FindSubmatch(values[1]); match != nil {
			next, _ = strconv.ParseInt(string(match[1]), 10, 64) // too large is the most
		}
		return nil
	})
	if highest := f.ledger.highest(); err == nil && next <= highest {
		f.notice("its AUTO_INCREMENT has gone back from beyond %d to %d, as after TRUNCATE, so it is read again from its first row", highest, next)
		f.startOver()
	}
	return err
}

// hearWitnesses notices a table that has been emptied and filled beyond its old ids between two surveys:
// neither its lowest nor its highest row is then what it was.
func (f *feed) hearWitnesses() error {
	changed, kept, distinct := 0, 0, f.witnesses[0].ID != f.witnesses[1].ID
	for i, was := range f.witnesses {
		now, err := f.witness(fmt.Sprintf("%s IS NOT NULL ORDER BY %[1]s %s", f.major.sql(), [...]string{"ASC", "DESC"}[i]))
		is := now
		if err == nil && was.ID != now.ID {
			is, err = f.witness(f.major.is("=", was.ID))
		}
		if err != nil {
			return err
		}
		if is == was {
			kept++
		} else if is.Shape == was.Shape {
			changed++
		}
		f.witnesses[i] = now
	}
	if distinct && changed > 0 && kept == 0 {
		f.notice("its lowest and highest rows have both changed; if it was emptied and filled again, the rows that reuse an id are delivered only after canal-server rewind DESTINATION --to earliest")
	}
	return nil
}

// witness is zero if no row meets the condition.
func (f *feed) witness(condition string) (w change.PollWitness, err error) {
	query := fmt.Sprintf("SELECT %s, %s FROM %s WHERE %s LIMIT 1", f.major.sql(), f.selected, f.from(), condition)
	err = f.selector.Select(query, func(values [][]byte) (err error) {
		w.Shape, w.Values = hashOf([]byte(f.selected)), hashOf(bytes.Join(values, []byte{0}))
		w.ID, err = f.major.parse(values[0])
		return err
	})
	return w, err
}
