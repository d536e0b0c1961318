package routing

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/lineage"
)

// A long line would make every pass long, though only its head can be served. So a plan of the whole line sets aside the Claims
// behind its head that it leaves as they are. Later plans skip that backlog, which gives the same result for as long as:
//
//  1. its Claims and their routes are unchanged, and none has come to a deadline;
//  2. the terms on which they chose their members are the same;
//  3. no replica is left once the Claims ahead of it have had theirs;
//  4. no Claim behind its start may preempt, since those ahead of such a Claim bar it from members.
//
// Otherwise the whole line is planned again.

// headOfLine is how many of the first Claims in line are never set aside.
const headOfLine = 32

// backlog is the Claims that have been set aside. It is not changed once its plan is made.
type backlog struct {
	// claims and routes are in the order of a snapshot's.
	claims []*atoll.Claim
	routes []*work.ClaimRoute
	// start is the position in line at which it begins, and beside is how many Claims from there on were not set aside.
	start  work.Position
	beside int
	// until is the first deadline of its Claims, if any has one.
	until time.Time
	pool  poolTerms
	// shares and asks have an entry for each share.
	shares []shareTerms
	asks   []backlogAsks
}

// poolTerms and shareTerms are all that the plan for a Claim in the backlog reads of the Pool and of a share, supply aside.
type poolTerms struct {
	uid        types.UID
	generation int64
	schedule   string
	restored   bool
}

type shareTerms struct {
	member                                         *atoll.Member
	shard                                          types.UID
	revision                                       string
	limit, togetherLimit                           int32
	connected, selectable, unresponsive, exhausted bool
}

// backlogAsks is what the backlog asks of one member, in all and for Claims that would take any idle replica.
type backlogAsks struct{ all, singly int }

func (r *router) terms() (poolTerms, []shareTerms) {
	shares := make([]shareTerms, len(r.shares))
	for i, s := range r.shares {
		order := &s.shard.Spec
		shares[i] = shareTerms{
			s.member, s.shard.UID, order.Revision.Hash, order.Limit, order.TogetherLimit, s.health.Connected, s.selectable(), s.unresponsive, order.Exhausted,
		}
	}
	return poolTerms{r.pool.UID, r.pool.Generation, r.pool.Status.ActiveSchedule, lineage.Restored(r.pool)}, shares
}

// mayHaveBacklog reports whether a Claim's place in line and what it may ask for depend on no other Claim, as they do between namespaces.
func (r *router) mayHaveBacklog() bool {
	order := r.order()
	return r.pool != nil && !state.Shared(r.pool) && (order == nil || len(order.Front) == 0)
}

// spent reports whether no member has a replica, idle or on its way, for a Claim from a position on.
func (r *router) spent(from work.Position) bool {
	return !slices.ContainsFunc(r.shares, func(s *share) bool {
		if s.unresponsive || !s.health.Connected || !s.selectable() {
			return false
		}
		s.advance(from)
		return s.idle+s.coming > 0
	})
}

// routeRest plans the end of a line that no replica reaches, and sets aside the Claims that only go on waiting.
func (r *router) routeRest(line []*hubClaim) {
	b := &backlog{start: claimstatus.Position(line[0].Claim), asks: make([]backlogAsks, len(r.shares))}
	aside := sets.New[types.UID]()
	for _, c := range line {
		if acted := r.serve(c); acted || !r.onlyWaits(c) {
			b.beside++
			continue
		}
		aside.Insert(c.UID)
		b.until = control.Earliest(b.until, claimstatus.Deadline(c.Claim, &c.Status, r.rules()))
		rt := c.routes[0]
		asks := &b.asks[slices.Index(r.shares, rt.share)]
		asks.all, asks.singly = asks.all+rt.ask, asks.singly+rt.ask*control.OneIf(!c.Spec.Together)
	}
	if aside.Len() > 0 {
		b.claims = slices.DeleteFunc(slices.Clone(r.claims), func(c *atoll.Claim) bool { return !aside.Has(c.UID) })
		b.routes = slices.DeleteFunc(slices.Clone(r.routes), func(o *work.ClaimRoute) bool { return !aside.Has(o.Spec.Claim.UID) })
		b.pool, b.shares = r.terms()
		r.next.backlog = b
	}
}

// onlyWaits reports whether a Claim holds nothing, and waits on one member that has answered it.
func (r *router) onlyWaits(c *hubClaim) bool {
	if len(c.routes) != 1 || len(c.stored) != 1 || len(c.Replicas) > 0 || mayPreempt(c) || r.resting(c.UID) {
		return false
	}
	rt := c.routes[0]
	return rt.answered && rt.ask == int(rt.Replicas) && !rt.Paused && rt.share.health.Connected && !rt.share.unresponsive
}

func mayPreempt(c *hubClaim) bool { return c.Spec.PreemptionPolicy == atoll.PreemptLowerPriority }

// without returns the Claims and routes that are not in the backlog, and whether all that are in it are as they were.
func (b *backlog) without(allClaims []*atoll.Claim, allRoutes []*work.ClaimRoute) (claims []*atoll.Claim, routes []*work.ClaimRoute, intact bool) {
	if b == nil {
		return nil, nil, false
	}
	claims, hasClaims := subtract(allClaims, b.claims)
	routes, hasRoutes := subtract(allRoutes, b.routes)
	return claims, routes, hasClaims && hasRoutes && !slices.ContainsFunc(routes, b.ownsRoute)
}

func (b *backlog) ownsRoute(o *work.ClaimRoute) bool {
	_, found := slices.BinarySearchFunc(b.claims, o.Spec.ClaimKey(), func(c *atoll.Claim, key control.Key) int {
		return cmp.Or(cmp.Compare(c.Namespace, key.Namespace), cmp.Compare(c.Name, key.Name))
	})
	return found
}

// subtract returns a list without a part that is in the same order, and whether it had all of the part. A table gives an
// object a new address at every change, so no object has to be read.
func subtract[T comparable](all, part []T) (rest []T, hadAll bool) {
	for _, item := range all {
		if len(part) > 0 && item == part[0] {
			part = part[1:]
		} else {
			rest = append(rest, item)
		}
	}
	return rest, len(part) == 0
}

// count adds what the backlog asks for to the shares, and reports whether its terms still hold.
func (b *backlog) count(r *router) bool {
	if !r.mayHaveBacklog() || !b.until.IsZero() && r.passed(b.until) {
		return false
	}
	if pool, shares := r.terms(); pool != b.pool || !slices.Equal(shares, b.shares) {
		return false
	}
	for i, s := range r.shares {
		switch a := s.shard.Spec.Allowance; {
		case a == nil || a.Cutoff == nil:
			s.parked, s.refused = s.parked+b.asks[i].all, s.refused || b.asks[i].singly > 0
		case a.Serves(b.start):
			return false // Its cutoff is inside the backlog.
		}
	}
	return true
}
