package raw

import (
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/canal-server/canal-server/internal/change"
)

const (
	tableIDSize        = 6
	flagStatementEnded = 0x01
)

// Rows is the body of a rows event.
type Rows struct {
	Kind        change.Kind
	PartialJSON bool
	TableID     uint64
	// Last marks the final rows event of a statement, after which its table ids mean nothing.
	Last bool
	// Images runs from the column count to the end.
	Images []byte
	// Empty is set when nothing follows the column bitmaps.
	Empty bool
}

func rowsKind(t Type) (kind change.Kind, isRows bool) {
	switch t {
	case typeWriteV1, typeWriteV2, typeCompressedWrite:
		return change.Insert, true
	case typeUpdateV1, typeUpdateV2, typeCompressedUpdate, typePartialUpdate:
		return change.Update, true
	case typeDeleteV1, typeDeleteV2, typeCompressedDelete:
		return change.Delete, true
	}
	return 0, false
}

// HasRows reports whether this is a rows event.
func (e *Event) HasRows() bool {
	_, isRows := rowsKind(e.Type)
	return isRows
}

// Rows decodes an event that HasRows.
func (e *Event) Rows() (Rows, error) {
	f := fields{rest: e.Body}
	rows := Rows{PartialJSON: e.Type == typePartialUpdate, TableID: f.uint(tableIDSize)}
	rows.Kind, _ = rowsKind(e.Type)
	rows.Last = f.uint(2)&flagStatementEnded != 0
	if e.Type >= typeWriteV2 && e.Type <= typePartialUpdate {
		f.bytes(f.int(2) - 2) // the size counts itself
	}
	rows.Images = f.rest
	bitmapSize := (f.packed() + 7) / 8
	f.bytes(bitmapSize)
	if rows.Kind == change.Update {
		f.bytes(bitmapSize)
	}
	switch {
	case f.short:
		return Rows{}, e.malformed()
	case e.Type >= typeCompressedWrite:
		images, err := mysql.DecompressMariadbData(f.rest)
		if err != nil {
			return Rows{}, e.malformed()
		}
		rows.Images = slices.Concat(rows.Images[:len(rows.Images)-len(f.rest)], images)
	}
	rows.Empty = !f.more()
	return rows, nil
}

// RowsQuery returns the statement in an event of TypeRowsQuery or TypeAnnotateRows.
func (e *Event) RowsQuery() []byte {
	if e.Type == TypeRowsQuery && len(e.Body) > 0 {
		return e.Body[1:] // one byte cannot hold the length that it is meant for
	}
	return e.Body
}
