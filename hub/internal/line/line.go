// Package line serves the Claims that wait for a Pool in one order, whichever member each waits on.
//
// It walks the line and sets replicas aside for each Claim, within the Pool's limit, from the first source that has them:
//
//  1. what its own member already has or is starting;
//  2. what the Pool can grow by on its own member;
//  3. what another member has, if the Claim can be routed there;
//  4. idle replicas that move to its own member;
//  5. idle replicas that move to another member that the Claim can be routed to.
//
// What is claimed or set aside on a member is its demand floor, which its share must cover. A Claim that stays short
// becomes the cutoff of every other member whose next free replica it could use, so no Claim behind it is served there.
// Within one member the agent keeps the order itself.
//
// The members' reports are of different moments, so a replica that seems free on another member may have been bound. A
// cutoff that is in force therefore passes a Claim only once its own member is allowed all that it needs, and while it is
// still routed there. One that is on its way to another member, and so may be in no list, is not passed at all, and
// neither is one behind it there.
package line

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// Member is a member's share, in replicas.
type Member struct {
	// Claimed is at most Target, which is what it has been given, and Reach is the most that it could be given.
	Claimed, Target, Reach int32
	// Pinned is the part of Target that never moves to another member.
	Pinned int32
	// Allowed and Cutoff are those of the allowance that it has.
	Allowed int32
	Cutoff  *work.Position
}

// Claim is a Claim that waits on one member. A hub Claim that waits on several appears once for each.
type Claim struct {
	work.Position
	// Member is the index of the member that it waits on, and Need what it asks for there.
	Member int
	Need   int32
	// Lacks is what a hub Claim asks for on all members together.
	Lacks int32
	// Together is set if it takes all from one member.
	Together bool
	// Routable reports whether it could be routed to a member. It is nil for a Claim that cannot leave its own.
	Routable func(member int) bool
	// Moving is set if it has been routed away from its member, wholly or in part, since that last reported.
	Moving bool
	// InTransit is set if it has been routed to its member, which has yet to answer or to list it. It only keeps cutoffs in force.
	InTransit bool
	// Rest is set if it stands for all the Claims that its member has not listed, from this position on.
	Rest bool
}

// takesOneOn reports whether the Claim would be routed to another member for a single replica there.
func (c *Claim) takesOneOn(member int) bool {
	return c.Routable != nil && (!c.Together || c.Need == 1) && c.Routable(member)
}

// Holding is what a waiting Claim holds on one member.
type Holding struct {
	work.Position
	Member   int
	Replicas int32
}

// Share is what follows for one member.
type Share struct {
	// Floor is what is claimed or set aside there.
	Floor int32
	// Cutoff and Yield are as in work.Allowance.
	Cutoff *work.Position
	Yield  []types.UID
}

// walk is one pass along the line.
type walk struct {
	supply
	shares []Share
	// lastServed is the last Claim for which all that it needs was set aside on each member, if one of those waits elsewhere.
	lastServed []*work.Position
	// taken is set for each member whose next free replica goes to a Claim that the walk has left short.
	taken []bool
	// awaiting is set for each member to which a Claim that the walk has passed is in transit.
	awaiting []bool
	// short holds the Claims that stay short, and served those that were listed and do not.
	short, served map[types.UID]bool
	// aside is what has been set aside for each Claim.
	aside map[types.UID]int32
	heads []head
	// unsure holds the Claims that are served only if what other members report is still true.
	unsure []*Claim
}

// Serve returns a Share for each member. limit is the most replicas that the Pool may have claimed.
func Serve(limit int32, members []Member, claims []Claim, holdings []Holding) []Share {
	w := walk{
		supply: newSupply(limit, members, func(m int) int32 { return members[m].Claimed }),
		shares: make([]Share, len(members)), lastServed: make([]*work.Position, len(members)), taken: make([]bool, len(members)),
		short: map[types.UID]bool{}, served: map[types.UID]bool{}, aside: map[types.UID]int32{}, awaiting: make([]bool, len(members)),
	}
	claims = slices.SortedStableFunc(slices.Values(claims), func(a, b Claim) int { return a.Compare(b.Position) })
	contested := w.contested(claims)
	for i := range claims {
		if c := &claims[i]; c.Rest && contested && w.available(c.Member, members[c.Member].Reach) > 0 {
			// The order beyond this Claim is unknown. Those before it are served, and the members then list the next.
			for m := range members {
				w.cut(m, &c.Position)
			}
			break
		}
		if claims[i].InTransit {
			w.unsure, w.awaiting[claims[i].Member] = append(w.unsure, &claims[i]), true
		} else {
			w.serve(&claims[i])
		}
	}
	for m := range members {
		spare := w.available(m, members[m].Target) > 0
		if w.shares[m].Floor = w.floors[m]; w.lastServed[m] != nil && !spare {
			w.cut(m, w.lastServed[m])
		}
		w.holdCutoff(m)
	}
	w.breakDeadlocks(holdings)
	return w.shares
}

// contested reports whether Claims on several members want more than the Pool has.
func (w *walk) contested(claims []Claim) bool {
	var need int64
	several := false
	for i := range claims {
		need, several = need+int64(claims[i].Need), several || claims[i].Member != claims[0].Member
	}
	return several && need > int64(w.limit-w.kept)
}

// serve sets replicas aside for one Claim, and keeps for it what frees up if they are too few.
func (w *walk) serve(c *Claim) {
	need, floor := c.Need, w.floors[c.Member]
	take := func(m int, ceiling int32, partly bool) {
		n := min(need, w.available(m, ceiling))
		if n == 0 || n < need && !partly {
			return
		}
		w.take(m, n)
		w.aside[c.UID] += n
		if need -= n; m != c.Member || need == 0 && w.lastServed[m] != nil {
			w.lastServed[m] = &c.Position
		}
	}
	elsewhere := func(ceiling func(Member) int32) {
		for m := 0; c.Routable != nil && need > 0 && w.claimed < w.limit && m < len(w.members); m++ {
			if m != c.Member && w.available(m, ceiling(w.members[m])) > 0 && c.Routable(m) {
				take(m, ceiling(w.members[m]), !c.Together)
			}
		}
	}
	own := w.members[c.Member]
	take(c.Member, max(own.Target, w.floors[c.Member])+max(0, w.limit-w.size), !c.Together)
	elsewhere(func(m Member) int32 { return m.Target })
	take(c.Member, own.Reach, !c.Together)
	elsewhere(func(m Member) int32 { return m.Reach })
	if need == 0 {
		if w.served[c.UID] = true; c.Moving || w.awaiting[c.Member] || floor+c.Need > min(own.Allowed, w.floors[c.Member]) {
			w.unsure = append(w.unsure, c)
		}
		return
	}
	take(c.Member, own.Reach, true) // A together Claim collects replicas on its own member until it has all.
	if !w.taken[c.Member] && !c.Rest {
		w.heads = append(w.heads, head{Claim: c, lack: max(need, c.Lacks-w.aside[c.UID]), supply: w.clone(), taken: slices.Clone(w.taken)})
	}
	w.short[c.UID], w.taken[c.Member] = true, true
	w.reserve(c)
}

// reserve makes a short Claim the cutoff of each other member whose next free replica it could use.
func (w *walk) reserve(c *Claim) {
	hasRoom := func(m int) bool { return w.floors[m] < w.members[m].Reach }
	pulls := hasRoom(c.Member)
	for m := 0; !pulls && c.Routable != nil && m < len(w.members); m++ {
		pulls = hasRoom(m) && c.takesOneOn(m)
	}
	for m := range w.members {
		if m != c.Member && w.shares[m].Cutoff == nil && w.floors[m] > 0 && (pulls && w.floors[m] > w.members[m].Pinned || c.takesOneOn(m)) {
			w.cut(m, &c.Position)
			w.taken[m] = true
		}
	}
}

// holdCutoff keeps the cutoff that a member has from passing a Claim that waits elsewhere and is not sure to be served.
func (w *walk) holdCutoff(m int) {
	for _, c := range w.unsure {
		if cutoff := w.members[m].Cutoff; cutoff != nil && (c.Member != m || c.InTransit) && cutoff.Compare(c.Position) <= 0 {
			w.cut(m, &c.Position)
			return
		}
	}
}

// cut lowers a member's cutoff to a position.
func (w *walk) cut(m int, p *work.Position) {
	if cutoff := &w.shares[m].Cutoff; *cutoff == nil || p.Compare(**cutoff) < 0 {
		*cutoff = new(*p)
	}
}
