package change

import "encoding/binary"

func bitAt(bitmap []byte, i int) bool { return bitmap[uint(i)/8]>>(uint(i)%8)&1 != 0 }

// littleEndian reads a number of up to 8 bytes.
func littleEndian(b []byte) (n uint64) {
	if cap(b) >= 8 { // one load, whose surplus is masked
		return binary.LittleEndian.Uint64(b[:8]) & (1<<(8*uint(len(b))) - 1)
	}
	for i, x := range b {
		n |= uint64(x) << (8 * uint(i))
	}
	return n
}

// bigEndian reads a number of up to 8 bytes.
func bigEndian(b []byte) (n uint64) {
	if cap(b) >= 8 {
		return binary.BigEndian.Uint64(b[:8]) >> (64 - 8*uint(len(b)))
	}
	for _, x := range b {
		n = n<<8 | uint64(x)
	}
	return n
}

// signed reads a little-endian number in two's complement.
func signed(b []byte) int64 {
	spare := (64 - 8*len(b)) & 63
	return int64(littleEndian(b)) << spare >> spare
}

// cutPacked takes one of MySQL's length-encoded integers from the front of b.
func cutPacked(b []byte) (n uint64, rest []byte, ok bool) {
	if len(b) == 0 || b[0] == 251 || b[0] == 255 {
		return 0, nil, false
	}
	if b[0] < 251 {
		return uint64(b[0]), b[1:], true
	}
	number, rest, ok := cut(b[1:], [...]uint64{2, 3, 8}[b[0]-252])
	return littleEndian(number), rest, ok
}

func cut(b []byte, n uint64) (head, rest []byte, ok bool) {
	if n > uint64(len(b)) {
		return nil, nil, false
	}
	return b[:n], b[n:], true
}
