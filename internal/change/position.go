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
	// Length first, because mysql-bin.1000000 follows mysql-bin.999999.
	return cmp.Or(cmp.Compare(len(p.File), len(q.File)), cmp.Compare(p.File, q.File), cmp.Compare(p.Offset, q.Offset))
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Offset) }
