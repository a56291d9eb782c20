package change

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
)

// ErrMalformed marks bytes that no server would have written for the table's definition.
var ErrMalformed = Haltf("malformed row data")

var errCutShort = fmt.Errorf("%w: the event ends inside a row", ErrMalformed)

// RowReader walks the rows of one event after another. Its zero value is ready; it must not be copied after use.
//
//	r.Open(ev)
//	for r.Next() { ... r.Before, r.After ... }
//	err := r.Close()
type RowReader struct {
	// Before and After are the current row. An insert's Before and a delete's After have no columns.
	Before, After Image

	// Count is the number of rows that Next has found since Open.
	Count int

	table   *Table
	data    []byte
	at      int
	partial bool
	err     error
	// The first row starts at headSize, the current one at rowStart, and its after image at afterStart.
	headSize, rowStart, afterStart int

	zone     zoneOffsets
	inflater inflater
	digits   [40]byte // room for the text of any time
}

// Image is one side of a row. Its methods take an index into the table's Columns.
type Image struct {
	reader *RowReader
	cells  []cell
	logged []byte // a bit for each column that the image has
	count  int    // of those bits
}

// A cell places a value in the event, without its length.
type cell struct {
	start, end uint32
	state      cellState
}

type cellState uint8

const (
	absent cellState = iota
	null
	stored
	diffs // the bytes are changes to the JSON document in the before image
)

// Has reports whether the binlog holds the column. MINIMAL and NOBLOB images leave some out.
func (im *Image) Has(i int) bool { return im.cells[i].state != absent }

// IsFull reports whether the binlog holds every column.
func (im *Image) IsFull() bool { return im.count == len(im.cells) }

// IsNull reports whether the column is SQL NULL.
func (im *Image) IsNull(i int) bool { return im.cells[i].state == null }

// StoredSize is the number of bytes that the column's value takes in the binlog.
func (im *Image) StoredSize(i int) int { return int(im.cells[i].end - im.cells[i].start) }

func (im *Image) raw(i int) []byte { return im.reader.data[im.cells[i].start:im.cells[i].end] }

// Untouched reports whether both images hold the same bytes for column i, or both NULL.
// A column that was touched may still have the same text.
func (r *RowReader) Untouched(i int) bool {
	before, after := &r.Before.cells[i], &r.After.cells[i]
	return before.state == after.state && string(r.data[before.start:before.end]) == string(r.data[after.start:after.end])
}

// Head returns the part of the open event's Rows that comes before its first row.
// Head and then any of its rows, in any number, are the Rows of a valid event.
func (r *RowReader) Head() []byte { return r.data[:r.headSize:r.headSize] }

// Row returns the stored bytes of the current row.
func (r *RowReader) Row() []byte { return r.data[r.rowStart:r.at] }

// Latest returns the image that has column i's newest value, or nil if the binlog left the column out.
func (r *RowReader) Latest(i int) *Image {
	switch {
	case r.After.Has(i):
		return &r.After
	case r.Before.Has(i):
		return &r.Before
	}
	return nil
}

// Unread is the number of bytes after the current row.
func (r *RowReader) Unread() int { return len(r.data) - r.at }

// Open starts on an Insert, Update or Delete.
func (r *RowReader) Open(ev *Event) {
	r.table, r.data, r.at, r.partial, r.Count, r.err = ev.Table, ev.Rows, 0, ev.PartialJSON, 0, nil
	count, rest, ok := cutPacked(ev.Rows)
	if !ok || count != uint64(len(r.table.fields)) {
		r.fail(fmt.Errorf("%w: the event has %d columns and the definition %d", ErrMalformed, count, len(r.table.fields)))
		return
	}
	r.at = len(r.data) - len(rest)
	r.Before.open(r, ev.Kind != Insert)
	r.After.open(r, ev.Kind != Delete)
	r.headSize = r.at
}

// Read opens an event and, if it has a row, calls write on the first. On an error it returns dst as it was.
func (r *RowReader) Read(dst []byte, ev *Event, write func([]byte, *Event) ([]byte, error)) (out []byte, err error) {
	if r.Open(ev); !r.Next() {
		return dst, r.Close()
	}
	out, err = write(dst, ev)
	if err = cmp.Or(err, r.Close()); err != nil {
		return dst, err
	}
	return out, nil
}

func (im *Image) open(r *RowReader, logged bool) {
	columns := len(r.table.fields)
	im.reader, im.logged, im.count = r, nil, 0
	im.cells = slices.Grow(im.cells[:0], columns)[:columns]
	clear(im.cells)
	if !logged {
		return
	}
	im.logged = r.take((columns + 7) / 8)
	for i, b := range im.logged {
		im.count += bits.OnesCount8(b << max(8*(i+1)-columns, 0)) // the spare bits may be set
	}
}

// Next moves to the next row. It returns false after the last one, or on an error, which Close reports.
func (r *RowReader) Next() bool {
	// A row with no columns takes no bytes, so an event that has nothing else stands for one such row.
	empty := r.Before.count+r.After.count == 0
	if r.err != nil || r.Unread() == 0 && (r.Count > 0 || !empty) {
		return false
	}
	r.Count, r.rowStart = r.Count+1, r.at
	r.Before.read()
	if r.afterStart = r.at; r.partial {
		r.readPartial()
	} else {
		r.After.read()
	}
	if r.at == r.rowStart && r.Unread() > 0 {
		r.fail(fmt.Errorf("%w: values follow an image with no columns", ErrMalformed))
	}
	return r.err == nil
}

// Close lets go of the event, and returns the error that stopped Next.
func (r *RowReader) Close() error {
	r.table, r.data, r.Before.logged, r.After.logged = nil, nil, nil, nil
	return r.err
}

func (r *RowReader) fail(err error) {
	if r.err == nil {
		r.err = fmt.Errorf("table %s.%s: %w", r.table.Schema, r.table.Name, err)
	}
}

func (r *RowReader) take(n int) []byte {
	if n > r.Unread() {
		r.fail(errCutShort)
		return nil
	}
	r.at += n
	return r.data[r.at-n : r.at]
}

// read finds the image's values: a bit for each logged column says whether it is NULL, and the others follow.
func (im *Image) read() {
	if im.count == 0 {
		return
	}
	r := im.reader
	nulls := r.take((im.count + 7) / 8)
	if r.err != nil {
		return
	}
	data, at, fields := r.data, uint64(r.at), r.table.fields
	cells, full, seen := im.cells[:len(fields)], im.count == len(fields), 0
	for i := range fields {
		if !full && !bitAt(im.logged, i) {
			continue
		}
		seen++
		if bitAt(nulls, seen-1) {
			cells[i] = cell{state: null}
			continue
		}
		end := at + uint64(fields[i].width)
		if fields[i].form.hasLength() && end <= uint64(len(data)) {
			at, end = end, end+littleEndian(data[at:end])
		}
		cells[i], at = cell{uint32(at), uint32(end), stored}, end
	}
	if at > uint64(len(data)) {
		r.fail(errCutShort)
		return
	}
	r.at = int(at)
}

// readPartial reads an after image that starts by saying which of the table's JSON columns hold diffs.
func (r *RowReader) readPartial() {
	options := r.take(1)
	if r.err != nil || options[0] > 1 {
		r.fail(fmt.Errorf("%w: unknown row value options %x", ErrMalformed, options))
		return
	}
	if options[0] == 0 {
		r.After.read()
		return
	}
	documents := 0
	for _, f := range r.table.fields {
		if f.form == formJSON {
			documents++
		}
	}
	partial := r.take((documents + 7) / 8)
	if r.After.read(); r.err != nil {
		return
	}
	documents = 0
	for i, f := range r.table.fields {
		if f.form != formJSON {
			continue
		}
		if c := &r.After.cells[i]; c.state == stored && bitAt(partial, documents) {
			c.state = diffs
			if c.start == c.end {
				*c = r.Before.cells[i]
			}
		}
		documents++
	}
}
