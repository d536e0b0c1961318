package check

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/cluster"
)

// SettledAlone checks what a member owes once its faults have stopped, whether or not it can reach the hub: every share
// is whole, and every Claim made on it is served as far as its share allows.
func (c *Checker) SettledAlone(m *cluster.Cluster) error {
	shares := c.shares(m)
	for _, s := range shares {
		if !admits(m, s.Namespace) || s.broken || !c.Roomy {
			continue
		}
		// Without the hub, a replica that is bound to a hub Claim may not be labelled yet, so go by the Ledger.
		want := held(s)
		if !s.Spec.Closing {
			want = max(want, int(s.Spec.Replicas))
		}
		if s.ready < want {
			return Violated(StandAlone, "%s: Share %s has %d Ready replicas of %d", m.Name, s.Name, s.ready, want)
		}
	}
	for _, obj := range apiserver.List[*atoll.Claim](m.Server) {
		if err := errors.Join(c.checkClaimStatus(c.claims[obj.UID], ""), c.checkServed(c.claims[obj.UID], shares)); err != nil {
			return err
		}
	}
	return nil
}

// checkServed checks that a Claim made on a member does not wait while its share has an idle replica for it.
func (c *Checker) checkServed(cl *claim, shares []*share) error {
	i := slices.IndexFunc(shares, func(s *share) bool { return s.UID == cl.Status.Source.UID })
	if i < 0 || !cl.short.open {
		return nil
	}
	s := shares[i]
	idle := slices.DeleteFunc(records(s), func(r work.Replica) bool { return r.State != work.Idle || !r.Proven || r.Since != 0 })
	if min(len(idle), allowanceOf(s)-held(s)) < cl.least() || s.Spec.Evict || s.Spec.Limit < cl.Spec.GetReplicas() || cl.Spec.Together && cl.barred() && !c.Roomy ||
		!selects(cl.Spec.MemberSelector, s.Spec.MemberLabels) || c.reserved(s, cl) {
		return nil
	}
	// While the member hears the hub, what is idle may be kept for a Claim that is ahead on another member.
	for _, other := range c.claims {
		if c.hubDownSince.IsZero() && other.pool() == cl.pool() && other.short.open && !other.barred() && other.before(cl) {
			return nil
		}
	}
	return Violated(StandAlone, "%v waits, though Share %s has an idle replica", cl, s.Name)
}

func records(s *share) (all []work.Replica) {
	for _, page := range apiserver.List[*work.Ledger](s.member.Server) {
		if page.OwnerReferences[0].UID == s.UID {
			all = append(all, page.Spec.Replicas...)
		}
	}
	return all
}

// shardOf returns the PoolShard that a share copies, or nil for an orphan.
func (c *Checker) shardOf(s *share) *work.PoolShard {
	if shard := apiserver.Get[*work.PoolShard](c.Hub, s.member.Name, s.Spec.Shard.Name); shard != nil && shard.UID == s.Spec.Shard.UID {
		return shard
	}
	return nil
}

// checkShare checks that nothing of a share has leaked, on a member that reaches the hub.
func (c *Checker) checkShare(s *share) error {
	m, shard := s.member, c.shardOf(s)
	if shard == nil {
		obj := apiserver.Get[*atoll.Member](c.Hub, "", m.Name)
		listed := obj == nil || slices.ContainsFunc(obj.Status.Orphans, func(o atoll.Orphan) bool { return o.UID == s.Spec.Shard.UID })
		if !listed {
			return Violated(NothingLeaks, "%s: Share %s has no PoolShard, and is not listed as an orphan", m.Name, s.Name)
		}
	}
	holders := 0
	for _, r := range records(s) {
		if r.Holder == nil {
			continue
		}
		holders++
		if !r.Busy() && (shard != nil || !r.Holder.Routed) && !c.holderLives(s, r.Holder) {
			return Violated(NothingLeaks, "%s: replica %d of %s is %s for %s, which has ended", m.Name, r.Serial, s.Name, r.State, r.Holder.Name)
		}
	}
	if s.Spec.Closing && holders == 0 {
		return Violated(NothingLeaks, "%s: Share %s is closing, holds nothing, and stays", m.Name, s.Name)
	}
	if limit := max(s.claimed, holders, int(s.Spec.Replicas+s.Spec.Budget.Surge)); s.replicas > limit {
		return Violated(NothingLeaks, "%s: Share %s has %d replicas, and should have at most %d", m.Name, s.Name, s.replicas, limit)
	}
	for _, g := range s.groups {
		if err := errors.Join(c.checkGroup(s, g, shard != nil), c.checkBusy(m, g), c.checkInstances(s, g)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Checker) holderLives(s *share, h *work.Holder) bool {
	uid := h.UID
	if h.Routed {
		route := apiserver.Get[*work.ClaimRoute](c.Hub, s.member.Name, h.Name)
		if route == nil || route.UID != h.UID {
			return false
		}
		uid = route.Spec.Claim.UID
	}
	cl := c.claims[uid]
	return cl != nil && !cl.gone && !cl.Status.Phase.Final()
}

func (c *Checker) checkGroup(s *share, g *group, known bool) error {
	r := c.replicas[g.id]
	var holder types.UID
	if r.shown {
		holder = r.user.UID
	} else if cl := c.bereaved(s, r); cl != nil {
		holder = cl.UID
	}
	for _, pod := range g.pods {
		labelled := types.UID(pod.Labels[atoll.LabelClaimUID])
		collected := pod == c.succeeded[pod.UID] && pod != apiserver.Get[*corev1.Pod](s.member.Server, pod.Namespace, pod.Name)
		if labelled != holder && !collected && !g.completed && (known || r.shown) {
			return Violated(NothingLeaks, "%s: pod %s is labelled for Claim %q, and is shown by %q", s.member.Name, pod.Name, labelled, holder)
		}
		if name := pod.Spec.Subdomain; name != "" && !g.completed && apiserver.Get[*corev1.Service](s.member.Server, pod.Namespace, name) == nil {
			return Violated(NoLostWakeUp, "%s: replica %s has no Service", s.member.Name, name)
		}
	}
	return nil
}

// bereaved returns the together Claim that holds a replica and waits to be shown it, since another of its bind was lost.
func (c *Checker) bereaved(s *share, r *replica) *claim {
	for _, record := range records(s) {
		if record.State != work.Held || record.Busy() || c.serials[serialID{s.UID, record.Serial}].replica != r {
			continue
		}
		if cl := c.holders[record.Holder.UID]; cl.Spec.Together && cl.short.open && !cl.barred() && !cl.robbed.IsZero() {
			return cl
		}
	}
	return nil
}

func (c *Checker) checkServices(m *cluster.Cluster, shares []*share) error {
	for _, service := range apiserver.List[*corev1.Service](m.Server) {
		if !slices.ContainsFunc(shares, func(s *share) bool {
			return slices.ContainsFunc(s.groups, func(g *group) bool { return g.id.name == service.Name }) ||
				slices.ContainsFunc(records(s), func(r work.Replica) bool {
					return r.State == work.Completed && c.serials[serialID{s.UID, r.Serial}].replica.id.name == service.Name
				})
		}) {
			return Violated(NothingLeaks, "%s: Service %s has no replica", m.Name, service.Name)
		}
	}
	return nil
}

// checkClaimStatus checks that a Claim's status is current, and that what it shows exists.
func (c *Checker) checkClaimStatus(cl *claim, silent string) error {
	s := &cl.Status
	switch short := s.BoundReplicas+s.CompletedReplicas < cl.Spec.GetReplicas(); {
	case s.Phase.Final():
		return nil
	case s.ObservedGeneration != cl.Generation:
		return Violated(NoLostWakeUp, "%v has no status for its last change", cl)
	case cl.expired(c.now()):
		return Violated(NoLostWakeUp, "%v has not expired", cl)
	case short && s.Phase == atoll.ClaimBound:
		return Violated(StatusIsTrue, "%v is Bound, and short", cl)
	case s.BoundReplicas > cl.Spec.GetReplicas() && silent == "":
		return Violated(NothingLeaks, "%v holds more than it asks for", cl)
	}
	for _, r := range s.Replicas {
		if r.Member == silent {
			if s.Phase == atoll.ClaimBound {
				return Violated(StatusIsTrue, "%v is Bound on a silent member", cl)
			}
			continue
		}
		m := c.cluster(r.Member)
		collected := c.collected(m)
		for _, shown := range r.Pods {
			pod := apiserver.Get[*corev1.Pod](m.Server, cl.GetPoolNamespace(), shown.Name)
			for _, finished := range collected {
				if finished.Name == shown.Name {
					pod = finished
				}
			}
			if pod == nil || pod.Status.PodIP != shown.IP || !m.Serving(pod) && pod.Status.Phase != corev1.PodSucceeded {
				return Violated(StatusIsTrue, "%v shows pod %s, which is not serving at that address", cl, shown.Name)
			}
		}
	}
	return nil
}
