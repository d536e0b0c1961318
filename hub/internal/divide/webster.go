package divide

import (
	"math"
	"math/bits"
)

// webster hands out up to rest replicas by Webster's method, and returns how many are left.
//
// A party's k-th replica costs (2k-1)/weight, and the cheapest are handed out. They are found as in quickselect,
// without listing them: count the replicas that cost no more than some pivot, then either grant them all or rule out
// all the others. The choice of pivot affects only the speed.
func webster(parties []party, rest int64) int64 {
	var buffer [16]*party
	open := buffer[:0]
	if len(parties) > len(buffer) {
		open = make([]*party, 0, len(parties))
	}
	for i := range parties {
		open = append(open, &parties[i])
	}
	for round := uint64(1); rest > 0; round++ {
		var undecided int64
		still := open[:0]
		for _, p := range open {
			if p.most = min(p.most, p.has+rest); p.has < p.most {
				undecided += p.most - p.has
				still = append(still, p)
			}
		}
		open = still
		if undecided <= rest {
			for _, p := range open {
				p.has = p.most
			}
			return rest - undecided
		}

		pivot := open[mix(round)%uint64(len(open))]
		k := pivot.has + 1 + (pivot.most-pivot.has)*rest/undecided
		var cheaper int64
		for _, p := range open {
			p.upTo = min(max(p.affordable(pivot, k), p.has), p.most)
			cheaper += p.upTo - p.has
		}
		if cheaper <= rest {
			for _, p := range open {
				p.has = p.upTo
			}
			rest -= cheaper
			continue
		}
		for _, p := range open {
			p.most = p.upTo
		}
		pivot.most--
	}
	return 0
}

// affordable returns how many of p's replicas come no later than the pivot's k-th.
func (p *party) affordable(pivot *party, k int64) int64 {
	hi, lo := bits.Mul64(uint64(2*k-1), p.weight)
	if hi >= pivot.weight {
		return math.MaxInt64
	}
	odd, remainder := bits.Div64(hi, lo, pivot.weight)
	if remainder == 0 && compareTied(p, pivot) > 0 {
		odd--
	}
	return int64((min(odd, math.MaxInt64) + 1) / 2)
}
