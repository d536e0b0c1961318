package overview

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Build makes an Overview. The same objects give the same one, in whatever order they come.
func Build(in Objects) Overview {
	o := Overview{
		Hub: in.Controller, Problems: []Problem{}, Pools: []Pool{}, Claims: []Claim{}, Members: []Member{}, Moves: []Move{},
		Teams: teamsOf(in.Claims), Notes: slices.Concat(in.Notes, hubNotes(in.Controller)),
	}
	for _, member := range sorted(in.Members) {
		o.Members = append(o.Members, MemberOf(member))
	}
	for _, pool := range sorted(in.Pools) {
		o.Pools = append(o.Pools, PoolOf(pool))
		for _, move := range slices.Backward(pool.Status.Moves) {
			o.Moves = append(o.Moves, Move{Namespace: pool.Namespace, Pool: pool.Name, Move: move})
		}
	}
	slices.SortStableFunc(o.Moves, func(a, b Move) int { return b.Time.Compare(a.Time.Time) })
	for _, claim := range sorted(in.Claims) {
		o.Claims = append(o.Claims, ClaimOf(claim))
	}
	slices.SortStableFunc(o.Claims, func(a, b Claim) int {
		return cmp.Or(cmp.Compare(urgency(&a), urgency(&b)), a.Created.Compare(b.Created))
	})
	o.Problems = append(o.Problems, slices.Concat(hubProblems(o.Hub), memberProblems(sorted(in.Members)), poolProblems(sorted(in.Pools)), claimProblems(o.Claims))...)
	return o
}

// OfPool keeps only what concerns the Pools of one name.
func (in Objects) OfPool(name string) Objects {
	out := Objects{Controller: in.Controller, Notes: in.Notes}
	used := sets.New[string]()
	for _, pool := range in.Pools {
		if pool.Name == name {
			out.Pools = append(out.Pools, pool)
			for _, share := range pool.Status.Members {
				used.Insert(share.Name)
			}
		}
	}
	out.Claims = slices.DeleteFunc(slices.Clone(in.Claims), func(c *atoll.Claim) bool { return c.Spec.Pool != name })
	out.Members = slices.DeleteFunc(slices.Clone(in.Members), func(m *atoll.Member) bool { return !used.Has(m.Name) })
	return out
}

// OfPoolIn keeps only what concerns the Pool of a name in one namespace.
func (in Objects) OfPoolIn(namespace, name string) Objects {
	in.Pools = slices.DeleteFunc(slices.Clone(in.Pools), func(p *atoll.Pool) bool { return p.Namespace != namespace })
	in.Claims = slices.DeleteFunc(slices.Clone(in.Claims), func(c *atoll.Claim) bool { return c.GetPoolNamespace() != namespace })
	return in.OfPool(name)
}

func sorted[T metav1.Object](objects []T) []T {
	return slices.SortedFunc(slices.Values(objects), func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
}

func urgency(c *Claim) int {
	switch {
	case c.Waits():
		return 0
	case c.Phase == atoll.ClaimFailed:
		return 1
	case c.Phase == atoll.ClaimBound:
		return 2
	}
	return 3
}

// condition returns a condition, or one of status Unknown if nothing has set it.
func condition(conditions []metav1.Condition, conditionType string) metav1.Condition {
	if c := meta.FindStatusCondition(conditions, conditionType); c != nil {
		return *c
	}
	return metav1.Condition{
		Status: metav1.ConditionUnknown, Reason: ReasonNotObserved,
		Message: "Atoll has not acted on it yet; if this lasts, run atoll doctor",
	}
}

// PoolOf condenses a Pool.
func PoolOf(pool *atoll.Pool) Pool {
	s := &pool.Status
	ready := condition(s.Conditions, atoll.ConditionReady)
	p := Pool{
		Namespace: pool.Namespace, Name: pool.Name, Unplaced: s.UnplacedReplicas, Waiting: s.WaitingReplicas,
		Replicas: Replicas{Desired: s.DesiredReplicas, Ready: s.ReadyReplicas, Idle: s.AvailableReplicas, Claimed: s.ClaimedReplicas},
		Healthy:  ready.Status == metav1.ConditionTrue, Reason: ready.Reason, Shares: []Share{},
	}
	if c := condition(s.Conditions, atoll.ConditionProgressing); c.Status == metav1.ConditionTrue {
		p.Activity = c.Reason
	}
	for _, m := range s.Members {
		p.Starting += m.Starting
		p.Lost += m.Lost
		p.Shares = append(p.Shares, Share{Member: m.Name, Reason: m.Reason, Message: m.Message, Replicas: Replicas{
			Desired: m.Desired, Ready: m.Ready, Idle: m.Available, Claimed: m.Claimed, Starting: m.Starting, Lost: m.Lost,
		}})
	}
	return p
}

// MemberOf condenses a Member.
func MemberOf(member *atoll.Member) Member {
	s := &member.Status
	m := Member{
		Name: member.Name, Health: Healthy, Nodes: s.Nodes, ReadyNodes: s.ReadyNodes,
		Use: use(member), AgentVersion: s.AgentVersion, Labels: member.Labels,
	}
	connected, nodes := condition(s.Conditions, atoll.ConditionConnected), condition(s.Conditions, atoll.ConditionNodesReady)
	switch {
	case connected.Status != metav1.ConditionTrue:
		m.Health, m.Reason, m.Message = Silent, connected.Reason, connected.Message
	case s.Nodes == 0 && member.Spec.Elastic:
		// It has scaled to nothing, and adds nodes when pods wait.
	case s.ReadyNodes == 0:
		m.Health, m.Reason, m.Message = Down, nodes.Reason, nodes.Message
	case s.ReadyNodes < s.Nodes:
		m.Health, m.Reason, m.Message = Degraded, nodes.Reason, nodes.Message
	}
	return m
}

func use(member *atoll.Member) string {
	draining := member.Spec.Drain == atoll.DrainIdle || member.Spec.Drain == atoll.DrainForce
	switch {
	case member.DeletionTimestamp != nil:
		return "Leaving"
	case draining && meta.IsStatusConditionTrue(member.Status.Conditions, atoll.ConditionDrained):
		return atoll.ReasonDrained
	case draining:
		return atoll.ReasonDraining
	case member.Spec.Cordon:
		return atoll.ReasonCordoned
	}
	return ""
}

// ClaimOf condenses a Claim.
func ClaimOf(claim *atoll.Claim) Claim {
	s := &claim.Status
	c := Claim{
		Namespace: claim.Namespace, Name: claim.Name, Pool: claim.Spec.Pool, Phase: cmp.Or(s.Phase, atoll.ClaimPending),
		Wanted: claim.Spec.GetReplicas(), Bound: s.BoundReplicas, Lost: s.LostReplicas, Created: claim.CreationTimestamp.UTC(),
	}
	if ready := condition(s.Conditions, atoll.ConditionReady); ready.Status != metav1.ConditionTrue {
		c.Reason, c.Message = ready.Reason, ready.Message
	}
	if claim.GetPoolNamespace() != claim.Namespace {
		c.PoolNamespace = claim.GetPoolNamespace()
	}
	for _, replica := range s.Replicas {
		if !slices.Contains(c.Members, replica.Member) {
			c.Members = append(c.Members, replica.Member)
		}
	}
	slices.Sort(c.Members)
	return c
}
