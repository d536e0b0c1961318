package check

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// States that the checks of teams must reach.
const (
	BindAtNamespaceLimit = "a bind at a namespace's limit"
	AheadOfAnOlderTeam   = "a Claim ahead of an older one of another namespace"
)

// namespaceLimit returns what a spec lets a guest hold.
func namespaceLimit(spec *atoll.PoolSpec) int {
	if spec.Claims == nil {
		return math.MaxInt32
	}
	return int(ptr.Deref(spec.Claims.Namespaces[0].MaxReplicas, math.MaxInt32))
}

// shownBy counts what the Claims of a namespace show of a Pool, leaving out those that a test picks.
func (c *Checker) shownBy(namespace string, of poolID, except func(*claim) bool) (n int) {
	for _, cl := range c.claims {
		if !cl.gone && cl.Namespace == namespace && cl.pool() == of && !except(cl) {
			n += len(cl.Status.Replicas)
		}
	}
	return n
}

// checkNamespaceLimit checks, after a Claim has come to show more, that its namespace is within a limit that the hub may go by.
func (c *Checker) checkNamespaceLimit(cl *claim) error {
	p := c.pools[cl.pool()]
	if cl.Namespace == cl.GetPoolNamespace() {
		return nil
	}
	limit := namespaceLimit(&p.spec)
	for i := range p.former {
		if c.unheard(p.former[i].until) {
			limit = max(limit, namespaceLimit(&p.former[i].PoolSpec))
		}
	}
	switch n := c.shownBy(cl.Namespace, cl.pool(), func(*claim) bool { return false }); {
	case n > limit:
		return Violated(SizeIsALimit, "%v leaves namespace %s with %d replicas, and its limit is %d", cl, cl.Namespace, n, limit)
	case n == limit:
		c.Reached(BindAtNamespaceLimit)
	}
	return nil
}

// capped reports whether a Claim's status says that a limit keeps it out of the line. After a loss, only its message does.
func (cl *claim) capped() bool {
	ready := meta.FindStatusCondition(cl.Status.Conditions, atoll.ConditionReady)
	return ready != nil && strings.Contains(ready.Message, "the Pool lets namespace")
}

// checkCapped checks, at rest, that a limit keeps out only a Claim that would pass it along with those that hold or wait.
func (c *Checker) checkCapped(obj *atoll.Pool, cl *claim, live []*claim) error {
	used := cl.size()
	for _, other := range live {
		if other == cl || other.Namespace != cl.Namespace {
			continue
		}
		if other.capped() {
			used += len(other.Status.Replicas)
		} else {
			used += other.size()
		}
	}
	if used <= namespaceLimit(&obj.Spec) {
		return Violated(FirstInLine, "%v is kept out, though its namespace would have %d of %d", cl, used, namespaceLimit(&obj.Spec))
	}
	return nil
}

// onFront takes the order between namespaces from what the hub has told a member. checkFair judges that order.
func (c *Checker) onFront(old, shard *work.PoolShard) {
	front := func(s *work.PoolShard) []types.UID {
		return ptr.Deref(cmp.Or(s, &work.PoolShard{}).Spec.Allowance, work.Allowance{}).Front
	}
	if slices.Equal(front(old), front(shard)) {
		return
	}
	c.rearranged = c.now()
	c.takeTurns(poolID{shard.Spec.Pool.Namespace, shard.Spec.Pool.Name}, front(shard))
}

func (c *Checker) takeTurns(of poolID, front []types.UID) {
	for _, cl := range c.claims {
		if cl.pool() == of {
			if cl.turn = 0; slices.Contains(front, cl.UID) {
				cl.turn = slices.Index(front, cl.UID) - len(front)
			}
			cl.passed.set(len(front) > 0, c.now())
		}
	}
}

// checkFair checks, at rest, that no namespace which waits at the priority of the first in line holds less than that of the first.
func (c *Checker) checkFair(obj *atoll.Pool, shares []*share, short []*claim) error {
	line := slices.DeleteFunc(slices.Clone(short), func(cl *claim) bool {
		return cl.barred() || !slices.ContainsFunc(shares, func(s *share) bool { return c.waitsOn(cl, s) && !cl.hopeless(s, limitOf(&obj.Spec)) })
	})
	id := poolID{obj.Namespace, obj.Name}
	for _, other := range line {
		first := line[0]
		if other.Spec.Priority != first.Spec.Priority || other.Namespace == first.Namespace {
			continue
		}
		// What a short Claim holds may count or not, and so may what a Claim holds of an earlier Pool.
		least := c.shownBy(first.Namespace, id, func(cl *claim) bool {
			return cl.need() > 0 || !slices.ContainsFunc(shares, func(s *share) bool { return len(cl.Status.Replicas) > 0 && s.has(cl.id(cl.Status.Replicas[0])) })
		})
		most := 0
		for _, cl := range c.claims {
			if !cl.gone && !cl.Status.Phase.Final() && cl.Namespace == other.Namespace && cl.pool() == id {
				if most += len(cl.Status.Replicas); cl.Spec.Priority > other.Spec.Priority || cl.member != "" && cl.Spec.Together {
					most += max(0, cl.need())
				}
			}
		}
		if least > most {
			return Violated(FirstInLine, "%v is first, though its namespace holds %d and that of %v holds %d", first, least, other, most)
		}
		if other.CreationTimestamp.Before(&first.CreationTimestamp) {
			c.Reached(AheadOfAnOlderTeam)
		}
	}
	return nil
}

// mayHavePassed reports whether some process may go by a front that had one Claim ahead of another, of another namespace.
func (c *Checker) mayHavePassed(cl, other *claim) bool {
	return cl.Namespace != other.Namespace && cl.Spec.Priority == other.Spec.Priority && c.believed(cl.passed)
}
