package claims

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Claims are served in line, and the first that cannot be served whole reserves all that is left, so a large Claim is
// not starved by small ones. All the binds of a pass share one write per Ledger page, made before any Claim is told.

// reservationLife is how long what a preemption frees is kept for a preemptor that the agent has lost sight of.
const reservationLife = 2 * time.Minute

// snapshot is what a plan is made from.
type snapshot struct {
	world  *replica.World
	book   *ledger.Book
	claims []claim
	// candidates are the first of the idle replicas. The world has the pods of these alone.
	candidates []*work.Replica
	// obstacle is what keeps new replicas from starting, if anything does.
	obstacle *work.Obstacle
	// hubReachable is set while a hub that knows the share can be reached, and routesKnown once Claims holds the hub's routes.
	hubReachable, routesKnown bool
	// keptSince is as in the last plan, if the order has not changed since.
	keptSince time.Time
	confirmed control.Facts
}

// plan is the changes to the Ledger, and why each Claim that stays short does.
type plan struct {
	changes []ledger.Change
	// premises are the records that the changes are right only with.
	premises []*work.Replica
	verdicts map[types.UID]verdict
	wakeAt   time.Time
	// line is the line that it was made for.
	line []entry
	// doubts are the facts that must be confirmed before more is planned.
	doubts []control.Fact
	// wantsMore is set if further candidates could give a better plan.
	wantsMore bool
	// keptSince is since when idle replicas have been kept for Claims on other members, if they are.
	keptSince time.Time
}

type allocator struct {
	snapshot
	plan
	// held are the replicas that are held, less those that this plan evicts or releases.
	held []*work.Replica
	// released are those that have been given up and are still their holders'.
	released []*work.Replica
	// reserved holds the reservations in force.
	reserved []*work.Reservation
	// idle are the replicas that can still be bound, and coming counts those too and all that are yet to start.
	idle   []*work.Replica
	coming int
	// allowed is how many more may be bound, and allowance says to whom. It is nil if the member serves its own line.
	allowed   int
	allowance *work.Allowance
	// blocked is set once a Claim has been left short.
	blocked bool
}

func allocate(s snapshot) plan {
	line := lineUp(s.world, s.book.All(), s.claims)
	a := allocator{snapshot: s, plan: plan{verdicts: make(map[types.UID]verdict, len(line)), line: line}}
	if len(line) == 0 {
		return a.plan
	}
	for r := range s.book.All() {
		if r.State == work.Held {
			a.held = append(a.held, r)
		}
		if r.State == work.Released {
			a.released = append(a.released, r)
		}
		if r.Reservation != nil && s.world.Now.Before(r.Reservation.Until.Time()) {
			a.reserved = append(a.reserved, r.Reservation)
			a.wakeAt = control.Earliest(a.wakeAt, r.Reservation.Until.Time())
		}
	}
	// What this plan takes from Claims makes no room in the allowance yet: a bind on another page could commit without it.
	if a.allowed = atoll.MaxPoolReplicas; s.world.Share.Spec.Allowance != nil {
		a.allowed = int(s.world.Share.Spec.Allowance.Replicas) - len(a.held)
	}
	a.allowance = s.inForce()
	need := len(a.reserved)
	for _, c := range line {
		if c.Need < 0 {
			a.shrink(c)
		} else if c.waits() {
			a.yield(c)
			need += c.Need
		}
	}
	a.idle, a.wantsMore = bindable(s.world, s.candidates, max(0, min(need, a.allowed)))
	a.coming = max(len(a.idle), int(s.world.Share.Spec.Replicas)-len(a.held))

	for _, c := range line {
		why := c.Barred
		if c.Need > 0 {
			c.Need -= a.takeBack(c)
		}
		if c.waits() {
			why = a.serve(c)
		}
		if why.Reason != "" {
			a.verdicts[c.UID] = verdict{Why: why, Generation: c.Generation}
		}
	}
	return a.plan
}

// candidates returns up to limit idle replicas: those of the current revision first, and then the oldest.
func candidates(share *work.Share, book *ledger.Book, limit int) (found []*work.Replica) {
	for _, current := range []bool{true, false} {
		for r := range book.All() {
			if len(found) == limit {
				return found
			}
			if r.State == work.Idle && r.Proven && (r.Revision == share.Spec.Revision.Hash) == current {
				found = append(found, r)
			}
		}
	}
	return found
}

// bindable returns up to need candidates that can be handed out: those of the current revision first, then those with
// every pod Ready, then the oldest.
func bindable(w *replica.World, candidates []*work.Replica, need int) (found []*work.Replica, wantsMore bool) {
	var views []replica.View
	for _, r := range candidates {
		if v := w.View(r); v.Bindable() {
			views = append(views, v)
		}
	}
	rank := func(v replica.View) (n int) {
		if v.Record.Revision != w.Share.Spec.Revision.Hash {
			n += 2
		}
		if !v.Whole {
			n++
		}
		return n
	}
	slices.SortStableFunc(views, func(a, b replica.View) int { return rank(a) - rank(b) })
	for _, v := range views[:min(need, len(views))] {
		found, wantsMore = append(found, v.Record), !v.Whole
	}
	return found, wantsMore || len(found) < need
}

// takeBack returns to a Claim that has grown again the released replicas that its status still shows, and counts them.
// Binding other replicas in their place would count as a loss, and so would binding none to a Claim that is barred.
func (a *allocator) takeBack(c entry) (n int) {
	for _, r := range a.released {
		if n < min(c.Need, a.allowed) && r.Holder.UID == c.UID && c.Shows(a.world.Namer.Replica(r.Serial)) {
			a.changes = append(a.changes, ledger.Edit(r, func(r *work.Replica) { r.State, r.Holder.Generation = work.Held, c.Generation }).
				Because(ledger.Bound, "its Claim has grown again"))
			n++
		}
	}
	a.coming, a.allowed = a.coming-n, a.allowed-n
	return n
}

// serve binds what it can to a Claim, and says why if that is not all.
func (a *allocator) serve(c entry) claimstatus.Why {
	if a.yields(c) {
		return poolExhausted
	}
	if c.Paused && a.hubDecides() {
		a.keep()
		return claimstatus.Why{Reason: atoll.ReasonStarting, Message: "it is moving to a member that can serve it sooner"}
	}
	if !a.inTurn(c) {
		a.keep()
		return poolExhausted
	}
	withheld := a.withheld(c)
	take := max(0, min(c.Need, a.allowed, len(a.idle)-withheld))
	usable := a.usable(c, take)
	outdated := usable < take && !a.blocked
	if take = usable; a.blocked || c.Together && take < c.Need {
		take = 0
	}
	for _, r := range a.idle[:take] {
		a.changes = append(a.changes, ledger.Edit(r, func(r *work.Replica) {
			r.State, r.Holder, r.Cause, r.Private = work.Held, c.Holder(a.world.Now), "", !c.Data.Empty()
		}).Because(ledger.Bound, "its Claim is next in line"))
	}
	a.idle, a.coming, a.allowed = a.idle[take:], a.coming-c.Need, a.allowed-take
	if take == c.Need {
		return claimstatus.Why{}
	}
	if outdated {
		return claimstatus.Why{Reason: atoll.ReasonStarting, Message: "the idle replicas were built before the Pool had claimData, so it waits for the rollout to replace them"}
	}
	a.blocked = true
	order := &a.world.Share.Spec
	missing := withheld - a.coming
	preempting := slices.ContainsFunc(a.reserved, func(r *work.Reservation) bool { return r.For == c.UID })
	switch {
	case missing <= 0 && preempting, missing > 0 && missing <= c.Need && a.preempt(c, missing):
		return claimstatus.Why{Reason: atoll.ReasonPreempting, Message: "Claims of lower priority were evicted, and the replacements of their replicas are starting"}
	case a.obstacle != nil:
		return claimstatus.Why{Reason: atoll.ReasonPoolExhausted, Message: "no replica is idle, and more cannot start: " + a.obstacle.Message}
	case missing <= 0 && a.allowed < c.Need-take && !a.hubReachable:
		return claimstatus.Why{Reason: atoll.ReasonPoolExhausted, Message: "this member has used its part of the Pool's limit, and cannot reach the hub for more"}
	case missing <= 0, !order.Exhausted && a.hubReachable:
		return claimstatus.Why{Reason: atoll.ReasonStarting, Message: "replicas are starting for it"}
	case !order.Exhausted:
		return claimstatus.Why{Reason: atoll.ReasonPoolExhausted, Message: "too few replicas are idle on this member, and it cannot reach the hub for more"}
	default:
		return poolExhausted
	}
}

// usable returns how many of the first idle replicas a Claim can use. One with data needs those that mount it, which come first.
func (a *allocator) usable(c entry, n int) int {
	if c.Data.Empty() {
		return n
	}
	for i, r := range a.idle[:n] {
		if !slices.ContainsFunc(a.world.Pods[r.Serial], replica.TakesData) {
			return i
		}
	}
	return n
}

var poolExhausted = claimstatus.Why{Reason: atoll.ReasonPoolExhausted, Message: "too few replicas are idle and the Pool cannot grow: release a Claim, or raise the Pool's size"}
