package change

import "bytes"

const slabSize = 64 << 10

// Slab makes lasting copies of small pieces of a buffer, with one allocation for many.
type Slab struct{ free []byte }

// Keep returns a copy that is never written again.
func (s *Slab) Keep(piece []byte) []byte {
	if len(piece) > slabSize/4 {
		return bytes.Clone(piece)
	}
	if len(piece) > len(s.free) {
		s.free = make([]byte, slabSize)
	}
	n := copy(s.free, piece)
	kept := s.free[:n:n]
	s.free = s.free[n:]
	return kept
}
