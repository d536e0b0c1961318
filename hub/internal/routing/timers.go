package routing

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/atoll-dev/atoll/pkg/control"
)

const (
	// sayWhyAfter is how long a Claim's status waits for a member's answer.
	sayWhyAfter = 500 * time.Millisecond
	// A route is overdue once its member has answered nothing for answerWithin, or it has waited for answerAtLatest.
	answerWithin   = 2 * time.Second
	answerAtLatest = 15 * time.Second
	// rest is the least time between two moves of a waiting Claim, in which the estimates catch up.
	rest = 250 * time.Millisecond
)

// timers is what routing remembers of a Pool between passes. Losing it only starts the waits again.
type timers struct {
	now    time.Time
	wakeAt time.Time
	// answeredAt returns when a member last answered any route.
	answeredAt func(member string) time.Time

	// askedAt holds the requests that were unanswered in the last pass, and asking those in this one.
	askedAt, asking map[request]time.Time
	movedAt         map[types.UID]time.Time
	// hungAt is when a member was last found to leave a route unanswered.
	hungAt map[string]time.Time
}

type request struct {
	route control.Key
	epoch int64
}

func newTimers(answeredAt func(string) time.Time) *timers {
	return &timers{answeredAt: answeredAt, movedAt: map[types.UID]time.Time{}, hungAt: map[string]time.Time{}}
}

// begin starts a pass.
func (t *timers) begin(now time.Time) {
	t.now, t.wakeAt, t.askedAt, t.asking = now, time.Time{}, t.asking, map[request]time.Time{}
	maps.DeleteFunc(t.movedAt, func(_ types.UID, at time.Time) bool { return !now.Before(at.Add(rest)) })
}

func (t *timers) idle() bool { return len(t.asking)+len(t.movedAt)+len(t.hungAt) == 0 }

// passed reports whether a time has come, and otherwise asks for a pass then.
func (t *timers) passed(at time.Time) bool {
	if t.now.Before(at) {
		t.wakeAt = control.Earliest(t.wakeAt, at)
		return false
	}
	return true
}

func (t *timers) since(route control.Key, l *leg) time.Time {
	r := request{route, max(l.Epoch, firstEpoch)}
	t.asking[r] = control.Earliest(t.askedAt[r], t.now)
	return t.asking[r]
}

// fresh reports whether an unanswered request was made only just now, or is queued behind others that its member is
// answering. In a burst, a status for each Claim that waits would only put off the answers.
func (t *timers) fresh(route control.Key, l *leg) bool {
	return !t.passed(t.deadline(t.since(route, l), l.Member, sayWhyAfter, answerWithin))
}

// deadline returns when a member will have answered nothing for some time since a request, or the latest to wait until.
func (t *timers) deadline(asked time.Time, member string, quiet, atLatest time.Duration) time.Time {
	if answered := t.answeredAt(member); answered.After(asked) {
		return control.Earliest(answered.Add(quiet), asked.Add(atLatest))
	}
	return asked.Add(quiet)
}

// overdue reports whether an unanswered request should have been answered, and if so shuns its member.
func (t *timers) overdue(route control.Key, l *leg) bool {
	asked := t.since(route, l)
	deadline := t.deadline(asked, l.Member, answerWithin, answerAtLatest)
	if l.Preempt {
		// The member may have evicted already, and asking another would cost a second set of victims.
		deadline = asked.Add(answerAtLatest)
	}
	if !t.passed(deadline) {
		return false
	}
	t.hungAt[l.Member] = t.now
	return true
}

// awaitsCount reports whether a member's status has been behind for so short a time that it is worth waiting for.
func (t *timers) awaitsCount(s *supplier) bool {
	return !t.passed(t.since(control.KeyOf(s.shard), &leg{}).Add(answerWithin))
}

// shunned reports whether a member left a route unanswered and has given no sign of life since.
func (t *timers) shunned(s *supplier) bool {
	at, hung := t.hungAt[s.name()]
	if !hung {
		return false
	}
	if !s.health.Connected || s.health.HeardAt.After(at) || t.answeredAt(s.name()).After(at) {
		delete(t.hungAt, s.name())
		return false
	}
	t.passed(t.now.Add(sayWhyAfter)) // A renewal wakes nobody.
	return true
}

func (t *timers) moved(claim types.UID) { t.movedAt[claim] = t.now }

// resting reports whether a Claim was moved too recently to be moved again.
func (t *timers) resting(claim types.UID) bool {
	at, ok := t.movedAt[claim]
	return ok && !t.passed(at.Add(rest))
}
