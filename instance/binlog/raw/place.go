package raw

import "github.com/canal-server/canal-server/internal/change"

// Place is the last boundary that a stream of events has passed.
type Place struct {
	change.Boundary
	// Inside is set between the first and last events of a transaction.
	Inside bool
	// executed is nil unless the stream is by GTID.
	executed *Executed
}

// NewPlace starts at a boundary.
func NewPlace(from change.Boundary, byGTID bool) Place {
	if byGTID {
		return Place{Boundary: from, executed: NewExecuted(from.GTID)}
	}
	return Place{Boundary: from}
}

// Pass is Enter and Leave, for a caller that has nothing to do between them.
func (p *Place) Pass(e *Event) error {
	_, err := p.Enter(e)
	if err == nil && e.Closes {
		p.Leave(e)
	}
	return err
}

// Enter takes each event. In a stream by GTID, it returns that of a transaction which the event opens.
func (p *Place) Enter(e *Event) (*change.GTID, error) {
	if p.Inside = !e.Closes; e.Opens && p.executed != nil {
		return p.executed.Add(e)
	}
	return nil, nil
}

// Leave moves past an event that Closes, unless that is from the head of a file, which a dump repeats.
func (p *Place) Leave(e *Event) (moved bool) {
	if e.End().Compare(p.Position) <= 0 {
		return false
	}
	if p.Boundary = e.Boundary(""); p.executed != nil {
		p.GTID = p.executed.String()
	}
	return true
}
