package routing

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
)

// router is one pass over the Claims that name a Pool.
type router struct {
	// pool is nil if there is none of that name.
	pool *atoll.Pool
	// suppliers holds the shares of every Pool that has had the name, ordered by member.
	suppliers []*supplier
	tickets   []*ticket
	timers    *timers
	now       time.Time
	wakeAt    time.Time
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
}

func (r *router) packed() bool {
	return r.pool != nil && r.pool.Spec.Placement.GetStrategy() == atoll.StrategyPacked
}

// currentIdle estimates how many of a member's idle replicas are of the Pool's newest revision.
func (r *router) currentIdle(s *supplier) int {
	for _, other := range r.suppliers {
		// During a rollout, a member that has neither a budget nor the revision of one that has is still on the old one.
		if s.shard.Spec.Budget == (work.Budget{}) && other.shard.Spec.Budget != (work.Budget{}) && other.shard.Spec.Revision.Hash != s.shard.Spec.Revision.Hash {
			return 0
		}
	}
	return s.idle - int(s.shard.Status.Outdated)
}

func (r *router) supplier(pool types.UID, member string) *supplier {
	i, _ := slices.BinarySearchFunc(r.suppliers, member, func(s *supplier, name string) int { return cmp.Compare(s.name(), name) })
	for ; i < len(r.suppliers) && r.suppliers[i].name() == member; i++ {
		if r.suppliers[i].shard.Spec.Pool.UID == pool {
			return r.suppliers[i]
		}
	}
	return nil
}

// plan returns the actions for the Claims that need any. Claims are served by priority, then age, then UID, as on a member.
func (r *router) plan() (actions []action) {
	var line []*ticket
	for _, t := range r.tickets {
		r.wakeAt = control.Earliest(r.wakeAt, r.future(claimstatus.Deadline(t.claim, &t.claim.Status)))
		switch {
		case t.claim.Status.Phase.Final():
			a := action{claim: t.claim, withdraw: t.routes, expired: claimstatus.Due(t.claim, r.now) && t.claim.DeletionTimestamp == nil}
			if len(a.withdraw) > 0 || a.expired {
				actions = append(actions, a)
			}
		case !r.settled(t):
			r.open(t)
			line = append(line, t)
		}
	}
	for _, s := range r.suppliers {
		s.unresponsive = s.health.Silence > 0 || r.timers.shunned(s)
		s.estimate()
	}
	slices.SortFunc(line, func(a, b *ticket) int {
		return cmp.Or(cmp.Compare(b.claim.Spec.Priority, a.claim.Spec.Priority),
			a.claim.CreationTimestamp.Compare(b.claim.CreationTimestamp.Time), cmp.Compare(a.claim.UID, b.claim.UID))
	})
	for _, t := range line {
		r.route(t)
		if a := r.conclude(t); a.status != nil || len(a.write)+len(a.withdraw) > 0 {
			actions = append(actions, a)
		}
	}
	return actions
}

func (r *router) future(at time.Time) time.Time {
	if at.After(r.now) {
		return at
	}
	return time.Time{}
}

// settled is a quick test that a Claim is Bound and nothing has changed for it. If so, it counts what the Claim holds.
func (r *router) settled(t *ticket) bool {
	status := &t.claim.Status
	if status.Phase != atoll.ClaimBound || status.ObservedGeneration != t.claim.Generation ||
		len(t.routes) != len(status.Source.Routes) || claimstatus.Due(t.claim, r.now) {
		return false
	}
	for i := range status.Source.Routes {
		recorded := &status.Source.Routes[i]
		o, s := find(t.routes, recorded), r.supplier(status.Source.UID, recorded.Member)
		if o == nil || s == nil || o.ResourceVersion != recorded.Seen || o.Spec.Epoch != recorded.Epoch || o.Spec.Shard != s.shard.UID || !s.health.Connected {
			return false
		}
	}
	for _, o := range t.routes {
		r.supplier(status.Source.UID, o.Namespace).asked += len(o.Status.Replicas)
	}
	return true
}

// open reads a Claim's legs, gives up those that are lost, and counts the rest against their members.
func (r *router) open(t *ticket) {
	recorded := t.record()
	if len(recorded) == 0 && r.pool != nil {
		t.pool = r.pool.UID
	}
	t.Short = r.admit(t)
	for i := range recorded {
		l := &leg{Route: recorded[i], object: find(t.routes, &recorded[i]), supplier: r.supplier(t.pool, recorded[i].Member)}
		trouble := t.Trouble
		t.read(l)
		if loss := t.fate(l); loss != nil {
			t.Loss, t.Trouble, t.dropped = loss, trouble, true
			continue
		}
		t.legs = append(t.legs, l)
		if l.answered {
			l.supplier.asked, l.supplier.parked = l.supplier.asked+len(l.granted), l.supplier.parked+l.ask
			l.supplier.refused = l.supplier.refused || l.ask > 0 && !t.claim.Spec.Together
		} else {
			l.supplier.asked += len(l.granted) + l.ask
			l.overdue = r.timers.overdue(routeKey(t.claim, &l.Route), l)
		}
	}
	t.gather()
}

// route decides what each of a Claim's legs asks for, and why the Claim is short if it is.
func (r *router) route(t *ticket) {
	need, asked := t.wanted()-len(t.Replicas), 0
	for _, l := range t.legs {
		asked += l.ask
	}
	evicting := false
	switch {
	case t.Short.Reason != "" || need == 0:
		for _, l := range t.legs {
			// A member that takes no new Claims still rebinds within the routes that it has, if there is no other.
			if l.ask = min(l.ask, need); t.Short.Reason == atoll.ReasonUnsatisfiable || len(l.granted) == 0 && !l.supplier.selectable() {
				l.ask = 0
			}
			need -= l.ask
		}
		return
	case asked == need && r.timers.resting(t.claim.UID):
		for _, l := range t.legs {
			if evicting = evicting || l.preempt && l.ask > 0; l.answered {
				l.supplier.take(l.ask)
			}
		}
	default:
		evicting = r.choose(t, need)
	}

	t.Short = claimstatus.Why{Reason: atoll.ReasonStarting, Message: "members have been asked for replicas"}
	for _, l := range t.legs {
		switch {
		case l.ask == 0:
		case l.overdue || !l.supplier.health.Connected:
			t.Short = unreachable(l.Member)
		case l.answered && l.object.Status.Reason != "":
			t.Short = claimstatus.Why{Reason: l.object.Status.Reason, Message: l.Member + ": " + l.object.Status.Message}
		}
	}
	if evicting && t.Short.Reason == atoll.ReasonStarting {
		t.Short = claimstatus.Why{Reason: atoll.ReasonPreempting, Message: "Claims of lower priority are being evicted"}
	}
}
