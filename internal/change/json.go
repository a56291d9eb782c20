package change

import (
	"encoding/binary"
	"fmt"
)

// The types of MySQL's binary JSON.
const (
	jsonSmallObject = iota
	jsonLargeObject
	jsonSmallArray
	jsonLargeArray
	jsonLiteral
	jsonInt16
	jsonUint16
	jsonInt32
	jsonUint32
	jsonInt64
	jsonUint64
	jsonDouble
	jsonString
	jsonOpaque = 15
)

var errJSON = fmt.Errorf("%w: not a binary JSON document", ErrMalformed)

// A jsonValue is a value of a binary document. Its data may run on past its end.
type jsonValue struct {
	kind byte
	data []byte
}

var jsonNull = jsonValue{jsonLiteral, []byte{0}}

// jsonRoot reads no bytes as null, like the server, which stores them when a NOT NULL column is given no value.
func jsonRoot(document []byte) jsonValue {
	if len(document) == 0 {
		return jsonNull
	}
	return jsonValue{document[0], document[1:]}
}

func (v jsonValue) isContainer() bool { return v.kind <= jsonLargeArray }
func (v jsonValue) isObject() bool    { return v.kind <= jsonLargeObject }

// cutCounted takes bytes that follow their length from the front of data.
func cutCounted(data []byte) ([]byte, bool) {
	length, n := binary.Uvarint(data)
	if n <= 0 {
		return nil, false
	}
	value, _, ok := cut(data[n:], length)
	return value, ok
}

// A jsonContainer is an object or an array: a count, a size, a table of keys, a table of values, and what they point to.
type jsonContainer struct {
	data   []byte
	count  int
	width  int // of a count, size or offset
	values int // where their table starts
}

func (c *jsonContainer) open(v jsonValue) (ok bool) {
	c.width = 2
	if v.kind == jsonLargeObject || v.kind == jsonLargeArray {
		c.width = 4
	}
	if len(v.data) < 2*c.width {
		return false
	}
	count, size := littleEndian(v.data[:c.width]), littleEndian(v.data[c.width:2*c.width])
	values := 2 * uint64(c.width)
	if v.isObject() {
		values += count * uint64(c.width+2)
	}
	c.count, c.values = int(count), int(values)
	c.data, _, ok = cut(v.data, size)
	return ok && values+count*uint64(1+c.width) <= size
}

func (c *jsonContainer) key(i int) ([]byte, bool) {
	entry := c.data[2*c.width+i*(c.width+2):]
	_, rest, ok := cut(c.data, littleEndian(entry[:c.width]))
	key, _, fits := cut(rest, littleEndian(entry[c.width:c.width+2]))
	return key, ok && fits
}

func (c *jsonContainer) value(i int) (jsonValue, bool) {
	entry := c.data[c.values+i*(1+c.width):]
	kind, slot := entry[0], entry[1:1+c.width]
	if kind >= jsonLiteral && kind <= jsonUint16 || c.width == 4 && (kind == jsonInt32 || kind == jsonUint32) {
		return jsonValue{kind, slot}, true // small enough to stand in place of its offset
	}
	_, data, ok := cut(c.data, littleEndian(slot))
	return jsonValue{kind, data}, ok
}
