package routing

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
)

// snapshot is what the Claims that name a Pool are routed from.
type snapshot struct {
	// pool is nil if there is none of that name.
	pool   *atoll.Pool
	claims []*atoll.Claim
	routes []*work.ClaimRoute
	// members has an entry for each share of every Pool that has had the name, ordered by member.
	members []memberState
	// namespaces holds the labels of the namespaces of Claims that are not in the Pool's.
	namespaces map[string]labels.Set
	waits      waits
	confirmed  control.Facts
	now        time.Time
}

// plan is what to do for a Pool's Claims. Those in doubt are left out until their facts are confirmed.
type plan struct {
	actions []action
	doubts  []control.Fact
	next    waits
	wakeAt  time.Time
}

// router is the making of one plan.
type router struct {
	snapshot
	plan
	shares []*share
	teams  map[string]*team
}

// action is what to do for one Claim, in this order.
type action struct {
	claim *atoll.Claim
	// status is nil if it need not be written. If it is set and the write fails, nothing else is done.
	status *atoll.ClaimStatus
	// write holds ClaimRoutes to create, which have no resourceVersion, and to update.
	write, withdraw []*work.ClaimRoute
	// expired asks for a Claim that ended long enough ago to be deleted.
	expired bool
	// cause says why the routes change.
	cause string
}

func (r *router) packed() bool {
	return r.pool != nil && r.pool.Spec.Placement.GetStrategy() == atoll.StrategyPacked
}

// currentIdle estimates how many of a member's idle replicas are of the Pool's newest revision.
func (r *router) currentIdle(s *share) int {
	for _, other := range r.shares {
		// During a rollout, a member that has neither a budget nor the revision of one that has is still on the old one.
		if s.shard.Spec.Budget == (work.Budget{}) && other.shard.Spec.Budget != (work.Budget{}) && other.shard.Spec.Revision.Hash != s.shard.Spec.Revision.Hash {
			return 0
		}
	}
	return s.idle - int(s.shard.Status.Outdated)
}

func (r *router) share(pool types.UID, member string) *share {
	i, _ := slices.BinarySearchFunc(r.shares, member, func(s *share, name string) int { return cmp.Compare(s.name(), name) })
	for ; i < len(r.shares) && r.shares[i].name() == member; i++ {
		if r.shares[i].shard.Spec.Pool.UID == pool {
			return r.shares[i]
		}
	}
	return nil
}

// decide returns the plan for a snapshot. Claims are served in the order of the Pool's line.
func decide(s snapshot) plan {
	if claims, routes, intact := s.waits.backlog.without(s.claims, s.routes); intact {
		r := newRouter(s)
		if r.claims, r.routes = claims, routes; r.planAround(s.waits.backlog) {
			return r.plan
		}
	}
	r := newRouter(s)
	line := r.lineUp()
	r.supply(line)
	for i, c := range line {
		if i == headOfLine && r.mayHaveBacklog() && r.spent(claimstatus.Position(c.Claim)) {
			r.routeRest(line[i:])
			break
		}
		r.serve(c)
	}
	return r.plan
}

// planAround plans the Claims that are not in a backlog, and reports whether that is the plan for the whole line.
func (r *router) planAround(b *backlog) bool {
	line := r.lineUp()
	ahead, _ := slices.BinarySearchFunc(line, b.start, func(c *hubClaim, p work.Position) int { return claimstatus.Position(c.Claim).Compare(p) })
	behind := line[ahead:]
	// Once many have joined the line, a plan of all of it can set them aside too.
	if !b.count(r) || slices.ContainsFunc(behind, mayPreempt) || len(behind) > b.beside+headOfLine || ahead > 2*headOfLine {
		return false
	}
	r.supply(line)
	for _, c := range line[:ahead] {
		r.serve(c)
	}
	if !r.spent(b.start) {
		return false
	}
	for _, c := range behind {
		r.serve(c)
	}
	r.next.backlog = b
	return true
}

func newRouter(s snapshot) *router {
	r := &router{snapshot: s, plan: plan{next: s.waits.carried(s.now)}, teams: map[string]*team{}}
	for i := range s.members {
		r.shares = append(r.shares, &share{memberState: &s.members[i]})
	}
	return r
}

// lineUp reads the Claims, and returns in order those that need a plan.
func (r *router) lineUp() (line []*hubClaim) {
	for _, c := range join(r.claims, r.routes) {
		if at := claimstatus.Deadline(c.Claim, &c.Status, r.rules()); !at.IsZero() {
			r.passed(at)
		}
		switch {
		case c.Status.Phase.Final():
			r.add(action{claim: c.Claim, withdraw: c.stored, expired: claimstatus.Due(c.Claim, r.rules(), r.now) && c.DeletionTimestamp == nil, cause: "its Claim has ended"})
		case r.settled(c):
			r.charge(c, 0)
		case r.inDoubt(c):
			r.charge(c, int(c.Spec.GetReplicas()))
		default:
			r.open(c)
			line = append(line, c)
		}
	}
	for _, s := range r.shares {
		s.unresponsive = s.health.Silence > 0 || r.shunned(s)
	}
	order := r.order()
	slices.SortFunc(line, func(a, b *hubClaim) int {
		return order.Place(claimstatus.Position(a.Claim)).Compare(order.Place(claimstatus.Position(b.Claim)))
	})
	return line
}

// supply works out what the members have for a line, and what each namespace may ask for.
func (r *router) supply(line []*hubClaim) {
	for _, s := range r.shares {
		s.estimate()
	}
	r.ration(line)
}

// serve plans one Claim, and reports whether anything is to be done for it.
func (r *router) serve(c *hubClaim) bool {
	r.route(c)
	return r.add(r.conclude(c))
}

func (s *snapshot) rules() *atoll.ClaimRules {
	if s.pool == nil {
		return nil
	}
	return s.pool.Spec.Claims
}

// order returns an Allowance by whose front to order the line, or nil. All members are given the same front.
func (s *snapshot) order() *work.Allowance {
	for _, m := range s.members {
		if s.pool != nil && m.shard.Spec.Pool.UID == s.pool.UID && m.shard.Spec.Allowance != nil {
			return m.shard.Spec.Allowance
		}
	}
	return nil
}

func (r *router) add(a action) (needed bool) {
	if needed = a.status != nil || len(a.write)+len(a.withdraw) > 0 || a.expired; needed {
		r.actions = append(r.actions, a)
	}
	return needed
}

// settled is a quick test that a Claim is Bound and nothing has changed for it. If so, it counts what the Claim holds.
func (r *router) settled(c *hubClaim) bool {
	status := &c.Status
	if status.Phase != atoll.ClaimBound || status.ObservedGeneration != c.Generation ||
		len(c.stored) != len(status.Source.Routes) || claimstatus.Due(c.Claim, r.rules(), r.now) ||
		!status.ExpiresAt.Equal(claimstatus.Expiry(c.Claim, r.rules(), status.BoundAt)) || !ptr.Equal(status.NamespaceLimit, r.teamOf(c.Claim).limit) {
		return false
	}
	for i := range status.Source.Routes {
		recorded := &status.Source.Routes[i]
		o, s := find(c.stored, recorded), r.share(status.Source.UID, recorded.Member)
		if o == nil || s == nil || o.ResourceVersion != recorded.Seen || o.Spec.Epoch != recorded.Epoch || o.Spec.Shard != s.shard.UID || !s.health.Connected ||
			hasOldData(o, c.Claim) {
			return false
		}
	}
	for _, o := range c.stored {
		r.share(status.Source.UID, o.Namespace).asked += len(o.Status.Replicas)
	}
	return true
}

// open reads a Claim's routes, gives up those that are lost, and counts the rest against their members.
func (r *router) open(c *hubClaim) {
	recorded := c.record()
	if len(recorded) == 0 && r.pool != nil {
		c.pool = r.pool.UID
	}
	c.Short = r.admit(c)
	for i := range recorded {
		rt := &route{Route: recorded[i], object: find(c.stored, &recorded[i]), share: r.share(c.pool, recorded[i].Member)}
		trouble := c.Trouble
		c.read(rt)
		if loss := c.loss(rt); loss != nil {
			c.Loss, c.Trouble, c.dropped = loss, trouble, true
			continue
		}
		c.routes = append(c.routes, rt)
		if s := rt.share; rt.answered {
			s.asked += len(rt.granted)
			if s.shard.Spec.Allowance.Serves(claimstatus.Position(c.Claim)) {
				s.parked, s.refused = s.parked+rt.ask, s.refused || rt.ask > 0 && !c.Spec.Together
			}
		} else {
			rt.share.asked += len(rt.granted) + rt.ask
			rt.overdue = r.overdue(routeKey(c.Claim, &rt.Route), rt)
		}
	}
	asked := c.asking()
	for _, rt := range c.routes {
		asked += len(rt.granted)
	}
	r.charge(c, asked)
	c.gather()
	c.yield()
}

// route decides what each of a Claim's routes asks for, and why the Claim is short if it is.
func (r *router) route(c *hubClaim) {
	need, asked := c.wanted()-len(c.Replicas), c.asking()
	evicting := false
	switch {
	case c.Short.Reason != "" || need == 0:
		for _, rt := range c.routes {
			// A member that takes no new Claims still rebinds within the routes that it has, if there is no other.
			if rt.ask = min(rt.ask, need); c.capped || c.Short.Reason == atoll.ReasonUnsatisfiable || len(rt.granted) == 0 && !rt.share.selectable() {
				rt.ask = 0
			}
			// A route that only counts what has completed would tie the Claim to a Pool that is gone.
			if c.Short.Reason == atoll.ReasonPoolNotFound && len(rt.granted)+rt.ask == 0 {
				rt.completed = 0
			}
			need -= rt.ask
		}
		return
	case asked == need && r.resting(c.UID):
		// Its routes stay as they are, but what it would move for is not offered to the Claims behind it.
		r.choose(c.clone(), need)
		evicting = slices.ContainsFunc(c.routes, func(rt *route) bool { return rt.preempt && rt.ask > 0 })
	default:
		before := c.asks()
		if evicting = r.choose(c, need); !evicting {
			c.pauseFirst(before)
		}
	}

	c.Short = claimstatus.Why{Reason: atoll.ReasonStarting, Message: "members have been asked for replicas"}
	for _, rt := range c.routes {
		switch {
		case rt.ask == 0:
		case rt.overdue || !rt.share.health.Connected:
			c.Short = unreachable(rt.Member)
		case rt.answered && rt.object.Status.Reason != "":
			c.Short = claimstatus.Why{Reason: rt.object.Status.Reason, Message: rt.Member + ": " + rt.object.Status.Message}
		}
	}
	if evicting && c.Short.Reason == atoll.ReasonStarting {
		c.Short = claimstatus.Why{Reason: atoll.ReasonPreempting, Message: "Claims of lower priority are being evicted"}
	}
}
