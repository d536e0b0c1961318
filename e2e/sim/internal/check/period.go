package check

import "time"

const (
	// newsTime is how long a write takes to reach every process, and to be acted on, while no fault is in force.
	newsTime = 2 * time.Second
	// aftermath is how long a fault can delay a process after it has ended: a stalled watch, and then a retry's backoff.
	aftermath = 40 * time.Second
)

// horizon tells how far behind the hub and the agents may be.
type horizon struct {
	now func() time.Time
	// faults counts the faults of calls, caches, processes and links that are in force, and cured is when the last ended.
	faults int
	cured  time.Time
	// frozen is what heard returned when the present run of faults began.
	frozen time.Time
}

// Fault records that calls, caches, processes or links are unreliable until the returned function is called.
func (h *horizon) Fault() (cure func()) {
	h.frozen = h.heard()
	h.faults++
	return func() { h.faults, h.cured = h.faults-1, h.now() }
}

// fair reports whether no fault can be delaying any process.
func (h *horizon) fair() bool { return h.faults == 0 && h.now().Sub(h.cured) >= aftermath }

// heard returns the time up to which every process has heard of every write.
func (h *horizon) heard() time.Time {
	if h.fair() {
		return h.now().Add(-newsTime)
	}
	return h.frozen
}

// unheard reports whether some process may not know yet what happened at a time.
func (h *horizon) unheard(at time.Time) bool { return at.After(h.heard()) }

// period is the latest time during which something held. Every excuse has one.
type period struct {
	open  bool
	ended time.Time
}

func (p *period) set(holds bool, now time.Time) {
	if p.open && !holds {
		p.ended = now
	}
	p.open = holds
}

// believed reports whether something holds, or some process may not know yet that it has ended.
func (h *horizon) believed(p period) bool { return p.open || h.unheard(p.ended) }
