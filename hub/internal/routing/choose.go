package routing

import (
	"slices"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
)

// chooser decides where one Claim asks for the replicas that it lacks.
//
// It asks for each replica where the prospect is best:
//
//  1. an idle replica;
//  2. a replica that is starting;
//  3. a replica that it may preempt;
//  4. a place in line on a member that can be given more, which makes the Pool grow there or pulls replicas to it;
//  5. a place in line on any member that answers;
//  6. a place in line on any member.
//
// Among equal prospects it keeps what it has asked for already, so a waiting route moves only for a strictly better one.
type chooser struct {
	*hubClaim
	router *router
	// need is how many are still to be asked for.
	need int
	// before holds what each route asked for until now.
	before map[*share]int
	// evicting is set if a member is preempting for the Claim, or is now asked to.
	evicting bool
}

// choose sets what each of a Claim's routes asks for, and reports whether a member evicts for it.
func (r *router) choose(claim *hubClaim, need int) (evicting bool) {
	c := chooser{hubClaim: claim, router: r, need: need, before: map[*share]int{}}
	c.keepPending()
	if c.Spec.Together {
		c.narrow()
	}
	for _, s := range c.eligible {
		s.advance(claimstatus.Position(c.Claim))
	}
	warm, cold := warmOrder(c.need, r.currentIdle), coldOrder(r.packed())
	c.fill(warm, func(s *share) int { return s.idle })
	// A Claim that can wait where the Pool grows does not take what has been started for another.
	hopeful := !c.Spec.Together && slices.ContainsFunc(c.eligible, (*share).growing)
	c.fill(cold, func(s *share) int {
		if hopeful {
			return min(s.coming, c.kept(s)+max(0, s.surplus))
		}
		return s.idle + s.coming
	})
	if c.need == 0 || c.evicting || c.preempt() {
		return c.evicting
	}
	for _, suits := range []func(*share) bool{(*share).growing, (*share).responsive, func(*share) bool { return true }} {
		c.spread(slices.DeleteFunc(slices.Clone(c.eligible), func(s *share) bool { return !suits(s) }), cold, func(*share) int { return c.need })
	}
	// Claims later in line must not preempt where this one, left short, would take what they freed.
	for _, s := range c.eligible {
		s.reserved = true
	}
	return false
}

// keepPending leaves alone the routes that are yet to be answered or that a member is evicting for, and clears the rest.
func (c *chooser) keepPending() {
	for _, rt := range c.routes {
		connected := rt.share.health.Connected
		inFlight := !rt.answered && !rt.overdue && connected
		preempting := rt.Preempt && rt.ask > 0 && (inFlight || connected && rt.answered && rt.object.Status.Reason == atoll.ReasonPreempting)
		if !inFlight && !preempting {
			c.before[rt.share], rt.ask, rt.preempt = rt.ask, 0, false
			continue
		}
		rt.ask = min(rt.ask, c.need)
		if c.Spec.Together && rt.ask > 0 {
			rt.ask = c.need // It can ask no other member for what it has grown by.
		}
		c.need, c.evicting = c.need-rt.ask, c.evicting || preempting
		if rt.answered {
			rt.share.take(rt.ask)
		}
	}
}

// narrow leaves a together Claim the members that could hold all of it. One that has replicas is tied to their member,
// even if that takes no new Claims.
func (c *chooser) narrow() {
	if i := slices.IndexFunc(c.routes, func(rt *route) bool { return len(rt.granted)+rt.ask > 0 }); i >= 0 {
		c.eligible = []*share{c.routes[i].share}
	}
	c.eligible = slices.DeleteFunc(slices.Clone(c.eligible), func(s *share) bool { return c.headroom(s) < c.need })
}

// fill asks the members that answer for what they offer.
func (c *chooser) fill(order func(a, b *share) int, offer func(*share) int) {
	if c.need > 0 {
		c.spread(slices.DeleteFunc(slices.Clone(c.eligible), func(s *share) bool { return s.unresponsive }), order, offer)
	}
}

// spread asks members of equal prospect for what they offer: first for what each was asked before, and then in order.
func (c *chooser) spread(members []*share, order func(a, b *share) int, offer func(*share) int) {
	slices.SortFunc(members, order)
	for _, s := range members {
		c.ask(s, min(offer(s), c.kept(s)))
	}
	for _, s := range members {
		c.ask(s, offer(s))
	}
}

// kept returns how many more the Claim would ask of a member if it left its route there as it was.
func (c *chooser) kept(s *share) int {
	switch rt := c.routeOn(s); {
	case rt == nil || c.before[s] <= rt.ask:
		return 0
	case c.Spec.Together:
		return c.need
	default:
		return c.before[s] - rt.ask
	}
}

// ask asks a member for up to n more, within what its share could ever hold. A together Claim asks for all or none.
func (c *chooser) ask(s *share, n int) *route {
	rt := c.routeOn(s)
	if n = min(n, c.need, c.headroom(s)); n <= 0 || c.Spec.Together && n < c.need {
		return rt
	}
	if added := n - c.kept(s); added > 0 {
		s.parked, s.surplus = s.parked+added, s.surplus-max(0, added-s.idle)
	}
	if rt == nil {
		rt = &route{Route: atoll.Route{Member: s.name()}, share: s}
		c.routes = append(c.routes, rt)
	}
	rt.ask, c.need = rt.ask+n, c.need-n
	s.take(n)
	return rt
}

func (c *chooser) headroom(s *share) int {
	limit := int(s.shard.Spec.LimitFor(c.Spec.Together))
	if rt := c.routeOn(s); rt != nil {
		return limit - len(rt.granted) - rt.ask
	}
	return limit
}
