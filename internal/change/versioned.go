package change

import (
	"encoding/binary"
	"slices"
)

// CurrentRows restates a change to one of MariaDB's system-versioned tables as changes to its current rows alone.
// Column rowEnd tells those from history. The result shares no rows with ev, and may be empty or of several kinds.
func (r *RowReader) CurrentRows(ev *Event, rowEnd int) (events []Event, err error) {
	r.Open(ev)
	_, rest, _ := cutPacked(ev.Rows)
	columnCount := ev.Rows[:len(ev.Rows)-len(rest)]
	for r.Next() {
		was := ev.Kind != Insert && r.Before.isCurrent(rowEnd, true)
		is := ev.Kind != Delete && r.After.isCurrent(rowEnd, was || ev.Kind == Insert)
		piece, images := *ev, r.Row()
		bitmaps := [][]byte{columnCount, r.Before.logged, r.After.logged}
		switch {
		case was && is:
		case was:
			piece.Kind, images, bitmaps[2] = Delete, r.data[r.rowStart:r.afterStart], nil
		case is:
			piece.Kind, images, bitmaps[1] = Insert, r.data[r.afterStart:r.at], nil
		default:
			continue
		}
		if len(events) == 0 || events[len(events)-1].Kind != piece.Kind {
			piece.Rows = slices.Concat(bitmaps...)
			events = append(events, piece)
		}
		last := &events[len(events)-1]
		last.Rows = append(last.Rows, images...)
	}
	return events, r.Close()
}

// isCurrent reports whether the row ends at the greatest TIMESTAMP, which MariaDB 11.5 moved from 2038 to 2106,
// or at the greatest transaction id.
func (im *Image) isCurrent(rowEnd int, ifAbsent bool) bool {
	if im.cells[rowEnd].state != stored {
		return ifAbsent
	}
	end := im.raw(rowEnd)
	if len(end) >= 8 {
		return binary.LittleEndian.Uint64(end) == 1<<64-1
	}
	seconds, micros := cutFraction(bigEndian(end), 6)
	return micros == 999999 && (seconds == 1<<31-1 || seconds == 1<<32-1)
}
