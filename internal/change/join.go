package change

import "encoding/binary"

// JoinProgress names the state of a stream's joins at a checkpoint. It is immutable, and its JSON form is stored.
type JoinProgress struct {
	Store  string `json:"store"`
	Serial uint64 `json:"serial"`
	// Newest has the time of the newest row on each side of each join.
	Newest []SideTime `json:"newest,omitempty"`
}

// Later returns the further of two, either of which may be nil.
func (p *JoinProgress) Later(o *JoinProgress) *JoinProgress {
	if p == nil || o != nil && o.Store == p.Store && o.Serial > p.Serial {
		return o
	}
	return p
}

// SideTime is in milliseconds since the epoch.
type SideTime struct {
	Side uint32 `json:"side"`
	Time int64  `json:"time"`
}

// Stream describes a table that is the result of a join. Its rows are only ever inserted.
type Stream struct {
	// Keyed is set if the first column is the one that was joined on. Its values are not unique.
	Keyed bool
	// Topic is never empty. Format is AVRO, JSON or empty, and the numbers may be zero.
	Topic, Format        string
	Partitions, Replicas int
}

// Standalone returns column i as it must be defined for values from AppendStandalone.
func (t *Table) Standalone(i int) Column {
	c := t.Columns[i]
	if t.fields[i].form == formJSON {
		c.PrepareForQuery("")
	}
	return c
}

// AppendStandalone appends a value that is not NULL, as it is stored in a row image, in a form that needs no other.
func (im *Image) AppendStandalone(dst []byte, i int) (_ []byte, err error) {
	f, raw := &im.reader.table.fields[i], im.raw(i)
	switch {
	case f.form == formJSON: // which may be a diff
		start := len(dst)
		dst, err = im.AppendText(appendLittle(dst, 0, 4), i)
		binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
		return dst, err
	case f.form.hasLength():
		dst = appendLittle(dst, uint64(len(raw)), f.width)
	}
	return append(dst, raw...), nil
}

// AppendStored appends the image of a row, given each value from AppendStandalone, or nil for NULL.
func AppendStored(dst []byte, values [][]byte) []byte {
	nulls := len(dst)
	dst = append(dst, make([]byte, (len(values)+7)/8)...)
	for i, value := range values {
		if dst = append(dst, value...); value == nil {
			dst[nulls+i/8] |= 1 << (i % 8)
		}
	}
	return dst
}
