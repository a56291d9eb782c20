package change

import (
	"math"
	"slices"
	"time"
)

// zoneOffsets lists a zone's offsets over the whole range of TIMESTAMP.
// Package time would parse the zone's rule again for each instant outside the current season.
type zoneOffsets struct {
	zone    *time.Location
	starts  []int64
	offsets []int64
}

func (z *zoneOffsets) offset(zone *time.Location, instant int64) int64 {
	if zone != z.zone {
		z.list(zone)
	}
	next, _ := slices.BinarySearch(z.starts, instant+1)
	return z.offsets[next]
}

// list leaves out the start of the first offset.
func (z *zoneOffsets) list(zone *time.Location) {
	z.zone, z.starts, z.offsets = zone, z.starts[:0], z.offsets[:0]
	for at := time.Unix(0, 0).In(zone); ; {
		_, offset := at.Zone()
		z.offsets = append(z.offsets, int64(offset))
		_, end := at.ZoneBounds()
		if end.IsZero() || end.Unix() > math.MaxUint32 {
			return
		}
		if !end.After(at) { // on the last day of a leap year, ZoneBounds ends the year a day early
			end = at.Add(24 * time.Hour)
		}
		at, z.starts = end, append(z.starts, end.Unix())
	}
}
