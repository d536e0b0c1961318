package check

import (
	"cmp"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// claim is the history of a Claim.
type claim struct {
	*atoll.Claim
	// member is where it was made, or "" for the hub.
	member string
	// mayRelease counts the replicas that its user has asked it to give up, last at shrunk.
	mayRelease int32
	shrunk     time.Time
	// short is while its status shows less than it asks for.
	short period
	// waitingSince is since when its status has said that it waits for all that it lacks, or zero.
	waitingSince time.Time
	// robbed is when a Ledger last took a replica from it.
	robbed time.Time
	// turn is negative while the hub has it at the front of the line, and passed is while the hub has any Claim there.
	turn   int
	passed period
	gone   bool
}

func (cl *claim) String() string {
	return "Claim " + cl.Name + " (" + string(cl.UID) + ") on " + cmp.Or(cl.member, "the hub")
}

func (cl *claim) pool() poolID { return poolID{cl.GetPoolNamespace(), cl.Spec.Pool} }

func (cl *claim) id(r atoll.BoundReplica) replicaID {
	return replicaID{r.Member, cl.GetPoolNamespace(), r.Name}
}

func (c *Checker) onClaim(member string, obj *atoll.Claim, removed bool, by Writer) error {
	cl := c.claims[obj.UID]
	if cl == nil {
		cl = &claim{Claim: obj, member: member}
		c.claims[obj.UID], c.holders[obj.UID] = cl, cl
	}
	before := cl.Claim
	if !c.unheard(cl.shrunk) {
		cl.mayRelease = 0
	}
	if fewer := before.Spec.GetReplicas() - obj.Spec.GetReplicas(); fewer > 0 {
		cl.mayRelease, cl.shrunk = cl.mayRelease+fewer, c.now()
	}
	if removed {
		c.forget(cl)
		if by != Outsider && !obj.Status.Phase.Final() {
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
	needed := cl.need()
	cl.Claim = obj
	cl.short.set(cl.need() > 0 && !obj.Status.Phase.Final(), c.now())
	cl.noteWait(needed, before.Status.Source.Routes, c.now())
	for _, r := range obj.Status.Replicas {
		if err := c.show(cl, r); err != nil {
			return err
		}
	}
	if len(obj.Status.Replicas) > len(before.Status.Replicas) {
		return c.checkNamespaceLimit(cl)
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
	cl.short.set(false, c.now())
}

// show records that a Claim's status lists a replica.
func (c *Checker) show(cl *claim, bound atoll.BoundReplica) error {
	id := cl.id(bound)
	r := c.replicas[id]
	switch {
	case r == nil || r.pool != cl.pool() || (cl.member != "" && cl.member != bound.Member):
		return Violated(StatusIsTrue, "%v shows %v, which is no replica of its Pool", cl, id)
	case r.shown:
		return Violated(OneHolder, "%v shows %v, and so does %v", cl, id, r.user)
	case r.user == nil || r.user == cl || c.pools[r.pool].spec.Recycle == atoll.RecycleReuse:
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
		next.Generation == 1 && len(after.Replicas)+len(after.Completed) < int(next.Spec.GetReplicas()) && !c.unheard(cl.robbed):
		return Violated(StatusIsTrue, "%v is together, and was first shown a part of its replicas", cl)
	case after.ObservedGeneration == next.Generation && len(after.Replicas) > len(before.Replicas) &&
		len(after.Replicas) > int(next.Spec.GetReplicas()):
		return Violated(StatusIsTrue, "%v shows more replicas than it asks for", cl)
	case after.Phase == atoll.ClaimExpired && (after.ExpiresAt == nil || c.now().Before(after.ExpiresAt.Time)):
		return Violated(ClaimedStay, "%v expired early", cl)
	case after.Phase == atoll.ClaimFailed && before.Phase != after.Phase && !cl.mayFail(after, c.now()):
		return Violated(ClaimedStay, "%v failed, with no loss under onLoss Fail and no bindTimeout that ran out", cl)
	}
	return c.checkLosses(cl, next)
}

// mayFail reports whether a Claim has a cause to end as Failed.
func (cl *claim) mayFail(next *atoll.ClaimStatus, now time.Time) bool {
	if cl.Spec.OnLoss == atoll.OnLossFail && next.LostReplicas > 0 {
		return true
	}
	timeout := cl.Spec.BindTimeout
	return timeout != nil && cmp.Or(cl.Status.Phase, atoll.ClaimPending) == atoll.ClaimPending && now.Sub(cl.CreationTimestamp.Time) >= timeout.Duration
}

func (cl *claim) expired(now time.Time) bool {
	return cl.Status.ExpiresAt != nil && !now.Before(cl.Status.ExpiresAt.Time)
}
