package placement

import (
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/line"
	"github.com/atoll-dev/atoll/hub/internal/sizing"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
)

// lastInLine is the position of Claims whose agent reports only how much they need.
var lastInLine = work.Position{Priority: math.MinInt32, Created: 100_000_000_000_000}

// findDemand serves the Pool's line, which gives each member its demand floor.
func (p *planner) findDemand() {
	p.findFront()
	members := make([]line.Member, len(p.members))
	for i := range p.members {
		c := &p.members[i]
		members[i] = line.Member{Claimed: c.claimed, Target: c.target, Reach: c.reach, Pinned: p.pinned(c)}
		if a := c.order.Allowance; a != nil {
			members[i].Allowed, members[i].Cutoff = a.Replicas, p.placeCutoff(a.Cutoff)
		}
	}
	p.findLimits()
	claims, holdings := p.waiters()
	for i := range claims {
		p.place(&claims[i].Position)
	}
	for i := range holdings {
		p.place(&holdings[i].Position)
	}
	for i, share := range line.Serve(p.limit, members, claims, holdings) {
		p.members[i].Share = share
	}
}

// findSize sets the Pool's size: what its spec asks for, and at least its demand floors. Idle replicas that are pinned
// serve no Claim on another member, so they come on top, but only as many as the Pool would keep if no Claim waited.
func (p *planner) findSize() {
	claimed, waiting := p.sum(func(c *candidate) int32 { return c.claimed }), p.sum((*candidate).waiting)
	// Claims that a forced drain is about to evict will want their replicas elsewhere.
	demand := p.sum(func(c *candidate) int32 { return max(c.claimed, int32(control.OneIf(c.Health.Connected))*c.held()) })
	var fallsAt time.Time
	p.size, p.Plan.History, fallsAt = sizing.Size(p.spec, int64(demand), int64(waiting), p.Snapshot.History, p.Now)
	p.WakeAt = control.Earliest(p.WakeAt, fallsAt)
	if floors := p.sum(func(c *candidate) int32 { return c.Floor }); floors > claimed {
		idle := max(0, p.spec.GetReplicas()-claimed, p.size-demand-waiting)
		p.size = max(p.size, min(p.limit, p.sum(p.kept), floors+idle))
	}
}

// findLimits sets the most that each member's share could grow to. A together Claim that is larger than the member can
// hold as it is would keep replicas idle for ever, so it gets a lower limit. It is then Unsatisfiable there, and blocks nobody.
func (p *planner) findLimits() {
	pinned := p.sum(p.pinned)
	for i := range p.members {
		c := &p.members[i]
		c.limit = min(p.limit, c.maximum)
		most := min(c.reach, p.limit-pinned+p.pinned(c))
		lower := func(size int32) {
			if most < size && size <= c.limit {
				c.togetherLimit = max(0, most)
			}
		}
		if l := c.seen.Line; l != nil {
			lower(int32(l.TooLarge))
			for _, w := range l.Waiters {
				if w.Together && !w.Routed {
					lower(int32(w.Need + w.Held))
				}
			}
		}
		for _, claim := range p.Waiting {
			if claim.Spec.Together && most < c.limit && p.routable(claim)(i) {
				lower(claim.Spec.GetReplicas() - claim.Status.CompletedReplicas)
			}
		}
	}
}

// canHold reports whether a Claim of a size is within a member's limits.
func (c *candidate) canHold(size int32, together bool) bool {
	return size <= c.limit && (!together || c.togetherLimit == 0 || size <= c.togetherLimit)
}

// waiters returns the Claims that the members report as waiting, and what waiting Claims hold.
func (p *planner) waiters() (claims []line.Claim, holdings []line.Holding) {
	onHub := p.listed()
	for _, claim := range p.Waiting {
		if _, listed := onHub[claim.UID]; listed {
			onHub[claim.UID] = claim
		}
		claims, holdings = append(claims, p.inTransit(claim)...), append(holdings, p.holdings(claim)...)
	}
	growth := p.limit - p.sum(target)
	for i := range p.members {
		c := &p.members[i]
		switch l := c.seen.Line; {
		case !c.Health.Connected || c.reason == atoll.ReasonLedgerUnavailable:
		case l == nil:
			// An agent of the first release lists no Claims. The Pool grows for all that wait, and moves replicas for those
			// that have starved.
			if need := min(c.waiting(), max(int32(c.seen.Starved), c.target-c.claimed+growth)); need > 0 {
				claims = append(claims, line.Claim{Position: lastInLine, Member: i, Need: need})
			}
		default:
			for _, w := range l.Waiters {
				waiter := line.Claim{Position: w.Position, Member: i, Need: min(int32(w.Need), atoll.MaxClaimPods), Together: w.Together}
				switch claim := onHub[w.UID]; {
				case !c.canHold(int32(w.Need+w.Held), w.Together):
					continue // The member has yet to hear that the Claim cannot wait there.
				case w.Routed && claim == nil:
					// The Claim's status does not say that it waits. It may have just taken what the member has, and gets no more.
					waiter.Need, waiter.Together = min(waiter.Need, c.target-c.claimed), false
				case w.Routed:
					waiter.Position, waiter.Routable, waiter.Lacks = claimstatus.Position(claim), p.routable(claim), lacks(claim)
					waiter.Moving = !slices.ContainsFunc(claim.Status.Source.Routes, func(r atoll.Route) bool {
						return r.Member == c.Name && r.Replicas >= int32(w.Need+w.Held)
					})
				case w.Held > 0:
					holdings = append(holdings, line.Holding{Position: w.Position, Member: i, Replicas: min(int32(w.Held), c.claimed)})
				}
				claims = append(claims, waiter)
			}
			if l.Rest != nil {
				claims = append(claims, line.Claim{Position: l.Rest.Position, Member: i, Need: min(int32(l.Rest.Need), unlimited), Rest: true})
			}
		}
	}
	return claims, holdings
}

// listed has a key for each hub Claim that a member lists. Those are few, however many wait.
func (p *planner) listed() map[types.UID]*atoll.Claim {
	listed := map[types.UID]*atoll.Claim{}
	for i := range p.members {
		for _, w := range ptr.Deref(p.members[i].seen.Line, work.Line{}).Waiters {
			if w.Routed {
				listed[w.UID] = nil
			}
		}
	}
	return listed
}

// lacks returns what a hub Claim's routes ask for beyond what it holds. A route also counts the replicas that completed there.
func lacks(claim *atoll.Claim) int32 {
	var asked int32
	for _, route := range claim.Status.Source.Routes {
		asked += route.Replicas
	}
	return min(asked, claim.Spec.GetReplicas()-claim.Status.CompletedReplicas) - claim.Status.BoundReplicas
}

// holdings returns what a hub Claim holds on each member, if its routes ask for more.
func (p *planner) holdings(claim *atoll.Claim) (holdings []line.Holding) {
	status := &claim.Status
	if len(status.Replicas) == 0 || status.Source.UID != p.Pool.UID || lacks(claim) <= 0 {
		return nil
	}
	held := map[string]int32{}
	for _, r := range status.Replicas {
		held[r.Member]++
	}
	for i := range p.members {
		if c := &p.members[i]; held[c.Name] > 0 && c.Health.Connected {
			holdings = append(holdings, line.Holding{Position: claimstatus.Position(claim), Member: i, Replicas: held[c.Name]})
		}
	}
	return holdings
}

// routable returns a test of whether routing would send a hub Claim to a member.
func (p *planner) routable(claim *atoll.Claim) func(member int) bool {
	selector, err := parse(claim.Spec.MemberSelector)
	return func(member int) bool {
		c := &p.members[member]
		if held := claim.Status.Replicas; claim.Spec.Together && len(held) > 0 {
			return held[0].Member == c.Name
		}
		return err == nil && c.stance == open && c.Shard != nil && c.Health.Silence == 0 &&
			c.reason != atoll.ReasonNamespaceNotAdmitted && selector.Matches(labels.Set(c.Labels))
	}
}

// pinned is the part of a member's target that no Claim on another member can have. A member that cannot be reached, or
// cannot use its Ledger, could not acknowledge a lower allowance.
func (d *division) pinned(c *candidate) int32 {
	if d.spec.Failover.Disabled || !c.Health.Connected || c.reason == atoll.ReasonLedgerUnavailable {
		return c.target
	}
	return min(c.target, c.minimum)
}

// kept is what a member does not give up for the Claims that wait on others.
func (d *division) kept(c *candidate) int32 { return max(c.Floor, d.pinned(c)) }
