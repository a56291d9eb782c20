package charset

import "slices"

// OfCollation finds the character set of a collation. MySQL and MariaDB agree on every id that both use.
func OfCollation(id int) (*Charset, bool) {
	if id >= noPad && id < 2*noPad {
		id -= noPad
	}
	for _, c := range collations {
		if slices.Contains(c.ids, id) || slices.ContainsFunc(c.ranges, func(r idRange) bool { return r.first <= id && id <= r.last }) {
			return Named(c.charset)
		}
	}
	return nil, false
}

// noPad is what MariaDB adds to a collation's id for its NO PAD variant.
const noPad = 1024

type idRange struct{ first, last int }

// Ids from 576 on are MariaDB's. It sets aside 32 for each form of Unicode there, and 256 more from 2048 on.
var collations = []struct {
	charset string
	ids     []int
	ranges  []idRange
}{
	{"utf8mb4", []int{45, 46}, []idRange{{224, 247}, {255, 323}, {608, 639}, {2304, 2559}}},
	{"utf8mb3", []int{33, 76, 83, 223}, []idRange{{192, 215}, {576, 607}, {2048, 2303}}},
	{"binary", []int{63}, nil},
	{"latin1", []int{5, 8, 15, 31, 47, 48, 49, 94}, nil},
	{"ucs2", []int{35, 90, 159}, []idRange{{128, 151}, {640, 671}, {2560, 2815}}},
	{"utf16", []int{54, 55}, []idRange{{101, 124}, {672, 703}, {2816, 3071}}},
	{"utf16le", []int{56, 62}, nil},
	{"utf32", []int{60, 61}, []idRange{{160, 183}, {736, 767}, {3072, 3327}}},
	{"armscii8", []int{32, 64}, nil},
	{"ascii", []int{11, 65}, nil},
	{"big5", []int{1, 84}, nil},
	{"cp1250", []int{26, 34, 44, 66, 99}, nil},
	{"cp1251", []int{14, 23, 50, 51, 52}, nil},
	{"cp1256", []int{57, 67}, nil},
	{"cp1257", []int{29, 58, 59}, nil},
	{"cp850", []int{4, 80}, nil},
	{"cp852", []int{40, 81}, nil},
	{"cp866", []int{36, 68}, nil},
	{"cp932", []int{95, 96}, nil},
	{"dec8", []int{3, 69}, nil},
	{"eucjpms", []int{97, 98}, nil},
	{"euckr", []int{19, 85}, nil},
	{"gb18030", []int{248, 249, 250}, nil},
	{"gb2312", []int{24, 86}, nil},
	{"gbk", []int{28, 87}, nil},
	{"geostd8", []int{92, 93}, nil},
	{"greek", []int{25, 70}, nil},
	{"hebrew", []int{16, 71}, nil},
	{"hp8", []int{6, 72}, nil},
	{"keybcs2", []int{37, 73}, nil},
	{"koi8r", []int{7, 74}, nil},
	{"koi8u", []int{22, 75}, nil},
	{"latin2", []int{2, 9, 21, 27, 77}, nil},
	{"latin5", []int{30, 78}, nil},
	{"latin7", []int{20, 41, 42, 79}, nil},
	{"macce", []int{38, 43}, nil},
	{"macroman", []int{39, 53}, nil},
	{"sjis", []int{13, 88}, nil},
	{"swe7", []int{10, 82}, nil},
	{"tis620", []int{18, 89}, nil},
	{"ujis", []int{12, 91}, nil},
}
