package placement

import (
	"slices"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/line"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
)

// inTransit returns an entry for each member that a hub Claim has been moved to, and that has yet to answer or to list it.
// An agent writes its answer and its list apart, so either may come first.
func (p *planner) inTransit(claim *atoll.Claim) (claims []line.Claim) {
	for _, route := range claim.Status.Source.Routes {
		if route.Epoch == 1 || claim.Status.Source.UID != p.Pool.UID {
			continue
		}
		i := slices.IndexFunc(p.members, func(c candidate) bool { return c.Name == route.Member })
		if i < 0 || !p.members[i].Health.Connected {
			continue
		}
		if route.Since > 1 && route.Seen == "" || p.members[i].hasYetToList(claim, route) && p.routable(claim)(i) {
			claims = append(claims, line.Claim{Position: claimstatus.Position(claim), Member: i, InTransit: true})
		}
	}
	return claims
}

// hasYetToList reports whether a member's list is whole, and still accounts for less than a route asks of it.
func (c *candidate) hasYetToList(claim *atoll.Claim, route atoll.Route) bool {
	l, asked := c.seen.Line, route.Replicas-claim.Status.CompletedReplicas
	if l == nil || l.Rest != nil || c.reason == atoll.ReasonLedgerUnavailable || !c.canHold(route.Replicas, claim.Spec.Together) {
		return false
	}
	if i := slices.IndexFunc(l.Waiters, func(w work.Waiter) bool { return w.UID == claim.UID }); i >= 0 {
		return int32(l.Waiters[i].Need+l.Waiters[i].Held) < asked
	}
	for _, r := range claim.Status.Replicas {
		asked -= int32(control.OneIf(r.Member == c.Name))
	}
	return asked > 0
}
