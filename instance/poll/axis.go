package poll

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// axis is a column that rows are ordered by. A time counts as its microseconds since 1970.
type axis struct {
	model.Column
	isTime bool
}

const zeroDate, zeroDateText = least + 1, "0000-00-00 00:00:00"

// sql is qualified, or ORDER BY could take it for a selected expression.
func (a *axis) sql() string { return alias + "." + model.Quote(a.Name) }

func (a *axis) parse(text []byte) (int64, error) {
	if !a.isTime {
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil && n != least {
			return n, nil
		}
	} else if bytes.HasPrefix(text, []byte(zeroDateText)) {
		return zeroDate, nil
	} else if at, err := time.Parse(time.DateTime, string(text)); err == nil {
		return at.UnixMicro(), nil
	}
	return 0, change.Haltf("column %s has a value that is neither a valid time nor a signed 64-bit integer; correct the row, or poll a query that leaves it out", a.Name)
}

func (a *axis) literal(n int64) string {
	switch {
	case !a.isTime:
		return strconv.FormatInt(n, 10)
	case n == zeroDate:
		return "'" + zeroDateText + "'"
	}
	return time.UnixMicro(n).UTC().Format("'2006-01-02 15:04:05.999999'")
}

func (a *axis) is(comparison string, n int64) string {
	return a.sql() + " " + comparison + " " + a.literal(n)
}

// order is how a table's rows get their places.
type order struct {
	major *axis
	minor *axis // nil unless there are both a time and an id
	// unique is set if major is an id that no two rows share.
	unique bool
}

func (o order) axes() []*axis {
	if o.minor == nil {
		return []*axis{o.major}
	}
	return []*axis{o.major, o.minor}
}

func (o order) columns() string {
	if o.minor == nil {
		return o.major.sql()
	}
	return o.major.sql() + ", " + o.minor.sql()
}

// keyOf reads the values of columns.
func (o order) keyOf(values [][]byte) (k key, err error) {
	k.minor = most
	if k.major, err = o.major.parse(values[0]); err == nil && o.minor != nil {
		k.minor, err = o.minor.parse(values[1])
	}
	return k, err
}

// compared is a condition on whole keys, spelled out as MySQL uses no index for a comparison of tuples.
func (o order) compared(comparison string, k key) string {
	if k.minor == most {
		return o.major.is(comparison, k.major)
	}
	tie := o.major.is("=", k.major) + " AND " + o.minor.is(comparison, k.minor)
	if comparison == "=" {
		return tie
	}
	return fmt.Sprintf("(%s OR %s)", o.major.is(comparison[:1], k.major), tie)
}

// open is a condition that all rows meet which the ledger lacks. Where keys are not unique, so do those in its runs.
func (o order) open(l *ledger) string {
	lower := o.major.sql() + " IS NOT NULL"
	if l.done.hash == most {
		lower = o.compared(">", l.done.key)
	} else if l.done != beginning {
		lower = o.compared(">=", l.done.key)
	}
	if o.minor != nil {
		return lower + " AND " + o.minor.sql() + " IS NOT NULL"
	} else if !o.unique {
		return lower
	}
	gaps := []string{""}
	for _, r := range l.had {
		gaps, lower = append(gaps, lower+" AND "+o.major.is("<", r.first.major)), o.major.is(">", r.last.major)
	}
	gaps[0] = lower // first, as most rows meet it
	return "(" + strings.Join(gaps, " OR ") + ")"
}

func (t Table) orderOf(columns []column) (o order, err error) {
	incrementing := t.Incrementing
	if i := slices.IndexFunc(columns, func(c column) bool { return c.autoIncrement }); i >= 0 {
		incrementing = cmp.Or(incrementing, columns[i].Name)
	}
	if incrementing == "" && t.Timestamp == "" {
		return o, change.Haltf("it has no AUTO_INCREMENT column; set %s or %s", keyIncrementing, keyTimestamp)
	}
	if incrementing != "" {
		i := find(columns, incrementing)
		if i < 0 || !strings.HasSuffix(columns[i].Type, "int") && !strings.Contains(columns[i].Declared, ",0)") {
			return o, change.Haltf("it has no integer column %s; correct %s", incrementing, keyIncrementing)
		}
		o = order{major: &axis{Column: columns[i].Column}, unique: columns[i].unique}
	}
	if t.Timestamp != "" {
		i := find(columns, t.Timestamp)
		if i < 0 || columns[i].Type != "timestamp" && columns[i].Type != "datetime" {
			return o, change.Haltf("it has no TIMESTAMP or DATETIME column %s; correct %s", t.Timestamp, keyTimestamp)
		}
		o = order{major: &axis{Column: columns[i].Column, isTime: true}, minor: o.major}
	}
	return o, nil
}
