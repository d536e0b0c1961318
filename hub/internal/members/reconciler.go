// Package members keeps each Member's status, label and finalizer, and tells the other loops when its health changes.
package members

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/liveness"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/control"
)

// Reconciler keeps a Member.
type Reconciler struct {
	*state.Hub

	mu sync.Mutex
	// told holds each member's Health as the other loops were last told of it.
	told map[string]news
}

// news is the Health of one Member. Another of the same name inherits none.
type news struct {
	liveness.Health
	uid types.UID
}

// New returns a Reconciler.
func New(hub *state.Hub) *Reconciler {
	return &Reconciler{Hub: hub, told: map[string]news{}}
}

// Reconcile is a control.Pass.
func (r *Reconciler) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	member := r.Members.Get(key)
	if member == nil {
		r.Liveness.Forget(key.Name)
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.told, key.Name)
		return time.Time{}, nil
	}
	next, probeErr := r.listen(ctx, member)
	now := r.Env.Clock.Now()
	f := facts{
		member: member, health: r.Liveness.Health(member, now), leaseVersion: r.Liveness.Version(member.Name),
		report: r.Reports.Get(state.AgentKey(member.Name)), shards: r.ShardsOfMember.Get(member.Name), now: now,
	}
	if lease := r.Leases.Get(state.AgentKey(member.Name)); lease != nil {
		f.rival = lease.Annotations[work.AnnotationRival]
	}
	r.tell(member, f.health, f.shards)

	err := r.adopt(ctx, member)
	if f.member = r.Members.Get(key); f.member == nil || f.member.UID != member.UID {
		return next, err
	}
	if f.member.DeletionTimestamp != nil && len(f.shards) == 0 {
		return next, errors.Join(err, r.finish(ctx, f.member, f.report))
	}
	return next, errors.Join(probeErr, err, r.report(ctx, f))
}

// listen reads the member's Lease if a renewal is overdue, and returns when to do so next.
func (r *Reconciler) listen(ctx context.Context, member *atoll.Member) (time.Time, error) {
	r.mu.Lock()
	if r.Liveness.Empty() {
		// The brake compares members, so all are tracked before the first is judged.
		for _, other := range r.Members.List() {
			r.track(other)
		}
	}
	r.mu.Unlock()
	if next := r.track(member); r.Env.Clock.Now().Before(next) {
		return next, nil
	}
	before := r.Liveness.Version(member.Name)
	lease, err := r.Leases.Refresh(ctx, state.AgentKey(member.Name))
	r.Liveness.Probed(member.Name, before, lease, err, r.Env.Clock.Now())
	return r.track(member), err
}

func (r *Reconciler) track(member *atoll.Member) time.Time {
	threshold := liveness.DefaultThreshold
	for _, shard := range r.ShardsOfMember.Get(member.Name) {
		threshold = min(threshold, shard.Spec.Failover.GetMemberGracePeriod())
	}
	return r.Liveness.Track(member, r.Leases.Get(state.AgentKey(member.Name)), threshold, r.Env.Clock.Now())
}

// tell wakes the Pools for which a member's health has crossed a line.
func (r *Reconciler) tell(member *atoll.Member, health liveness.Health, shards []*work.PoolShard) {
	r.mu.Lock()
	old := r.told[member.Name]
	r.told[member.Name] = news{health, member.UID}
	r.mu.Unlock()
	known := old.uid == member.UID
	for _, shard := range shards {
		f := &shard.Spec.Failover
		if !known || old.Connected != health.Connected || (old.Silence > 0) != (health.Silence > 0) ||
			old.Failed(f) != health.Failed(f) || old.ClaimsLost(f) != health.ClaimsLost(f) {
			r.WakeShard(shard)
		}
	}
	if !known || health.Connected != old.Connected {
		r.WakeSelecting(member) // A Pool's status tells of members that have no share too.
	}
}

func (r *Reconciler) adopt(ctx context.Context, member *atoll.Member) error {
	if member.DeletionTimestamp != nil || member.Labels[atoll.LabelMember] == member.Name && controllerutil.ContainsFinalizer(member, atoll.Finalizer) {
		return nil
	}
	return r.Members.Edit(ctx, member, func(m *atoll.Member) {
		metav1.SetMetaDataLabel(&m.ObjectMeta, atoll.LabelMember, m.Name)
		controllerutil.AddFinalizer(m, atoll.Finalizer)
	})
}

func (r *Reconciler) finish(ctx context.Context, member *atoll.Member, report *work.MemberReport) error {
	if !controllerutil.ContainsFinalizer(member, atoll.Finalizer) {
		return nil
	}
	if err := r.confirmEmpty(ctx, member); err != nil || r.ShardsOfMember.Len(member.Name) > 0 {
		return err
	}
	if report != nil {
		if err := r.Reports.Remove(ctx, report); err != nil {
			return fmt.Errorf("delete the Member's report: %w", err)
		}
	}
	return r.Members.Edit(ctx, member, func(m *atoll.Member) { controllerutil.RemoveFinalizer(m, atoll.Finalizer) })
}

// confirmEmpty reads each PoolShard that a Member could have. Once the Member has gone, Claims lose what they hold there.
func (r *Reconciler) confirmEmpty(ctx context.Context, member *atoll.Member) error {
	return r.Confirm(ctx, func(control.Facts) (facts []control.Fact) {
		for _, pool := range r.Pools.List() {
			key := state.ShardKey(work.PoolRef{Name: pool.Name, UID: pool.UID}, member.Name)
			facts = append(facts, control.FactOf[*work.PoolShard](key, ""))
		}
		return facts
	})
}

func (r *Reconciler) report(ctx context.Context, f facts) error {
	status := f.status()
	if control.Same(&status, &f.member.Status) {
		return nil
	}
	member := f.member.DeepCopy()
	status.DeepCopyInto(&member.Status)
	if err := r.Members.SaveStatus(ctx, member); err != nil {
		return fmt.Errorf("write the Member's status: %w", err)
	}
	for _, c := range status.Conditions {
		before := meta.FindStatusCondition(f.member.Status.Conditions, c.Type)
		if before == nil && c.Type != atoll.ConditionUnique || before != nil && before.Status == c.Status || c.Status == metav1.ConditionUnknown {
			continue
		}
		eventType := corev1.EventTypeNormal
		if c.Status == metav1.ConditionFalse {
			eventType = corev1.EventTypeWarning
		}
		log.FromContext(ctx).Info("A member's condition changed", "condition", c.Type, "status", c.Status, "reason", c.Reason)
		r.Env.Event(member, eventType, c.Reason, cmp.Or(c.Message, c.Type+" is True"))
	}
	return nil
}
