package routing

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
)

// conclude turns a Claim's legs into its status and its ClaimRoutes.
func (r *router) conclude(t *ticket) action {
	a := action{claim: t.claim}
	old := &t.claim.Status
	status := claimstatus.Next(t.claim, t.Holding, r.now)
	if status.Source = t.source(); status.Phase.Final() {
		status.Source = atoll.ClaimSource{UID: t.pool, Epoch: t.epoch + 1}
	}
	r.wakeAt = control.Earliest(r.wakeAt, claimstatus.Deadline(t.claim, &status))

	// ahead is set while the routes need no record: they are the first, and have not been changed.
	ahead := old.Source.Epoch == 0 && status.Source.Epoch == firstEpoch && !status.Phase.Final()
	rerouted := !ahead && status.Source.Epoch != old.Source.Epoch
	if rerouted {
		r.timers.moved(t.claim.UID)
	}
	news := rerouted || status.LostReplicas != old.LostReplicas || status.Phase.Final()
	if !sameStatus(&status, old) && (news || !r.awaited(t)) {
		a.status = &status
	}

	for i := range status.Source.Routes {
		recorded := &status.Source.Routes[i]
		if o := find(t.routes, recorded); o == nil || o.Spec.Epoch < recorded.Epoch {
			a.write = append(a.write, r.build(t, recorded, o, status.Replicas))
		}
	}
	for _, o := range t.routes {
		if !slices.ContainsFunc(status.Source.Routes, func(in atoll.Route) bool { return in.Member == o.Namespace && in.Since == o.Spec.Since }) &&
			(a.status != nil || old.Source.Epoch > 0) {
			a.withdraw = append(a.withdraw, o)
		}
	}
	return a
}

// awaited reports whether an answer is about to come, which a status written now would only precede.
func (r *router) awaited(t *ticket) (soon bool) {
	for _, l := range t.legs {
		if !l.answered && l.ask > 0 {
			route := l.Route
			route.Since = cmp.Or(route.Since, firstEpoch)
			soon = r.timers.fresh(routeKey(t.claim, &route), l) || soon
		}
	}
	return soon
}

// sameStatus ignores which version of an answer was seen, since that alone is not worth a write.
func sameStatus(a, b *atoll.ClaimStatus) bool {
	x, y := *a, *b
	x.Source.Routes, y.Source.Routes = nil, nil
	return equality.Semantic.DeepEqual(&x, &y) && slices.EqualFunc(a.Source.Routes, b.Source.Routes, func(p, q atoll.Route) bool {
		p.Seen = q.Seen
		return p == q
	})
}

// build returns the ClaimRoute of a recorded route, as a change to the stored one if there is one.
func (r *router) build(t *ticket, recorded *atoll.Route, stored *work.ClaimRoute, shown []atoll.BoundReplica) *work.ClaimRoute {
	route := stored.DeepCopy()
	if route == nil {
		claim, shard, key := t.claim, r.supplier(t.pool, recorded.Member).shard, routeKey(t.claim, recorded)
		route = &work.ClaimRoute{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Spec: work.ClaimRouteSpec{
			Pool: shard.Spec.Pool, Shard: shard.UID, Since: recorded.Since,
			Claim:    work.ClaimRef{Name: claim.Name, UID: claim.UID, Created: work.MillisOf(claim.CreationTimestamp.Time)},
			Together: claim.Spec.Together, Priority: claim.Spec.Priority, OnLoss: claim.Spec.OnLoss, PodMetadata: claim.Spec.PodMetadata.DeepCopy(),
		}}
	}
	route.Spec.Epoch, route.Spec.Replicas, route.Spec.Preempt, route.Spec.Keep = recorded.Epoch, recorded.Replicas, recorded.Preempt, nil
	for _, replica := range shown {
		if replica.Member == recorded.Member {
			route.Spec.Keep = append(route.Spec.Keep, replica.Name)
		}
	}
	return route
}
