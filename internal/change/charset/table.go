package charset

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
)

// unmapped is what the server makes of a character that has no place in Unicode.
const unmapped = '?'

// A pattern is a family of characters of one length: the lowest and highest value of each of their bytes.
// Its characters are numbered from zero, in byte order.
type pattern [][2]byte

func (p pattern) count() int {
	n := 1
	for _, b := range p {
		n *= int(b[1]-b[0]) + 1
	}
	return n
}

// number gives the number of the character that src starts with, if it is one of p's.
func (p pattern) number(src []byte) (n int, ok bool) {
	if len(src) < len(p) {
		return 0, false
	}
	for i, b := range p {
		digit, last := src[i]-b[0], b[1]-b[0]
		if digit > last {
			return 0, false
		}
		n = n*(int(last)+1) + int(digit)
	}
	return n, true
}

// spell writes the character with number n into code, which has p's length.
func (p pattern) spell(code []byte, n int) {
	for i, b := range slices.Backward(p) {
		radix := int(b[1]-b[0]) + 1
		code[i], n = b[0]+byte(n%radix), n/radix
	}
}

// A difference is a run of characters that the server reads otherwise than x/text does.
type difference struct {
	code  string // the first character
	count int
	first rune // the others count up from it, unless it is unmapped
}

// A page holds the code points of one pattern's characters.
type page struct {
	pattern
	points []uint16
	// beyond says that the characters are not listed because they count up from U+10000.
	beyond bool
}

// A table converts a character set that is not a form of Unicode. It is filled at first use.
type table struct {
	base     encoding.Encoding
	patterns []pattern // the first that matches counts, and the last matches any byte

	filled     sync.Once
	pages      []page
	keepsASCII bool
	// quick has the character that each two bytes start with, where those are enough to tell and the first is not ASCII.
	quick *[1 << 15]spelt
}

// spelt is a character's UTF-8 in a little-endian word, under the length of that and a flag. It is zero for no character.
type spelt uint32

// takesBoth marks a character that is two bytes long in its own set.
const takesBoth spelt = 1 << 31

func (s spelt) length() int { return int(s >> 24 & 3) }

func tabled(name string, base encoding.Encoding, patterns ...pattern) *Charset {
	t := &table{base: base, patterns: patterns}
	c := &Charset{Name: name, table: t, convert: func(dst, src []byte) []byte {
		t.filled.Do(func() { t.fill(differences[name]) })
		return t.appendUTF8(dst, src)
	}}
	for _, p := range patterns {
		c.MaxBytes = max(c.MaxBytes, len(p))
	}
	return c
}

func (t *table) fill(differences []difference) {
	for _, p := range t.patterns {
		t.pages = append(t.pages, newPage(p, t.base.NewDecoder()))
	}
	for _, d := range differences {
		p, n := t.find([]byte(d.code))
		for i := range d.count {
			p.points[n+i] = uint16(d.first)
			if d.first != unmapped {
				p.points[n+i] += uint16(i)
			}
		}
	}
	t.keepsASCII = true
	for b, point := range t.pages[len(t.pages)-1].points[:utf8.RuneSelf] {
		t.keepsASCII = t.keepsASCII && int(point) == b
	}
	t.quick = new([1 << 15]spelt)
	for i := range t.quick {
		code := []byte{utf8.RuneSelf | byte(i>>8), byte(i)}
		startsLonger := func(p pattern) bool {
			_, starts := p[:min(len(p), 2)].number(code)
			return starts && len(p) > 2
		}
		if p, n := t.find(code); !slices.ContainsFunc(t.patterns, startsLonger) {
			var word [4]byte
			word[3] = byte(utf8.EncodeRune(word[:3], p.point(n)))
			if t.quick[i] = spelt(binary.LittleEndian.Uint32(word[:])); len(p.pattern) == 2 {
				t.quick[i] |= takesBoth
			}
		}
	}
}

func newPage(p pattern, decoder *encoding.Decoder) page {
	// Listing these two would take megabytes.
	if beyond := slices.Equal(p, gbHigherPlanes); beyond || slices.Equal(p, gbUnassigned) {
		return page{pattern: p, beyond: beyond}
	}
	points, code, text := make([]uint16, p.count()), make([]byte, len(p)), make([]byte, 4*utf8.UTFMax)
	for n := range points {
		p.spell(code, n)
		length, _, err := decoder.Transform(text, code, true)
		r, size := utf8.DecodeRune(text[:length])
		if err != nil || size != length || r == utf8.RuneError || r > 0xffff {
			r = unmapped
		}
		points[n] = uint16(r)
	}
	return page{pattern: p, points: points}
}

// find gives the page and number of the character that src starts with.
func (t *table) find(src []byte) (*page, int) {
	last := len(t.pages) - 1
	for i := range t.pages[:last] {
		if n, ok := t.pages[i].number(src); ok {
			return &t.pages[i], n
		}
	}
	return &t.pages[last], int(src[0])
}

func (p *page) point(n int) rune {
	switch {
	case n < len(p.points):
		return rune(p.points[n])
	case p.beyond && 0x10000+n <= unicode.MaxRune:
		return rune(0x10000 + n)
	}
	return unmapped
}

func (t *table) appendUTF8(dst, src []byte) []byte {
	for len(src) > 0 {
		if src[0] < utf8.RuneSelf && t.keepsASCII {
			n := asciiPrefix(src)
			dst, src = append(dst, src[:n]...), src[n:]
		}
		var n int
		if dst, n = t.appendQuick(dst, src); n == 0 && len(src) > 0 {
			p, number := t.find(src)
			dst, n = utf8.AppendRune(dst, p.point(number)), len(p.pattern)
		}
		src = src[n:]
	}
	return dst
}

// appendQuick takes characters for as long as the quick table has them, and says how many bytes they were.
func (t *table) appendQuick(dst, src []byte) (_ []byte, n int) {
	for quick := t.quick; n+1 < len(src) && src[n] >= utf8.RuneSelf; {
		c := quick[uint(src[n]&0x7f)<<8|uint(src[n+1])]
		dst = binary.LittleEndian.AppendUint32(dst, uint32(c))[:len(dst)+c.length()]
		switch { // a branch, as the processor can guess it and need not wait for the table
		case c >= takesBoth:
			n += 2
		case c != 0:
			n++
		default:
			return dst, n
		}
	}
	return dst, n
}

func asciiPrefix(src []byte) (n int) {
	for ; n+8 <= len(src); n += 8 {
		if tops := binary.LittleEndian.Uint64(src[n:]) & 0x8080808080808080; tops != 0 {
			return n + bits.TrailingZeros64(tops)/8
		}
	}
	for n < len(src) && src[n] < utf8.RuneSelf {
		n++
	}
	return n
}
