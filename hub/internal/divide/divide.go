// Package divide splits a number of replicas over members.
//
//  1. Every member gets its floor, even if the floors add up to more than the total.
//  2. The rest fills the tiers in ascending order, up to the ceilings.
//  3. Within a tier it goes evenly over the spread values.
//  4. Within a spread value it goes by weight, with Webster's method, or to the fewest members when packed.
//
// Each step takes the first replicas of one fixed order, so growing never shrinks a share and losing a member lowers no
// other. Ties go by a hash of seed and name, so that the remainders of many Pools do not pile up on one member.
package divide

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Member is a candidate for a share.
type Member struct {
	// Name is unique among the members.
	Name string
	// Weight is the member's part of its spread value. With 0 it gets only its Floor.
	Weight int64
	Tier   int32
	Spread string
	// Floor must not be above Ceiling.
	Floor, Ceiling int32
}

// Divide returns the share of each member, in the members' order, and how many replicas fit on none.
func Divide(total int32, seed string, strategy atoll.Strategy, members []Member) (shares []int32, unplaced int32) {
	shares = make([]int32, len(members))
	rest := int64(total)
	for i := range members {
		shares[i] = members[i].Floor
		rest -= int64(members[i].Floor)
	}
	if rest <= 0 {
		return shares, 0
	}

	fill := webster
	if strategy == atoll.StrategyPacked {
		fill = pack
	}
	salt := hash(fnvOffset, seed)
	domains := group(members, salt)
	spread := make([]party, 0, len(domains))
	for len(domains) > 0 && rest > 0 {
		spread = spread[:0]
		for i := 0; i < len(domains) && domains[i].tier == domains[0].tier; i++ {
			d := &domains[i]
			spread = append(spread, party{
				index: i, name: d.spread, rank: hash(salt, d.spread), weight: 1, has: d.floor, most: d.ceiling,
			})
		}
		rest = webster(spread, rest)
		for _, s := range spread {
			d := &domains[s.index]
			fill(d.members, s.has-d.floor)
			for i := range d.members {
				shares[d.members[i].index] = int32(d.members[i].has)
			}
		}
		domains = domains[len(spread):]
	}
	return shares, int32(rest)
}

// party is a member or a spread value while replicas are handed out.
type party struct {
	index     int
	name      string
	rank      uint64
	weight    uint64
	has, most int64
	// upTo is webster's scratch space.
	upTo int64
}

// compareTied orders parties that have the same right to a replica.
func compareTied(a, b *party) int {
	if a.rank != b.rank {
		return cmp.Compare(a.rank, b.rank)
	}
	return cmp.Or(strings.Compare(a.name, b.name), cmp.Compare(a.index, b.index))
}

type domainKey struct {
	tier   int32
	spread string
}

// domain is the members of one tier that have one spread value.
type domain struct {
	domainKey
	floor, ceiling int64
	size           int
	members        []party
}

// group returns the domains in ascending order of tier.
func group(members []Member, salt uint64) []domain {
	var domains []domain
	known := map[domainKey]int{}
	of := make([]int, len(members))
	for i := range members {
		key := domainKey{members[i].Tier, members[i].Spread}
		d, ok := known[key]
		if !ok {
			d = len(domains)
			known[key] = d
			domains = append(domains, domain{domainKey: key})
		}
		of[i] = d
		domains[d].size++
	}
	parties := make([]party, len(members))
	for i := range domains {
		domains[i].members, parties = parties[:0], parties[domains[i].size:]
	}
	for i := range members {
		m, d := &members[i], &domains[of[i]]
		p := party{index: i, name: m.Name, rank: hash(salt, m.Name), has: int64(m.Floor), most: int64(m.Floor)}
		if m.Weight > 0 {
			p.weight, p.most = uint64(m.Weight), int64(max(m.Floor, m.Ceiling))
		}
		d.floor += p.has
		d.ceiling += p.most
		d.members = append(d.members, p)
	}
	slices.SortFunc(domains, func(a, b domain) int { return cmp.Compare(a.tier, b.tier) })
	return domains
}

// pack hands out replicas to as few parties as it can, and returns how many are left. It fills them in this order:
//
//  1. those that already have replicas
//  2. the largest ceiling
//  3. the greatest weight
//  4. the hash
func pack(parties []party, rest int64) int64 {
	order := make([]*party, len(parties))
	for i := range parties {
		order[i] = &parties[i]
	}
	slices.SortFunc(order, func(a, b *party) int {
		switch {
		case (a.has > 0) != (b.has > 0):
			return cmp.Compare(b.has, a.has)
		case a.most != b.most:
			return cmp.Compare(b.most, a.most)
		case a.weight != b.weight:
			return cmp.Compare(b.weight, a.weight)
		}
		return compareTied(a, b)
	})
	for _, p := range order {
		n := min(rest, p.most-p.has)
		p.has += n
		rest -= n
	}
	return rest
}

const fnvOffset, fnvPrime = 14695981039346656037, 1099511628211

// hash continues FNV-1a over s. Changing it would move replicas when Atoll is upgraded.
func hash(h uint64, s string) uint64 {
	for i := range len(s) {
		h = (h ^ uint64(s[i])) * fnvPrime
	}
	return mix(h)
}

// mix spreads each bit over the whole word, which FNV alone does not do for names that differ in their last character.
func mix(h uint64) uint64 {
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}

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
