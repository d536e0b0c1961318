package routing

import (
	"cmp"
	"slices"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// chooser decides where one Claim asks for the replicas that it lacks.
type chooser struct {
	*ticket
	router *router
	// need is how many are still to be asked for.
	need int
	// before holds what each leg asked for until now.
	before map[*supplier]int
	// evicting is set if a member is preempting for the Claim, or is now asked to.
	evicting bool
}

// choose takes, in turn: idle replicas, replicas that are starting, replicas that it may preempt, and last a place in a
// member's line, which makes the Pool grow there or pulls replicas to it.
func (r *router) choose(t *ticket, need int) (evicting bool) {
	c := chooser{ticket: t, router: r, need: need, before: map[*supplier]int{}}
	for _, l := range t.legs {
		inFlight := !l.answered && !l.overdue && l.supplier.health.Connected
		preempting := l.Preempt && l.ask > 0 && (inFlight || l.answered && l.object.Status.Reason == atoll.ReasonPreempting && l.supplier.health.Connected)
		c.evicting = c.evicting || preempting
		if inFlight || preempting {
			l.ask = min(l.ask, c.need)
			c.need -= l.ask
			if l.answered {
				l.supplier.take(l.ask)
			}
			continue
		}
		c.before[l.supplier], l.ask, l.preempt = l.ask, 0, false
	}
	if t.claim.Spec.Together {
		c.together()
	} else {
		c.apart()
	}
	return c.evicting
}

// ask asks a member for up to n more, within what its share could ever hold.
func (c *chooser) ask(s *supplier, n int) *leg {
	l := c.legOn(s)
	if n = min(n, c.need, c.headroom(s)); n <= 0 {
		return l
	}
	if l == nil {
		l = &leg{Route: atoll.Route{Member: s.name()}, supplier: s}
		c.legs = append(c.legs, l)
	}
	l.ask, c.need = l.ask+n, c.need-n
	if added := n - c.before[s]; added > 0 {
		s.parked, s.surplus = s.parked+added, s.surplus-max(0, added-s.idle)
	}
	s.take(n)
	return l
}

func (c *chooser) headroom(s *supplier) int {
	if l := c.legOn(s); l != nil {
		return int(s.shard.Spec.Limit) - len(l.granted) - l.ask
	}
	return int(s.shard.Spec.Limit)
}

// responsive returns the eligible members that answer, in the given order.
func (c *chooser) responsive(order func(a, b *supplier) int) []*supplier {
	members := slices.DeleteFunc(slices.Clone(c.eligible), func(s *supplier) bool { return s.unresponsive })
	slices.SortFunc(members, order)
	return members
}

// stayingFirst ranks the members that the Claim already waits on before the others, and first the one that it has yet
// to ask for the most of what it did.
func (c *chooser) stayingFirst(a, b *supplier) int {
	owed := func(s *supplier) int {
		if l := c.legOn(s); l != nil {
			return max(0, c.before[s]-l.ask)
		}
		return 0
	}
	return cmp.Or(cmp.Compare(owed(b), owed(a)), prefer(c.before[a] > 0, c.before[b] > 0), coldOrder(c.router.packed())(a, b))
}

func (c *chooser) apart() {
	for _, s := range c.responsive(warmOrder(c.need, c.router.currentIdle)) {
		c.ask(s, s.idle)
	}
	if c.need == 0 {
		return
	}
	// A Claim that waits where the Pool can grow does not take what has been started for another.
	hopeful := slices.ContainsFunc(c.eligible, func(s *supplier) bool { return !s.unresponsive && !s.shard.Spec.Exhausted })
	for _, s := range c.responsive(c.stayingFirst) {
		if hopeful {
			c.ask(s, min(s.coming, c.before[s]+max(0, s.surplus)))
		} else {
			c.ask(s, s.coming)
		}
	}
	if c.need == 0 || c.evicting || c.preemptApart() {
		return
	}
	for _, s := range c.waitingPlaces(c.eligible) {
		c.ask(s, c.need)
	}
	c.reserve()
}

func (c *chooser) together() {
	if c.need == 0 {
		return
	}
	if i := slices.IndexFunc(c.legs, func(l *leg) bool { return len(l.granted)+l.ask > 0 }); i >= 0 {
		// It is tied to the member that it has replicas on, even if that takes no new Claims.
		c.eligible = []*supplier{c.legs[i].supplier}
	}
	c.eligible = slices.DeleteFunc(slices.Clone(c.eligible), func(s *supplier) bool { return c.headroom(s) < c.need })
	for _, enough := range []func(*supplier) bool{
		func(s *supplier) bool { return s.idle >= c.need },
		func(s *supplier) bool { return s.idle+s.coming >= c.need },
	} {
		warm := warmOrder(c.need, c.router.currentIdle)
		for _, s := range c.responsive(func(a, b *supplier) int { return cmp.Or(prefer(c.before[a] > 0, c.before[b] > 0), warm(a, b)) }) {
			if enough(s) {
				c.ask(s, c.need)
				return
			}
		}
	}
	if c.evicting || c.preemptTogether() {
		return
	}
	if places := c.waitingPlaces(c.eligible); len(places) > 0 {
		c.ask(places[0], c.need)
	}
	c.reserve()
}

// waitingPlaces ranks members to wait on. A Claim stays where it is, unless another member is better able to serve it.
func (c *chooser) waitingPlaces(members []*supplier) []*supplier {
	return slices.SortedFunc(slices.Values(members), func(a, b *supplier) int {
		return cmp.Or(prefer(!a.unresponsive, !b.unresponsive), prefer(!a.shard.Spec.Exhausted, !b.shard.Spec.Exhausted), c.stayingFirst(a, b))
	})
}

// reserve keeps Claims later in line from preempting where this one, left short, would take what they freed.
func (c *chooser) reserve() {
	for _, s := range c.eligible {
		s.reserved = true
	}
}
