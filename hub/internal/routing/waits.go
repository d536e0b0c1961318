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
	// A route is overdue once its member has written nothing for answerWithin, or it has waited for answerAtLatest. A member that
	// is only slow may be binding it, and a move would then cost a second replica.
	answerWithin   = 2 * time.Second
	answerAtLatest = 15 * time.Second
	// rest is the least time between two moves of a waiting Claim, in which the estimates catch up.
	rest = 250 * time.Millisecond
)

// waits is what one plan for a Pool hands to the next. Losing it only starts the waits again.
type waits struct {
	// askedAt is when each request that is still unanswered was first seen.
	askedAt map[request]time.Time
	// movedAt is when each Claim that is resting was moved.
	movedAt map[types.UID]time.Time
	// hungAt is when each member that is shunned last left a route unanswered.
	hungAt map[string]time.Time
	// backlog is nil unless the line is long.
	backlog *backlog
}

type request struct {
	route control.Key
	epoch int64
}

// carried returns the waits that a plan starts from. It leaves the receiver as it is.
func (w waits) carried(now time.Time) waits {
	next := waits{askedAt: map[request]time.Time{}, movedAt: map[types.UID]time.Time{}, hungAt: map[string]time.Time{}}
	maps.Copy(next.hungAt, w.hungAt)
	for uid, at := range w.movedAt {
		if now.Before(at.Add(rest)) {
			next.movedAt[uid] = at
		}
	}
	return next
}

func (w waits) empty() bool {
	return len(w.askedAt)+len(w.movedAt)+len(w.hungAt) == 0 && w.backlog == nil
}

// passed reports whether a time has come, and otherwise asks for a pass then.
func (r *router) passed(at time.Time) bool { return control.Due(at, r.now, &r.wakeAt) }

// askedAt returns since when a request has been unanswered.
func (r *router) askedAt(key control.Key, epoch int64) time.Time {
	asked := request{key, max(epoch, firstEpoch)}
	r.next.askedAt[asked] = control.Earliest(r.waits.askedAt[asked], r.now)
	return r.next.askedAt[asked]
}

// fresh reports whether an unanswered request was made only just now, or is queued behind others that its member is
// answering. In a burst, a status for each Claim that waits would only put off the answers.
func (r *router) fresh(key control.Key, rt *route) bool {
	return !r.passed(deadline(r.askedAt(key, rt.Epoch), rt.share.answeredAt, sayWhyAfter, answerWithin))
}

// deadline returns when a member will not have been heard for some time since a request, or the latest to wait until.
func deadline(asked, heard time.Time, quiet, atLatest time.Duration) time.Time {
	return control.Earliest(control.Latest(asked, heard).Add(quiet), asked.Add(atLatest))
}

// overdue reports whether an unanswered request should have been answered, and if so shuns its member.
func (r *router) overdue(key control.Key, rt *route) bool {
	asked := r.askedAt(key, rt.Epoch)
	due := deadline(asked, control.Latest(rt.share.answeredAt, rt.share.reportedAt), answerWithin, answerAtLatest)
	if rt.Preempt {
		// The member may have evicted already, and asking another would cost a second set of victims.
		due = asked.Add(answerAtLatest)
	}
	if !r.passed(due) {
		return false
	}
	r.next.hungAt[rt.Member] = r.now
	return true
}

// awaitsCount reports whether a member's status has been behind for so short a time that it is worth waiting for.
func (r *router) awaitsCount(s *share) bool {
	return !r.passed(r.askedAt(control.KeyOf(s.shard), 0).Add(answerWithin))
}

// shunned reports whether a member left a route unanswered and has given no sign of life since.
func (r *router) shunned(s *share) bool {
	at, hung := r.next.hungAt[s.name()]
	if !hung {
		return false
	}
	if !s.health.Connected || s.health.HeardAt.After(at) || s.answeredAt.After(at) {
		delete(r.next.hungAt, s.name())
		return false
	}
	r.passed(r.now.Add(sayWhyAfter)) // A renewal of its Lease wakes nothing, so the next pass has to look for one.
	return true
}

// resting reports whether a Claim was moved too recently to be moved again.
func (r *router) resting(claim types.UID) bool {
	at, moved := r.next.movedAt[claim]
	return moved && !r.passed(at.Add(rest))
}
