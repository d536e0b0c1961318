package hub

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/hub/placement"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/lineage"
)

// Changes to the Claims that wait for a Pool share a pass of its placement if they come within linePace.
const linePace = 20 * time.Millisecond

// An agent writes a change of its nodes to its report, and to the status of each share that it touches. A status wakes its Pool
// at once. The report waits for nodesPace, since an order that is written between the two only makes the status conflict.
const nodesPace = 250 * time.Millisecond

// wakeups says which loops each change to a table concerns.
type wakeups struct{ *state.Hub }

func (w wakeups) register() {
	w.Pools.OnChange(w.pool)
	w.Members.OnChange(w.member)
	w.Shards.OnChange(w.shard)
	w.Reports.OnChange(w.report)
	w.Claims.OnChange(claimstatus.Announcer(w.Env))
	w.Claims.OnChange(func(old, cur *atoll.Claim) {
		for _, claim := range []*atoll.Claim{old, cur} {
			if claim != nil {
				w.Loops.Routing.Wake(state.PoolOf(claim))
			}
			// In a Pool that is shared, what each namespace holds orders the line.
			if state.Waits(claim) || claim != nil && w.WaitingOfPool.Len(state.PoolOf(claim).String()) > 0 && state.Shared(w.Pools.Get(state.PoolOf(claim))) {
				w.Loops.Placement.WakeAfter(state.PoolOf(claim), linePace)
			}
		}
	})
	w.Routes.OnChange(func(old, cur *work.ClaimRoute) { w.Loops.Routing.Wake(state.PoolKey(cmp.Or(cur, old).Spec.Pool)) })
	w.Leases.OnChange(func(old, cur *coordinationv1.Lease) {
		if cur == nil {
			return
		}
		news := w.Liveness.Heard(cur.Namespace, cur.ResourceVersion, w.Env.Clock.Now())
		if news || old != nil && old.Annotations[work.AnnotationRival] != cur.Annotations[work.AnnotationRival] {
			w.Loops.Members.Wake(control.Key{Name: cur.Namespace})
		}
	})
	w.Namespaces.OnChange(func(old, cur *corev1.Namespace) {
		if cur != nil && w.Namespaces.Synced() && (old == nil || !maps.Equal(old.Labels, cur.Labels)) {
			w.WakePools(cur.Name)
			for _, claim := range w.GuestsOfNamespace.Get(cur.Name) {
				w.Loops.Routing.Wake(state.PoolOf(claim))
			}
		}
	})
}

func (w wakeups) pool(old, cur *atoll.Pool) {
	key := control.KeyOf(cmp.Or(cur, old))
	w.Loops.Placement.Wake(key)
	if old != nil && cur != nil && old.UID == cur.UID && old.Generation == cur.Generation && old.Status.ObservedGeneration == cur.Status.ObservedGeneration &&
		lineage.Restored(old) == lineage.Restored(cur) && old.Status.ActiveSchedule == cur.Status.ActiveSchedule {
		return
	}
	w.Loops.Routing.Wake(key)
	if old != nil && (cur == nil || old.UID != cur.UID) {
		for _, shard := range w.ShardsOfPool.Get(key.String()) {
			w.Loops.Tombstones.Wake(control.KeyOf(shard))
		}
	}
}

func (w wakeups) member(old, cur *atoll.Member) {
	name := cmp.Or(cur, old).Name
	w.Loops.Members.Wake(control.Key{Name: name})
	if old != nil && cur != nil && old.UID == cur.UID && old.Generation == cur.Generation && maps.Equal(old.Labels, cur.Labels) &&
		slices.Equal(old.Finalizers, cur.Finalizers) && old.Status.Delivery == cur.Status.Delivery &&
		(old.Status.AgentVersion == "") == (cur.Status.AgentVersion == "") && placement.ForcedAt(old).Equal(placement.ForcedAt(cur)) {
		return
	}
	for _, shard := range w.ShardsOfMember.Get(name) {
		w.WakeShard(shard)
	}
	w.WakeSelecting(old)
	w.WakeSelecting(cur)
}

func (w wakeups) shard(old, cur *work.PoolShard) {
	shard := cmp.Or(cur, old)
	w.WakeShard(shard)
	member := w.Members.Get(control.Key{Name: shard.Namespace})
	if old == nil || cur == nil || old.Spec.Failover.GetMemberGracePeriod() != cur.Spec.Failover.GetMemberGracePeriod() ||
		member != nil && member.Status.Drain != nil {
		w.Loops.Members.Wake(control.Key{Name: shard.Namespace})
	}
	if placement.Promise(old) != placement.Promise(cur) || old != nil && cur != nil && !reflect.DeepEqual(old.Status.Admitted, cur.Status.Admitted) {
		w.roomChanged(shard.Namespace, placement.RoomPace) // A promise changes no report until it is kept.
	}
}

func (w wakeups) report(old, cur *work.MemberReport) {
	name := cmp.Or(cur, old).Namespace
	w.Loops.Members.Wake(control.Key{Name: name})
	switch {
	case old == nil || cur == nil:
		w.WakeSelecting(w.Members.Get(control.Key{Name: name}))
		w.roomChanged(name, 0)
	case old.Report.ReadyNodes != cur.Report.ReadyNodes:
		w.roomChanged(name, nodesPace)
	default:
		w.roomChanged(name, placement.RoomPace)
	}
}

// roomChanged wakes the Pools on a member within a pace, and at once those that wait for room.
func (w wakeups) roomChanged(member string, pace time.Duration) {
	for _, shard := range w.ShardsOfMember.Get(member) {
		key := state.PoolKey(shard.Spec.Pool)
		if pool := w.Pools.Get(key); pool != nil && pool.Status.UnplacedReplicas+pool.Status.WaitingReplicas > 0 {
			w.Loops.Placement.Wake(key)
		} else {
			w.Loops.Placement.WakeAfter(key, pace)
		}
	}
}
