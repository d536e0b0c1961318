package line

import "slices"

// head is a Claim that stays short with none ahead of it that could use its member.
type head struct {
	*Claim
	// lack is what it needs beyond what was set aside, and supply is the state in which it was left short.
	lack   int32
	supply supply
	// taken is set for the members where what frees up would go to a Claim ahead of it.
	taken []bool
}

// breakDeadlocks has part-bound Claims give up their replicas where they and a Claim ahead of them block each other.
//
// A Claim that is whole, or will be, ends by itself. So a head is blocked for good only if it could not be whole while
// the short Claims behind it keep what they hold. The last of those yield, as few as will do, and only once that makes
// the head whole at once: until then their replicas may be at work, and their users may yet release them.
func (w *walk) breakDeadlocks(holdings []Holding) {
	holdings = slices.SortedStableFunc(slices.Values(holdings), func(a, b Holding) int { return b.Compare(a.Position) })
	for _, h := range w.heads {
		var later []Holding
		held := make([]int32, len(w.members))
		for _, holding := range holdings {
			switch order := holding.Compare(h.Position); {
			case order > 0 && (w.short[holding.UID] || !w.served[holding.UID]):
				later = append(later, holding)
			case order != 0:
				continue
			}
			held[holding.Member] += holding.Replicas
		}
		if len(later) == 0 {
			continue
		}
		if atRest := newSupply(w.limit, w.members, func(m int) int32 { return held[m] }); atRest.most(h.Claim) >= max(h.Need, h.Lacks) {
			continue
		}
		for _, y := range h.yields(later) {
			if share := &w.shares[y.Member]; !slices.Contains(share.Yield, y.UID) {
				share.Yield = append(share.Yield, y.UID)
			}
		}
	}
}

// yields returns the holdings that make a head whole, from those behind it, the last first. It returns none if they do not.
func (h head) yields(later []Holding) (yields []Holding) {
	whole := func() bool { return h.supply.most(h.Claim) >= h.lack }
	for _, holding := range later {
		if !h.taken[holding.Member] && !whole() {
			holding.Replicas = min(holding.Replicas, h.supply.floors[holding.Member])
			h.supply.take(holding.Member, -holding.Replicas)
			yields = append(yields, holding)
		}
	}
	if !whole() {
		return nil
	}
	// Holdings that the head can do without after all are spared, the earliest first.
	for i, holding := range slices.Backward(slices.Clone(yields)) {
		if h.supply.take(holding.Member, holding.Replicas); whole() {
			yields = slices.Delete(yields, i, i+1)
		} else {
			h.supply.take(holding.Member, -holding.Replicas)
		}
	}
	return yields
}
