package change

import "encoding/binary"

// Standalone returns column i as it must be defined for values from AppendStandalone.
func (t *Table) Standalone(i int) Column {
	c := t.Columns[i]
	if t.fields[i].form == formJSON {
		c.Type = "json"
		c.PrepareForQuery("")
	}
	return c
}

// AppendStandalone appends a value that is not NULL, as it is stored in a row image, in a form that needs no other.
func (im *Image) AppendStandalone(dst []byte, i int) ([]byte, error) {
	if im.reader.table.fields[i].form != formJSON {
		return im.appendStored(dst, i), nil
	}
	dst, length := openLong(dst)
	dst, err := im.AppendText(dst, i) // as it may be a diff
	return length.close(dst), err
}

func (im *Image) appendStored(dst []byte, i int) []byte {
	f, raw := &im.reader.table.fields[i], im.raw(i)
	if f.form.hasLength() {
		dst = appendLittle(dst, uint64(len(raw)), f.width)
	}
	return append(dst, raw...)
}

// AppendStored appends the image of a row, given each value from AppendStandalone, or nil for NULL.
func AppendStored(dst []byte, values [][]byte) []byte {
	dst, nulls := appendNullBits(dst, len(values))
	for i, value := range values {
		if dst = append(dst, value...); value == nil {
			nulls.set(dst, i)
		}
	}
	return dst
}

// nullBits is where an image that is being built says which of its columns are NULL.
type nullBits int

func appendNullBits(dst []byte, columns int) ([]byte, nullBits) {
	return append(dst, make([]byte, (columns+7)/8)...), nullBits(len(dst))
}

func (at nullBits) set(image []byte, column int) { image[int(at)+column/8] |= 1 << (column % 8) }

// longLength is where the length of a LONGBLOB goes, once its value has been appended.
type longLength int

func openLong(dst []byte) ([]byte, longLength) { return append(dst, 0, 0, 0, 0), longLength(len(dst)) }

func (at longLength) close(dst []byte) []byte {
	binary.LittleEndian.PutUint32(dst[at:], uint32(len(dst)-int(at)-4))
	return dst
}

func appendLittle(dst []byte, n uint64, width uint8) []byte {
	return binary.LittleEndian.AppendUint64(dst, n)[:len(dst)+int(width)]
}

func appendBig(dst []byte, n uint64, width uint8) []byte {
	return binary.BigEndian.AppendUint64(dst, n<<((64-8*width)&63))[:len(dst)+int(width)]
}
