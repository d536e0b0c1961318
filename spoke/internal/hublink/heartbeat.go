package hublink

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"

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
	*cluster.Member
	// ResetMember and ResetHub are called when a call to that cluster hangs, to drop the connections to it.
	ResetMember, ResetHub func()

	failing   bool
	recheckAt time.Time
}

// Reconcile implements control.Reconciler. It returns no error, since a retry must not back off.
func (h *Heartbeat) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	if !h.Shards.Synced() {
		return time.Time{}, nil
	}
	interval := slowestBeat
	for _, shard := range h.Shards.List() {
		interval = min(interval, shard.Spec.Failover.GetMemberGracePeriod()/beatsPerGrace)
	}
	start := h.Env.Clock.Now()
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
	h.failing = err != nil
	if h.HubReachable.Swap(err == nil) != (err == nil) {
		h.recheckAt = time.Time{}
		for _, share := range h.Shares.List() {
			h.WakeShare(control.KeyOf(share))
			h.Loops.Link.Wake(control.Key{Namespace: h.Name, Name: share.Spec.Shard.Name})
		}
	}
	if err != nil {
		return h.Env.Clock.Now().Add(min(interval, retryBeat)), nil
	}
	if !start.Before(h.recheckAt) {
		h.recheckAt = start.Add(recheckEvery)
		h.ReportInDoubt.Swap(true)
		h.Loops.Report.Wake(key)
		for _, share := range h.Shares.List() {
			h.Loops.Verifier.Wake(control.KeyOf(share))
		}
	}
	return start.Add(interval), nil
}

func (h *Heartbeat) beat(ctx context.Context, key control.Key) error {
	if err := timed(ctx, h.ResetMember, func(ctx context.Context) error {
		_, err := h.Namespaces.Refresh(ctx, control.Key{Name: metav1.NamespaceDefault})
		return err
	}); err != nil {
		return fmt.Errorf("read from the member: %w", err)
	}
	return timed(ctx, h.ResetHub, func(ctx context.Context) error {
		err := h.renew(ctx, key)
		if control.Behind(err) {
			h.recheckAt = time.Time{}
			err = h.renew(ctx, key)
		}
		return err
	})
}

func (h *Heartbeat) renew(ctx context.Context, key control.Key) error {
	lease, write := h.Leases.Get(key).DeepCopy(), h.Leases.Save
	if lease == nil {
		lease, write = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}, h.Leases.Create
	}
	lease.Spec.RenewTime = ptr.To(metav1.NewMicroTime(h.Env.Clock.Now()))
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
