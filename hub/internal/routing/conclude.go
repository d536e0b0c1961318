package routing

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
)

// conclude turns a Claim's routes into its status and its ClaimRoutes.
func (r *router) conclude(c *hubClaim) action {
	a := action{claim: c.Claim, cause: c.cause()}
	old := &c.Status
	status := claimstatus.Next(c.Claim, c.Holding, r.rules(), r.now)
	status.NamespaceLimit = r.teamOf(c.Claim).limit
	if status.Source = c.source(); status.Phase.Final() {
		status.Source = atoll.ClaimSource{UID: c.pool, Epoch: c.epoch + 1, Former: old.Source.Former}
	}
	r.wakeAt = control.Earliest(r.wakeAt, claimstatus.Deadline(c.Claim, &status, r.rules()))

	// A Claim's first routes are made ahead of its record, and need none until they change.
	ahead := old.Source.Epoch == 0 && status.Source.Epoch == firstEpoch && !status.Phase.Final()
	rerouted := !ahead && status.Source.Epoch != old.Source.Epoch
	if rerouted && !slices.ContainsFunc(status.Source.Routes, func(r atoll.Route) bool { return r.Paused }) {
		r.next.movedAt[c.UID] = r.now
	}
	news := rerouted || status.LostReplicas != old.LostReplicas || status.Phase.Final()
	if !sameStatus(&status, old) && (news || !r.awaited(c)) {
		a.status = &status
	}

	for i := range status.Source.Routes {
		recorded := &status.Source.Routes[i]
		if o := find(c.stored, recorded); o == nil || o.Spec.Epoch < recorded.Epoch {
			a.write = append(a.write, r.build(c, recorded, o, status.Replicas))
		} else if hasOldData(o, c.Claim) {
			a.write = append(a.write, withData(o.DeepCopy(), c.Claim))
		}
	}
	for _, o := range c.stored {
		if !slices.ContainsFunc(status.Source.Routes, func(in atoll.Route) bool { return in.Member == o.Namespace && in.Since == o.Spec.Since }) &&
			(a.status != nil || old.Source.Epoch > 0) {
			a.withdraw = append(a.withdraw, o)
		}
	}
	return a
}

// cause says, for the log, why a Claim's routes would change in this plan.
func (c *hubClaim) cause() string {
	switch {
	case c.Loss != nil:
		return c.Loss.Message
	case c.Status.Source.Epoch == 0 && len(c.stored) == 0:
		return "the Claim is new"
	case c.Status.ObservedGeneration > 0 && c.Status.ObservedGeneration != c.Generation:
		return "the Claim has changed"
	default:
		return cmp.Or(c.Short.Message, "the Claim has its replicas")
	}
}

// awaited reports whether an answer is about to come, which a status written now would only precede.
func (r *router) awaited(c *hubClaim) (soon bool) {
	for _, rt := range c.routes {
		if !rt.answered && rt.ask > 0 {
			soon = r.fresh(routeKey(c.Claim, &atoll.Route{Member: rt.Member, Since: cmp.Or(rt.Since, firstEpoch)}), rt) || soon
		}
	}
	return soon
}

// sameStatus ignores which version of an answer was seen, since that alone is not worth a write.
func sameStatus(a, b *atoll.ClaimStatus) bool {
	x, y := *a, *b
	x.Source.Routes, y.Source.Routes = nil, nil
	return control.Same(&x, &y) && slices.EqualFunc(a.Source.Routes, b.Source.Routes, func(p, q atoll.Route) bool {
		p.Seen = q.Seen
		return p == q
	})
}

// build returns the ClaimRoute of a recorded route, as a change to the stored one if there is one.
func (r *router) build(c *hubClaim, recorded *atoll.Route, stored *work.ClaimRoute, shown []atoll.BoundReplica) *work.ClaimRoute {
	route := stored.DeepCopy()
	if route == nil {
		claim, shard, key := c.Claim, r.share(c.pool, recorded.Member).shard, routeKey(c.Claim, recorded)
		route = &work.ClaimRoute{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Spec: work.ClaimRouteSpec{
			Pool: shard.Spec.Pool, Shard: shard.UID, Since: recorded.Since,
			Claim:    work.ClaimRef{Name: claim.Name, UID: claim.UID, Created: work.MillisOf(claim.CreationTimestamp.Time)},
			Together: claim.Spec.Together, Priority: claim.Spec.Priority, OnLoss: claim.Spec.OnLoss, PodMetadata: claim.Spec.PodMetadata.DeepCopy(),
		}}
		if claim.Namespace != claim.GetPoolNamespace() {
			route.Spec.Claim.Namespace = claim.Namespace
		}
		if former := claim.Status.Source.Former; former != "" {
			route.Spec.Inherits = routeStem(claim.Name, former)
		}
	}
	if route.Spec.Paused = recorded.Paused; halted(route) {
		route.Spec.OnLoss = atoll.OnLossRebind
	}
	route.Spec.Epoch, route.Spec.Replicas, route.Spec.Preempt, route.Spec.Keep = recorded.Epoch, recorded.Replicas, recorded.Preempt, nil
	for _, replica := range shown {
		if replica.Member == recorded.Member {
			route.Spec.Keep = append(route.Spec.Keep, replica.Name)
		}
	}
	return withData(route, c.Claim)
}

// hasOldData reports whether a Claim's data has changed since a route was given it. A Claim from a cache that is behind changes nothing.
func hasOldData(route *work.ClaimRoute, claim *atoll.Claim) bool {
	return route.Spec.Data != claim.Spec.Data && route.Spec.DataGeneration < claim.Generation && !control.Same(route.Spec.Data, claim.Spec.Data)
}

// withData brings the data of a route up to date.
func withData(route *work.ClaimRoute, claim *atoll.Claim) *work.ClaimRoute {
	if hasOldData(route, claim) {
		route.Spec.Data, route.Spec.DataGeneration = claim.Spec.Data.DeepCopy(), claim.Generation
	}
	return route
}
