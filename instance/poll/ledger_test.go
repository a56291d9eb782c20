package poll

import (
	"math/rand/v2"
	"testing"

	"github.com/canal-server/canal-server/internal/change"
)

func TestLedgerIsASetThatSurvivesSaving(t *testing.T) {
	const majors, limit = 60, 12
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func() place {
			major := random.Int64N(majors) - 10
			if seed%2 == 0 {
				return after(major)
			}
			return place{key{major, random.Int64N(2)}, random.Int64N(2)}
		}
		l, added, settled := ledger{done: beginning}, map[place]bool{}, beginning
		for step := range int64(200) {
			p := pick()
			if want := added[p] || p.compare(settled) <= 0; l.has(p) != want {
				t.Fatalf("seed %d: has(%v) is not %t in %v", seed, p, want, l)
			} else if !want {
				added[p] = l.add(p, limit)
			}
			if step%20 == 19 {
				settled = after(step/5 - 12)
				l.settle(settled)
			}
			var ok bool
			if l, ok = ledgerOf(l.offset(change.TableName{}, "")); !ok || len(l.had) > limit {
				t.Fatalf("seed %d: saved as %v", seed, l)
			}
		}
	}
}

func FuzzLedgerOf(f *testing.F) {
	f.Add([]byte{2, 0, 0, 4, 20, 0, 0, 0})
	f.Fuzz(func(t *testing.T, packed []byte) {
		l, ok := ledgerOf(change.PollOffset{Had: packed})
		for _, r := range l.had {
			if ok && (!l.has(r.first) || !l.has(r.last)) {
				t.Fatalf("%v lacks its own run %v", l, r)
			}
		}
	})
}
