package routing

import (
	"slices"

	"github.com/atoll-dev/atoll/pkg/claimstatus"
)

// A member binds a replica to a waiting route the moment that it is Ready. If the route moved just then, the Claim would take
// a second replica, and the first would be destroyed as used. So a route that could be served at any moment is paused first,
// and moves only if its answer shows that it was not.

// asks returns what each of a Claim's routes asks for.
func (c *hubClaim) asks() []int {
	asks := make([]int, len(c.routes))
	for i, rt := range c.routes {
		asks[i] = rt.ask
	}
	return asks
}

// pauseFirst puts a move off if a route that it lowers has to be paused first. before holds the asks from before the move.
func (c *hubClaim) pauseFirst(before []int) {
	old, raised := c.routes[:len(before)], len(c.routes) > len(before)
	var leaving []*route
	for i, rt := range old {
		if raised = raised || rt.ask > before[i]; rt.ask < before[i] && rt.answered && c.mayBeServed(rt.share) {
			leaving = append(leaving, rt)
		}
	}
	if !raised || !slices.ContainsFunc(leaving, func(rt *route) bool { return !rt.Paused }) {
		return
	}
	c.routes = old
	for i, rt := range old {
		rt.ask, rt.pause = before[i], rt.pause || slices.Contains(leaving, rt)
	}
}

// mayBeServed reports whether a member that answers has a replica that is idle or on its way, and may give it to the Claim.
func (c *hubClaim) mayBeServed(s *share) bool {
	order, status := &s.shard.Spec, &s.shard.Status
	return s.health.Connected && !s.unresponsive && order.Allowance.Serves(claimstatus.Position(c.Claim)) &&
		max(order.Replicas, int32(status.Replicas)) > int32(status.Claimed+status.Stranded)
}
