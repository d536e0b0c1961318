package claims

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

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
	// hubReachable is set while the Pool could grow here, and routesKnown once Claims holds the hub's routes.
	hubReachable, routesKnown bool
}

// plan is the changes to the Ledger, and why each Claim that stays short does.
type plan struct {
	changes  []ledger.Change
	verdicts map[types.UID]verdict
	wakeAt   time.Time
	// wantsMore is set if further candidates could give a better plan.
	wantsMore bool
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
	// blocked is set once a Claim has been left short.
	blocked bool
}

func allocate(s snapshot) plan {
	a := allocator{snapshot: s, plan: plan{verdicts: map[types.UID]verdict{}}}
	line := lineUp(s.world, s.book.All(), s.claims)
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
	need := len(a.reserved)
	for _, c := range line {
		if c.Need < 0 {
			a.shrink(c)
		} else if c.waits() {
			need += c.Need
		}
	}
	a.idle, a.wantsMore = bindable(s.world, s.candidates, need)
	a.coming = max(len(a.idle), int(s.world.Share.Spec.Replicas)-len(a.held))

	for _, c := range line {
		why := c.Barred
		if c.waits() {
			c.Need -= a.takeBack(c)
		}
		if c.waits() {
			why = a.serve(c)
		}
		if why.Reason != "" {
			a.verdicts[c.UID] = verdict{why, c.Generation}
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
// Binding other replicas in their place would count as a loss.
func (a *allocator) takeBack(c entry) (n int) {
	for _, r := range a.released {
		if n < c.Need && r.Holder.UID == c.UID && c.Shows(a.world.Namer.Replica(r.Serial)) {
			a.changes = append(a.changes, ledger.Edit(r, func(r *work.Replica) { r.State, r.Holder.Generation = work.Held, c.Generation }).
				Because(ledger.Bound, "its Claim has grown again"))
			n++
		}
	}
	a.coming -= n
	return n
}

// serve binds what it can to a Claim, and says why if that is not all.
func (a *allocator) serve(c entry) claimstatus.Why {
	withheld := a.withheld(c)
	take := min(c.Need, max(0, len(a.idle)-withheld))
	if a.blocked || c.Together && take < c.Need {
		take = 0
	}
	for _, r := range a.idle[:take] {
		a.changes = append(a.changes, ledger.Edit(r, func(r *work.Replica) {
			r.State, r.Holder, r.Cause = work.Held, c.Holder(a.world.Now), ""
		}).Because(ledger.Bound, "its Claim is next in line"))
	}
	a.idle, a.coming = a.idle[take:], a.coming-c.Need
	if take == c.Need {
		return claimstatus.Why{}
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
	case missing <= 0, !order.Exhausted && a.hubReachable:
		return claimstatus.Why{Reason: atoll.ReasonStarting, Message: "replicas are starting for it"}
	case !order.Exhausted:
		return claimstatus.Why{Reason: atoll.ReasonPoolExhausted, Message: "too few replicas are idle on this member, and it cannot reach the hub for more"}
	default:
		return claimstatus.Why{Reason: atoll.ReasonPoolExhausted, Message: "too few replicas are idle and the Pool cannot grow: release a Claim, or raise the Pool's size"}
	}
}

// withheld counts the replicas reserved for routes that the agent cannot see, as after a restart with the hub away.
// A preemptor that it can see needs no reservation: it is ahead of its victims in line.
func (a *allocator) withheld(c entry) (n int) {
	for _, r := range a.reserved {
		known := func(other claim) bool { return other.UID == r.For }
		if !a.routesKnown && r.Priority > c.Priority && !slices.ContainsFunc(a.claims, known) {
			n++
		}
	}
	return n
}

// preempt evicts enough to free missing replicas, if it may and if the Claim will then be whole.
func (a *allocator) preempt(c entry, missing int) bool {
	order := &a.world.Share.Spec
	if !c.Preempts || !order.Exhausted || order.Overfull || a.obstacle != nil || len(a.held) > int(order.Replicas) {
		return false
	}
	victims := chooseVictims(a.held, c.Priority, missing)
	reservation := &work.Reservation{For: c.UID, Priority: c.Priority, Until: work.MillisOf(a.world.Now.Add(reservationLife))}
	cause := fmt.Sprintf("preempted by Claim %s of priority %d", c.Ref.Name, c.Priority)
	for _, r := range victims {
		a.changes = append(a.changes, ledger.Edit(r, func(r *work.Replica) {
			r.State, r.Reservation, r.Cause = work.Evicting, reservation, cause
		}).Because(ledger.Preempted, cause))
	}
	a.unhold(victims)
	a.coming += len(victims)
	return len(victims) > 0
}

// shrink releases what a Claim holds beyond what it asks for:
//
//  1. those that it names in releaseFirst;
//  2. those that a route does not name to keep;
//  3. those that its status does not show;
//  4. those bound last.
func (a *allocator) shrink(c entry) {
	first, keep, shown := sets.New(c.ReleaseFirst...), sets.New(c.Keep...), map[string]int{}
	for i, r := range c.Shown {
		shown[r.Name] = i - len(c.Shown)
	}
	var own []*work.Replica
	rank := map[int64]int{}
	for _, r := range a.held {
		if r.Holder.UID != c.UID {
			continue
		}
		name := a.world.Namer.Replica(r.Serial)
		own, rank[r.Serial] = append(own, r), shown[name]
		if first.Has(name) {
			rank[r.Serial] += 4 * atoll.MaxClaimPods
		} else if !keep.Has(name) {
			rank[r.Serial] += 2 * atoll.MaxClaimPods
		}
	}
	slices.SortFunc(own, func(x, y *work.Replica) int {
		return cmp.Or(rank[y.Serial]-rank[x.Serial], cmp.Compare(y.Serial, x.Serial))
	})
	for _, r := range own[:-c.Need] {
		a.changes = append(a.changes, ledger.Edit(r, func(r *work.Replica) {
			r.State, r.Holder.Generation = work.Released, c.Generation
		}).Because(ledger.Released, "its Claim asks for fewer replicas"))
	}
	a.unhold(own[:-c.Need])
}

func (a *allocator) unhold(records []*work.Replica) {
	if len(records) > 0 {
		gone := sets.New(records...)
		a.held = slices.DeleteFunc(a.held, gone.Has)
	}
}
