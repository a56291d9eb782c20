package change

import (
	"encoding/binary"
	"fmt"
	"time"
)

var errTemporal = fmt.Errorf("%w: not a date or time", ErrMalformed)

// date is a day as MySQL has them: any part may be zero, and February may have 31 days.
type date struct{ year, month, day uint64 }

// clock is a time of day, or the magnitude of a TIME.
type clock struct {
	hour, minute, second uint64
	// fraction has as many digits as the column's scale.
	fraction uint64
}

func (d date) appendTo(dst []byte) ([]byte, error) {
	if d.year > 9999 || d.month > 12 || d.day > 31 {
		return dst, errTemporal
	}
	digits := splitPairs(d.year/100|d.year%100<<16|d.month<<32|d.day<<48) | asciiZeros
	dst = binary.LittleEndian.AppendUint64(dst, digits&0xffffffff|'-'<<32|digits>>32&0xffff<<40|'-'<<56)
	return binary.LittleEndian.AppendUint16(dst, uint16(digits>>48)), nil
}

func (c clock) appendTo(dst []byte, scale uint8) ([]byte, error) {
	if c.hour > 999 || c.minute > 59 || c.second > 59 || c.fraction >= powersOfTen[scale] {
		return dst, errTemporal
	}
	if c.hour >= 100 {
		dst, c.hour = append(dst, '0'+byte(c.hour/100)), c.hour%100
	}
	digits := splitPairs(c.hour|c.minute<<16|c.second<<32) | asciiZeros
	dst = binary.LittleEndian.AppendUint64(dst, digits&0xffff|':'<<16|digits>>16&0xffff<<24|':'<<40|digits>>32<<48)
	if scale > 0 {
		dst = appendPadded(append(dst, '.'), c.fraction, int(scale))
	}
	return dst, nil
}

func appendDateAndClock(dst []byte, d date, c clock, scale uint8) ([]byte, error) {
	dst, err := d.appendTo(dst)
	if err != nil {
		return dst, err
	}
	return c.appendTo(append(dst, ' '), scale)
}

// cutSign appends the sign of n and returns its magnitude.
func cutSign(dst []byte, n int64) ([]byte, uint64) {
	if n < 0 {
		return append(dst, '-'), uint64(-n)
	}
	return dst, uint64(n)
}

// packedDate and packedClock read the bit fields that MySQL has used since 5.6.
func packedDate(n uint64) date { return date{n >> 5 / 13, n >> 5 % 13, n & 31} }

func packedClock(n, fraction uint64) clock { return clock{n >> 12, n >> 6 & 63, n & 63, fraction} }

func clockOfSeconds(n, fraction uint64) clock { return clock{n / 3600, n / 60 % 60, n % 60, fraction} }

// clockOfDigits reads the decimal number hhmmss.
func clockOfDigits(n uint64) clock { return clock{n / 1e4, n / 100 % 100, n % 100, 0} }

// cutFraction splits off the last bytes of a number, which hold two digits each.
func cutFraction(n uint64, scale uint8) (whole, fraction uint64) {
	width := (scale + 1) / 2 * 8
	whole, fraction = n>>width, n&(1<<width-1)
	if scale%2 == 1 {
		fraction /= 10
	}
	return whole, fraction
}

// biased reads a big-endian number whose top bit is set unless it is negative.
func biased(raw []byte) int64 { return int64(bigEndian(raw) - 1<<(8*len(raw)-1)) }

func appendYear(dst []byte, stored byte) []byte {
	if stored == 0 {
		return append(dst, "0000"...)
	}
	return appendUint(dst, 1900+uint64(stored))
}

func appendDate(dst, raw []byte) ([]byte, error) {
	n := littleEndian(raw)
	return date{n >> 9, n >> 5 & 15, n & 31}.appendTo(dst)
}

func appendTime(dst, raw []byte, scale uint8) ([]byte, error) {
	dst, n := cutSign(dst, biased(raw))
	return packedClock(cutFraction(n, scale)).appendTo(dst, scale)
}

func cutDatetime(raw []byte, scale uint8) (date, clock) {
	n, fraction := cutFraction(uint64(biased(raw)), scale)
	return packedDate(n >> 17), packedClock(n&(1<<17-1), fraction)
}

func appendDatetime(dst, raw []byte, scale uint8) ([]byte, error) {
	d, c := cutDatetime(raw, scale)
	return appendDateAndClock(dst, d, c, scale)
}

// appendOldTime reads the format before MySQL 5.6, or with a scale that of MariaDB 5.3. So do the other "old" ones.
func appendOldTime(dst, raw []byte, scale uint8) ([]byte, error) {
	if scale == 0 {
		dst, n := cutSign(dst, signed(raw))
		return clockOfDigits(n).appendTo(dst, 0)
	}
	const bias = 839 * 3600
	unit := powersOfTen[scale]
	dst, n := cutSign(dst, int64(bigEndian(raw)-bias*unit))
	return clockOfSeconds(n/unit, n%unit).appendTo(dst, scale)
}

const secondsPerDay = 24 * 3600

func appendOldDatetime(dst, raw []byte, scale uint8) ([]byte, error) {
	if scale == 0 {
		n := littleEndian(raw)
		return appendDateAndClock(dst, date{n / 1e10, n / 1e8 % 100, n / 1e6 % 100}, clockOfDigits(n%1e6), 0)
	}
	n, unit := bigEndian(raw), powersOfTen[scale]
	seconds := n / unit
	return appendDateAndClock(dst, packedDate(seconds/secondsPerDay), clockOfSeconds(seconds%secondsPerDay, n%unit), scale)
}

func cutOldTimestamp(raw []byte, scale uint8) (seconds, fraction uint64) {
	if scale == 0 {
		return littleEndian(raw), 0
	}
	return bigEndian(raw[:4]), bigEndian(raw[4:])
}

func (r *RowReader) appendOldTimestamp(dst, raw []byte, scale uint8) ([]byte, error) {
	seconds, fraction := cutOldTimestamp(raw, scale)
	return r.appendInstant(dst, seconds, fraction, scale)
}

func (r *RowReader) appendTimestamp(dst, raw []byte, scale uint8) ([]byte, error) {
	seconds, fraction := cutFraction(bigEndian(raw), scale)
	return r.appendInstant(dst, seconds, fraction, scale)
}

func (r *RowReader) appendInstant(dst []byte, seconds, fraction uint64, scale uint8) ([]byte, error) {
	if seconds == 0 && fraction == 0 {
		return appendDateAndClock(dst, date{}, clock{}, scale)
	}
	local := int64(seconds) + r.zone.offset(r.table.zone, int64(seconds))
	year, month, day := time.Unix(local, 0).UTC().Date()
	sinceMidnight := uint64(local+secondsPerDay) % secondsPerDay // west of Greenwich, the epoch is in 1969
	return appendDateAndClock(dst, date{uint64(year), uint64(month), uint64(day)}, clockOfSeconds(sinceMidnight, fraction), scale)
}
