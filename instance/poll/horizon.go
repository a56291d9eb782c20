package poll

import (
	"fmt"
	"time"

	"github.com/canal-server/canal-server/instance/source"
)

// horizon knows up to which id or time every row has been written, though perhaps not committed:
// the highest that was seen a grace ago. So it depends on no two clocks agreeing.
type horizon struct {
	ripe      int64
	sightings []sighting
}

type sighting struct {
	top int64
	at  time.Time
}

func (h *horizon) note(top int64, now time.Time) {
	if n := len(h.sightings); top > h.ripe && (n == 0 || top > h.sightings[n-1].top) {
		h.sightings = append(h.sightings, sighting{top, now})
	}
}

func (h *horizon) ripen(before time.Time) {
	for len(h.sightings) > 0 && !h.sightings[0].at.After(before) {
		h.ripe, h.sightings = max(h.ripe, h.sightings[0].top), h.sightings[1:]
	}
}

// value runs a query for one value of major. It returns least if there is none.
func (sh *shape) value(s *source.Selector, query string) (n int64, err error) {
	n = least
	err = s.Select(query, func(values [][]byte) (err error) {
		if values[0] != nil {
			n, err = sh.major.parse(values[0])
		}
		return err
	})
	return n, err
}

// top returns the highest committed id or time, and for a time also the source's clock. It never passes
// a second that is not over, or one row from the future would make all others late.
func (sh *shape) top(s *source.Selector) (top, clock int64, err error) {
	query := fmt.Sprintf("SELECT %s FROM %s ORDER BY %[1]s DESC LIMIT 1", sh.major.sql(), sh.from())
	if top, err = sh.value(s, query); err != nil || !sh.major.isTime {
		return top, 0, err
	}
	now := "UTC_TIMESTAMP()"
	if sh.major.Type == "datetime" {
		now = "COALESCE(CONVERT_TZ(UTC_TIMESTAMP(), '+00:00', @@global.time_zone), UTC_TIMESTAMP())"
	}
	clock, err = sh.value(s, "SELECT "+now+" - INTERVAL 1 SECOND")
	return min(top, clock), clock, err
}

// survey looks at the table as a whole, once in each interval.
func (f *feed) survey() error {
	top, clock, err := f.top(f.selector)
	if err != nil {
		return err
	}
	if !f.major.isTime && top < f.ledger.highest() {
		err = f.wentBack()
	}
	if err == nil && f.unique {
		err = f.hearWitnesses()
	}
	if err != nil {
		return err
	}
	if f.major.isTime && f.ledger.done == beginning { // old rows need not wait for a first sighting
		age := f.Grace
		if f.major.Type == "datetime" {
			age += 26 * time.Hour // its writer may be in any zone
		}
		f.horizon.ripe = max(f.horizon.ripe, min(top, clock-age.Truncate(time.Second).Microseconds()))
	}
	f.surveyed = time.Now()
	f.horizon.note(top, f.surveyed)
	for _, a := range f.axes() {
		if !a.Nullable {
			continue
		}
		err := f.selector.Select(fmt.Sprintf("SELECT 1 FROM %s WHERE %s IS NULL LIMIT 1", f.from(), a.sql()), func([][]byte) error {
			f.notice("rows whose %s is NULL are not delivered; give them a new value, and declare the column NOT NULL", a.Name)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
