// Package charset converts text from MySQL's and MariaDB's character sets to UTF-8.
// The result is that of the server's CONVERT(text USING utf8mb4), except that it is always valid UTF-8:
// where the server would pass on a surrogate or a stray byte, there is U+FFFD.
package charset

import (
	"encoding/binary"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
)

//go:generate go test -run TestMatchesServer -update

// Charset is one of the server's character sets. It is safe for concurrent use.
type Charset struct {
	Name string
	// MaxBytes is the length of the longest character.
	MaxBytes int

	convert func(dst, src []byte) []byte
	table   *table // nil for a form of Unicode
}

// AppendUTF8 appends src to dst, converted to UTF-8. Like the server, it takes the binary set's bytes for UTF-8.
func (c *Charset) AppendUTF8(dst, src []byte) []byte { return c.convert(dst, src) }

// Named finds a character set by the server's lower-case name for it.
func Named(name string) (*Charset, bool) {
	if name == "utf8" {
		name = "utf8mb3"
	}
	c, ok := byName[name]
	return c, ok
}

var byName = index(
	unicodeForm("binary", 1, appendValid),
	unicodeForm("utf8mb3", 3, appendValid),
	unicodeForm("utf8mb4", 4, appendValid),
	unicodeForm("ucs2", 2, appendUCS2),
	unicodeForm("utf16", 4, utf16In(binary.BigEndian)),
	unicodeForm("utf16le", 4, utf16In(binary.LittleEndian)),
	unicodeForm("utf32", 4, appendUTF32),

	tabled("armscii8", charmap.ISO8859_1, anyByte),
	tabled("ascii", charmap.ISO8859_1, anyByte),
	tabled("cp1250", charmap.Windows1250, anyByte),
	tabled("cp1251", charmap.Windows1251, anyByte),
	tabled("cp1256", charmap.Windows1256, anyByte),
	tabled("cp1257", charmap.Windows1257, anyByte),
	tabled("cp850", charmap.CodePage850, anyByte),
	tabled("cp852", charmap.CodePage852, anyByte),
	tabled("cp866", charmap.CodePage866, anyByte),
	tabled("dec8", charmap.ISO8859_1, anyByte),
	tabled("geostd8", charmap.Windows1252, anyByte),
	tabled("greek", charmap.ISO8859_7, anyByte),
	tabled("hebrew", charmap.ISO8859_8, anyByte),
	tabled("hp8", charmap.ISO8859_1, anyByte),
	tabled("keybcs2", charmap.CodePage437, anyByte),
	tabled("koi8r", charmap.KOI8R, anyByte),
	tabled("koi8u", charmap.KOI8U, anyByte),
	tabled("latin1", charmap.Windows1252, anyByte),
	tabled("latin2", charmap.ISO8859_2, anyByte),
	tabled("latin5", charmap.ISO8859_9, anyByte),
	tabled("latin7", charmap.ISO8859_13, anyByte),
	tabled("macce", charmap.Macintosh, anyByte),
	tabled("macroman", charmap.Macintosh, anyByte),
	tabled("swe7", charmap.ISO8859_1, anyByte),
	tabled("tis620", charmap.Windows874, anyByte),

	tabled("big5", traditionalchinese.Big5, pattern{{0xa1, 0xf9}, {0x40, 0xfe}}, anyByte),
	tabled("gb2312", simplifiedchinese.GBK, pattern{{0xa1, 0xf7}, {0xa1, 0xfe}}, anyByte),
	tabled("gbk", simplifiedchinese.GBK, gbkPair, anyByte),
	tabled("gb18030", simplifiedchinese.GB18030, gbkPair, gbBasicPlane, gbHigherPlanes, gbUnassigned, anyByte),
	tabled("euckr", korean.EUCKR, pattern{{0x81, 0xfe}, {0x41, 0xfe}}, anyByte),
	tabled("sjis", japanese.ShiftJIS, shiftJIS...),
	tabled("cp932", japanese.ShiftJIS, shiftJIS...),
	tabled("ujis", japanese.EUCJP, eucJP...),
	tabled("eucjpms", japanese.EUCJP, eucJP...),
)

var (
	anyByte        = pattern{{0x00, 0xff}}
	gbkPair        = pattern{{0x81, 0xfe}, {0x40, 0xfe}}
	gbBasicPlane   = pattern{{0x81, 0x84}, {'0', '9'}, {0x81, 0xfe}, {'0', '9'}}
	gbHigherPlanes = pattern{{0x90, 0xe3}, {'0', '9'}, {0x81, 0xfe}, {'0', '9'}}
	gbUnassigned   = pattern{{0x85, 0xfe}, {'0', '9'}, {0x81, 0xfe}, {'0', '9'}}

	shiftJIS = []pattern{{{0x81, 0x9f}, {0x40, 0xfc}}, {{0xe0, 0xfc}, {0x40, 0xfc}}, anyByte}
	eucJP    = []pattern{
		{{0xa1, 0xfe}, {0xa1, 0xfe}}, {{0x8e, 0x8e}, {0xa1, 0xfe}}, {{0x8f, 0x8f}, {0xa1, 0xfe}, {0xa1, 0xfe}}, anyByte,
	}
)

func index(sets ...*Charset) map[string]*Charset {
	named := make(map[string]*Charset, len(sets))
	for _, c := range sets {
		named[c.Name] = c
	}
	return named
}
