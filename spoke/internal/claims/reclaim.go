package claims

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
)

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
	if !c.Preempts || !order.Exhausted || order.Overfull || a.obstacle != nil || len(a.held) > int(order.Replicas) || a.allowed < 0 {
		return false
	}
	victims := chooseVictims(a.held, c.Priority, missing)
	a.evict(victims, &work.Reservation{For: c.UID, Priority: c.Priority, Until: work.MillisOf(a.world.Now.Add(reservationLife))},
		a.preemptedBy(c, victims))
	a.coming += len(victims)
	return len(victims) > 0
}

// preemptedBy is the cause that victims are told. It names the preemptor only to Claims of its own namespace.
func (a *allocator) preemptedBy(c entry, victims []*work.Replica) string {
	index := byUID(a.claims)
	if slices.ContainsFunc(victims, func(r *work.Replica) bool {
		victim := index[r.Holder.UID]
		return victim == nil && r.Holder.Routed || victim != nil && victim.Ref.Namespace != c.Ref.Namespace
	}) {
		return "preempted by a Claim of higher priority"
	}
	return fmt.Sprintf("preempted by Claim %s of priority %d", c.Ref.Name, c.Priority)
}

func (a *allocator) evict(victims []*work.Replica, reservation *work.Reservation, cause string) {
	for _, r := range victims {
		a.changes = append(a.changes, ledger.Edit(r, func(r *work.Replica) {
			r.State, r.Reservation, r.Cause = work.Evicting, reservation, cause
		}).Because(ledger.Preempted, cause))
	}
	a.unhold(victims)
}

// shrink releases what a Claim holds beyond what it asks for:
//
//  1. those that it names in releaseFirst;
//  2. those that a route does not name to keep;
//  3. those that its status does not show;
//  4. those bound last.
func (a *allocator) shrink(c entry) {
	if c.Unshown && !a.confirmed.Has(c.fact()) {
		// Another leader may have shown it since. Asking a hub that is away would only hold up the binds.
		if !c.Routed || a.hubReachable {
			a.doubts = append(a.doubts, c.fact())
		}
		return
	}
	first, keep, shown := sets.New(c.ReleaseFirst...), sets.New(c.Keep...), map[string]int{}
	if c.Unshown {
		first, keep = nil, nil // A shown replica that went in place of the unshown part would be taken back, and so on for ever.
	}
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
	a.premises = append(a.premises, own[-c.Need:]...) // If one of these is lost meanwhile, the Claim holds none too many.
}

func (a *allocator) unhold(records []*work.Replica) {
	if len(records) > 0 {
		gone := sets.New(records...)
		a.held = slices.DeleteFunc(a.held, gone.Has)
	}
}
