package claims

import (
	"slices"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
)

// The hub keeps the order across members. Its Allowance says how far down the line this member may serve, and which
// Claims must give up what they hold.

// inForce returns the Allowance whose cutoff and yields apply, or nil if the hub is away and the member serves its own line.
//
// A hub that decides would have used a replica that is kept idle, so the cutoff also lapses when it has not for long. The
// yields stay, or a Claim would bind and yield by turns.
func (s *snapshot) inForce() *work.Allowance {
	switch order := &s.world.Share.Spec; {
	case !s.hubReachable || order.Allowance == nil:
		return nil
	case !s.hubDecides():
		return &work.Allowance{Yield: order.Allowance.Yield}
	default:
		return order.Allowance
	}
}

// hubDecides reports whether the hub can be reached, and has not left a replica idle for long.
func (s *snapshot) hubDecides() bool {
	return s.hubReachable && (s.keptSince.IsZero() || s.world.Now.Before(s.keptSince.Add(s.world.Share.Spec.Failover.GetMemberGracePeriod())))
}

// inTurn reports whether a Claim may be served. A together bind that committed in part is finished whatever the turn.
func (a *allocator) inTurn(c entry) bool {
	return a.allowance.Serves(c.Position()) || c.partlyBound() > 0
}

func (a *allocator) yields(c entry) bool {
	return a.allowance != nil && slices.Contains(a.allowance.Yield, c.Ref.UID)
}

// keep notes that a Claim waits for its turn, and times that if an idle replica would otherwise be its own.
func (a *allocator) keep() {
	if !a.blocked && min(len(a.idle), a.allowed) > 0 {
		a.plan.keptSince = control.Earliest(a.snapshot.keptSince, a.world.Now)
		a.wakeAt = control.Earliest(a.wakeAt, a.plan.keptSince.Add(a.world.Share.Spec.Failover.GetMemberGracePeriod()))
	}
	a.blocked = true
}

// yield evicts what a short Claim holds, if it blocks one ahead of it. Only the hub can tell that a hub Claim is short,
// so it withdraws the routes of those itself.
func (a *allocator) yield(c entry) {
	if !c.Routed && a.yields(c) {
		own := slices.DeleteFunc(slices.Clone(a.held), func(r *work.Replica) bool { return r.Holder.UID != c.UID })
		a.evict(own, &work.Reservation{Until: work.MillisOf(a.world.Now)}, claimstatus.Yielded)
	}
}
