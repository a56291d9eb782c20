package change

import (
	"cmp"
	"fmt"
)

// Position is a place in one server's binlog.
type Position struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"`
}

// Compare orders two positions of the same server. The zero Position comes before all others.
func (p Position) Compare(q Position) int {
	if p.File == q.File {
		return cmp.Compare(p.Offset, q.Offset)
	}
	// Length first, because mysql-bin.1000000 follows mysql-bin.999999.
	return cmp.Or(cmp.Compare(len(p.File), len(q.File)), cmp.Compare(p.File, q.File))
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Offset) }

// Stretch is a part of one server's binlog. Its JSON form is stored.
type Stretch struct {
	Source string   `json:"source"`
	From   Position `json:"from"`
	To     Position `json:"to"`
}

// Holds reports whether an event that starts at a position lies within it.
func (s Stretch) Holds(p Position) bool { return s.From.Compare(p) <= 0 && p.Compare(s.To) < 0 }
