package routing

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
)

const writeLimit = 32

// Reconciler routes the Claims that name a Pool.
type Reconciler struct {
	*state.Hub

	mu         sync.Mutex
	timers     map[control.Key]*timers
	answeredAt map[string]time.Time
}

// New returns a Reconciler. It must be called before the hub's tables are fed.
func New(hub *state.Hub) *Reconciler {
	r := &Reconciler{Hub: hub, timers: map[control.Key]*timers{}, answeredAt: map[string]time.Time{}}
	hub.Routes.OnChange(func(old, cur *work.ClaimRoute) {
		if old != nil && cur != nil && old.Status.ObservedGeneration != cur.Status.ObservedGeneration {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.answeredAt[cur.Namespace] = hub.Env.Clock.Now()
		}
	})
	return r
}

// Reconcile implements control.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	tickets, unowned := r.read(key)
	var doubtful []*ticket
	shards := r.ShardsOfPool.Get(key.String())
	for _, t := range tickets {
		if !certain(t, shards) && len(r.doubts(t)) > 0 {
			doubtful = append(doubtful, t)
		}
	}
	var confirmErr error
	if len(doubtful) > 0 {
		tickets, confirmErr = r.confirm(ctx, key, doubtful)
	}

	p := router{pool: r.Pools.Get(key), tickets: tickets, timers: r.timersOf(key), now: r.Env.Clock.Now()}
	if len(tickets) > 0 {
		p.suppliers = r.suppliers(key)
	}
	p.timers.begin(p.now)
	actions := p.plan()
	if p.timers.idle() || p.pool == nil && len(tickets) == 0 {
		r.mu.Lock()
		delete(r.timers, key)
		r.mu.Unlock()
	}

	err := control.Each(r.Env, writeLimit, actions, func(a action) error { return r.apply(ctx, a) })
	releaseErr := control.Each(r.Env, writeLimit, unowned, func(route *work.ClaimRoute) error { return r.release(ctx, route) })
	return control.Earliest(p.wakeAt, p.timers.wakeAt), errors.Join(confirmErr, err, releaseErr)
}

// read returns the Claims that name a Pool with their routes, and the routes whose Claim is not among them.
func (r *Reconciler) read(key control.Key) (tickets []*ticket, unowned []*work.ClaimRoute) {
	claims := r.ClaimsOfPool.Get(key.String())
	all := make([]ticket, len(claims))
	byUID := make(map[types.UID]*ticket, len(claims))
	tickets = make([]*ticket, len(claims))
	for i, claim := range claims {
		all[i].claim = claim
		tickets[i], byUID[claim.UID] = &all[i], &all[i]
	}
	routes := r.RoutesOfPool.Get(key.String())
	for i, route := range routes {
		switch t := byUID[route.Spec.Claim.UID]; {
		case t == nil:
			unowned = append(unowned, route)
		case t.routes == nil:
			t.routes = routes[i : i+1 : i+1]
		default:
			t.routes = append(t.routes, route)
		}
	}
	return tickets, unowned
}

func (r *Reconciler) suppliers(key control.Key) (all []*supplier) {
	for _, shard := range r.ShardsOfPool.Get(key.String()) {
		if shard.Spec.Removes == "" {
			s := &supplier{shard: shard}
			s.member, s.health = r.Member(shard.Namespace)
			all = append(all, s)
		}
	}
	return all
}

func (r *Reconciler) timersOf(key control.Key) *timers {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.timers[key] == nil {
		r.timers[key] = newTimers(func(member string) time.Time {
			r.mu.Lock()
			defer r.mu.Unlock()
			return r.answeredAt[member]
		})
	}
	return r.timers[key]
}

// certain is a quick test that there are no doubts about a Claim with one route: its status was written from just that
// route, whose PoolShard is among these.
func certain(t *ticket, shards []*work.PoolShard) bool {
	source := &t.claim.Status.Source
	if len(t.routes) != 1 || len(source.Routes) != 1 || t.routes[0].ResourceVersion != source.Routes[0].Seen {
		return false
	}
	route := t.routes[0]
	i, _ := slices.BinarySearchFunc(shards, route.Namespace, func(s *work.PoolShard, member string) int { return cmp.Compare(s.Namespace, member) })
	return i < len(shards) && shards[i].UID == route.Spec.Shard
}

// doubts returns a read for each object that the tables may hold an older state of than the Claim's status was written
// from, or the other way round. Acting on those could lose a replica that is fine, or show one that was released.
func (r *Reconciler) doubts(t *ticket) (reads []func(context.Context) error) {
	claim, source := t.claim, &t.claim.Status.Source
	if claim.Status.Phase.Final() {
		return nil
	}
	if slices.ContainsFunc(t.routes, func(o *work.ClaimRoute) bool { return o.Spec.Epoch > max(source.Epoch, firstEpoch) }) {
		reads = append(reads, refresh(r.Claims, control.KeyOf(claim)))
	}
	for i := range source.Routes {
		recorded := &source.Routes[i]
		o := find(t.routes, recorded)
		if recorded.Seen != "" && (o == nil || control.Newer(recorded.Seen, o.ResourceVersion)) {
			reads = append(reads, refresh(r.Routes, routeKey(claim, recorded)))
		}
		key := state.ShardKey(work.PoolRef{Name: claim.Spec.Pool, UID: source.UID}, recorded.Member)
		if shard := r.Shards.Get(key); shard == nil || o != nil && o.Spec.Shard != shard.UID {
			reads = append(reads, refresh(r.Shards, key))
		}
	}
	return reads
}

func refresh[T control.Object](table *control.Table[T], key control.Key) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := table.Refresh(ctx, key)
		return err
	}
}

// confirm makes the reads that settle doubts, and returns the Claims that can be routed now: those in no doubt, and
// those whose doubts were settled for the very status that they still have.
func (r *Reconciler) confirm(ctx context.Context, key control.Key, doubtful []*ticket) ([]*ticket, error) {
	var mu sync.Mutex
	confirmed := map[*atoll.Claim]bool{}
	err := control.Each(r.Env, writeLimit, doubtful, func(t *ticket) error {
		for _, read := range r.doubts(t) {
			if err := read(ctx); err != nil {
				return err
			}
		}
		mu.Lock()
		defer mu.Unlock()
		confirmed[t.claim] = true
		return nil
	})
	tickets, _ := r.read(key)
	return slices.DeleteFunc(tickets, func(t *ticket) bool { return !confirmed[t.claim] && len(r.doubts(t)) > 0 }), err
}

func (r *Reconciler) apply(ctx context.Context, a action) error {
	var err error
	if a.status != nil {
		err = r.Claims.SaveStatus(ctx, claimstatus.With(a.claim, a.status))
	}
	if err == nil {
		err = errors.Join(
			control.Each(r.Env, writeLimit, a.write, func(route *work.ClaimRoute) error {
				if route.ResourceVersion == "" {
					return r.Routes.Create(ctx, route)
				}
				return r.Routes.Save(ctx, route)
			}),
			control.Each(r.Env, writeLimit, a.withdraw, func(route *work.ClaimRoute) error { return r.Routes.Remove(ctx, route) }),
		)
	}
	if err == nil && a.expired {
		err = r.Claims.Remove(ctx, a.claim)
	}
	if err != nil && !control.Behind(err) {
		r.Env.Event(a.claim, corev1.EventTypeWarning, "RouteFailed", err.Error())
	}
	return err
}

// release withdraws a route once the API server has confirmed that its Claim is gone.
func (r *Reconciler) release(ctx context.Context, route *work.ClaimRoute) error {
	claim, err := r.Claims.Refresh(ctx, control.Key{Namespace: route.Spec.Pool.Namespace, Name: route.Spec.Claim.Name})
	if err != nil || claim != nil && claim.UID == route.Spec.Claim.UID {
		return err
	}
	return r.Routes.Remove(ctx, route)
}
