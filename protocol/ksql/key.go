package ksql

import (
	"encoding/binary"
	"math"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/jdbc"
)

// AppendKey appends the join key of a result in ksqlDB's KAFKA format, or as text if that format lacks its type.
// It appends nothing for NULL, or a stream that is not keyed.
func (e *Encoder) AppendKey(dst []byte, table *change.Table, row *change.Image) (_ []byte, found bool, err error) {
	c := e.templateOf(table).key
	if c == nil || row.IsNull(c.Index) {
		return dst, false, nil
	}
	var n int64
	switch c.Type {
	case jdbc.Int32:
		n, _, err = c.Integer(row)
		dst = binary.BigEndian.AppendUint32(dst, uint32(n))
	case jdbc.Int64:
		n, _ = row.Integer(c.Index) // an unsigned one keeps its bits
		dst = binary.BigEndian.AppendUint64(dst, uint64(n))
	case jdbc.Double:
		dst = binary.BigEndian.AppendUint64(dst, math.Float64bits(row.Float(c.Index)))
	case jdbc.String, jdbc.Bytes:
		dst, err = c.AppendBytes(dst, row)
	case jdbc.Decimal:
		dst, err = row.AppendFixed(dst, c.Index)
	default:
		dst, err = row.AppendText(dst, c.Index)
	}
	return dst, true, err
}

// checkKey refuses a key that a consumer would read as another number.
func (t *template) checkKey(row *change.Image) (err error) {
	if t.key.Type == jdbc.Int64 {
		_, _, err = t.key.Integer(row)
	}
	return err
}
