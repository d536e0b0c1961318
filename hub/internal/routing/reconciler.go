package routing

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/log"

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

	mu    sync.Mutex
	waits map[control.Key]waits
	// answeredAt and reportedAt are as in a memberState, by member.
	answeredAt, reportedAt map[string]time.Time
}

// New returns a Reconciler. It must be called before the hub's tables are fed.
func New(hub *state.Hub) *Reconciler {
	r := &Reconciler{Hub: hub, waits: map[control.Key]waits{}, answeredAt: map[string]time.Time{}, reportedAt: map[string]time.Time{}}
	note := func(times map[string]time.Time, member string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		times[member] = hub.Env.Clock.Now()
	}
	hub.Routes.OnChange(func(old, cur *work.ClaimRoute) {
		if old != nil && cur != nil && old.Status.ObservedGeneration != cur.Status.ObservedGeneration {
			note(r.answeredAt, cur.Namespace)
		}
	})
	hub.Shards.OnChange(func(old, cur *work.PoolShard) {
		if old != nil && cur != nil && !reflect.DeepEqual(&old.Status, &cur.Status) {
			note(r.reportedAt, cur.Namespace)
		}
	})
	hub.Members.OnChange(func(old, cur *atoll.Member) {
		if cur == nil {
			r.mu.Lock()
			defer r.mu.Unlock()
			delete(r.answeredAt, old.Name)
			delete(r.reportedAt, old.Name)
		}
	})
	return r
}

// Reconcile is a control.Pass.
func (r *Reconciler) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	var p plan
	confirmErr := r.Confirm(ctx, func(confirmed control.Facts) []control.Fact {
		p = decide(r.read(key, confirmed))
		return p.doubts
	})
	r.mu.Lock()
	if r.waits[key] = p.next; p.next.empty() || len(p.actions) == 0 && r.ClaimsOfPool.Len(key.String()) == 0 {
		delete(r.waits, key)
	}
	r.mu.Unlock()
	err := control.Each(r.Env, writeLimit, p.actions, func(a action) error { return r.apply(ctx, a) })
	return p.wakeAt, errors.Join(confirmErr, err, r.release(ctx, key, p.next.backlog))
}

func (r *Reconciler) read(key control.Key, confirmed control.Facts) snapshot {
	s := snapshot{
		claims: r.ClaimsOfPool.Get(key.String()), routes: r.RoutesOfPool.Get(key.String()), pool: r.Pools.Get(key),
		confirmed: confirmed, now: r.Env.Clock.Now(),
	}
	if len(s.claims) == 0 {
		return s
	}
	s.namespaces = map[string]labels.Set{}
	for _, claim := range s.claims {
		if claim.Namespace == key.Namespace || s.namespaces[claim.Namespace] != nil {
			continue
		}
		if namespace := r.Namespaces.Get(control.Key{Name: claim.Namespace}); namespace != nil {
			s.namespaces[claim.Namespace] = labels.Merge(namespace.Labels, nil)
		}
	}
	for _, shard := range r.ShardsOfPool.Get(key.String()) {
		if shard.Spec.Removes == "" {
			member, health := r.Member(shard.Namespace)
			s.members = append(s.members, memberState{member: member, shard: shard, health: health})
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range s.members {
		m := &s.members[i]
		m.answeredAt, m.reportedAt = r.answeredAt[m.name()], r.reportedAt[m.name()]
	}
	s.waits = r.waits[key]
	return s
}

func (r *Reconciler) apply(ctx context.Context, a action) (err error) {
	defer func() {
		if err != nil && !control.Behind(err) {
			r.Env.Event(a.claim, corev1.EventTypeWarning, "RouteFailed", err.Error())
		}
	}()
	if a.status != nil {
		if err := r.Claims.SaveStatus(ctx, claimstatus.With(a.claim, a.status)); err != nil {
			return fmt.Errorf("write the status of Claim %s: %w", a.claim.Name, err)
		}
		logStatus(ctx, a.claim, a.status)
	}
	err = errors.Join(
		control.Each(r.Env, writeLimit, a.write, func(route *work.ClaimRoute) error { return r.ask(ctx, route, a.cause) }),
		control.Each(r.Env, writeLimit, a.withdraw, func(route *work.ClaimRoute) error { return r.withdraw(ctx, route, a.cause) }),
	)
	if err != nil || !a.expired {
		return err
	}
	return control.Wrap(r.Claims.Remove(ctx, a.claim), "delete Claim %s, which has ended", a.claim.Name)
}

func logStatus(ctx context.Context, claim *atoll.Claim, status *atoll.ClaimStatus) {
	if status.LostReplicas > claim.Status.LostReplicas {
		log.FromContext(ctx).Info("A Claim lost replicas", "claim", claim.Name, "cause", status.LastLoss.Reason, "detail", status.LastLoss.Message)
	}
	if status.Phase != claim.Status.Phase {
		log.FromContext(ctx).Info("A Claim is "+string(status.Phase), "claim", claim.Name, "replicas", status.BoundReplicas, "cause", claimstatus.Reason(status))
	}
}

// ask creates or changes a ClaimRoute.
func (r *Reconciler) ask(ctx context.Context, route *work.ClaimRoute, cause string) error {
	write := r.Routes.Save
	if route.ResourceVersion == "" {
		write = r.Routes.Create
	}
	if err := write(ctx, route); err != nil {
		return fmt.Errorf("route Claim %s to %s: %w", route.Spec.Claim.Name, route.Namespace, err)
	}
	log.FromContext(ctx).Info("Routed a Claim", "claim", route.Spec.Claim.Name, "member", route.Namespace,
		"replicas", route.Spec.Replicas, "preempt", route.Spec.Preempt, "cause", cause)
	return nil
}

func (r *Reconciler) withdraw(ctx context.Context, route *work.ClaimRoute, cause string) error {
	if err := r.Routes.Remove(ctx, route); err != nil {
		return fmt.Errorf("withdraw the route of Claim %s to %s: %w", route.Spec.Claim.Name, route.Namespace, err)
	}
	log.FromContext(ctx).Info("Withdrew a route", "claim", route.Spec.Claim.Name, "member", route.Namespace, "cause", cause)
	return nil
}

// release withdraws the routes of deleted Claims. It comes after the writes that serve Claims, so that its reads delay none.
func (r *Reconciler) release(ctx context.Context, key control.Key, b *backlog) error {
	var routes []*work.ClaimRoute
	err := r.Confirm(ctx, func(confirmed control.Facts) (doubts []control.Fact) {
		claims, stored := r.ClaimsOfPool.Get(key.String()), r.RoutesOfPool.Get(key.String())
		if fewerClaims, fewerRoutes, intact := b.without(claims, stored); intact {
			claims, stored = fewerClaims, fewerRoutes
		}
		routes, doubts = abandoned(claims, stored, confirmed)
		return doubts
	})
	return errors.Join(err, control.Each(r.Env, writeLimit, routes, func(route *work.ClaimRoute) error {
		return r.withdraw(ctx, route, "its Claim was deleted")
	}))
}
