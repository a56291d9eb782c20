package raw

import "bytes"

// fields takes little-endian fields off the front of an event's body.
// Reading past the end sets short and gives zeros, so a decoder checks once, when it is done.
type fields struct {
	rest  []byte
	short bool
}

func (f *fields) bytes(n int) []byte {
	if n < 0 || n > len(f.rest) {
		f.rest, f.short = nil, true
		return nil
	}
	taken := f.rest[:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) uint(size int) (n uint64) {
	for i, b := range f.bytes(size) {
		n |= uint64(b) << (8 * i)
	}
	return n
}

func (f *fields) int(size int) int { return int(f.uint(size)) }

// packed reads MySQL's length-encoded integer.
func (f *fields) packed() int {
	switch first := f.int(1); first {
	case 0xfc:
		return f.int(2)
	case 0xfd:
		return f.int(3)
	case 0xfe:
		return f.int(8)
	default:
		return first
	}
}

func (f *fields) packedBytes() []byte { return f.bytes(f.packed()) }

func (f *fields) terminated() []byte {
	text := f.bytes(bytes.IndexByte(f.rest, 0))
	f.bytes(1)
	return text
}

func (f *fields) more() bool { return len(f.rest) > 0 }
