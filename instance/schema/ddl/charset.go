package ddl

import (
	"cmp"
	"fmt"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change/charset"
)

const binaryCharset = "binary"

// charsetChoice is what the CHARACTER SET and COLLATE clauses of a database, table or column say.
type charsetChoice struct {
	// given is set, and name is empty, for CHARACTER SET DEFAULT.
	given bool
	name  string
	err   error
}

// read moves past one such clause, if there is one.
func (ch *charsetChoice) read(c *scanner) bool {
	collation := c.accept("[DEFAULT] COLLATE [=]")
	if !collation && !c.accept("[DEFAULT] CHARACTER|CHAR SET [=]", "[DEFAULT] CHARSET [=]") {
		return false
	}
	switch name := model.CharsetOf(c.take().unquoted()); {
	case name == "default":
		ch.given = ch.given || !collation
	case collation && name == "uca1400": // MariaDB's collations that fit any Unicode character set
	case maxCharBytes(name) == 0:
		ch.err = fmt.Errorf("unknown character set %.64q", name)
	default:
		ch.choose(name)
	}
	return true
}

func (ch *charsetChoice) choose(name string) { ch.given, ch.name = true, name }

func (ch *charsetChoice) or(inherited string) string { return cmp.Or(ch.name, inherited) }

// maxCharBytes returns the length of a character set's longest character, or 0 if the set is unknown.
func maxCharBytes(name string) int64 {
	if text, known := charset.Named(name); known {
		return int64(text.MaxBytes)
	}
	return 0
}
