package check

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
)

// Settled checks that a fleet has reached what its users asked for, and says so.
// Silent names a member that stays cut off, if any does.
func (c *Checker) Settled(silent string) error {
	var shares []*share
	for _, m := range c.Members {
		if m.Name == silent {
			continue
		}
		own := c.shares(m)
		for _, s := range own {
			if err := c.checkShare(s); err != nil {
				return err
			}
		}
		if err := c.SettledAlone(m); err != nil {
			return err
		}
		if err := c.checkServices(m, own); err != nil && c.Roomy {
			return err
		}
		if err := c.checkParts(m, own); err != nil {
			return err
		}
		shares = append(shares, own...)
	}
	if err := c.checkHubObjects(shares, silent); err != nil {
		return err
	}
	for _, obj := range apiserver.List[*atoll.Pool](c.Hub) {
		own := slices.DeleteFunc(slices.Clone(shares), func(s *share) bool { return s.Spec.Pool.UID != obj.UID || c.shardOf(s) == nil })
		if err := c.checkPool(obj, own, silent); err != nil {
			return err
		}
	}
	return nil
}

func (c *Checker) checkHubObjects(shares []*share, silent string) error {
	holding := func(test func(*share) bool) bool {
		return slices.ContainsFunc(shares, func(s *share) bool { return test(s) && len(records(s)) > 0 })
	}
	for _, obj := range apiserver.List[*atoll.Claim](c.Hub) {
		if err := c.checkClaimStatus(c.claims[obj.UID], silent); err != nil {
			return err
		}
	}
	for _, route := range apiserver.List[*work.ClaimRoute](c.Hub) {
		if cl := c.claims[route.Spec.Claim.UID]; cl.gone || !slices.ContainsFunc(cl.Status.Source.Routes, func(r atoll.Route) bool {
			return r.Member == route.Namespace && r.Since == route.Spec.Since
		}) || cl.Status.Phase.Final() {
			return Violated(NothingLeaks, "ClaimRoute %s/%s is not in force, and stays", route.Namespace, route.Name)
		}
	}
	for _, shard := range apiserver.List[*work.PoolShard](c.Hub) {
		pool := apiserver.Get[*atoll.Pool](c.Hub, shard.Spec.Pool.Namespace, shard.Spec.Pool.Name)
		unwanted := shard.DeletionTimestamp != nil || pool == nil || pool.UID != shard.Spec.Pool.UID
		if unwanted && shard.Namespace != silent &&
			!holding(func(s *share) bool { return s.Spec.Shard.UID == cmp.Or(shard.Spec.Removes, shard.UID) }) {
			return Violated(NothingLeaks, "PoolShard %s/%s is not wanted, holds nothing, and stays", shard.Namespace, shard.Name)
		}
	}
	for _, obj := range apiserver.List[*atoll.Pool](c.Hub) {
		if obj.DeletionTimestamp != nil && silent == "" && !holding(func(s *share) bool { return s.Spec.Pool.UID == obj.UID }) {
			return Violated(NothingLeaks, "Pool %s is deleted, holds nothing, and stays", obj.Name)
		}
	}
	for _, obj := range apiserver.List[*atoll.Member](c.Hub) {
		if obj.DeletionTimestamp != nil && !holding(func(s *share) bool { return s.member.Name == obj.Name }) {
			return Violated(NothingLeaks, "Member %s is deleted, holds nothing, and stays", obj.Name)
		}
		if meta.IsStatusConditionTrue(obj.Status.Conditions, atoll.ConditionConnected) == (obj.Name == silent) {
			return Violated(StatusIsTrue, "Member %s has the wrong Connected condition", obj.Name)
		}
	}
	return nil
}

func (c *Checker) checkPool(obj *atoll.Pool, shares []*share, silent string) error {
	var sum share
	for _, s := range shares {
		sum.replicas, sum.ready, sum.claimed = sum.replicas+s.replicas, sum.ready+s.ready, sum.claimed+s.claimed
		sum.idle, sum.outdated, sum.broken = sum.idle+s.idle, sum.outdated+s.outdated, sum.broken || s.broken
	}
	kept := 0 // The Claims on a silent member count until they are given up.
	for _, m := range obj.Status.Members {
		if m.Name == silent {
			kept = int(m.Claimed)
		}
	}
	s, name := &obj.Status, "Pool "+obj.Name
	switch {
	case obj.DeletionTimestamp != nil && sum.idle > 0:
		return Violated(NothingLeaks, "%s is deleted, and keeps idle replicas", name)
	case obj.DeletionTimestamp != nil:
		return nil
	case s.ObservedGeneration != obj.Generation:
		return Violated(NoLostWakeUp, "%s has no status for its last change", name)
	case int(s.ReadyReplicas) != sum.ready || int(s.ClaimedReplicas) != sum.claimed+kept || int(s.AvailableReplicas) != sum.idle:
		return Violated(StatusIsTrue, "%s says %d Ready, %d claimed and %d available, and has %d, %d and %d",
			name, s.ReadyReplicas, s.ClaimedReplicas, s.AvailableReplicas, sum.ready, sum.claimed, sum.idle)
	case meta.IsStatusConditionTrue(s.Conditions, atoll.ConditionReady) && s.ReadyReplicas < s.DesiredReplicas:
		return Violated(StatusIsTrue, "%s says that it is Ready with %d of %d", name, s.ReadyReplicas, s.DesiredReplicas)
	case sum.broken || meta.IsStatusConditionTrue(s.Conditions, atoll.ConditionStalled) || silent != "" && obj.Spec.Failover.Disabled:
		return nil
	}

	blame := NoLostWakeUp
	if silent != "" {
		blame = FaultsStaySmall
	}
	open := c.openMembers(obj, silent)
	desired, least := int(s.DesiredReplicas), int(obj.Spec.GetReplicas())
	if b := obj.Spec.Buffer; b != nil {
		least = max(least, min(sum.claimed+int(b.Min), int(*obj.Spec.MaxReplicas)))
	}
	switch {
	case desired < least || desired > max(sum.claimed+kept, int(ptr.Deref(obj.Spec.MaxReplicas, obj.Spec.GetReplicas()))):
		return Violated(StatusIsTrue, "%s desires %d replicas with %d claimed", name, desired, sum.claimed)
	case len(open) == 0:
		return nil
	case !c.Roomy:
		if name := c.withRoom(open); name != "" && obj.Spec.Template != nil && !obj.Spec.Failover.Disabled && sum.ready+kept < desired {
			return Violated(blame, "Pool %s has %d of %d replicas Ready, though one more fits on %s", obj.Name, sum.ready, desired, name)
		}
		return nil
	case sum.ready+kept < desired || s.UnplacedReplicas > 0:
		return Violated(blame, "%s has %d of %d replicas Ready and %d unplaced, though %s has room",
			name, sum.ready, desired, s.UnplacedReplicas, open[0])
	case sum.replicas > max(desired, sum.claimed):
		return Violated(NothingLeaks, "%s has %d replicas, and desires %d", name, sum.replicas, desired)
	case sum.outdated > 0 && !obj.Spec.Rollout.Paused:
		return Violated(blame, "%s still has %d outdated idle replicas", name, sum.outdated)
	}
	for _, s := range shares {
		m := apiserver.Get[*atoll.Member](c.Hub, "", s.member.Name)
		if s.idle > 0 && m != nil && (m.Spec.Drain == atoll.DrainIdle || !selects(obj.Spec.Placement.MemberSelector, m.Labels)) {
			return Violated(blame, "%s keeps idle replicas on %s, which it should leave", name, m.Name)
		}
	}
	return c.checkWaiting(obj, shares, open, blame)
}

// withRoom returns one of the members on which another pod fits, if no member is elastic and so is waited for.
func (c *Checker) withRoom(members []string) string {
	if slices.ContainsFunc(apiserver.List[*atoll.Member](c.Hub), func(m *atoll.Member) bool { return m.Spec.Elastic }) {
		return ""
	}
	for _, m := range c.Members {
		for _, free := range m.Free() {
			if free > 0 && slices.Contains(members, m.Name) {
				return m.Name
			}
		}
	}
	return ""
}

// openMembers returns the members that may take any number of a Pool's replicas, and any of its hub Claims.
func (c *Checker) openMembers(obj *atoll.Pool, silent string) (open []string) {
	for _, m := range c.Members {
		member := apiserver.Get[*atoll.Member](c.Hub, "", m.Name)
		if member == nil || member.DeletionTimestamp != nil || m.Name == silent || !admits(m, obj.Namespace) ||
			member.Spec.Cordon || cmp.Or(member.Spec.Drain, atoll.DrainNone) != atoll.DrainNone ||
			!selects(obj.Spec.Placement.MemberSelector, member.Labels) {
			continue
		}
		if !slices.ContainsFunc(obj.Spec.Placement.Preferences, func(p atoll.Preference) bool {
			return selects(p.Selector, member.Labels) && (p.MaxReplicas != nil || p.GetWeight() == 0)
		}) {
			open = append(open, m.Name)
		}
	}
	return open
}
