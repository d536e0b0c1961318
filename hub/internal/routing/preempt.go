package routing

import (
	"cmp"
	"slices"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// The hub picks the member that evicts, and for how many replicas. The member picks the victims, and checks again.

// stock is the replicas that one member holds at one priority.
type stock struct {
	share *share
	*work.PriorityCount
}

// victims returns what the Claim may preempt, the lowest priority first and then on the member that has the most.
// It returns nothing while the Pool can grow on any member that the Claim may use, and for a short time
// while one has binds that it has not counted yet, since those may be the lowest.
func (c *chooser) victims() []stock {
	if c.Spec.PreemptionPolicy != atoll.PreemptLowerPriority {
		return nil
	}
	var all []stock
	total := map[*share]work.Count{}
	for _, s := range c.eligible {
		if !s.unresponsive && (!s.shard.Spec.Exhausted || s.behind() && c.router.awaitsCount(s)) {
			return nil
		}
		if s.unresponsive || s.reserved || s.shard.Spec.Overfull || s.shard.Status.Obstacle != nil {
			continue
		}
		for i := range s.held {
			if held := &s.held[i]; held.Priority < c.Spec.Priority && held.Replicas > 0 {
				all, total[s] = append(all, stock{s, held}), total[s]+held.Replicas
			}
		}
	}
	slices.SortFunc(all, func(a, b stock) int {
		return cmp.Or(
			cmp.Compare(a.Priority, b.Priority),
			cmp.Compare(min(total[b.share], work.Count(c.need)), min(total[a.share], work.Count(c.need))),
			cmp.Compare(c.kept(b.share), c.kept(a.share)),
			coldOrder(c.router.packed())(a.share, b.share),
		)
	})
	return all
}

// lowest returns how many to take of each stock to free need, or nil if they do not hold that many.
func lowest(stocks []stock, need int) (counts []int) {
	for _, s := range stocks {
		n := min(need, int(s.Replicas))
		if counts, need = append(counts, n), need-n; need == 0 {
			return counts
		}
	}
	return nil
}

// preempt asks one member to evict for the Claim, and reports whether it did.
func (c *chooser) preempt() bool {
	if c.Spec.Together {
		return c.preemptTogether()
	}
	return c.preemptApart()
}

// preemptApart sets aside the lowest victims across the fleet, if they make the Claim whole, and lets the member with
// the very lowest evict its part. The next member's turn comes when those replicas are bound.
func (c *chooser) preemptApart() bool {
	stocks := c.victims()
	counts := lowest(stocks, c.need)
	if counts == nil {
		return false
	}
	first, part := stocks[0].share, 0
	for i, n := range counts {
		if stocks[i].Replicas -= work.Count(n); stocks[i].share == first {
			part += n
		}
	}
	return c.evictOn(first, part)
}

// preemptTogether lets the one member evict whose highest victim would be the lowest.
func (c *chooser) preemptTogether() bool {
	stocks := c.victims()
	freed := map[*share]int{}
	for _, s := range stocks {
		member := s.share
		lack := c.need - member.idle - member.coming
		if freed[member] += int(s.Replicas); freed[member] < lack {
			continue
		}
		own := slices.DeleteFunc(stocks, func(s stock) bool { return s.share != member })
		for i, n := range lowest(own, lack) {
			own[i].Replicas -= work.Count(n)
		}
		return c.evictOn(member, c.need)
	}
	return false
}

func (c *chooser) evictOn(s *share, n int) bool {
	if rt := c.ask(s, n); rt != nil {
		rt.preempt, c.evicting = true, true
	}
	return c.evicting
}
