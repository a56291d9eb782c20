package tcp

import (
	"slices"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/protocol/entry"
	"github.com/canal-server/canal-server/store"
)

// Entries of a size within these bounds get a goroutine. Smaller ones are done before another core wakes, and larger ones wait for their turn.
const smallestHandedOut, largestHandedOut = 64 << 10, 4 << 20

// lookahead encodes a consumer's events before they are asked for, a run on each free core, and gives out the pieces in order.
type lookahead struct {
	consumer *store.Consumer
	// start is the first event that is in no batch, and planned counts those from there on that are in runs.
	start   store.Seq
	planned int
	// Pieces are being taken from the run at current.
	runs    []*run
	current int
	spare   []*run
	// expansion is how many times larger than its events the last run was.
	expansion float64
}

func newLookahead(consumer *store.Consumer) lookahead {
	const usualExpansion = 4
	return lookahead{consumer: consumer, expansion: usualExpansion}
}

// restart forgets all that has been encoded.
func (l *lookahead) restart(start store.Seq) {
	l.retire(len(l.runs))
	l.start, l.planned = start, 0
}

// plan starts on the events that have arrived, as far as their entries should fit in room. One that is larger goes alone.
// It returns its last look at them, and whether the pieces that had been taken are void.
func (l *lookahead) plan(room int) (view store.View, restarted bool) {
	const leastRuns = 4
	for {
		view = l.consumer.Peek(l.planned)
		if view.Start != l.start { // rolled back, or taken by another connection
			l.restart(view.Start)
			restarted = true
			continue
		}
		count, expected := l.measureRun(view.Events, min(room/leastRuns+1, runSize))
		if ahead := l.ahead(); count == 0 || ahead > 0 && ahead+expected > room {
			return view, restarted
		}
		l.addRun(view.Events[:count], expected)
	}
}

func (l *lookahead) measureRun(events []change.Event, size int) (count, expected int) {
	for ; count < len(events) && expected < size; count++ {
		expected += int(l.expansion * float64(events[count].Size()))
	}
	return count, expected
}

func (l *lookahead) ahead() (bytes int) {
	for _, r := range l.runs[l.current:] {
		bytes += r.expected
	}
	return bytes
}

func (l *lookahead) addRun(events []change.Event, expected int) {
	// A few events join a spent run, or a trickle would take a buffer for each transaction.
	if last := len(l.runs) - 1; expected >= smallestHandedOut || last < 0 || !l.runs[last].isSpent() || l.runs[last].to >= runSize {
		l.runs = append(l.runs, l.emptyRun())
	}
	r := l.runs[len(l.runs)-1]
	r.pending, r.expected, l.planned = events, expected, l.planned+len(events)
	if expected >= smallestHandedOut && expected <= largestHandedOut {
		if cap(r.encoded) < expected {
			r.encoded = make([]byte, 0, expected+expected/8) // growing by steps would leave it larger
		}
		r.working.Go(r.encode)
	}
}

// next returns some of the pieces that follow those taken, or none, or why the next cannot be made.
func (l *lookahead) next() ([]piece, error) {
	for ; l.current < len(l.runs); l.current++ {
		r := l.runs[l.current]
		if r.working.Wait(); r.taken == len(r.pieces) && r.err == nil {
			r.encode()
		}
		if r.taken < len(r.pieces) {
			l.expansion = max(float64(len(r.encoded))/float64(r.source), 1)
			return r.pieces[r.taken:], nil
		}
		if r.err != nil || l.current == len(l.runs)-1 {
			return nil, r.err
		}
	}
	return nil, nil
}

// advance takes the first of the pieces that next gave into the batch.
func (l *lookahead) advance() { l.runs[l.current].advance() }

// cut ends a batch of count pieces, and returns its bytes. They are valid until release.
func (l *lookahead) cut(count int) (parts [][]byte) {
	for _, r := range l.runs[:l.current+1] {
		parts, r.from = append(parts, r.encoded[r.from:r.to]), r.to
	}
	l.start, l.planned = l.start+store.Seq(count), l.planned-count
	return parts
}

// release frees the runs that have nothing left after a cut.
func (l *lookahead) release() {
	spent := l.current
	if l.runs[spent].isSpent() {
		spent++
	}
	l.retire(spent)
}

// retire keeps about as many spare runs as one batch takes, and uses them in turn, so that none keeps a backlog's memory for long.
func (l *lookahead) retire(count int) {
	const slack = 2
	for _, r := range l.runs[:count] {
		r.empty()
	}
	l.spare = append(slices.Delete(l.spare, 0, max(len(l.spare)-slack, 0)), l.runs[:count]...)
	l.runs, l.current = slices.Delete(l.runs, 0, count), 0
}

func (l *lookahead) emptyRun() *run {
	if len(l.spare) == 0 {
		return &run{encoder: entry.NewEncoder()}
	}
	r := l.spare[0]
	l.spare = slices.Delete(l.spare, 0, 1)
	return r
}
