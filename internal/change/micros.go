package change

import "time"

// MicrosPerDay is the number of microseconds in a day.
const MicrosPerDay = secondsPerDay * 1_000_000

// Validity says whether a date is one that calendars have.
type Validity uint8

// The validities.
const (
	Real Validity = iota
	// ZeroDate is 0000-00-00, which stands for no date.
	ZeroDate
	// Impossible is such as 2024-00-00 or 2023-02-31.
	Impossible
)

// Micros returns the length of a TIME, or else the microseconds since the epoch. A DATE or DATETIME is read as UTC.
func (im *Image) Micros(i int) (int64, Validity, error) {
	r := im.reader
	f, raw := &r.table.fields[i], im.raw(i)
	switch f.form {
	case formTimestamp, formOldTimestamp:
		seconds, fraction := cutFraction(bigEndian(raw), f.scale)
		if f.form == formOldTimestamp {
			seconds, fraction = cutOldTimestamp(raw, f.scale)
		}
		if seconds == 0 && fraction == 0 {
			return 0, ZeroDate, nil
		}
		return clock{second: seconds, fraction: fraction}.micros(f.scale), Real, nil
	case formDatetime:
		d, c := cutDatetime(raw, f.scale)
		return d.micros(c.micros(f.scale))
	}
	text, err := im.AppendText(r.digits[:0], i)
	if err != nil {
		return 0, Impossible, err
	}
	s := numerals{text}
	switch {
	case f.sqlType != sqlTime:
		d := s.date()
		return d.micros(s.clock().micros(f.scale))
	case text[0] == '-':
		s.rest = text[1:]
		return -s.clock().micros(f.scale), Real, nil
	}
	return s.clock().micros(f.scale), Real, nil
}

func (c clock) micros(scale uint8) int64 {
	return int64((c.hour*3600+c.minute*60+c.second)*1e6 + c.fraction*powersOfTen[6-scale])
}

func (d date) micros(sinceMidnight int64) (int64, Validity, error) {
	if d == (date{}) && sinceMidnight == 0 {
		return 0, ZeroDate, nil
	}
	midnight := time.Date(int(d.year), time.Month(d.month), int(d.day), 0, 0, 0, 0, time.UTC)
	if d.month < 1 || d.month > 12 || d.day < 1 || d.day > 28 && midnight.Day() != int(d.day) {
		return 0, Impossible, nil
	}
	return midnight.UnixMicro() + sinceMidnight, Real, nil
}
