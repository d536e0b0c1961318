package check

import (
	"slices"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
)

// claimsOf returns a Pool's Claims that have not ended, and of those the ones that are short, in line.
func (c *Checker) claimsOf(obj *atoll.Pool) (live, short []*claim) {
	for _, cl := range c.claims {
		if !cl.gone && !cl.Status.Phase.Final() && cl.pool() == (poolID{obj.Namespace, obj.Name}) {
			live = append(live, cl)
		}
	}
	slices.SortFunc(live, compareInLine)
	return live, slices.DeleteFunc(slices.Clone(live), func(cl *claim) bool { return cl.need() <= 0 })
}

// size returns how many replicas a Claim is to hold. Those that have completed take no room in its Pool.
func (cl *claim) size() int { return int(cl.Spec.GetReplicas() - cl.Status.CompletedReplicas) }

func (cl *claim) need() int { return cl.size() - int(cl.Status.BoundReplicas) }

// least returns the fewest replicas that a short Claim can be given at once.
func (cl *claim) least() int {
	if cl.Spec.Together {
		return cl.need()
	}
	return 1
}

// checkWaiting checks that no Claim waits for what it could have within the Pool's limit, once those ahead of it have theirs.
func (c *Checker) checkWaiting(obj *atoll.Pool, shares []*share, open []string, blame Promise) error {
	live, short := c.claimsOf(obj)
	limit := limitOf(&obj.Spec)
	// A Pool whose Claims hold more than it may have would not replace an evicted replica, so nothing may be evicted.
	replaces := int(obj.Status.ClaimedReplicas) <= limit
	free, first := limit-max(held(shares...), int(obj.Status.ClaimedReplicas)), true
	if err := c.checkFair(obj, shares, short); err != nil {
		return err
	}
	for i, cl := range short {
		if cl.capped() {
			if err := c.checkCapped(obj, cl, live); err != nil {
				return err
			}
		}
		if cl.size() > limit || cl.capped() {
			continue
		}
		reach := c.reach(cl, obj, shares, open)
		for _, s := range shares {
			switch {
			case !slices.Contains(reach, s.member.Name) || c.reserved(s, cl):
			case min(s.idle, free) >= cl.least():
				return Violated(blame, "%v waits, though %s has %d idle replicas", cl, s.member.Name, s.idle)
			case first && replaces && min(s.idle, free)+evictable(cl, live, s) >= cl.need():
				return Violated(blame, "%v waits, though it could preempt on %s", cl, s.member.Name)
			}
		}
		if first && len(reach) > 0 {
			if min(c.movable(obj, shares, open), free) >= cl.need() {
				return Violated(blame, "%v waits, though idle replicas could move to %s", cl, reach[0])
			}
			if err := c.checkDeadlock(obj, cl, short[i+1:], shares, reach); err != nil {
				return err
			}
		}
		if !cl.barred() {
			free, first = free-cl.need(), false
		}
	}
	return nil
}

// waitsOn reports whether a Claim has asked a share for more than it has given.
func (c *Checker) waitsOn(cl *claim, s *share) bool {
	if cl.member != "" {
		return cl.short.open && cl.Status.Source.UID == s.UID
	}
	return slices.ContainsFunc(apiserver.List[*work.ClaimRoute](c.Hub), func(r *work.ClaimRoute) bool {
		return r.Spec.Claim.UID == cl.UID && r.Spec.Shard == s.Spec.Shard.UID && int(r.Spec.Replicas) > len(r.Status.Replicas)+len(r.Status.Completed)
	})
}

// reserved reports whether a share keeps its idle replicas from a Claim, for a together Claim that is ahead of it,
// waits there, and could be whole there once it has more.
func (c *Checker) reserved(s *share, from *claim) bool {
	for _, cl := range c.claims {
		if cl.Spec.Together && cl.short.open && c.waitsOn(cl, s) && cl.before(from) && !cl.barred() &&
			cl.size() <= int(s.Spec.Limit) && selects(cl.Spec.MemberSelector, s.Spec.MemberLabels) {
			return true
		}
	}
	return false
}

// reach returns the open members that could serve a Claim.
func (c *Checker) reach(cl *claim, obj *atoll.Pool, shares []*share, open []string) []string {
	return slices.DeleteFunc(slices.Clone(open), func(name string) bool {
		switch {
		case !selects(cl.Spec.MemberSelector, apiserver.Get[*atoll.Member](c.Hub, "", name).Labels):
			return true
		case cl.member == "":
			held := len(cl.Status.Replicas) > 0
			return held && cl.Status.Source.UID != obj.UID || cl.Spec.Together && held && cl.Status.Replicas[0].Member != name
		default:
			// A Claim made on a member stays with the share that it has replicas of.
			return cl.member != name || len(cl.Status.Replicas) > 0 &&
				!slices.ContainsFunc(shares, func(s *share) bool { return s.UID == cl.Status.Source.UID })
		}
	})
}

// evictable counts the replicas of a share that a Claim may take from others.
func evictable(by *claim, live []*claim, s *share) (n int) {
	for _, cl := range live {
		if by.Spec.PreemptionPolicy != atoll.PreemptLowerPriority || cl.Spec.Priority >= by.Spec.Priority || s.claimed > int(s.Spec.Replicas) {
			continue
		}
		for _, r := range cl.Status.Replicas {
			if s.has(cl.id(r)) {
				n++
			}
		}
	}
	return n
}

// pinned reports whether a Pool's rules tie some of its idle replicas to their member.
func pinned(obj *atoll.Pool) bool {
	return obj.Spec.Failover.Disabled || slices.ContainsFunc(obj.Spec.Placement.Preferences, func(p atoll.Preference) bool { return p.MinReplicas > 0 })
}

// movable counts the idle replicas that nothing ties to their member.
func (c *Checker) movable(obj *atoll.Pool, shares []*share, open []string) (n int) {
	if pinned(obj) {
		return 0
	}
	for _, s := range shares {
		if slices.Contains(open, s.member.Name) {
			n += s.idle
		}
	}
	return n
}
