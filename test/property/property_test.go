// Package property checks the real binary against the database itself: after every random transaction, the rows
// that a consumer has rebuilt from the stream must be the rows that SELECT gave at that point.
package property

import (
	"flag"
	"math/rand/v2"
	"testing"

	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
	"github.com/canal-server/canal-server/test/verify"
)

var (
	statements = flag.Int("statements", 6000, "how many random statements each database server must accept")
	seed       = flag.Uint64("seed", 1, "the seed of the statements, restarts and batch sizes")
)

// smallRing makes the server's reader lag with its consumer, instead of reading ahead.
var smallRing = []string{"canal.instance.memory.buffer.size=32", "canal.instance.memory.buffer.memunit=1024"}

func TestReplayRebuildsEveryTable(t *testing.T) {
	for _, version := range mysqld.Versions() {
		t.Run(string(version), func(t *testing.T) {
			db := mysqld.ForTest(t, mysqld.Options{Version: version})
			random := rand.New(rand.NewPCG(*seed, 1))
			w := newWriter(t, db, random)
			c := newConsumer(t, rig.ForTest(t, rig.Example(db, smallRing...)), random)
			for w.accepted < *statements {
				c.interrupt()
				c.replica.expect(w.write(1 + random.IntN(300)))
				c.readUntil(1 + random.IntN(2)*random.IntN(400))
			}
			c.readUntil(1)

			t.Logf("seed %d: %d statements (%d of DDL) and %d refused; %d rows of %d types in %d character sets; %d stops, %d kills, %d repeated entries",
				*seed, w.accepted, w.acceptedDDL, w.refused, c.replica.rows, len(w.types), len(w.charsets), c.stops, c.kills, c.repeats)
			if w.refused > w.accepted/2 || c.replica.rows < w.accepted/4 {
				t.Error("too few statements changed rows to prove much")
			}
		})
	}
}

var check = verify.NoError
