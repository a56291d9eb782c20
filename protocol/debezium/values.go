package debezium

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/change/javafloat"
	"github.com/canal-server/canal-server/protocol/jsontext"
)

// Each of the Encoder's methods here is a writer.

const leaveItOut = "; add the column to canal.instance.filter.black.field until the stream is past this row, and restart"

func (*Encoder) number(dst []byte, c *column, image *change.Image) ([]byte, error) {
	return image.AppendText(dst, c.index)
}

func (*Encoder) integer(dst []byte, c *column, image *change.Image) ([]byte, error) {
	n, fits := image.Integer(c.index)
	if !fits {
		return nil, image.Refuse(c.index, "is too large for an int64; set canal.mq.debezium.bigint.unsigned.handling.mode=precise, and restart")
	}
	return strconv.AppendInt(dst, n, 10), nil
}

func (*Encoder) boolean(dst []byte, c *column, image *change.Image) ([]byte, error) {
	n, _ := image.Integer(c.index)
	return strconv.AppendBool(dst, n != 0), nil
}

func (e *Encoder) bits(dst []byte, c *column, image *change.Image) ([]byte, error) {
	n, _ := image.Integer(c.index)
	e.scratch = binary.LittleEndian.AppendUint64(e.scratch[:0], uint64(n))
	return jsontext.AppendBase64(dst, e.scratch[:c.size]), nil
}

func (*Encoder) double(dst []byte, c *column, image *change.Image) ([]byte, error) {
	return javafloat.Append(dst, image.Float(c.index), 64), nil
}

func (e *Encoder) unscaled(dst []byte, c *column, image *change.Image) (_ []byte, err error) {
	e.scratch, err = image.AppendUnscaled(e.scratch[:0], c.index)
	return jsontext.AppendBase64(dst, e.scratch), err
}

func (*Encoder) decimalAsString(dst []byte, c *column, image *change.Image) ([]byte, error) {
	dst, err := image.AppendFixed(append(dst, '"'), c.index)
	return append(dst, '"'), err
}

func (*Encoder) decimalAsDouble(dst []byte, c *column, image *change.Image) ([]byte, error) {
	out, err := image.AppendText(dst, c.index)
	if err != nil {
		return nil, err
	}
	n, err := strconv.ParseFloat(string(out[len(dst):]), 64)
	return javafloat.Append(out[:len(dst)], n, 64), err
}

func (*Encoder) text(dst []byte, c *column, image *change.Image) ([]byte, error) {
	out, err := image.AppendText(append(dst, '"'), c.index)
	return jsontext.CloseString(out, len(dst), err)
}

func (*Encoder) choice(dst []byte, c *column, image *change.Image) ([]byte, error) {
	out, err := image.AppendLabels(append(dst, '"'), c.index, c.labels)
	return jsontext.CloseString(out, len(dst), err)
}

func (*Encoder) document(dst []byte, c *column, image *change.Image) ([]byte, error) {
	out, err := image.AppendText(append(dst, '"'), c.index)
	if err == nil {
		out = out[:len(dst)+1+jsontext.Compact(out[len(dst)+1:])]
	}
	return jsontext.CloseString(out, len(dst), err)
}

func (e *Encoder) binary(dst []byte, c *column, image *change.Image) (_ []byte, err error) {
	switch e.scratch, err = image.AppendBytes(e.scratch[:0], c.index); e.Binaries {
	case "hex":
		return append(hex.AppendEncode(append(dst, '"'), e.scratch), '"'), err
	case "base64-url-safe":
		return append(base64.URLEncoding.AppendEncode(append(dst, '"'), e.scratch), '"'), err
	}
	return jsontext.AppendBase64(dst, e.scratch), err
}

// micros gives a zero date as null, or as the epoch where the column cannot be null.
func (c *column) micros(image *change.Image) (n int64, isNull bool, err error) {
	n, validity, err := image.Micros(c.index)
	if err == nil && validity == change.Impossible {
		err = image.Refuse(c.index, "is not a day of the calendar"+leaveItOut)
	}
	return n, validity == change.ZeroDate && c.schema.optional, err
}

func (*Encoder) time(dst []byte, c *column, image *change.Image) ([]byte, error) {
	n, isNull, err := c.micros(image)
	if isNull {
		return append(dst, "null"...), err
	}
	return strconv.AppendInt(dst, n/c.size, 10), err
}

func (*Encoder) instant(dst []byte, c *column, image *change.Image) ([]byte, error) {
	n, isNull, err := c.micros(image)
	if isNull {
		return append(dst, "null"...), err
	}
	if dst = time.UnixMicro(n).UTC().AppendFormat(append(dst, '"'), time.RFC3339); c.size > 0 {
		point := len(dst) - len("Z")
		dst = strconv.AppendInt(dst[:point], 1e6+n%1e6, 10)[:point+1+int(c.size)]
		dst[point] = '.'
		dst = append(dst, 'Z')
	}
	return append(dst, '"'), err
}

// A stored geometry is its SRID and then little-endian WKB, in which a point's coordinates follow its byte order and type.
const (
	sridSize    = 4
	coordinates = sridSize + 5
)

func (e *Encoder) geometry(dst []byte, c *column, image *change.Image) (_ []byte, err error) {
	e.scratch, err = image.AppendBytes(e.scratch[:0], c.index)
	return appendShape(append(dst, '{'), e.scratch), err
}

func (e *Encoder) point(dst []byte, c *column, image *change.Image) (_ []byte, err error) {
	if e.scratch, err = image.AppendBytes(e.scratch[:0], c.index); err != nil {
		return nil, err
	}
	if len(e.scratch) != coordinates+16 {
		return nil, image.Refuse(c.index, "is not a point"+leaveItOut)
	}
	for i, member := range [...]string{`{"x":`, `,"y":`} {
		dst = javafloat.Append(append(dst, member...), math.Float64frombits(binary.LittleEndian.Uint64(e.scratch[coordinates+8*i:])), 64)
	}
	return appendShape(append(dst, ','), e.scratch), nil
}

func appendShape(dst, stored []byte) []byte {
	dst = append(jsontext.AppendBase64(append(dst, `"wkb":`...), stored[min(sridSize, len(stored)):]), `,"srid":`...)
	if len(stored) < sridSize || binary.LittleEndian.Uint32(stored) == 0 {
		return append(dst, "null}"...)
	}
	return append(strconv.AppendUint(dst, uint64(binary.LittleEndian.Uint32(stored)), 10), '}')
}

func (e *Encoder) vector(dst []byte, c *column, image *change.Image) (_ []byte, err error) {
	e.scratch, err = image.AppendBytes(e.scratch[:0], c.index)
	start := len(dst)
	for element := range slices.Chunk(e.scratch[:len(e.scratch)&^3], 4) {
		dst = javafloat.Append(append(dst, ','), float64(math.Float32frombits(binary.LittleEndian.Uint32(element))), 32)
	}
	return jsontext.CloseArray(dst, start), err
}
