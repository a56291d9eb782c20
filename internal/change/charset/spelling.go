package charset

import (
	"encoding/binary"
	"math/bits"
)

// A Spelling gives each byte a text of up to seven bytes, held in a little-endian word under its length.
// Plain bytes must stand for themselves.
type Spelling [256]uint64

// NewSpelling tabulates a function.
func NewSpelling(spell func(byte) string) *Spelling {
	s := new(Spelling)
	for b := range s {
		var word [8]byte
		word[7] = byte(copy(word[:7], spell(byte(b))))
		s[b] = binary.LittleEndian.Uint64(word[:])
	}
	return s
}

// CodePoints spells each byte as the code point of the same number, which is ISO 8859-1. That is not MySQL's latin1.
var CodePoints = NewSpelling(func(b byte) string { return string(rune(b)) })

// Size is the length of src once spelt.
func (s *Spelling) Size(src []byte) (size int) {
	for _, b := range src {
		size += int(s[b] >> 56)
	}
	return size
}

// Append appends src, spelt. src may be the end of the room that the result will take.
func (s *Spelling) Append(dst, src []byte) []byte {
	for {
		plain := PlainPrefix(src)
		if dst, src = append(dst, src[:plain]...), src[plain:]; len(src) == 0 {
			return dst
		}
		stretch := src[:min(len(src), maxStretch)]
		dst, src = s.appendStretch(dst, stretch), src[len(stretch):]
	}
}

const maxStretch = 128

// appendStretch takes no branch on each byte, which binary data would mispredict.
func (s *Spelling) appendStretch(dst, src []byte) []byte {
	const room = 8 * maxStretch
	var out [room + 8]byte
	var n uint64
	_ = s[0] // this and the remainder keep checks out of the loop
	for _, b := range src {
		word := s[b]
		n %= room
		binary.LittleEndian.PutUint64(out[n:], word)
		n += word >> 56
	}
	return append(dst, out[:n]...)
}

// PlainPrefix counts the leading bytes that are printable ASCII, but no double quote or backslash.
func PlainPrefix(text []byte) (n int) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	// Bytes beyond the end are looked at, where there are any, so that a short text needs no loop.
	for room := text[:cap(text)]; n < len(text) && n+8 <= len(room); n += 8 {
		word := binary.LittleEndian.Uint64(room[n:])
		if odd := (word | (word + ones) | (word - ones*' ') | ((word ^ (ones * '"')) - ones) | ((word ^ (ones * '\\')) - ones)) & tops; odd != 0 {
			return min(n+bits.TrailingZeros64(odd)/8, len(text))
		}
	}
	for n < len(text) && text[n] >= ' ' && text[n] < 0x7f && text[n] != '"' && text[n] != '\\' {
		n++
	}
	return min(n, len(text))
}
