package cluster

import (
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/atoll-dev/atoll/pkg/control"
)

const (
	// lull is how long a share must go without a step in serving a Claim for a rush to be over.
	lull = 50 * time.Millisecond
	// A status that shows many replicas is slow to reach its user, so each deliveryStep of them makes the lull that follows
	// longer by another.
	deliveryStep = 32
	// longestRush bounds how long one rush puts work off.
	longestRush = 2 * time.Second
	// afterRush is how long calls stay narrow after a lull, which may only mean that the server is slow.
	afterRush = 200 * time.Millisecond
	// backlogPerCall is how many calls may wait for each that is in flight during a rush.
	backlogPerCall = 128
)

// Rush follows the binds of a share, so that the writes that merely follow from them can let the next binds go first.
// Labelling and refilling a pod costs the API server several times what binding it does.
type Rush struct {
	mu          sync.Mutex
	first, last time.Time
	writing     int
	// delivered is when the last large status should have reached its user.
	delivered time.Time
}

// Note records a change to a Claim or route.
func (r *Rush) Note(now time.Time) { r.step(now, 0) }

// Serving marks a write that serves a Claim and shows it some replicas, until done is called. The rush lasts at least as long.
func (w *Workspace) Serving(clock clock.PassiveClock, shown int) (done func()) {
	r := &w.Rush
	r.step(clock.Now(), 1)
	return func() {
		r.step(clock.Now(), -1)
		r.mu.Lock()
		defer r.mu.Unlock()
		if steps := shown / deliveryStep; steps > 0 {
			r.delivered = r.last.Add(time.Duration(1+steps) * lull)
		}
	}
}

func (r *Rush) step(now time.Time, writing int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.over(now) {
		r.first = now
	}
	r.last, r.writing = now, r.writing+writing
}

// over reports whether there has been a lull. The caller holds mu.
func (r *Rush) over(now time.Time) bool { return r.writing == 0 && now.Sub(r.last) >= lull }

// Lasted returns how long the rush has gone on, or 0 if there is none.
func (r *Rush) Lasted(now time.Time) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.over(now) {
		return 0
	}
	return now.Sub(r.first)
}

// rush returns when the share's latest rush began, and the earliest that it can end. There is none while a Claim is
// short, since its bind may depend on the work that a rush holds back.
func (w *Workspace) rush(now time.Time) (began, ends time.Time) {
	if len(w.Verdicts.Get()) > 0 {
		return began, ends
	}
	r := &w.Rush
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.writing > 0 {
		return r.first, now.Add(lull)
	}
	if ends = r.last.Add(lull); r.delivered.After(ends) {
		ends = r.delivered
	}
	return r.first, ends
}

// PutOff reports whether work that follows from binds should wait, and when to ask again.
func (w *Workspace) PutOff(now time.Time) (until time.Time, wait bool) {
	began, ends := w.rush(now)
	until = control.Earliest(ends, began.Add(longestRush))
	return until, now.Before(until)
}

// Width returns how many calls of a backlog to make at once, up to limit. In a rush that is few, unless they fall behind.
func (w *Workspace) Width(now time.Time, backlog, limit int) int {
	if _, ends := w.rush(now); now.Before(ends.Add(afterRush)) {
		return min(limit, 1+backlog/backlogPerCall)
	}
	return limit
}
