package check

import (
	"cmp"
	"slices"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// claim is the history of a Claim.
type claim struct {
	*atoll.Claim
	// member is where it was made, or "" for the hub.
	member string
	// mayRelease counts the replicas that its user has asked it to give up.
	mayRelease int32
	gone       bool
}

func (cl *claim) String() string {
	return "Claim " + cl.Name + " (" + string(cl.UID) + ") on " + cmp.Or(cl.member, "the hub")
}

func (cl *claim) pool() poolID { return poolID{cl.Namespace, cl.Spec.Pool} }

func (cl *claim) id(r atoll.BoundReplica) replicaID { return replicaID{r.Member, cl.Namespace, r.Name} }

func (c *Checker) onClaim(member string, obj *atoll.Claim, removed, byAtoll bool) error {
	cl := c.claims[obj.UID]
	if cl == nil {
		cl = &claim{Claim: obj, member: member}
		c.claims[obj.UID] = cl
	}
	p, before := entry(c.pools, cl.pool()), cl.Claim
	if obj.Spec.PreemptionPolicy == atoll.PreemptLowerPriority {
		p.preemptors = max(p.preemptors, obj.Spec.Priority)
	}
	if !byAtoll || obj.Status.Phase != before.Status.Phase {
		p.steady = nil
	}
	cl.mayRelease += max(0, before.Spec.GetReplicas()-obj.Spec.GetReplicas())
	if removed {
		c.forget(cl)
		if byAtoll && !obj.Status.Phase.Final() {
			return Violated(ClaimedStay, "%v was deleted while %s", cl, obj.Status.Phase)
		}
		return nil
	}
	if err := c.checkProgress(cl, obj); err != nil {
		return err
	}
	for _, r := range before.Status.Replicas {
		c.replicas[cl.id(r)].shown = false
	}
	cl.Claim = obj
	for _, r := range obj.Status.Replicas {
		if err := c.show(cl, r, p); err != nil {
			return err
		}
	}
	return nil
}

func (c *Checker) forget(cl *claim) {
	if !cl.gone {
		for _, r := range cl.Status.Replicas {
			c.replicas[cl.id(r)].shown = false
		}
	}
	cl.gone = true
}

// show records that a Claim's status lists a replica.
func (c *Checker) show(cl *claim, bound atoll.BoundReplica, p *pool) error {
	id := cl.id(bound)
	r := c.replicas[id]
	switch {
	case r == nil || r.pool != cl.pool() || (cl.member != "" && cl.member != bound.Member):
		return Violated(StatusIsTrue, "%v shows %v, which is no replica of its Pool", cl, id)
	case r.shown:
		return Violated(OneHolder, "%v shows %v, and so does %v", cl, id, r.user)
	case r.user == nil || r.user == cl || p.spec.Recycle == atoll.RecycleReuse:
		r.user, r.shown = cl, true
		return nil
	case r.user.Name == cl.Name && r.user.member == cl.member:
		return Violated(IdentityIsUID, "%v inherited %v from %v", cl, id, r.user)
	default:
		return Violated(OneHolder, "%v shows %v, which %v has used", cl, id, r.user)
	}
}

// checkProgress compares a Claim's next state with its last.
func (c *Checker) checkProgress(cl *claim, next *atoll.Claim) error {
	before, after := &cl.Status, &next.Status
	members := map[string]bool{}
	for _, r := range after.Replicas {
		members[r.Member] = true
	}
	switch {
	case before.Phase.Final() && after.Phase != before.Phase, after.Phase.Final() && len(after.Replicas) > 0:
		return Violated(StatusIsTrue, "%v was %s, and is now %s with %d replicas", cl, before.Phase, after.Phase, len(after.Replicas))
	case after.LostReplicas < before.LostReplicas:
		return Violated(StatusIsTrue, "%v: lostReplicas fell", cl)
	case next.Spec.Together && len(members) > 1:
		return Violated(StatusIsTrue, "%v is together, and shows replicas on several members", cl)
	case next.Spec.Together && before.BoundAt == nil && len(after.Replicas) > 0 && after.ObservedGeneration == 1 &&
		next.Generation == 1 && len(after.Replicas)+len(after.Completed) < int(next.Spec.GetReplicas()) && !c.troubled(cl):
		return Violated(StatusIsTrue, "%v is together, and was first shown a part of its replicas", cl)
	case after.ObservedGeneration == next.Generation && len(after.Replicas) > len(before.Replicas) &&
		len(after.Replicas) > int(next.Spec.GetReplicas()):
		return Violated(StatusIsTrue, "%v shows more replicas than it asks for", cl)
	case after.Phase == atoll.ClaimExpired && (after.ExpiresAt == nil || c.now().Before(after.ExpiresAt.Time)):
		return Violated(ClaimedStay, "%v expired early", cl)
	case after.Phase == atoll.ClaimExpired, after.Phase == atoll.ClaimFailed && after.LostReplicas == before.LostReplicas:
		return nil
	}

	var missing, excused int32
	for _, r := range before.Replicas {
		i := slices.IndexFunc(after.Replicas, func(kept atoll.BoundReplica) bool { return kept.Name == r.Name })
		if slices.Contains(after.Completed, r.Name) || i >= 0 && !slices.ContainsFunc(r.Pods, func(pod atoll.BoundPod) bool {
			return !slices.Contains(after.Replicas[i].Pods, pod)
		}) {
			continue
		}
		missing++
		if c.mayLose(cl, cl.id(r)) || cl.member == "" && c.mayGiveUp(r.Member, c.pools[cl.pool()]) {
			excused++
		}
	}
	lost := after.LostReplicas - before.LostReplicas
	if lost > excused {
		return Violated(ClaimedStay, "%v lost a replica that nothing had harmed: %s", cl, after.LastLoss.Message)
	}
	if after.Phase.Final() {
		return nil
	}
	if cl.mayRelease -= missing - lost; cl.mayRelease < 0 {
		return Violated(ClaimedStay, "%v stopped showing a replica or an address, without a loss or a release", cl)
	}
	return nil
}

// troubled reports whether any replica of a Claim's Pool was harmed or may have been preempted.
func (c *Checker) troubled(cl *claim) bool {
	p := c.pools[cl.pool()]
	return p.hurt || p.preemptors > cl.Spec.Priority
}

// mayLose reports whether there is a cause, besides a silent member, for a Claim to lose a replica.
func (c *Checker) mayLose(cl *claim, id replicaID) bool {
	if c.replicas[id].hurt || entry(c.members, id.member).evicted || c.pools[cl.pool()].preemptors > cl.Spec.Priority {
		return true
	}
	// These Claims give up what is left once they have lost a part.
	return (cl.Spec.Together || cl.Spec.OnLoss == atoll.OnLossFail) && c.pools[cl.pool()].hurt
}

func (cl *claim) expired(now time.Time) bool {
	return cl.Status.ExpiresAt != nil && !now.Before(cl.Status.ExpiresAt.Time)
}
