package hublink

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
)

const (
	// An agent renews beatsPerGrace times in the shortest memberGracePeriod of its shares, and at least every slowestBeat.
	beatsPerGrace = 6
	slowestBeat   = 5 * time.Second
	beatTimeout   = 4 * time.Second
	// retryBeat is the most time between a failed renewal and the next try.
	retryBeat = time.Second
	// recheckEvery is how often the agent makes sure that its report is still on the hub, and its Ledgers its own.
	recheckEvery = time.Minute
)

// Heartbeat renews the agent's Lease on the hub, each time only after an uncached read of the member has succeeded.
// So a member whose API server is down falls silent, though its agent lives.
type Heartbeat struct {
	// ResetMember and ResetHub are called when a call to that cluster hangs, to drop the connections to it.
	ResetMember, ResetHub func()
	// Key is what the agent proves itself by to the gateway, if it uses that. It is published on the Lease.
	Key string

	member *cluster.Member
	shards *control.Table[*work.PoolShard]
	// leases is not watched, since a renewal finds out if another has written the Lease.
	leases               *control.Table[*coordinationv1.Lease]
	onContact, onRecheck []func()

	reachable atomic.Bool
	failing   bool
	recheckAt time.Time

	heldUntil atomic.Pointer[time.Time]
	// holder times the renewals of another cluster that holds the Lease, and rival the protests of one that does not.
	holder, rival stillness
	protestAt     time.Time
}

// NewHeartbeat returns a member's Heartbeat.
func NewHeartbeat(loops *control.Loops, m *cluster.Member, hub *cluster.Hub) *Heartbeat {
	h := &Heartbeat{member: m, shards: hub.Shards, leases: control.TableOf[coordinationv1.Lease, coordinationv1.LeaseList](nil)}
	loop := loops.Add("heartbeat", 1, h.pass)
	hub.Shards.OnSync(func() { loop.Wake(agentKey(m)) })
	hub.Shards.OnChange(func(old, cur *work.PoolShard) {
		if cur != nil && (old == nil || old.Spec.Failover.GetMemberGracePeriod() != cur.Spec.Failover.GetMemberGracePeriod()) {
			loop.WakeAfter(agentKey(m), promptPace)
		}
	})
	return h
}

// agentKey is the key of the agent's Lease and MemberReport.
func agentKey(m *cluster.Member) control.Key {
	return control.Key{Namespace: m.Name, Name: work.AgentObjectName}
}

// Reachable reports whether heartbeats succeed.
func (h *Heartbeat) Reachable() bool { return h.reachable.Load() }

// OnContact registers a handler for when heartbeats start or stop succeeding.
func (h *Heartbeat) OnContact(handler func()) { h.onContact = append(h.onContact, handler) }

// OnRecheck registers a handler to call every minute, and whenever another leader may have been at work.
func (h *Heartbeat) OnRecheck(handler func()) { h.onRecheck = append(h.onRecheck, handler) }

// pass returns no error, since a retry must not back off.
func (h *Heartbeat) pass(ctx context.Context, key control.Key) (time.Time, error) {
	if !h.shards.Synced() {
		return time.Time{}, nil
	}
	interval := slowestBeat
	for _, shard := range h.shards.List() {
		interval = min(interval, shard.Spec.Failover.GetMemberGracePeriod()/beatsPerGrace)
	}
	start := h.member.Env.Clock.Now()
	err := h.beat(ctx, key)
	if ctx.Err() != nil {
		return time.Time{}, nil
	}
	switch {
	case err != nil && !h.failing:
		log.FromContext(ctx).Error(err, "The Lease cannot be renewed; local Claims and repairs go on")
	case err == nil && h.failing:
		log.FromContext(ctx).Info("The Lease is being renewed again")
	}
	if h.failing = err != nil; !errors.Is(err, errHeld) {
		h.holder = stillness{} // A hub that cannot be reached keeps the holder from renewing too.
	}
	regained := err == nil && !h.Holds()
	if err == nil {
		h.heldUntil.Store(new(start.Add(tenure)))
	}
	if h.reachable.Swap(err == nil) != (err == nil) || regained {
		h.recheckAt = time.Time{}
		for _, handler := range h.onContact {
			handler()
		}
	}
	if err != nil {
		return h.member.Env.Clock.Now().Add(min(interval, retryBeat)), nil
	}
	if !start.Before(h.recheckAt) {
		h.recheckAt = start.Add(recheckEvery)
		for _, handler := range h.onRecheck {
			handler()
		}
	}
	return start.Add(interval), nil
}

func (h *Heartbeat) beat(ctx context.Context, key control.Key) error {
	var cluster string
	if err := timed(ctx, h.ResetMember, func(ctx context.Context) error {
		namespace, err := h.member.Namespaces.Refresh(ctx, control.Key{Name: metav1.NamespaceDefault})
		if namespace != nil {
			cluster = string(namespace.UID)
		}
		return err
	}); err != nil {
		return fmt.Errorf("read from the member: %w", err)
	}
	return timed(ctx, h.ResetHub, func(ctx context.Context) error {
		if heldByOther(h.leases.Get(key), cluster) {
			if _, err := h.leases.Refresh(ctx, key); err != nil {
				return fmt.Errorf("read the Lease on the hub: %w", err)
			}
		}
		err := h.renew(ctx, key, cluster)
		if control.Behind(err) {
			h.recheckAt = time.Time{}
			err = h.renew(ctx, key, cluster)
		}
		return control.Wrap(err, "write the Lease on the hub")
	})
}

func (h *Heartbeat) renew(ctx context.Context, key control.Key, cluster string) error {
	lease, write := h.leases.Get(key).DeepCopy(), h.leases.Save
	if lease == nil {
		lease, write = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}, h.leases.Create
	} else if heldByOther(lease, cluster) {
		if err := h.contend(ctx, lease, cluster); err != nil {
			return err
		}
	}
	h.take(lease, cluster)
	lease.Spec.RenewTime = ptr.To(metav1.NewMicroTime(h.member.Env.Clock.Now()))
	if delete(lease.Annotations, work.AnnotationKey); h.Key != "" {
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, work.AnnotationKey, h.Key)
	}
	return write(ctx, lease)
}

// timed makes a call, and resets the connection if it hangs.
func timed(ctx context.Context, reset func(), call func(context.Context) error) error {
	callCtx, cancel := context.WithTimeout(ctx, beatTimeout)
	defer cancel()
	err := call(callCtx)
	if err != nil && callCtx.Err() != nil && reset != nil {
		reset()
	}
	return err
}
