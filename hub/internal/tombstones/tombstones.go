// Package tombstones sees a PoolShard out. One whose Pool or Member is gone becomes a tombstone, and a tombstone stays
// until the agent says that the share is removed, or its Member is deleted while silent.
package tombstones

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/control"
)

// Reconciler sees a PoolShard out.
type Reconciler struct{ *state.Hub }

// snapshot is a PoolShard with its Member and its Pool, each of which is nil if the cache has none.
type snapshot struct {
	shard     *work.PoolShard
	member    *atoll.Member
	connected bool
	pool      *atoll.Pool
}

// decide returns why a PoolShard is to take its next step out, or "", and the facts to confirm before it may.
func decide(s snapshot, confirmed control.Facts) (cause string, doubts []control.Fact) {
	switch shard := s.shard; {
	case shard == nil || shard.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(shard, atoll.Finalizer):
		return "", nil
	case shard.DeletionTimestamp != nil && shard.Status.Removed:
		return "its agent has removed the share", nil
	case shard.DeletionTimestamp == nil && shard.Spec.Removes != "":
		return "it stands for an orphan that is to be removed", nil
	case s.member == nil || s.member.DeletionTimestamp != nil && !s.connected:
		cause, doubts = "no agent will answer for its deleted Member", []control.Fact{
			control.FactOf[*atoll.Member](control.Key{Name: shard.Namespace}, string(shard.UID)),
			control.FactOf[*coordinationv1.Lease](state.AgentKey(shard.Namespace), string(shard.UID)),
		}
	case shard.DeletionTimestamp == nil && (s.pool == nil || s.pool.UID != shard.Spec.Pool.UID):
		cause, doubts = "its Pool is gone", []control.Fact{control.FactOf[*atoll.Pool](state.PoolKey(shard.Spec.Pool), string(shard.UID))}
	}
	if confirmed.HasAll(doubts...) {
		return cause, nil
	}
	return "", doubts
}

// Reconcile is a control.Pass.
func (r Reconciler) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	var s snapshot
	var cause string
	err := r.Confirm(ctx, func(confirmed control.Facts) (doubts []control.Fact) {
		member, health := r.Member(key.Namespace)
		if s = (snapshot{shard: r.Shards.Get(key), member: member, connected: health.Connected}); s.shard != nil {
			s.pool = r.Pools.Get(state.PoolKey(s.shard.Spec.Pool))
		}
		cause, doubts = decide(s, confirmed)
		return doubts
	})
	switch {
	case cause == "":
		return time.Time{}, err
	case s.shard.DeletionTimestamp == nil:
		err = r.Shards.Remove(ctx, s.shard)
	default:
		err = r.Shards.Edit(ctx, s.shard, func(s *work.PoolShard) { controllerutil.RemoveFinalizer(s, atoll.Finalizer) })
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("end the share of Pool %s: %w", s.shard.Spec.Pool.Name, err)
	}
	log.FromContext(ctx).Info("Ending a share", "pool", s.shard.Spec.Pool.Name, "cause", cause)
	return time.Time{}, nil
}
