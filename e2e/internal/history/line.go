package history

import (
	"cmp"
	"slices"
	"strings"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// InLine orders the Claims of a Pool as they are to be served: by priority, then age, then UID.
func InLine(a, b *atoll.Claim) int {
	return cmp.Or(cmp.Compare(b.Spec.Priority, a.Spec.Priority), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID))
}

// GaveWay reports whether a loss says that its Claim gave replicas up to end a deadlock.
func GaveWay(loss *atoll.Loss) bool {
	return loss != nil && loss.Reason == atoll.ReasonPreempted && strings.Contains(loss.Message, "blocked each other")
}

// short reports whether a Claim still asks for replicas.
func short(claim *atoll.Claim) bool {
	return !claim.Status.Phase.Final() && len(claim.Status.Replicas)+len(claim.Status.Completed) < int(claim.Spec.GetReplicas())
}

// mayGiveWay reports whether, as a tenure came to its end, its Claim was short behind an earlier one that was short too.
func (c *checker) mayGiveWay(t *tenure) bool {
	claim, end := t.from.Claim, span{c.surelyHeldUntil(t, t.until), t.until.At}
	// A shortage that began with the loss itself is no reason for it.
	for _, own := range c.claims[claim.UID].short[:t.shortages] {
		if !own.meets(end) {
			continue
		}
		for _, other := range c.claims {
			if other.last.Namespace == claim.Namespace && other.last.Spec.Pool == claim.Spec.Pool && InLine(other.last, claim) < 0 && other.short.meet(own) {
				return true
			}
		}
	}
	return false
}

// line returns a Pool's Claims that wait for it, in order, and how many replicas its Claims hold in all.
func (r *rest) line(pool *atoll.Pool) (waiting []*Event, held int32) {
	reasons := []string{atoll.ReasonPoolExhausted, atoll.ReasonPreempted, atoll.ReasonReplicaLost, atoll.ReasonMemberUnreachable}
	for _, e := range r.Claims {
		if c := e.Claim; c.Namespace == pool.Namespace && c.Spec.Pool == pool.Name {
			if held += c.Status.BoundReplicas; short(c) && slices.Contains(reasons, reason(c)) {
				waiting = append(waiting, e)
			}
		}
	}
	slices.SortFunc(waiting, func(a, b *Event) int { return InLine(a.Claim, b.Claim) })
	return waiting, held
}

// checkFirstInLine finds a deadlock, in which waiting Claims hold all of a Pool between them, and a first Claim that is
// passed over although the Pool is below its limit.
func (r *rest) checkFirstInLine(pool *atoll.Pool) {
	waiting, held := r.line(pool)
	if len(waiting) == 0 || pool.DeletionTimestamp != nil {
		return
	}
	var partBound []string
	var heldInPart int32
	for _, e := range waiting {
		if n := e.Claim.Status.BoundReplicas; n > 0 && e.Claim.Spec.GetReplicas() <= Limit(pool) {
			partBound, heldInPart = append(partBound, describe(e.Cluster, e.Claim)), heldInPart+n
		}
	}
	if len(partBound) > 1 && heldInPart >= Limit(pool) {
		r.add(FirstIsServed, "%s wait for each other's replicas", strings.Join(partBound, " and "))
	}
	if first := waiting[0]; held < Limit(pool) && pool.Status.UnplacedReplicas == 0 && takesAnyReplica(pool, first) {
		r.add(FirstIsServed, "%s is first in line, and only %d of %d replicas are held", describe(first.Cluster, first.Claim), held, Limit(pool))
	}
}

// takesAnyReplica reports whether one more replica of a Pool could go where a Claim would take it.
func takesAnyReplica(pool *atoll.Pool, e *Event) bool {
	return !e.Claim.Spec.Together && e.Claim.Spec.MemberSelector == nil && slices.ContainsFunc(pool.Status.Members, func(m atoll.PoolMember) bool {
		return (e.Cluster == Hub || e.Cluster == m.Name) && (m.Reason == "" || m.Reason == atoll.ReasonAwaitingFailback)
	})
}
