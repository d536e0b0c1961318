// Package claims binds a share's idle replicas to the Claims and routes that wait for them.
//
// Demands are served in line, and the first that cannot be served whole reserves all that is left, so a large Claim is
// not starved by small ones. All the binds of a pass share one write per Ledger page, made before any Claim is told.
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
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/demand"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// reservationLife is how long what a preemption frees is kept for a preemptor that the agent has lost sight of.
const reservationLife = 2 * time.Minute

// snapshot is what a plan is made from.
type snapshot struct {
	world   *replica.World
	book    *ledger.Book
	demands []demand.Demand
	// obstacle is what keeps new replicas from starting, if anything does.
	obstacle *work.Obstacle
	// hubReachable is set while the Pool could grow here, and routesKnown once demands holds the hub's routes.
	hubReachable, routesKnown bool
}

// plan is the changes to the Ledger, and why each Demand that stays short does.
type plan struct {
	changes  []ledger.Change
	verdicts map[types.UID]cluster.Verdict
	wakeAt   time.Time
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
	// blocked is set once a Demand has been left short.
	blocked bool
}

func allocate(s snapshot) plan {
	a := allocator{snapshot: s, plan: plan{verdicts: map[types.UID]cluster.Verdict{}}}
	line := demand.Line(s.world, s.book.All(), s.demands)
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
	for _, d := range line {
		if d.Need < 0 {
			a.shrink(d)
		} else if d.Barred.Reason == "" {
			need += d.Need
		}
	}
	a.idle = bindable(s.world, s.book, need)
	a.coming = max(len(a.idle), int(s.world.Share.Spec.Replicas)-len(a.held))

	for _, d := range line {
		why := d.Barred
		if d.Need > 0 && why.Reason == "" {
			d.Need -= a.takeBack(d)
		}
		if d.Need > 0 && why.Reason == "" {
			why = a.serve(d)
		}
		if why.Reason != "" {
			a.verdicts[d.UID] = cluster.Verdict{Why: why, Generation: d.Generation, Name: d.Name, Routed: d.Routed}
		}
	}
	return a.plan
}

// bindable returns up to need replicas that can be handed out: those of the current revision first, then those with
// every pod Ready, then the oldest.
func bindable(w *replica.World, book *ledger.Book, need int) []*work.Replica {
	var found, partial []*work.Replica
	for _, current := range []bool{true, false} {
		for r := range book.All() {
			if len(found) >= need {
				return found
			}
			if r.State != work.Idle || !r.Proven || (r.Revision == w.Share.Spec.Revision.Hash) != current {
				continue
			}
			if v := w.View(r); v.Bindable() && v.Whole {
				found = append(found, r)
			} else if v.Bindable() {
				partial = append(partial, r)
			}
		}
		found, partial = append(found, partial...), nil
	}
	return found
}

// takeBack returns to a Demand that has grown again the released replicas that its status still shows, and counts them.
// Others in their place would be a loss.
func (a *allocator) takeBack(d demand.Standing) (n int) {
	for _, r := range a.released {
		if n < d.Need && r.Holder.UID == d.UID && d.Shows(a.world.Namer.Replica(r.Serial)) {
			a.changes = append(a.changes, ledger.Edit(r, func(r *work.Replica) { r.State, r.Holder.Generation = work.Held, d.Generation }))
			n++
		}
	}
	a.coming -= n
	return n
}

// serve binds what it can to a Demand, and says why if that is not all.
func (a *allocator) serve(d demand.Standing) claimstatus.Why {
	withheld := a.withheld(d)
	take := min(d.Need, max(0, len(a.idle)-withheld))
	if a.blocked || d.Together && take < d.Need {
		take = 0
	}
	for _, r := range a.idle[:take] {
		a.changes = append(a.changes, ledger.Edit(r, func(r *work.Replica) {
			r.State, r.Holder, r.Cause = work.Held, d.Holder(a.world.Now), ""
		}))
	}
	a.idle, a.coming = a.idle[take:], a.coming-d.Need
	if take == d.Need {
		return claimstatus.Why{}
	}
	a.blocked = true

	order := &a.world.Share.Spec
	missing := withheld - a.coming
	preempting := slices.ContainsFunc(a.reserved, func(r *work.Reservation) bool { return r.For == d.UID })
	switch {
	case missing <= 0 && preempting, missing > 0 && missing <= d.Need && a.preempt(d, missing):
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
func (a *allocator) withheld(d demand.Standing) (n int) {
	for _, r := range a.reserved {
		known := func(other demand.Demand) bool { return other.UID == r.For }
		if !a.routesKnown && r.Priority > d.Priority && !slices.ContainsFunc(a.demands, known) {
			n++
		}
	}
	return n
}

// preempt evicts enough to free missing replicas, if it may and if the Demand will then be whole.
func (a *allocator) preempt(d demand.Standing, missing int) bool {
	order := &a.world.Share.Spec
	if !d.Preempts || !order.Exhausted || order.Overfull || a.obstacle != nil || len(a.held) > int(order.Replicas) {
		return false
	}
	victims := Victims(a.held, d.Priority, missing)
	reservation := &work.Reservation{For: d.UID, Priority: d.Priority, Until: work.MillisOf(a.world.Now.Add(reservationLife))}
	for _, r := range victims {
		a.changes = append(a.changes, ledger.Edit(r, func(r *work.Replica) {
			r.State, r.Reservation = work.Evicting, reservation
			r.Cause = fmt.Sprintf("preempted by Claim %s of priority %d", d.Claim.Name, d.Priority)
		}))
	}
	a.unhold(victims)
	a.coming += len(victims)
	return len(victims) > 0
}

// shrink releases what a Demand holds beyond what it asks for:
//
//  1. those that it names in releaseFirst;
//  2. those that a route does not name to keep;
//  3. those that its status does not show;
//  4. those bound last.
func (a *allocator) shrink(d demand.Standing) {
	first, keep, shown := sets.New(d.ReleaseFirst...), sets.New(d.Keep...), map[string]int{}
	for i, r := range d.Shown {
		shown[r.Name] = i - len(d.Shown)
	}
	var own []*work.Replica
	rank := map[int64]int{}
	for _, r := range a.held {
		if r.Holder.UID != d.UID {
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
	for _, r := range own[:-d.Need] {
		a.changes = append(a.changes, ledger.Edit(r, func(r *work.Replica) {
			r.State, r.Holder.Generation = work.Released, d.Generation
		}))
	}
	a.unhold(own[:-d.Need])
}

func (a *allocator) unhold(records []*work.Replica) {
	if len(records) > 0 {
		gone := sets.New(records...)
		a.held = slices.DeleteFunc(a.held, gone.Has)
	}
}
