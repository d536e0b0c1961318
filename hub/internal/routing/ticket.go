package routing

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/names"
)

// firstEpoch is the epoch of routes that are made before their Claim has a record.
const firstEpoch = 1

// ticket is one Claim while it is routed.
type ticket struct {
	claim  *atoll.Claim
	routes []*work.ClaimRoute
	// pool is the UID of the Pool that its legs draw on, and epoch that of its record, or of the routes that it adopts.
	pool  types.UID
	epoch int64
	legs  []*leg
	// dropped is set if a recorded leg has been given up.
	dropped bool

	// eligible holds the members that it may be routed to now.
	eligible []*supplier
	claimstatus.Holding
}

// leg is a Claim's business with one member.
type leg struct {
	// Route is as recorded. Its Since is 0 for a leg that is new.
	atoll.Route
	// object is nil if the ClaimRoute has not been created, and supplier if the share is gone.
	object   *work.ClaimRoute
	supplier *supplier
	// answered is set if the member has answered this epoch's request, and overdue if it should have by now.
	answered, overdue bool
	granted           []atoll.BoundReplica
	completed         int
	// ask is how many replicas it is to ask for beyond those, and preempt whether it may evict for them.
	ask     int
	preempt bool
}

func routeKey(claim *atoll.Claim, r *atoll.Route) control.Key {
	return control.Key{Namespace: r.Member, Name: names.Unique(claim.Name, claim.UID) + "-" + strconv.FormatInt(r.Since, 10)}
}

// find returns the ClaimRoute of a recorded route, or nil.
func find(routes []*work.ClaimRoute, r *atoll.Route) *work.ClaimRoute {
	if i := slices.IndexFunc(routes, func(o *work.ClaimRoute) bool { return o.Namespace == r.Member && o.Spec.Since == r.Since }); i >= 0 {
		return routes[i]
	}
	return nil
}

// record returns the routes in force: those in the Claim's status, or else those that were made ahead of it.
func (t *ticket) record() []atoll.Route {
	source := &t.claim.Status.Source
	if t.pool, t.epoch = source.UID, source.Epoch; source.Epoch > 0 {
		return source.Routes
	}
	var adopted []atoll.Route
	for _, o := range t.routes {
		if len(adopted) == 0 {
			t.pool, t.epoch = o.Spec.Pool.UID, firstEpoch
		}
		if o.Spec.Pool.UID == t.pool {
			adopted = append(adopted, atoll.Route{Member: o.Namespace, Since: firstEpoch, Epoch: firstEpoch, Replicas: o.Spec.Replicas, Preempt: o.Spec.Preempt})
		}
	}
	return adopted
}

// read works out what a leg holds. Only an answer to the recorded epoch is believed; until it comes, what is shown stays.
func (t *ticket) read(l *leg) {
	var status work.ClaimRouteStatus
	if o := l.object; o != nil {
		status = o.Status
		l.answered = o.Spec.Epoch == l.Epoch && status.ObservedGeneration == o.Generation
	}
	completed := status.Completed[:min(len(status.Completed), int(l.Replicas))]
	l.completed, t.Completed = len(completed), append(t.Completed, completed...)

	offered := t.claim.Status.Replicas
	if l.answered {
		offered, l.Seen = status.Replicas, l.object.ResourceVersion
	}
	if l.answered && len(offered)+l.completed > int(l.Replicas) {
		offered = t.shownFirst(offered) // A member that cannot use its Ledger has yet to release the rest.
	}
	pods := 0
	for _, r := range offered {
		if l.answered {
			r.Member = l.Member // A member speaks only for itself.
		}
		if r.Member != l.Member || slices.Contains(completed, r.Name) {
			continue
		}
		if pods += len(r.Pods); len(l.granted)+l.completed < int(l.Replicas) && pods <= atoll.MaxClaimPods {
			l.granted = append(l.granted, r)
		}
	}
	l.ask, l.preempt = int(l.Replicas)-l.completed-len(l.granted), l.Preempt

	if len(status.Unavailable) > 0 {
		t.Trouble = cmp.Or(t.Trouble, claimstatus.Unavailable(status.Unavailable[0]))
	}
	if len(l.granted) > 0 && l.supplier != nil && !l.supplier.health.Connected {
		t.Trouble = unreachable(l.Member)
	}
	if loss := status.LastLoss; loss != nil && t.Loss == nil && t.lostOn(l) {
		t.Loss = loss
	}
}

// shownFirst returns the replicas with those that the Claim shows before the others.
func (t *ticket) shownFirst(replicas []atoll.BoundReplica) []atoll.BoundReplica {
	shown := sets.New[string]()
	for _, r := range t.claim.Status.Replicas {
		shown.Insert(r.Name)
	}
	return slices.SortedStableFunc(slices.Values(replicas), func(a, b atoll.BoundReplica) int { return prefer(shown.Has(a.Name), shown.Has(b.Name)) })
}

// lostOn reports whether a leg lacks a replica or an address that the Claim shows.
func (t *ticket) lostOn(l *leg) bool {
	shown := slices.DeleteFunc(slices.Clone(t.claim.Status.Replicas), func(r atoll.BoundReplica) bool { return r.Member != l.Member })
	lost, _ := claimstatus.Losses(shown, claimstatus.Holding{Replicas: l.granted, Completed: t.Completed})
	return lost > 0
}

func unreachable(member string) claimstatus.Why {
	return claimstatus.Why{Reason: atoll.ReasonMemberUnreachable, Message: fmt.Sprintf("member %s does not answer; pods there may still be running", member)}
}

// fate returns why a leg is to be given up, or nil. A silent member's replicas are given up after claimGracePeriod, but
// not with nowhere else to go, unless the Claim would rather fail.
func (t *ticket) fate(l *leg) *atoll.Loss {
	switch {
	case l.supplier == nil, l.object != nil && l.object.Spec.Shard != l.supplier.shard.UID:
		return claimstatus.NewLoss(atoll.ReasonReplicaLost, fmt.Sprintf("the Pool no longer has a share on %s", l.Member))
	case l.object == nil && l.Seen != "":
		return claimstatus.NewLoss(atoll.ReasonReplicaLost, fmt.Sprintf("its ClaimRoute to %s was deleted", l.Member))
	case l.supplier.health.ClaimsLost(&l.supplier.shard.Spec.Failover) && (len(t.eligible) > 0 || t.claim.Spec.OnLoss == atoll.OnLossFail):
		return claimstatus.NewLoss(atoll.ReasonMemberUnreachable,
			fmt.Sprintf("member %s was silent past claimGracePeriod, so its replicas were given up; their pods run on until it returns", l.Member))
	case t.claim.Spec.OnLoss == atoll.OnLossFail && l.answered && l.object.Status.LastLoss != nil && len(t.claim.Status.Replicas) == 0:
		return l.object.Status.LastLoss // The member binds no more to it, though the Claim never showed what it lost.
	default:
		return nil
	}
}

// wanted returns how many replicas the Claim should hold.
func (t *ticket) wanted() int {
	return max(0, int(t.claim.Spec.GetReplicas())-sets.New(t.claim.Status.Completed...).Insert(t.Completed...).Len())
}

// gather lists what the legs hold, in the order that it was bound, and gives up what is beyond the Claim's size:
// those named in releaseFirst, and then the newest.
func (t *ticket) gather() {
	position := make(map[string]int, len(t.claim.Status.Replicas))
	for i, r := range t.claim.Status.Replicas {
		position[r.Name] = i - len(t.claim.Status.Replicas)
	}
	t.Replicas = nil
	for _, l := range t.legs {
		t.Replicas = append(t.Replicas, l.granted...)
	}
	slices.SortStableFunc(t.Replicas, func(a, b atoll.BoundReplica) int { return position[a.Name] - position[b.Name] })

	excess := len(t.Replicas) - t.wanted()
	if excess <= 0 {
		return
	}
	released := sets.New[string]()
	for _, named := range []bool{true, false} {
		for _, r := range slices.Backward(t.Replicas) {
			if released.Len() < excess && (!named || slices.Contains(t.claim.Spec.ReleaseFirst, r.Name)) {
				released.Insert(r.Name)
			}
		}
	}
	goes := func(r atoll.BoundReplica) bool { return released.Has(r.Name) }
	t.Released, t.Replicas = sets.List(released), slices.DeleteFunc(t.Replicas, goes)
	for _, l := range t.legs {
		l.granted = slices.DeleteFunc(l.granted, goes)
	}
}

// legOn returns the Claim's leg on a member, or nil.
func (t *ticket) legOn(s *supplier) *leg {
	if i := slices.IndexFunc(t.legs, func(l *leg) bool { return l.supplier == s }); i >= 0 {
		return t.legs[i]
	}
	return nil
}

// source returns the record of the legs as they now are, under a new epoch if they have changed.
func (t *ticket) source() atoll.ClaimSource {
	source := atoll.ClaimSource{UID: t.pool, Epoch: t.epoch}
	if t.dropped {
		source.Epoch = t.epoch + 1
	}
	for _, l := range t.legs {
		r := l.Route
		r.Replicas, r.Preempt = int32(len(l.granted)+l.completed+l.ask), l.preempt && l.ask > 0
		if r.Replicas != l.Replicas || r.Preempt != l.Preempt {
			source.Epoch = t.epoch + 1
			r.Since, r.Epoch = cmp.Or(r.Since, source.Epoch), source.Epoch
		}
		if r.Replicas > 0 {
			source.Routes = append(source.Routes, r)
		}
	}
	return source
}
