package change

// ErrAbsent marks a column whose value is needed, and which a MINIMAL or NOBLOB image lacks.
var ErrAbsent = Haltf("the binlog leaves it out of the row")

// Restate starts a copy of the open event, ev, to which AppendRow adds rows. The copy's Rows are built in buffer.
// Its kind is that of ev or, if that is Update, may be Insert or Delete.
func (r *RowReader) Restate(ev *Event, kind Kind, buffer []byte) Event {
	restated := *ev
	switch head := r.Head(); kind {
	case ev.Kind:
		buffer = append(buffer, head...)
	case Delete:
		buffer = append(buffer, head[:len(head)-len(r.After.logged)]...)
	default:
		if buffer = ev.Table.AppendInsertHead(buffer); ev.PartialJSON {
			restated.Table = Derive(ev.Table, withTextDocuments).Table
		}
	}
	restated.Kind, restated.PartialJSON, restated.Rows = kind, ev.PartialJSON && kind == Update, buffer
	return restated
}

// AppendRow adds the current row to what Restate gave. Of an update, a delete takes the old row and an insert the new.
func (r *RowReader) AppendRow(to *Event) (err error) {
	switch {
	case to.Kind == Update || r.Before.logged == nil || r.After.logged == nil:
		to.Rows = append(to.Rows, r.Row()...)
	case to.Kind == Delete:
		to.Rows = append(to.Rows, r.data[r.rowStart:r.afterStart]...)
	default:
		to.Rows, err = r.appendLatest(to.Rows, to.Table)
	}
	return err
}

// appendLatest appends an image that has the newest value of every column.
func (r *RowReader) appendLatest(dst []byte, table *Table) (_ []byte, err error) {
	dst, nulls := appendNullBits(dst, len(table.fields))
	for i, f := range table.fields {
		image, withheld := r.Latest(i), table.Columns[i].Withheld
		switch asText := f.form != r.table.fields[i].form; {
		case image == nil && !withheld:
			return nil, table.columnError(i, ErrAbsent)
		case image == nil || image.IsNull(i) || withheld && image.cells[i].state == diffs && !r.Before.Has(i):
			nulls.set(dst, i)
		case asText:
			if dst, err = image.AppendStandalone(dst, i); err != nil {
				return nil, err
			}
		default:
			dst = image.appendStored(dst, i)
		}
	}
	return dst, nil
}

// textDocuments stores JSON as a snapshot does, since an insert has no old document for diffs to apply to.
type textDocuments struct{ *Table }

func withTextDocuments(t *Table) *textDocuments {
	columns := make([]Column, len(t.Columns))
	for i := range columns {
		columns[i] = t.Standalone(i)
	}
	table, _ := NewTable(t.Schema, t.Name, columns, t.zone) // the other columns have been accepted before
	return &textDocuments{table}
}
