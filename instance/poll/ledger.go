package poll

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"sort"

	"github.com/canal-server/canal-server/internal/change"
)

const least, most = math.MinInt64, math.MaxInt64

// key is what the source orders rows by: an id or a time and, beside a time, perhaps an id. Without that, minor is most.
type key struct{ major, minor int64 }

func (k key) compare(o key) int {
	if k.major != o.major {
		return cmp.Compare(k.major, o.major)
	}
	return cmp.Compare(k.minor, o.minor)
}

// place orders all rows. The hash of a row's values tells apart those with one key, and is most where the key is unique.
type place struct {
	key
	hash int64
}

var beginning, end = place{key{least, least}, least}, after(most)

// after is the last place that has a major.
func after(major int64) place { return place{key{major, most}, most} }

func (p place) compare(o place) int {
	if p.key != o.key {
		return p.key.compare(o.key)
	}
	return cmp.Compare(p.hash, o.hash)
}

func earliest(places ...place) place { return slices.MinFunc(places, place.compare) }

// adjoins reports whether no row can come between two places.
func (p place) adjoins(next place) bool { return p == after(next.major-1) && next == after(next.major) }

// run is one delivered row, or those of successive unique ids.
type run struct{ first, last place }

// ledger knows which rows have been delivered: all up to done, and those in had, which is in order.
// Any other place may yet get a row.
type ledger struct {
	done place
	had  []run
}

// search returns the first run that does not end before a place.
func (l *ledger) search(p place) int {
	return sort.Search(len(l.had), func(i int) bool { return l.had[i].last.compare(p) >= 0 })
}

func (l *ledger) has(p place) bool {
	i := l.search(p)
	return p.compare(l.done) <= 0 || i < len(l.had) && l.had[i].first.compare(p) <= 0
}

// add notes a row that it does not have, unless that would take more than limit runs.
func (l *ledger) add(p place, limit int) (added bool) {
	i := l.search(p)
	extends, precedes := i > 0 && l.had[i-1].last.adjoins(p), i < len(l.had) && p.adjoins(l.had[i].first)
	switch {
	case l.done.adjoins(p):
		l.settle(p)
	case extends && precedes:
		l.had[i-1].last = l.had[i].last
		l.had = slices.Delete(l.had, i, i+1)
	case extends:
		l.had[i-1].last = p
	case precedes:
		l.had[i].first = p
	case len(l.had) >= limit:
		return false
	default:
		l.had = slices.Insert(l.had, i, run{p, p})
	}
	return true
}

// settle expects no more rows up to a place.
func (l *ledger) settle(p place) {
	if p.compare(l.done) > 0 {
		l.done = p
	}
	for len(l.had) > 0 && (l.had[0].first.compare(l.done) <= 0 || l.done.adjoins(l.had[0].first)) {
		if last := l.had[0].last; last.compare(l.done) > 0 {
			l.done = last
		}
		l.had = l.had[1:]
	}
}

func (l *ledger) highest() int64 {
	if len(l.had) > 0 {
		return l.had[len(l.had)-1].last.major
	}
	return l.done.major
}

// offset packs each run as four varints: the steps in major and minor from the run before, the hash, and the further ids.
func (l *ledger) offset(name change.TableName, basis string) change.PollOffset {
	var packed []byte
	var previous key
	for _, r := range l.had {
		for _, n := range [...]int64{r.first.major - previous.major, r.first.minor - previous.minor, most - r.first.hash, r.last.major - r.first.major} {
			packed = binary.AppendVarint(packed, n)
		}
		previous = r.first.key
	}
	return change.PollOffset{TableName: name, Basis: basis, Done: [3]int64{l.done.major, l.done.minor, l.done.hash}, Had: packed}
}

func ledgerOf(offset change.PollOffset) (l ledger, ok bool) {
	l.done = place{key{offset.Done[0], offset.Done[1]}, offset.Done[2]}
	var previous key
	for packed, floor := offset.Had, l.done; len(packed) > 0; {
		var numbers [4]int64
		for i := range numbers {
			var size int
			if numbers[i], size = binary.Varint(packed); size <= 0 {
				return l, false
			}
			packed = packed[size:]
		}
		first := place{key{previous.major + numbers[0], previous.minor + numbers[1]}, most - numbers[2]}
		last := first
		if last.major += numbers[3]; first.compare(floor) <= 0 || last.major < first.major {
			return l, false
		}
		l.had, previous, floor = append(l.had, run{first, last}), first.key, last
	}
	return l, true
}
