package instance

import (
	"time"

	"github.com/canal-server/canal-server/internal/change"
)

// proofTime is how long a connection with nothing to read must last to count as sound.
const proofTime = time.Second

// standing is a reader's condition. Some faults, such as a damaged file, show only after each new connection
// has been made, so a fault stands until a connection has proved itself.
type standing struct {
	reported Condition
	// reconnected is when a connection was made after the reported fault, if one was, and from is where it began.
	reconnected time.Time
	from        change.Mark
}

func (s standing) connected(from change.Mark) *standing {
	if s.condition(from).State != Retrying {
		return &standing{reported: Condition{State: Streaming}}
	}
	return &standing{reported: s.reported, reconnected: time.Now(), from: from}
}

func (s standing) condition(written change.Mark) Condition {
	if !s.reconnected.IsZero() && (gotFurther(s.from, written) || time.Since(s.reconnected) >= proofTime) {
		return Condition{State: Streaming}
	}
	return s.reported
}

func gotFurther(before, after change.Mark) bool {
	return after.Boundary != before.Boundary || after.Step != before.Step
}
