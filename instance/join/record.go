package join

import "encoding/binary"

// A record is a row of one input, or rows of several that have been joined, one after another. It is a list of cells,
// each a length and bytes. An input has these: the number of its shape, the text of each key, and the value of each output.
// All are NULL for an input that has no match. This form is stored.
type record []byte

// cut returns the first cell, which is nil for NULL.
func (r record) cut() (cell []byte, rest record) {
	size, n := binary.Uvarint(r)
	if size == 0 {
		return nil, r[n:]
	}
	return r[n : n+int(size)-1], r[n+int(size)-1:]
}

func (r record) cell(index int) (cell []byte) {
	for range index + 1 {
		cell, r = r.cut()
	}
	return cell
}

func (r record) appendCells(dst [][]byte) [][]byte {
	for len(r) > 0 {
		var cell []byte
		cell, r = r.cut()
		dst = append(dst, cell)
	}
	return dst
}

func (r record) with(cell []byte) record {
	return append(binary.AppendUvarint(r, uint64(len(cell))+1), cell...)
}

func (r record) withNulls(count int) record { return append(r, make([]byte, count)...) }
