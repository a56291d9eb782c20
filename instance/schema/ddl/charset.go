package ddl

import (
	"cmp"
	"fmt"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change/charset"
)

const binaryCharset = "binary"

// collation is what definitions keep of one. The charset is empty when unknown.
type collation struct {
	charset       string
	caseSensitive bool
}

func defaultOf(d *model.Definition) collation { return collation{d.Charset, d.CaseSensitive} }

// empty returns a database, or a table without columns, that has this default.
func (c collation) empty() *model.Definition {
	return &model.Definition{Charset: c.charset, CaseSensitive: c.isCaseSensitive()}
}

func (c collation) isCaseSensitive() bool {
	return c.caseSensitive && c.charset != "" && c.charset != binaryCharset
}

// charsetChoice is what the CHARACTER SET and COLLATE clauses of a database, table or column say.
type charsetChoice struct {
	// given is set, and name is empty, for CHARACTER SET DEFAULT.
	given bool
	name  string
	// collated is set by COLLATE, and by a column's BINARY.
	collated, caseSensitive bool
	err                     error
}

// read moves past one such clause, if there is one.
func (ch *charsetChoice) read(c *scanner) bool {
	collates := c.accept("[DEFAULT] COLLATE [=]")
	if !collates && !c.accept("[DEFAULT] CHARACTER|CHAR SET [=]", "[DEFAULT] CHARSET [=]") {
		return false
	}
	written := c.take().unquoted()
	if collates {
		ch.collate(charset.NamesCaseSensitive(written))
	}
	switch name := model.CharsetOf(written); {
	case name == "default":
		ch.given = ch.given || !collates
	case collates && name == "uca1400": // MariaDB's collations that fit any Unicode character set
	case maxCharBytes(name) == 0:
		ch.err = fmt.Errorf("unknown character set %.64q", name)
	default:
		ch.choose(name)
	}
	return true
}

func (ch *charsetChoice) choose(name string) { ch.given, ch.name = true, name }

func (ch *charsetChoice) collate(caseSensitive bool) {
	ch.collated, ch.caseSensitive = true, caseSensitive
}

// or relies on every character set's own default collation ignoring case.
func (ch *charsetChoice) or(inherited collation) collation {
	if ch.name == "" && !ch.collated {
		return inherited
	}
	return collation{cmp.Or(ch.name, inherited.charset), ch.caseSensitive}
}

// maxCharBytes returns the length of a character set's longest character, or 0 if the set is unknown.
func maxCharBytes(name string) int64 {
	if text, known := charset.Named(name); known {
		return int64(text.MaxBytes)
	}
	return 0
}
