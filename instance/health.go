package instance

import (
	"log/slog"
	"slices"
	"sync"
	"time"
)

// A part is something besides a reader that can fail.
type part int

const (
	outletPart part = iota
	savingPart
	parts
)

// health gathers what goes wrong in an instance.
type health struct {
	mu      sync.Mutex
	faults  [parts]Condition
	last    *Fault
	notices []string
	// loss is the last notice that changes were lost, which no other may push out.
	loss []string
}

// report takes a part's fault, or nil once it works, and says whether the part had been sound.
func (h *health) report(p part, fault error) (news bool) {
	var condition Condition
	if fault != nil {
		condition = ConditionOf(fault)
		h.record(condition.Error)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	news, h.faults[p] = h.faults[p].Error == "", condition
	return news
}

func (h *health) record(fault string) *Fault {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.last = &Fault{At: time.Now(), Error: fault}
	return h.last
}

func (h *health) status() Status {
	h.mu.Lock()
	defer h.mu.Unlock()
	return Status{Condition: worse(h.faults[outletPart], h.faults[savingPart]), LastFault: h.last, Notices: slices.Concat(h.loss, h.notices)}
}

// ReportOutlet records what keeps a broker from taking the destination's changes, or nil once it does.
// It reports whether the outlet had been sound.
func (in *Instance) ReportOutlet(fault error) (news bool) { return in.health.report(outletPart, fault) }

// Notice tells the log, once, and health of a change that the stream cannot show.
func (in *Instance) Notice(message string) { in.health.notice(in.options.Log, message) }

func (h *health) notice(log *slog.Logger, message string) {
	const kept = 100
	h.mu.Lock()
	defer h.mu.Unlock()
	if !slices.Contains(h.notices, message) {
		log.Warn(message)
		h.notices = append(h.notices[max(len(h.notices)-kept+1, 0):], message)
	}
}

func (in *Instance) noticeLoss(message string) {
	in.options.Log.Error(message)
	in.health.mu.Lock()
	defer in.health.mu.Unlock()
	in.health.loss = []string{message}
}

// Loss returns the last notice that changes were lost, if there is one.
func (in *Instance) Loss() []string {
	in.health.mu.Lock()
	defer in.health.mu.Unlock()
	return in.health.loss
}
