package check

import (
	"maps"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
)

// BindAtLimit is reached when a bind takes the last replica that a Pool's limit allows.
const BindAtLimit = "a bind at the limit"

// exchanges is how often every member must answer the hub's orders before a lowered limit counts.
const exchanges = 2

// formerLimit is a Pool's limit before it was lowered. It holds until every process has heard of that, the Pool's status
// has observed it, and every member has then acknowledged its PoolShard, twice over.
type formerLimit struct {
	limit      int
	generation int64
	lowered    time.Time
	// awaited has the generation of each PoolShard that is yet to be acknowledged, and rounds counts the times it was filled.
	awaited map[types.UID]int64
	rounds  int
}

// shardsOf returns a Pool's PoolShards.
func (c *Checker) shardsOf(obj *atoll.Pool) []*work.PoolShard {
	return slices.DeleteFunc(apiserver.List[*work.PoolShard](c.Hub), func(s *work.PoolShard) bool { return s.Spec.Pool.UID != obj.UID })
}

// retireLimits drops the former limits of a Pool that no longer hold.
func (c *Checker) retireLimits(namespace, name string) {
	obj := apiserver.Get[*atoll.Pool](c.Hub, namespace, name)
	if obj == nil || len(c.formerLimits[obj.UID]) == 0 {
		return
	}
	shards := c.shardsOf(obj)
	c.formerLimits[obj.UID] = slices.DeleteFunc(c.formerLimits[obj.UID], func(l *formerLimit) bool {
		return obj.Status.ObservedGeneration >= l.generation && !c.unheard(l.lowered) && l.advance(shards)
	})
}

// advance takes the members' acknowledgements, and reports whether the last has come.
func (l *formerLimit) advance(shards []*work.PoolShard) bool {
	for {
		maps.DeleteFunc(l.awaited, func(uid types.UID, generation int64) bool {
			return !slices.ContainsFunc(shards, func(s *work.PoolShard) bool { return s.UID == uid && s.Status.ObservedGeneration < generation })
		})
		if len(l.awaited) > 0 || l.rounds == exchanges {
			return len(l.awaited) == 0
		}
		l.awaited, l.rounds = map[types.UID]int64{}, l.rounds+1
		for _, s := range shards {
			l.awaited[s.UID] = s.Generation
		}
	}
}

// limitInForce returns the most claimed replicas that a bind may now leave a Pool with.
func (c *Checker) limitInForce(obj *atoll.Pool) int {
	limit := limitOf(&obj.Spec)
	for _, l := range c.formerLimits[obj.UID] {
		limit = max(limit, l.limit)
	}
	return limit
}

// sharesOf returns the shares that copy a PoolShard of a Pool, without counting their pods.
func (c *Checker) sharesOf(obj *atoll.Pool) (all []*share) {
	for _, m := range c.Members {
		for _, stored := range apiserver.List[*work.Share](m.Server) {
			if s := (&share{Share: stored, member: m}); s.Spec.Pool.UID == obj.UID && c.shardOf(s) != nil {
				all = append(all, s)
			}
		}
	}
	return all
}

// held counts the Held records of shares.
func held(shares ...*share) (n int) {
	for _, s := range shares {
		for _, r := range records(s) {
			if r.State == work.Held {
				n++
			}
		}
	}
	return n
}

// allowanceOf returns how many claimed replicas a share's last order allows it.
func allowanceOf(s *share) int {
	if s.Spec.Allowance == nil {
		return math.MaxInt32
	}
	return int(s.Spec.Allowance.Replicas)
}

// checkLimit checks, after a bind, that a Pool's Claims hold no more than its limit. What a member holds is left out
// from when the hub may give it up as silent until every process has heard of its return.
func (c *Checker) checkLimit(obj *atoll.Pool, bound *replica) error {
	p := c.pools[bound.pool]
	counted := slices.DeleteFunc(c.sharesOf(obj), func(s *share) bool {
		return !obj.Spec.Failover.Disabled && c.wasSilent(s.member.Name, p.spec.Failover.GetMemberGracePeriod())
	})
	switch n, limit := held(counted...)-c.unknownBusy(counted, bound), c.limitInForce(obj); {
	case n > limit && slices.ContainsFunc(counted, func(s *share) bool { return s.member.Name == bound.id.member }):
		return Violated(SizeIsALimit, "binding %v left Pool %s with %d claimed replicas, and its limit is %d", bound.id, obj.Name, n, limit)
	case n == limit:
		c.Reached(BindAtLimit)
	}
	return nil
}

// unknownBusy counts the busy replicas that a bind may not have known of. A pod asks nobody before it takes a job, so only its own
// member's binds can be held to allow for it, once they have heard.
func (c *Checker) unknownBusy(shares []*share, bound *replica) (n int) {
	for _, s := range shares {
		for _, r := range records(s) {
			history := c.serials[serialID{s.UID, r.Serial}]
			if r.State == work.Held && r.Busy() && (s.member.Name != bound.id.member || !history.record.Busy() || c.unheard(history.occupied)) {
				n++
			}
		}
	}
	return n
}
