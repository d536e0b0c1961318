// Package tombstones sees a PoolShard out. One whose Pool or Member is gone becomes a tombstone, and a tombstone stays
// until the agent says that the share is removed, or its Member is deleted while silent.
package tombstones

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/control"
)

// Reconciler sees a PoolShard out.
type Reconciler struct{ *state.Hub }

// Reconcile implements control.Reconciler.
func (r Reconciler) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	shard := r.Shards.Get(key)
	if shard == nil {
		return time.Time{}, nil
	}
	abandoned, err := r.abandoned(ctx, shard)
	if err != nil {
		return time.Time{}, err
	}
	if shard.DeletionTimestamp == nil {
		unwanted := abandoned || shard.Spec.Removes != ""
		if !unwanted {
			if unwanted, err = r.poolGone(ctx, shard.Spec.Pool); err != nil || !unwanted {
				return time.Time{}, err
			}
		}
		return time.Time{}, r.Shards.Remove(ctx, shard)
	}
	if (shard.Status.Removed || abandoned) && controllerutil.ContainsFinalizer(shard, atoll.Finalizer) {
		err = r.Shards.Edit(ctx, shard, func(s *work.PoolShard) { controllerutil.RemoveFinalizer(s, atoll.Finalizer) })
	}
	return time.Time{}, err
}

// abandoned reports whether no agent will ever answer for a PoolShard.
func (r Reconciler) abandoned(ctx context.Context, shard *work.PoolShard) (bool, error) {
	gone := func() bool {
		member, health := r.Member(shard.Namespace)
		return member == nil || member.DeletionTimestamp != nil && !health.Connected
	}
	if !gone() {
		return false, nil
	}
	_, err := r.Members.Refresh(ctx, control.Key{Name: shard.Namespace})
	return err == nil && gone(), err
}

func (r Reconciler) poolGone(ctx context.Context, ref work.PoolRef) (bool, error) {
	if pool := r.Pools.Get(state.PoolKey(ref)); pool != nil && pool.UID == ref.UID {
		return false, nil
	}
	pool, err := r.Pools.Refresh(ctx, state.PoolKey(ref))
	return pool == nil || pool.UID != ref.UID, err
}
