package share

import (
	"cmp"
	"slices"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
)

// idleReplica is a replica that nobody holds.
type idleReplica struct {
	Serial int64
	Ready  bool
	// Running is set if all its pods are on nodes that are Ready.
	Running  bool
	Outdated bool
	// Leaving is set on a cordoned or suspected node. Such a replica is replaced, and stays until its replacement is Ready.
	Leaving bool
	// Cost is its pods' deletion cost.
	Cost int
}

// resizing is the serials to remove, and the number of replicas to add.
type resizing struct {
	Remove []int64
	Add    int
}

// resize decides which idle replicas to remove and how many to add, to come to want of the current revision. Claimed
// replicas never pass through it. Outdated ones are replaced only within the budget: at most Surge more than want exist,
// and at most Unavailable fewer than want are Ready.
func resize(idle []idleReplica, want int, budget work.Budget) resizing {
	var staying, leaving []idleReplica
	ready, outdated := 0, 0
	for _, r := range idle {
		if r.Leaving {
			leaving = append(leaving, r)
			continue
		}
		staying = append(staying, r)
		ready, outdated = ready+control.OneIf(r.Ready), outdated+control.OneIf(r.Outdated)
	}
	if len(staying) == want && outdated == 0 && len(leaving) == 0 {
		return resizing{}
	}

	var plan resizing
	total := len(staying)
	slices.SortFunc(staying, removalOrder)
	removeWhile := func(test func(idleReplica) bool) {
		staying = slices.DeleteFunc(staying, func(r idleReplica) bool {
			if !test(r) {
				return false
			}
			plan.Remove = append(plan.Remove, r.Serial)
			total, ready, outdated = total-1, ready-control.OneIf(r.Ready), outdated-control.OneIf(r.Outdated)
			return true
		})
	}
	limit := func() int { return want + control.OneIf(outdated > 0)*int(budget.Surge) }

	if budget != (work.Budget{}) {
		removeWhile(func(r idleReplica) bool { return r.Outdated && (!r.Ready || ready > want-int(budget.Unavailable)) })
	}
	removeWhile(func(r idleReplica) bool { return !r.Outdated && total-outdated > want })
	removeWhile(func(idleReplica) bool { return total > limit() })
	plan.Add = max(0, min(want-(total-outdated), limit()-total))

	slices.SortFunc(leaving, removalOrder)
	for i, r := range leaving {
		if !r.Ready || len(leaving)-i > want-ready {
			plan.Remove = append(plan.Remove, r.Serial)
		}
	}
	return plan
}

// removalOrder puts first:
//
//  1. replicas that are not Ready,
//  2. then those that are not running,
//  3. then outdated ones,
//  4. then those of the lowest cost,
//  5. then the newest.
func removalOrder(a, b idleReplica) int {
	return cmp.Or(
		control.OneIf(a.Ready)-control.OneIf(b.Ready),
		control.OneIf(a.Running)-control.OneIf(b.Running),
		control.OneIf(b.Outdated)-control.OneIf(a.Outdated),
		cmp.Compare(a.Cost, b.Cost),
		cmp.Compare(b.Serial, a.Serial),
	)
}
