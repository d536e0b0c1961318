package placement

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/divide"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/control"
)

// A member binds only within its allowance, and the allowances add up to no more than the Pool's limit.
//
// The PoolShards of a Pool are written one by one, and a write that seems to have failed may commit later. So they cannot
// keep that sum by themselves. The Pool's status does, in one conditional write:
//
//  1. A PoolShard never allows more than the stored status does. It may allow less at any time.
//  2. When the status lowers an allowance it raises its epoch, and keeps the old amount reserved.
//  3. The reservation ends when the agent has acknowledged that epoch, or the member is given up as silent.
//  4. An allowance rises only by what nobody has reserved.

// unseenAllowances returns the facts to confirm for each member that has a reservation and seems to have no share. A plan
// would give that to others, though the caches may only be behind the Pool.
func (s *Snapshot) unseenAllowances() (doubts []control.Fact) {
	for _, stored := range s.Pool.Status.Members {
		i, found := slices.BinarySearchFunc(s.Members, stored.Name, func(m Member, name string) int { return cmp.Compare(m.Name, name) })
		if stored.Allowance.Reserved == 0 || found && s.Members[i].Shard != nil {
			continue
		}
		facts := []control.Fact{
			control.FactOf[*atoll.Member](control.Key{Name: stored.Name}, ""),
			control.FactOf[*work.PoolShard](state.ShardKey(work.PoolRef{Name: s.Pool.Name, UID: s.Pool.UID}, stored.Name), ""),
		}
		if !s.Confirmed.HasAll(facts...) {
			doubts = append(doubts, facts...)
		}
	}
	return doubts
}

// allow sets each member's allowance, for the Pool's status and for its order.
func (p *planner) allow() {
	stored := make(map[string]atoll.Allowance, len(p.Pool.Status.Members))
	for _, m := range p.Pool.Status.Members {
		stored[m.Name] = m.Allowance
	}
	for i := range p.members {
		c := &p.members[i]
		c.allowance = c.resume(stored[c.Name])
	}
	wanted, free := p.wantedAllowances(), p.limit
	for i := range p.members {
		c := &p.members[i]
		c.orderAllowance(stored[c.Name], wanted[i], p.front)
		if wanted[i] < c.allowance.Replicas {
			c.allowance.Replicas, c.allowance.Epoch = wanted[i], c.allowance.Epoch+1
		}
		c.allowance.Reserved = c.reserved(&p.spec.Failover)
		free -= c.allowance.Reserved
	}
	// What is free goes first to Claims that wait, then to the replicas that are ordered, and last to room for growth.
	for _, upTo := range []func(*candidate) int32{func(c *candidate) int32 { return c.Floor }, target, func(*candidate) int32 { return unlimited }} {
		for i := 0; i < len(p.members) && free >= 0; i++ {
			c := &p.members[i]
			a := &c.allowance
			a.Replicas = max(a.Replicas, min(upTo(c), wanted[i], a.Reserved+free))
			free, a.Reserved = free-max(0, a.Replicas-a.Reserved), max(a.Reserved, a.Replicas)
		}
	}
}

// resume returns the allowance that a member has, given the one in the Pool's status. That has none for a share of the
// first release, and may be behind if it was restored.
func (c *candidate) resume(stored atoll.Allowance) atoll.Allowance {
	switch ordered := c.order.Allowance; {
	case c.Shard == nil:
		return atoll.Allowance{Epoch: max(1, stored.Epoch)}
	case ordered == nil && stored.Epoch == 0:
		return atoll.Allowance{Replicas: c.order.Replicas, Reserved: c.order.Replicas, Epoch: 1}
	case ordered != nil && (stored.Epoch == 0 || stored.Epoch < ordered.Epoch):
		return atoll.Allowance{Replicas: ordered.Replicas, Reserved: max(ordered.Replicas, stored.Reserved), Epoch: ordered.Epoch + 1}
	default:
		return stored
	}
}

// orderAllowance sets what the member's PoolShard is to allow.
func (c *candidate) orderAllowance(stored atoll.Allowance, wanted int32, front []types.UID) {
	ordered := ptr.Deref(c.order.Allowance, work.Allowance{})
	switch {
	case c.Shard != nil && stored.Epoch >= max(1, ordered.Epoch):
		ordered.Replicas, ordered.Epoch = stored.Replicas, stored.Epoch
	case c.Shard != nil && c.order.Allowance == nil:
		return // A share of the first release goes on as it was until the status has its allowance.
	}
	c.ordered = &work.Allowance{Replicas: min(wanted, ordered.Replicas), Epoch: ordered.Epoch, Cutoff: c.Cutoff, Yield: c.Yield, Front: front}
}

// reserved returns the most that may be claimed on a member, now or after a bind that it is still free to make.
func (c *candidate) reserved(failover *atoll.Failover) int32 {
	a := c.allowance
	switch l := c.seen.Line; {
	case c.Shard != nil && c.Health.Failed(failover):
		return max(a.Replicas, c.claimed)
	case l != nil && l.Epoch == a.Epoch:
		return max(a.Replicas, c.held())
	case l == nil && c.observed():
		return max(a.Replicas, c.held(), c.order.Replicas) // An agent of the first release binds whatever it has.
	default:
		return max(a.Reserved, c.held())
	}
}

// wantedAllowances divides the Pool's limit. Each member is allowed its target. What is left goes to replicas that are
// kept beyond their targets and then, in proportion, to members that can grow, so that growing seldom needs a change.
func (p *planner) wantedAllowances() []int32 {
	wanted := make([]int32, len(p.members))
	if excess := p.sum(func(c *candidate) int32 { return c.claimed }) - p.limit; excess > 0 {
		// The Pool was scaled down below its Claims. A member may bind again once it has shed the whole excess.
		for i := range p.members {
			wanted[i] = max(0, p.members[i].claimed-excess)
		}
		return wanted
	}
	rest, allowed, enough := p.limit, int32(0), true
	for i := range p.members {
		c := &p.members[i]
		if wanted[i] = c.target; !c.Health.Connected && !c.Health.Failed(&p.spec.Failover) {
			wanted[i] = max(c.target, c.allowance.Replicas) // It could not acknowledge less.
		}
		rest -= wanted[i]
	}
	for i := range p.members {
		c := &p.members[i]
		if c.Health.Connected {
			more := max(0, min(rest, c.replicas-wanted[i]))
			wanted[i], rest = wanted[i]+more, rest-more
		}
		allowed, enough = allowed+c.allowance.Replicas, enough && c.allowance.Replicas >= wanted[i]
	}
	if enough && allowed <= p.limit {
		for i := range p.members {
			wanted[i] = p.members[i].allowance.Replicas
		}
		return wanted
	}
	growth := make([]divide.Member, len(p.members))
	for i := range p.members {
		if c := &p.members[i]; c.stance == open {
			growth[i] = divide.Member{Name: c.Name, Weight: int64(c.target) + 1, Ceiling: max(0, c.maximum-wanted[i])}
		}
	}
	more, _ := divide.Divide(max(0, rest), p.seed, atoll.StrategyWeighted, growth)
	for i := range wanted {
		wanted[i] += more[i]
	}
	return wanted
}
