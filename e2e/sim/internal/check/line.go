package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/cluster"
)

// BindAheadOfOthers is reached when a replica is bound while a Claim behind its holder is known to wait on another member.
const BindAheadOfOthers = "a bind ahead of a Claim on another member"

// before reports whether a Claim is ahead of another in line: by priority, then its turn, then age, then UID.
func (cl *claim) before(other *claim) bool { return compareInLine(cl, other) < 0 }

func compareInLine(a, b *claim) int {
	return cmp.Or(cmp.Compare(b.Spec.Priority, a.Spec.Priority), a.turn-b.turn, a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID))
}

// reason returns the reason of a Claim's Ready condition.
func (cl *claim) reason() string {
	if ready := meta.FindStatusCondition(cl.Status.Conditions, atoll.ConditionReady); ready != nil {
		return ready.Reason
	}
	return ""
}

// barred reports whether a Claim's status says that it will not be served as things are. Such a Claim blocks nobody.
func (cl *claim) barred() bool {
	return slices.Contains([]string{atoll.ReasonUnsatisfiable, atoll.ReasonNoEligibleMember, atoll.ReasonPoolNotFound}, cl.reason()) || cl.capped()
}

// hopeless reports whether a Claim is too large for its Pool or, if it cannot leave a share, whether that is too small
// or is closing, or its member is drained by force. The Claim is then barred, though after a loss its reason names the loss instead.
func (cl *claim) hopeless(s *share, limit int) bool {
	return cl.size() > limit || cl.member != "" && s.Spec.Evict ||
		(cl.member != "" || cl.Spec.Together) && (cl.size() > int(s.Spec.LimitFor(cl.Spec.Together)) || s.Spec.Closing)
}

// noteWait keeps the time since which a Claim's status has said that it waits for all that it now lacks. A together
// Claim waits on one member, so for it that time begins anew with each move, and it waits nowhere while it is paused for one.
func (cl *claim) noteWait(needed int, before []atoll.Route, now time.Time) {
	routes := cl.Status.Source.Routes
	paused := slices.ContainsFunc(routes, func(r atoll.Route) bool { return r.Paused })
	moved := !slices.EqualFunc(before, routes, func(a, b atoll.Route) bool { return a.Member == b.Member })
	switch {
	case !cl.short.open || cl.barred() || cl.Status.ObservedGeneration != cl.Generation || cl.Spec.Together && paused:
		cl.waitingSince = time.Time{}
	case cl.waitingSince.IsZero() || cl.need() > needed || cl.Spec.Together && moved:
		cl.waitingSince = now
	}
}

// checkBind checks a record that has become Held in a share. One that its holder takes back keeps its place in line.
func (c *Checker) checkBind(s *share, r *replica, holder *claim, takenBack bool) error {
	if err := cmp.Or(c.onBind(r, holder), c.checkNodesOfBind(s, r, takenBack)); err != nil {
		return err
	}
	if !r.jobAt.IsZero() && !c.unheard(r.jobAt) && slices.ContainsFunc(s.member.Pods(), func(pod *corev1.Pod) bool { return r.owns(pod) && atWork(pod) }) {
		return Violated(OneHolder, "%v went to %v, though it is busy", r.id, holder)
	}
	obj := c.asScheduled(apiserver.Get[*atoll.Pool](c.Hub, s.Spec.Pool.Namespace, s.Spec.Pool.Name))
	if obj == nil || obj.UID != s.Spec.Pool.UID || c.shardOf(s) == nil {
		return nil // An orphan belongs to no Pool.
	}
	if obj.Status.ActiveSchedule != "" {
		c.Reached(ScheduledBind)
	}
	if err := c.checkLimit(obj, r); err != nil || takenBack {
		return err
	}
	return c.checkOrder(obj, s, r, holder)
}

// checkOrder checks that what a bind leaves of a Pool still covers the Claims ahead of its holder that are known to wait
// and could have used the replica. Nothing is known to all while a fault is in force.
func (c *Checker) checkOrder(obj *atoll.Pool, from *share, r *replica, holder *claim) error {
	if !c.fair() || c.unheard(c.rearranged) || obj.DeletionTimestamp != nil {
		return nil
	}
	shares := c.sharesOf(obj)
	supply := c.limitInForce(obj) - held(shares...)
	_, short := c.claimsOf(obj)
	for _, cl := range short {
		if cl == holder || cl.waitingSince.IsZero() || c.unheard(cl.waitingSince) || !c.couldUse(cl, obj, from) {
			continue
		}
		if holder.before(cl) {
			if !c.waitsOn(cl, from) {
				c.Reached(BindAheadOfOthers)
			}
			continue
		}
		if need := c.unbound(cl, shares); need > 0 {
			if supply -= need; supply < 0 {
				return Violated(FirstInLine, "%v went to %v, though %v is ahead of it, waits for %d and could use it", r.id, holder, cl, need)
			}
		}
	}
	return nil
}

// unbound returns how many of the replicas that a Claim's status lacks the Ledgers have not bound to it yet.
func (c *Checker) unbound(cl *claim, shares []*share) int {
	need := cl.size()
	for _, s := range shares {
		for _, r := range records(s) {
			if r.Holder == nil || c.holders[r.Holder.UID] != cl {
				continue
			}
			name := c.serials[serialID{s.UID, r.Serial}].replica.id.name
			if r.State == work.Held || r.State == work.Completed && !slices.Contains(cl.Status.Completed, name) {
				need--
			}
		}
	}
	if cl.Spec.OnLoss == atoll.OnLossFail && !cl.robbed.IsZero() {
		return 0 // The Claim is about to fail.
	}
	return min(need, cl.need())
}

// couldUse reports whether a short Claim could have a replica that is free in a share, there or by a move.
func (c *Checker) couldUse(cl *claim, obj *atoll.Pool, from *share) bool {
	// Only a together Claim's reason tells whether it fits on a member, and after a loss that names the loss instead.
	hidden := cl.Status.LastLoss != nil && cl.reason() == cl.Status.LastLoss.Reason
	if cl.barred() || cl.size() > limitOf(&obj.Spec) || cl.Spec.Together && hidden && !c.Roomy {
		return false
	}
	shares := c.sharesOf(obj)
	open := slices.DeleteFunc(c.openMembers(obj, ""), func(name string) bool {
		i := slices.IndexFunc(shares, func(s *share) bool { return s.member.Name == name })
		return i < 0 || shares[i].Spec.Closing || !c.reporting(name) || c.shardOf(shares[i]).Status.Obstacle != nil
	})
	reach := c.reach(cl, obj, shares, open)
	if cl.member == "" && !cl.Spec.Together {
		return slices.Contains(reach, from.member.Name)
	}
	// The Claim is served where it waits.
	i := slices.IndexFunc(shares, func(s *share) bool { return slices.Contains(reach, s.member.Name) && c.waitsOn(cl, s) })
	if i < 0 || hidden && cl.hopeless(shares[i], limitOf(&obj.Spec)) {
		return false
	}
	return shares[i].UID == from.UID || c.canMove(obj, from, shares[i])
}

// canMove reports whether a replica that is held in one share could go to another, on an open member, if it were idle.
func (c *Checker) canMove(obj *atoll.Pool, from, to *share) bool {
	return c.Roomy && !obj.Spec.Failover.Disabled && hasAmpleNode(to.member) && !c.hidesAdmission(to.member) &&
		!slices.ContainsFunc(obj.Spec.Placement.Preferences, func(p atoll.Preference) bool {
			return int(p.MinReplicas) >= held(from) && selects(p.Selector, from.Spec.MemberLabels)
		})
}

// hidesAdmission reports whether a member's quota may have kept its agent from learning that pods can use its tainted nodes.
func (c *Checker) hidesAdmission(m *cluster.Cluster) bool {
	const longestDryRunDelay = 30 * time.Second
	return m.Sandboxed && c.unheard(m.OverQuotaAt.Add(longestDryRunDelay))
}

// hasAmpleNode reports whether a member of a Roomy fleet can use one of the nodes that make it so, and not only small ones.
func hasAmpleNode(m *cluster.Cluster) bool {
	const ample = 100_000
	return slices.ContainsFunc(slices.Collect(maps.Values(m.Free())), func(millicores int64) bool { return millicores >= ample })
}

// mayYield reports whether a Claim may have to give up what it holds: it is short, and so is one ahead of it.
func (c *Checker) mayYield(cl *claim) bool {
	short := func(cl *claim) bool { return c.believed(cl.short) || c.unheard(cl.robbed) }
	for _, other := range c.claims {
		if other.pool() == cl.pool() && (other.before(cl) || c.mayHavePassed(other, cl)) && short(other) {
			return short(cl)
		}
	}
	return false
}

// blamesDeadlock reports whether a message says that two Claims blocked each other.
func blamesDeadlock(message string) bool { return strings.Contains(message, "blocked each other") }

// checkDeadlock checks, at rest, that the first in line does not wait for replicas that only later waiting Claims can give
// it. Those may keep theirs while it would stay short all the same, since it then waits for a Claim that is whole.
func (c *Checker) checkDeadlock(obj *atoll.Pool, first *claim, later []*claim, shares []*share, reach []string) error {
	limit, kept := limitOf(&obj.Spec), 0
	free := limit - held(shares...)
	if pinned(obj) {
		free = min(free, 0)
	}
	for _, cl := range later {
		for _, r := range cl.Status.Replicas {
			i := slices.IndexFunc(shares, func(s *share) bool { return s.has(cl.id(r)) })
			if i >= 0 && !cl.barred() && !cl.hopeless(shares[i], limit) && c.couldUse(first, obj, shares[i]) && (!pinned(obj) || slices.Contains(reach, r.Member)) {
				kept++
			}
		}
	}
	if wanted := first.size(); wanted > limit-kept && first.need() <= free+kept {
		return Violated(FirstInLine, "%v can never have its %d replicas, since Claims that wait behind it keep %d of %d", first, wanted, kept, limit)
	}
	return nil
}
