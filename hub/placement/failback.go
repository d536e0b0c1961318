package placement

import (
	"slices"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
)

// stepDivisor paces a rebalance: one step moves at most a tenth of the Pool, and waits for the one before.
const stepDivisor = 10

// fairShares returns the division that the Pool would get from nothing, given its Claims.
func (d *division) fairShares() []int32 {
	fresh := division{spec: d.spec, seed: d.seed, size: d.sum(target), members: slices.Clone(d.members), scratch: d.scratch}
	for i := range fresh.members {
		if c := &fresh.members[i]; c.Health.Connected {
			c.target = min(c.target, c.Floor)
		}
	}
	fresh.grow()
	shares := make([]int32, len(fresh.members))
	for i := range shares {
		shares[i] = fresh.members[i].target
	}
	if d.spec.Placement.GetStrategy() == atoll.StrategyPacked {
		d.stayPacked(shares)
	}
	return shares
}

// stayPacked keeps the targets in each tier and spread value where the fair shares would use no fewer members. Which
// member has the most room changes with every pod, and the whole Pool would follow it.
func (d *division) stayPacked(fair []int32) {
	type domain struct {
		tier   int32
		spread string
	}
	type gain struct {
		replicas, membersSaved int32
		needed                 bool
	}
	gains := map[domain]gain{}
	for i := range d.members {
		c := &d.members[i]
		g := gains[domain{c.tier, c.spread}]
		g.replicas += fair[i] - c.target
		g.membersSaved += min(c.target, 1) - min(fair[i], 1)
		g.needed = g.needed || c.target < min(fair[i], c.minimum) || c.pull == 0 && c.target > fair[i]
		gains[domain{c.tier, c.spread}] = g
	}
	for i := range d.members {
		c := &d.members[i]
		if g := gains[domain{c.tier, c.spread}]; g.replicas == 0 && g.membersSaved <= 0 && !g.needed {
			fair[i] = c.target
		}
	}
}

// rebalance moves idle replicas to members that are below their fair share, and returns when it next may.
//
// It does so at once after the user changes the rules, and for a member that is joining: one that has never been forced
// below its share, and has so far been held back only by its room. Otherwise a member must have been healthy and short for
// failbackAfter, and by enough to matter: by any number if it was forced below its share or has none, and otherwise
// by a tenth, and at least two. So a member that flaps is not refilled, and small changes in room or demand move nothing.
func (d *division) rebalance(policy string, now time.Time) (wakeAt time.Time) {
	fair := d.fairShares()
	failover := &d.spec.Failover
	high := map[*candidate]int32{}
	var due int32
	settled := true
	for i := range d.members {
		c := &d.members[i]
		short := fair[i] - c.target
		settled = settled && c.settled()
		if short <= 0 {
			full := c.target >= c.reach
			if joining := c.memory.Policy == "" && full && c.target < d.size; !joining {
				c.memory.Policy = policy
			}
			c.memory.Owed, c.memory.ShortSince = c.memory.Owed && full, 0
			continue
		}
		if c.memory.Policy == policy {
			// Under Capacity a single pod can tip which member is due a last replica.
			empty := c.target == 0 && d.spec.Placement.GetStrategy() != atoll.StrategyCapacity
			matters := c.memory.Owed || empty || short >= max(2, fair[i]/stepDivisor)
			if !matters || failover.Disabled || !failover.GetFailback() {
				c.memory.ShortSince = 0
				continue
			}
			if c.memory.ShortSince == 0 || c.memory.ShortSince < work.MillisOf(c.Health.RecoveredAt) {
				c.memory.ShortSince = work.MillisOf(now)
			}
			if at := c.memory.ShortSince.Time().Add(failover.GetFailbackAfter()); now.Before(at) || c.Health.Silence > 0 {
				wakeAt = control.Earliest(wakeAt, control.Latest(at, now.Add(time.Second)))
				c.explain(atoll.ReasonAwaitingFailback, "it gets its share back once it has stayed healthy for failbackAfter")
				continue
			}
			c.memory.Owed = true
		}
		if c.working() >= c.target {
			high[c], due = fair[i], due+short
		}
	}
	if !settled || due == 0 {
		return wakeAt
	}

	low := map[*candidate]int32{}
	var spare int32
	for i := range d.members {
		c := &d.members[i]
		low[c] = min(c.target, fair[i])
		spare += c.target - low[c]
	}
	d.move(min(due, spare, max(1, d.size/stepDivisor)),
		func(c *candidate) int32 { return low[c] }, func(c *candidate) int32 { return high[c] })
	return wakeAt
}

// settled reports whether a member has done its part of the last step, or cannot be waited for.
func (c *candidate) settled() bool {
	empty := c.target == 0 && (c.seen.Replicas == 0 || !c.givesInSteps())
	return !c.Health.Connected || c.order.Replicas == c.target && (empty || c.observed()) && !c.removing()
}

// removing reports whether a rebalance waits for the member to delete pods.
func (c *candidate) removing() bool {
	return c.Health.Connected && c.seen.Removing > 0 && c.givesInSteps()
}

// givesInSteps is false for a member that gives up its replicas all at once. That one may be too ill to delete their pods.
func (c *candidate) givesInSteps() bool {
	_, blocked := c.blocked()
	return c.stance != leaving && !blocked
}

// explain gives a member a reason, unless it has one.
func (c *candidate) explain(reason, message string) {
	if c.reason == "" {
		c.reason, c.message = reason, message
	}
}
