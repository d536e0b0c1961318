package placement

import (
	"math"
	"slices"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/divide"
)

// division is the members of one Pool while their targets are worked out.
type division struct {
	spec    *atoll.PoolSpec
	seed    string
	members []candidate
	// limit is the most replicas that the Pool may have, and size how many it is to have now.
	limit, size int32

	scratch []divide.Member
}

// bounds returns the least and the most that a member is to get in one step.
type bounds func(c *candidate) (floor, ceiling int32)

func (d *division) sum(of func(*candidate) int32) (n int32) {
	for i := range d.members {
		n += of(&d.members[i])
	}
	return n
}

func target(c *candidate) int32 { return c.target }

// byRules divides total as the Pool's strategy, tiers, spread and weights say.
func (d *division) byRules(total int32, within bounds) []int32 {
	return d.divide(total, d.spec.Placement.GetStrategy(), within, func(c *candidate) divide.Member {
		return divide.Member{Name: c.Name, Weight: c.pull, Tier: c.tier, Spread: c.spread}
	})
}

// byRulesOrLast is byRules for taking replicas away, where members of weight 0 must have a place too: the last.
func (d *division) byRulesOrLast(total int32, within bounds) []int32 {
	return d.divide(total, d.spec.Placement.GetStrategy(), within, func(c *candidate) divide.Member {
		if c.pull == 0 {
			return divide.Member{Name: c.Name, Weight: 1, Tier: math.MaxInt32}
		}
		return divide.Member{Name: c.Name, Weight: c.pull, Tier: c.tier, Spread: c.spread}
	})
}

// evenly divides total without regard to the rules.
func (d *division) evenly(total int32, within bounds) []int32 {
	return d.divide(total, atoll.StrategyWeighted, within, func(c *candidate) divide.Member { return divide.Member{Name: c.Name, Weight: 1} })
}

func (d *division) divide(total int32, strategy atoll.Strategy, within bounds, as func(*candidate) divide.Member) []int32 {
	d.scratch = slices.Grow(d.scratch[:0], len(d.members))
	for i := range d.members {
		m := as(&d.members[i])
		m.Floor, m.Ceiling = within(&d.members[i])
		m.Ceiling = max(m.Ceiling, m.Floor)
		d.scratch = append(d.scratch, m)
	}
	shares, _ := divide.Divide(total, d.seed, strategy, d.scratch)
	return shares
}

func (d *division) setTargets(shares []int32) {
	for i, share := range shares {
		d.members[i].target = share
	}
}

// fit raises each target to its demand floor, and then makes the targets add up to the size, as far as floors and room allow.
func (d *division) fit() {
	pulled := false
	for i := range d.members {
		c := &d.members[i]
		c.target, pulled = max(c.target, c.Floor), pulled || c.Floor > c.target
	}
	if d.sum(target) <= d.size {
		d.distrustUnproven()
		d.grow()
		return
	}
	shares := d.shrunk(pulled)
	for i := range d.members {
		if c := &d.members[i]; pulled && shares[i] < c.target {
			c.gaveFor = atoll.ReasonClaimWaiting
		}
	}
	d.setTargets(shares)
}

// shrunk returns the targets with the excess taken off. Minimums are kept if they can be, and demand floors always.
// Replicas that are pulled to a waiting Claim come only from where they are not pinned.
func (d *division) shrunk(pulled bool) []int32 {
	keeps := func(c *candidate) int32 { return max(c.Floor, min(c.target, c.minimum)) }
	switch {
	case pulled && d.sum(d.kept) <= d.size:
		return d.byRulesOrLast(d.size, func(c *candidate) (int32, int32) { return d.kept(c), c.target })
	case d.sum(keeps) <= d.size:
		return d.byRulesOrLast(d.size, func(c *candidate) (int32, int32) { return keeps(c), c.target })
	default:
		return d.evenly(d.size, func(c *candidate) (int32, int32) { return c.Floor, keeps(c) })
	}
}

// grow gives what is missing, in turn: to members below their minimum, to all within their room, to those that
// can preempt, and to elastic members beyond that.
func (d *division) grow() {
	for _, step := range []struct {
		divide func(int32, bounds) []int32
		limit  func(*candidate) int32
	}{
		{d.evenly, func(c *candidate) int32 { return min(c.minimum, c.reach) }},
		{d.byRules, func(c *candidate) int32 { return c.fits }},
		{d.byRules, func(c *candidate) int32 { return min(c.preempts, c.reach) }},
		{d.byRules, func(c *candidate) int32 { return c.reach }},
	} {
		if d.sum(target) < d.size && d.sum(func(c *candidate) int32 { return max(0, step.limit(c)-c.target) }) > 0 {
			d.setTargets(step.divide(d.size, func(c *candidate) (int32, int32) { return c.target, step.limit(c) }))
		}
	}
}

// distrustUnproven keeps a template that fails on one member from moving to others that are still trying to start it.
// If it fails everywhere, every share stays where it is.
func (d *division) distrustUnproven() {
	if !slices.ContainsFunc(d.members, func(c candidate) bool { return c.rejectsTemplate() && c.target < c.order.Replicas }) {
		return
	}
	for i := range d.members {
		if c := &d.members[i]; c.seen.UpdatedReady == 0 && c.order.Replicas > c.working() {
			c.fits, c.reach = c.target, c.target
		}
	}
}

func (c *candidate) rejectsTemplate() bool {
	_, blocked := c.blocked()
	return blocked && slices.Contains([]string{
		atoll.ReasonImagePullFailed, atoll.ReasonMissingDependency, atoll.ReasonPodRefused, atoll.ReasonNotScheduled, atoll.ReasonStartFailed,
	}, c.seen.Obstacle.Reason)
}

// move takes n replicas from members, down to their low marks, and gives them to members, up to their high marks.
func (d *division) move(n int32, low, high func(*candidate) int32) {
	total := d.sum(target)
	after := d.byRulesOrLast(total-n, func(c *candidate) (int32, int32) { return low(c), c.target })
	raised := d.byRulesOrLast(total+n, func(c *candidate) (int32, int32) { return c.target, high(c) })
	for i := range d.members {
		c := &d.members[i]
		if after[i] < c.target {
			c.gaveFor = atoll.ReasonRebalanced
		}
		c.target = after[i] + raised[i] - c.target
	}
}

// retain orders each member to keep its target, and as many more as are not yet working elsewhere. Replicas that work
// are kept first, then those that may. Those that cannot start are kept too while they have nowhere to go, in case they
// come to.
func (d *division) retain() {
	missing := d.size - d.sum(func(c *candidate) int32 {
		switch {
		case c.stance == failed:
			return c.target
		case !c.Health.Connected, c.Shard != nil && c.Shard.DeletionTimestamp != nil:
			return min(c.target, c.claimed)
		case c.observed():
			return min(c.target, c.working(), c.order.Replicas) // One beyond the order goes as soon as it is released.
		default:
			return 0
		}
	})
	excess := func(c *candidate) int32 {
		if c.Shard != nil && c.Shard.DeletionTimestamp != nil {
			return 0 // A tombstone keeps nothing, whatever it is ordered to.
		}
		return max(0, c.order.Replicas-c.target)
	}
	sound := func(c *candidate) int32 {
		if c.stance == failed {
			return 0
		}
		// What a rollout has made unavailable counts too, or it would take as many again from the smaller share.
		return min(excess(c), max(0, c.working()+c.order.Budget.Unavailable-c.target))
	}
	// A share that has no idle replica working has nothing for a rollout to take.
	useful := func(c *candidate) int32 {
		if c.working() <= c.claimed {
			return 0
		}
		return sound(c)
	}
	unknown := func(c *candidate) int32 {
		if c.stance == failed || !c.observed() {
			return excess(c)
		}
		return sound(c)
	}
	stuck := func(c *candidate) int32 {
		if _, blocked := c.blocked(); blocked {
			return excess(c)
		}
		return unknown(c)
	}
	for i := range d.members {
		d.members[i].replicas = d.members[i].target
	}
	for _, more := range []func(*candidate) int32{useful, sound, unknown, stuck} {
		if missing <= 0 || d.sum(more) == 0 {
			continue
		}
		kept := d.evenly(d.sum(target)+missing, func(c *candidate) (int32, int32) { return c.replicas, c.target + more(c) })
		for i, n := range kept {
			d.members[i].replicas = n
		}
	}
}
