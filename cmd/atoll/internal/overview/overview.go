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
		Hub: in.Controller, Problems: []Problem{}, Pools: []Pool{}, Claims: claimsOf(in.Claims), Members: []Member{}, Moves: []Move{},
		Teams: teamsOf(in.Claims), Notes: slices.Concat(in.Notes, hubNotes(in.Controller)),
	}
	members, pools := sorted(in.Members), sorted(in.Pools)
	for _, member := range members {
		o.Members = append(o.Members, MemberOf(member))
	}
	for _, pool := range pools {
		o.Pools = append(o.Pools, PoolOf(pool))
		for _, move := range slices.Backward(pool.Status.Moves) {
			o.Moves = append(o.Moves, Move{Namespace: pool.Namespace, Pool: pool.Name, Move: move})
		}
	}
	slices.SortStableFunc(o.Moves, func(a, b Move) int { return b.Time.Compare(a.Time.Time) })
	addShares(o.Members, o.Pools)
	if o.Hub != nil {
		// Only a whole reading of the hub is sure to have the Claims that go with its Pools.
		findWaitingElsewhere(o.Pools, o.Claims)
	}
	o.Gateway, o.Totals = gatewayOf(in.AccessPoints, o.Members, in.Now), totalsOf(&o)
	o.Problems = append(o.Problems, slices.Concat(
		hubProblems(o.Hub), memberProblems(members, o.Members), gatewayProblems(o.Gateway, o.Members),
		poolProblems(pools), elsewhereProblems(o.Pools), claimProblems(o.Claims))...)
	return o
}

// OfPool keeps only what concerns the Pools of one name.
func (in Objects) OfPool(name string) Objects {
	out := Objects{MembersHidden: in.MembersHidden, Controller: in.Controller, Now: in.Now, Notes: in.Notes}
	used := sets.New[string]()
	for _, pool := range in.Pools {
		if pool.Name == name {
			out.Pools = append(out.Pools, pool)
			if pool.Spec.Access != nil {
				out.AccessPoints = in.AccessPoints
			}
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
