package routing

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/names"
)

// firstEpoch is the epoch of routes that are made before their Claim has a record.
const firstEpoch = 1

// hubClaim is one Claim while it is routed.
type hubClaim struct {
	*atoll.Claim
	// stored holds its ClaimRoutes, in force or not.
	stored []*work.ClaimRoute
	// pool is the UID of the Pool that its routes draw on, and epoch that of its record, or of the routes that it adopts.
	pool   types.UID
	epoch  int64
	routes []*route
	// dropped is set if a recorded route has been given up.
	dropped bool

	// eligible holds the members that it may be routed to now.
	eligible []*share
	// charged is how much of its namespace's limit it takes as it is stored. capped is set if that or a rule lets it ask for no more.
	charged int
	capped  bool
	claimstatus.Holding
}

// route is what a Claim holds on one member, and asks of it.
type route struct {
	// Route is as recorded. Its Since is 0 for a route that is new.
	atoll.Route
	// object is nil if the ClaimRoute has not been created, and share if the share is gone.
	object *work.ClaimRoute
	share  *share
	// answered is set if the member has answered this epoch's request, and overdue if it should have by now.
	answered, overdue bool
	granted           []atoll.BoundReplica
	completed         int
	// ask is how many replicas it is to ask for beyond those, preempt whether it may evict for them, and pause whether it is
	// to be given none for now.
	ask            int
	preempt, pause bool
}

// join pairs each Claim with its ClaimRoutes.
func join(claims []*atoll.Claim, routes []*work.ClaimRoute) []*hubClaim {
	all, joined := make([]hubClaim, len(claims)), make([]*hubClaim, len(claims))
	byUID := make(map[types.UID]*hubClaim, len(claims))
	for i, claim := range claims {
		all[i].Claim, joined[i], byUID[claim.UID] = claim, &all[i], &all[i]
	}
	for _, route := range routes {
		if c := byUID[route.Spec.Claim.UID]; c != nil {
			c.stored = append(c.stored, route)
		}
	}
	return joined
}

func routeKey(claim *atoll.Claim, r *atoll.Route) control.Key {
	return control.Key{Namespace: r.Member, Name: routeStem(claim.Name, claim.UID) + strconv.FormatInt(r.Since, 10)}
}

// routeStem is how the names of a Claim's routes begin.
func routeStem(claim string, uid types.UID) string { return names.Unique(claim, uid) + "-" }

// find returns the ClaimRoute of a recorded route, or nil.
func find(routes []*work.ClaimRoute, r *atoll.Route) *work.ClaimRoute {
	if i := slices.IndexFunc(routes, func(o *work.ClaimRoute) bool { return o.Namespace == r.Member && o.Spec.Since == r.Since }); i >= 0 {
		return routes[i]
	}
	return nil
}

// record returns the routes in force: those in the Claim's status, or else those that were made ahead of it.
// Two leaders may each have made one, and a together Claim adopts only the first.
func (c *hubClaim) record() []atoll.Route {
	source := &c.Status.Source
	if c.pool, c.epoch = source.UID, source.Epoch; source.Epoch > 0 {
		return source.Routes
	}
	var adopted []atoll.Route
	for _, o := range c.stored {
		if len(adopted) == 0 {
			c.pool, c.epoch = o.Spec.Pool.UID, firstEpoch
		}
		if o.Spec.Pool.UID == c.pool && (!c.Spec.Together || len(adopted) == 0) {
			adopted = append(adopted, atoll.Route{Member: o.Namespace, Since: firstEpoch, Epoch: firstEpoch, Replicas: o.Spec.Replicas, Preempt: o.Spec.Preempt})
		}
	}
	return adopted
}

// wanted returns how many replicas the Claim should hold.
func (c *hubClaim) wanted() int {
	return max(0, int(c.Spec.GetReplicas())-sets.New(c.Status.Completed...).Insert(c.Completed...).Len())
}

// gather lists what the routes hold, in the order that it was bound, and gives up what is beyond the Claim's size:
// those named in releaseFirst, and then the newest.
func (c *hubClaim) gather() {
	position := make(map[string]int, len(c.Status.Replicas))
	for i, r := range c.Status.Replicas {
		position[r.Name] = i - len(c.Status.Replicas)
	}
	c.Replicas = nil
	for _, rt := range c.routes {
		c.Replicas = append(c.Replicas, rt.granted...)
	}
	slices.SortStableFunc(c.Replicas, func(a, b atoll.BoundReplica) int { return position[a.Name] - position[b.Name] })

	excess := len(c.Replicas) - c.wanted()
	if excess <= 0 {
		return
	}
	released := sets.New[string]()
	for _, named := range []bool{true, false} {
		for _, r := range slices.Backward(c.Replicas) {
			if released.Len() < excess && (!named || slices.Contains(c.Spec.ReleaseFirst, r.Name)) {
				released.Insert(r.Name)
			}
		}
	}
	goes := func(r atoll.BoundReplica) bool { return released.Has(r.Name) }
	c.Released, c.Replicas = append(c.Released, sets.List(released)...), slices.DeleteFunc(c.Replicas, goes)
	for _, rt := range c.routes {
		rt.granted = slices.DeleteFunc(rt.granted, goes)
	}
}

// yield gives up the routes on which a short Claim blocks one ahead of it, with what they hold.
func (c *hubClaim) yield() {
	if len(c.Replicas) >= c.wanted() {
		return
	}
	c.routes = slices.DeleteFunc(c.routes, func(rt *route) bool {
		allowance := rt.share.shard.Spec.Allowance
		if len(rt.granted) == 0 || allowance == nil || !slices.Contains(allowance.Yield, c.UID) {
			return false
		}
		c.Replicas = slices.DeleteFunc(c.Replicas, func(r atoll.BoundReplica) bool { return r.Member == rt.Member })
		c.Loss, c.dropped = claimstatus.NewLoss(atoll.ReasonPreempted, fmt.Sprintf("its replicas on %s were %s", rt.Member, claimstatus.Yielded)), true
		return true
	})
}

// clone returns a copy whose routes can be changed.
func (c *hubClaim) clone() *hubClaim {
	other := *c
	other.routes = make([]*route, len(c.routes))
	for i, rt := range c.routes {
		other.routes[i] = ptr.To(*rt)
	}
	return &other
}

// routeOn returns the Claim's route on a member, or nil.
func (c *hubClaim) routeOn(s *share) *route {
	if i := slices.IndexFunc(c.routes, func(rt *route) bool { return rt.share == s }); i >= 0 {
		return c.routes[i]
	}
	return nil
}

// halted reports whether a member binds no more to a route, since it expects a loss to fail the Claim. If the Claim never
// showed that replica it goes on, and the route must be told to.
func halted(o *work.ClaimRoute) bool {
	return o.Spec.OnLoss == atoll.OnLossFail && o.Status.LastLoss != nil
}

// source returns the record of the routes as they now are, under a new epoch if they have changed.
func (c *hubClaim) source() atoll.ClaimSource {
	source := atoll.ClaimSource{UID: c.pool, Epoch: c.epoch, Former: c.Status.Source.Former}
	if c.dropped {
		source.Epoch = c.epoch + 1
	}
	for _, rt := range c.routes {
		r := rt.Route
		r.Replicas, r.Preempt, r.Paused = int32(len(rt.granted)+rt.completed+rt.ask), rt.preempt && rt.ask > 0, rt.pause
		if r.Replicas != rt.Replicas || r.Preempt != rt.Preempt || r.Paused != rt.Paused || rt.answered && halted(rt.object) {
			source.Epoch = c.epoch + 1
			r.Since, r.Epoch = cmp.Or(r.Since, source.Epoch), source.Epoch
		}
		if r.Replicas > 0 {
			source.Routes = append(source.Routes, r)
		}
	}
	return source
}
