package maxwell

import (
	endian "encoding/binary"
	"math"
	"strconv"
)

// The kinds of geometry, as WKB numbers them.
const (
	point = iota + 1
	lineString
	polygon
	multiPoint
	multiLineString
	multiPolygon
	collection
)

var shapeNames = [...]string{"", "POINT ", "LINESTRING ", "POLYGON ", "MULTIPOINT ", "MULTILINESTRING ", "MULTIPOLYGON ", "GEOMETRYCOLLECTION "}

// A shapeWriter turns WKB into WKT as the Java Topology Suite spells it.
type shapeWriter struct {
	text, rest []byte
	order      endian.ByteOrder
	depth      int
	failed     bool
}

// appendShape drops the SRID that a stored geometry starts with.
func appendShape(dst, stored []byte) (_ []byte, ok bool) {
	if len(stored) == 0 { // a NOT NULL column that was given no value
		return dst, true
	}
	w := shapeWriter{text: dst, rest: stored}
	w.take(4)
	w.geometry(true)
	return w.text, !w.failed
}

func (w *shapeWriter) take(n int) (head []byte) {
	if len(w.rest) < n {
		w.failed = true
		return make([]byte, n)
	}
	head, w.rest = w.rest[:n], w.rest[n:]
	return head
}

func (w *shapeWriter) geometry(named bool) {
	const deepest = 1000
	if w.order = endian.LittleEndian; w.take(1)[0] == 0 {
		w.order = endian.BigEndian
	}
	kind := w.order.Uint32(w.take(4))
	if w.depth++; kind < point || kind > collection || w.depth > deepest {
		w.failed = true
		return
	}
	if named {
		w.text = append(w.text, shapeNames[kind]...)
	}
	switch kind {
	case point:
		w.repeat(1, w.coordinates)
	case lineString:
		w.list(w.coordinates)
	case polygon:
		w.list(func() { w.list(w.coordinates) })
	case multiPoint, multiLineString, multiPolygon, collection:
		w.list(func() { w.geometry(kind == collection) })
	}
	w.depth--
}

func (w *shapeWriter) list(item func()) { w.repeat(w.order.Uint32(w.take(4)), item) }

func (w *shapeWriter) repeat(count uint32, item func()) {
	if count == 0 {
		w.text = append(w.text, "EMPTY"...)
		return
	}
	for separator := "("; count > 0 && !w.failed; count, separator = count-1, ", " {
		w.text = append(w.text, separator...)
		item()
	}
	w.text = append(w.text, ')')
}

func (w *shapeWriter) coordinates() {
	next := func() float64 { return math.Float64frombits(w.order.Uint64(w.take(8))) }
	w.text = append(strconv.AppendFloat(w.text, next(), 'f', -1, 64), ' ')
	w.text = strconv.AppendFloat(w.text, next(), 'f', -1, 64)
}
