package change

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/flate"
)

// A value of a MariaDB COMPRESSED column starts with a byte that is zero if the rest is not compressed.
// Otherwise it holds these bits, and the original length follows in big-endian order.
const (
	compressionMethod = 0xf0
	methodZlib        = 0x80
	bareDeflate       = 0x08 // without zlib's header and checksum
	lengthWidth       = 0x07

	zlibHeaderSize = 2
	// Deflate cannot shrink anything further than this, so a greater length is a lie.
	maxDeflateRatio = 1032
	maxKeptInflated = 1 << 20
)

var errCompressed = fmt.Errorf("%w: not a compressed value", ErrMalformed)

type inflater struct {
	source  bytes.Reader
	deflate io.Reader
	buffer  []byte
}

// inflate's result is valid until the next call.
func (z *inflater) inflate(raw []byte) ([]byte, error) {
	if len(raw) == 0 || raw[0] == 0 {
		return raw[min(1, len(raw)):], nil
	}
	number, body, ok := cut(raw[1:], uint64(raw[0]&lengthWidth))
	if ok && raw[0]&bareDeflate == 0 {
		_, body, ok = cut(body, zlibHeaderSize) // the event's own checksum stands in for zlib's
	}
	length := bigEndian(number)
	if !ok || raw[0]&compressionMethod != methodZlib || length > maxDeflateRatio*uint64(len(body)) {
		return nil, errCompressed
	}
	z.source.Reset(body)
	defer z.source.Reset(nil)
	if z.deflate == nil {
		z.deflate = flate.NewReader(&z.source)
	} else if err := z.deflate.(flate.Resetter).Reset(&z.source, nil); err != nil {
		return nil, err
	}
	// Asking for a byte too many shows that the stream ends where it should.
	value := slices.Grow(z.buffer[:0], int(length)+1)[:length+1]
	if cap(value) <= maxKeptInflated {
		z.buffer = value
	}
	if n, _ := io.ReadFull(z.deflate, value); uint64(n) != length {
		return nil, errCompressed
	}
	return value[:length], nil
}
