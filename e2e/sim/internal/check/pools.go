package check

import (
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/cluster"
)

// pool is the history of the Pools of one name.
type pool struct {
	spec         atoll.PoolSpec
	everSelected map[string]bool
	// hurt and preemptors are since the fleet was steady: whether any replica was harmed, and the highest priority of a
	// Claim that may preempt. Priorities in the simulation are not negative.
	hurt       bool
	preemptors int32
	// steady is set from when the fleet has converged until a fault or a change of demand disturbs the Pool.
	steady *steady
}

// steady is how many replicas of a Pool must stay Ready through moves, drains and rollouts.
type steady struct {
	uid         types.UID
	ready, idle int
	// unavailable is what rollouts allow.
	unavailable int
}

func (c *Checker) onPool(obj *atoll.Pool, change apiserver.Change) {
	p := entry(c.pools, poolID{obj.Namespace, obj.Name})
	was, is := &p.spec, &obj.Spec
	switch {
	case p.steady == nil:
	case change.Removed || obj.DeletionTimestamp != nil || is.GetReplicas() != was.GetReplicas() ||
		!ptr.Equal(is.MaxReplicas, was.MaxReplicas):
		p.steady = nil
	case !equality.Semantic.DeepEqual(was, is):
		if rollsOut(was, is) || p.steady.unavailable > 0 {
			p.steady.allow(is)
		}
	}
	p.spec = obj.Spec
	if p.everSelected == nil {
		p.everSelected = map[string]bool{}
	}
	for _, m := range apiserver.List[*atoll.Member](c.Hub) {
		p.everSelected[m.Name] = p.everSelected[m.Name] || selects(is.Placement.MemberSelector, m)
	}
	c.excuseDepartures()
}

// excuseDepartures lets a Member that is deleted take a Pool's idle replicas with it if they have nowhere to go.
func (c *Checker) excuseDepartures() {
	if !slices.ContainsFunc(c.Members, func(m *cluster.Cluster) bool { return entry(c.members, m.Name).deleted }) {
		return
	}
	for _, obj := range apiserver.List[*atoll.Pool](c.Hub) {
		if len(c.openMembers(obj, "")) == 0 {
			c.pools[poolID{obj.Namespace, obj.Name}].steady = nil
		}
	}
}

func rollsOut(was, is *atoll.PoolSpec) bool {
	return !equality.Semantic.DeepEqual(was.Template, is.Template) || !equality.Semantic.DeepEqual(was.Roles, is.Roles) ||
		!equality.Semantic.DeepEqual(was.Overrides, is.Overrides) || was.Rollout.Paused != is.Rollout.Paused
}

func (s *steady) allow(spec *atoll.PoolSpec) {
	limit := spec.Rollout.GetMaxUnavailable()
	n, _ := intstr.GetScaledValueFromIntOrPercent(&limit, s.idle, false)
	if surge := spec.Rollout.GetMaxSurge(); surge.IntValue() == 0 && surge.Type == intstr.Int {
		n = max(n, 1) // Or the rollout could not move.
	}
	s.unavailable = max(s.unavailable, n)
}

// Disturb records a fault that may cost any Pool its Ready replicas.
func (c *Checker) Disturb() {
	for _, p := range c.pools {
		p.steady = nil
	}
}

// Steady records that the fleet has converged. Earlier faults then no longer excuse a loss.
func (c *Checker) Steady() {
	for name, m := range c.members {
		obj := apiserver.Get[*atoll.Member](c.Hub, "", name)
		m.silence, m.evicted = 0, obj != nil && obj.Spec.Drain == atoll.DrainForce
		m.deleted = obj != nil && obj.DeletionTimestamp != nil
	}
	for _, p := range c.pools {
		p.preemptors = math.MinInt32
	}
	for _, cl := range c.claims {
		if cl.mayRelease = 0; !cl.gone && !cl.Status.Phase.Final() && cl.Spec.PreemptionPolicy == atoll.PreemptLowerPriority {
			p := c.pools[cl.pool()]
			p.preemptors = max(p.preemptors, cl.Spec.Priority)
		}
	}
	for _, obj := range apiserver.List[*atoll.Pool](c.Hub) {
		if obj.DeletionTimestamp != nil {
			continue
		}
		s := &obj.Status
		p := c.pools[poolID{obj.Namespace, obj.Name}]
		// What a buffer keeps for a Claim that waits is no longer wanted once that Claim's member leaves.
		wanted := max(obj.Spec.GetReplicas(), s.DesiredReplicas-s.WaitingReplicas)
		p.steady = &steady{
			uid: obj.UID, ready: int(min(s.ReadyReplicas, wanted)), idle: int(s.DesiredReplicas - s.ClaimedReplicas),
		}
		if s.UpdatedReplicas < s.Replicas {
			p.steady.allow(&obj.Spec)
		}
	}
}

// departurePatience is how long a deleted Member's idle replicas wait for their replacements.
const departurePatience = 5 * time.Minute

// checkFloor checks, after Atoll has deleted a pod, that its Pool still has the Ready replicas that it must.
func (c *Checker) checkFloor(id poolID, deleted *corev1.Pod) error {
	p := c.pools[id]
	if p == nil || p.steady == nil {
		return nil
	}
	ready := 0
	for _, m := range c.Members {
		obj := apiserver.Get[*atoll.Member](c.Hub, "", m.Name)
		overstayed := obj != nil && obj.DeletionTimestamp != nil && c.now().Sub(obj.DeletionTimestamp.Time) >= departurePatience
		if overstayed || c.wasSilent(m.Name, p.spec.Failover.GetMemberGracePeriod()) {
			p.steady = nil
			return nil
		}
		for _, s := range c.shares(m) {
			if s.Spec.Pool.UID == p.steady.uid {
				ready += s.ready
			}
		}
	}
	if floor := p.steady.ready - p.steady.unavailable; ready < floor {
		return Violated(MakeBeforeBreak, "deleting pod %s left Pool %s with %d Ready replicas, and it must keep %d",
			deleted.Name, id.name, ready, floor)
	}
	return nil
}
