package store

// stride is the bytes of events that the reader may be ahead of its consumers: at least one, at most two.
const stride = 1 << 20

// pace keeps the reader just ahead of what consumers have encoded. Filling the whole ring would gain nothing,
// since the binlog holds the rest, and would cost memory and the processor's cache.
type pace struct {
	// seen is the furthest place from which a consumer has asked for events.
	seen Seq
	// previous and latest are the ends of the last two whole strides, and since counts the bytes after them.
	previous, latest Seq
	since            int
}

func (p *pace) tooFarAhead() bool { return p.seen < p.previous }

func (p *pace) wrote(size int, next Seq) {
	if p.since += size; p.since >= stride {
		p.previous, p.latest, p.since = p.latest, next, 0
	}
}

// looked reports whether the look lets the reader go on.
func (p *pace) looked(upTo Seq) bool {
	held := p.tooFarAhead()
	p.seen = max(p.seen, upTo)
	return held && !p.tooFarAhead()
}
