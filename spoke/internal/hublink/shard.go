// Package hublink is the agent's side of the hub: it copies each PoolShard to a Share, reports on it, and renews the Lease.
// Only a tombstone closes a Share. A PoolShard that is merely missing changes nothing.
package hublink

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/demand"
	"github.com/atoll-dev/atoll/spoke/internal/obstacle"
)

// maxStoredTemplates bounds the bytes of templates in a Share, to keep it under etcd's object size.
const maxStoredTemplates = 768 << 10

// Shards follows a PoolShard.
type Shards struct{ *cluster.Member }

// Reconcile implements control.Reconciler.
func (r Shards) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	shard := r.Shards.Get(key)
	if shard == nil || shard.Spec.Removes != "" && shard.DeletionTimestamp == nil {
		return time.Time{}, nil
	}
	shareKey := cluster.ShareKey(shard.Spec.Pool, cluster.Source(shard))
	if r.Shares.Get(shareKey) == nil {
		if status, err := r.begin(ctx, shard, shareKey); status != nil || err != nil {
			return time.Time{}, errors.Join(err, r.report(ctx, shard, status))
		}
	}
	share, space := r.Share(shareKey)
	if share == nil {
		return time.Time{}, nil
	}

	summary := space.Summary.Get()
	spec := nextSpec(shard, share, summary)
	if spec.Rank = r.rank(share); !control.Same(&spec, &share.Spec) {
		return time.Time{}, r.follow(ctx, shard, share, spec)
	}
	if summary.Generation != share.Generation {
		return time.Time{}, nil // The keeper has yet to count under this order, and wakes the link when it has.
	}
	status := summary.Status
	if share.Spec.Revision.Hash != shard.Spec.Revision.Hash && !share.Spec.Closing {
		status.Updated, status.UpdatedReady, status.Outdated = 0, 0, status.Replicas-status.Claimed
		status.Obstacle = &work.Obstacle{Reason: atoll.ReasonRolloutStalled, Message: "claimed groups run too many earlier revisions to store another: end some of their Claims"}
	}
	if equality.Semantic.DeepEqual(&status, &shard.Status) {
		return time.Time{}, nil
	}
	now := r.Env.Clock.Now()
	if at := space.ReportedAt.Get().Add(pace(&shard.Status, &status)); now.Before(at) {
		return at, nil
	}
	if at, wait := space.PutOff(now); wait && !urgent(&shard.Status, &status) && status.Ready >= shard.Status.Ready {
		return at, nil
	}
	err := r.report(ctx, shard, &status)
	if err == nil {
		space.ReportedAt.Swap(now) // After a failure the pace would cut the backoff short.
	}
	return time.Time{}, err
}

// rank returns the rank that puts a share above the orphans of the same name, whenever they were copied.
func (r Shards) rank(share *work.Share) int64 {
	rank := share.Spec.Rank
	for _, other := range r.SharesOfPool.Get(cluster.PoolKey(share.Namespace, share.Spec.Pool.Name)) {
		if !share.Spec.Closing && r.ShardsOfShare.Len(string(other.Spec.Shard.UID)) == 0 && demand.Precedence(other, share) > 0 {
			rank = max(rank, other.Spec.Rank+1)
		}
	}
	return rank
}

// begin deals with a PoolShard that has no Share. It returns the status to report if it is to have none.
func (r Shards) begin(ctx context.Context, shard *work.PoolShard, key control.Key) (*work.PoolShardStatus, error) {
	if share, err := r.Shares.Refresh(ctx, key); share != nil || err != nil {
		return nil, err
	}
	status := &work.PoolShardStatus{ObservedGeneration: shard.Generation}
	if shard.DeletionTimestamp != nil {
		status.Removed = true
		return status, nil
	}
	if status.Obstacle = r.Admission(key.Namespace).Obstacle(0); status.Obstacle != nil {
		return status, nil
	}

	var err error
	if r.Namespaces.Get(control.Key{Name: key.Namespace}) == nil {
		err = client.IgnoreAlreadyExists(r.Namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: key.Namespace}}))
	}
	if err == nil {
		share := &work.Share{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
		share.Spec = nextSpec(shard, share, cluster.Summary{})
		err = r.Shares.Create(ctx, share)
	}
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		status.Obstacle = obstacle.New(atoll.ReasonPodRefused, "the share cannot be set up: "+err.Error(), 0)
		return status, err
	}
	return nil, err
}

// follow stores a new order. One that is older than the stored one must first be confirmed: the hub may have been
// restored, but more likely the cache is behind.
func (r Shards) follow(ctx context.Context, shard *work.PoolShard, share *work.Share, spec work.ShareSpec) error {
	if spec.Shard.Generation < share.Spec.Shard.Generation {
		live, err := r.Shards.Refresh(ctx, control.KeyOf(shard))
		if live == nil || live.UID != shard.UID || live.Generation != shard.Generation {
			return err
		}
	}
	share = share.DeepCopy()
	share.Spec = spec
	return r.Shares.Save(ctx, share)
}

func (r Shards) report(ctx context.Context, shard *work.PoolShard, status *work.PoolShardStatus) error {
	if status == nil || equality.Semantic.DeepEqual(status, &shard.Status) {
		return nil
	}
	shard = shard.DeepCopy()
	status.DeepCopyInto(&shard.Status)
	return r.Shards.SaveStatus(ctx, shard)
}

// nextSpec returns what a Share should say, given its PoolShard.
func nextSpec(shard *work.PoolShard, share *work.Share, summary cluster.Summary) work.ShareSpec {
	spec := *share.Spec.DeepCopy()
	spec.Closing = spec.Closing || shard.DeletionTimestamp != nil
	if shard.Spec.Removes != "" {
		return spec
	}
	shard.Spec.Order.DeepCopyInto(&spec.Order)
	spec.Shard = work.ShardRef{Name: shard.Name, UID: shard.UID, Generation: shard.Generation}

	// An earlier revision can gain no replicas, so it is safe to drop once a pass under this order has found none.
	if summary.Generation == share.Generation && summary.Revisions != nil {
		spec.Previous = slices.DeleteFunc(spec.Previous, func(r work.Revision) bool { return !summary.Revisions.Has(r.Hash) })
	}
	outgoing := share.Spec.Revision
	if outgoing.Hash == spec.Revision.Hash {
		return spec
	}
	previous := slices.DeleteFunc(slices.Clone(spec.Previous), func(r work.Revision) bool { return r.Hash == spec.Revision.Hash })
	if outgoing.Grouped {
		previous = append(previous, outgoing)
	}
	if templateBytes(append(previous, spec.Revision)) > maxStoredTemplates {
		outgoing.DeepCopyInto(&spec.Revision)
	} else {
		spec.Previous = previous
	}
	return *spec.DeepCopy()
}

func templateBytes(revisions []work.Revision) (n int) {
	for _, r := range revisions {
		for _, role := range r.Roles {
			if n += len(role.Template.Raw); role.WorkerTemplate != nil {
				n += len(role.WorkerTemplate.Raw)
			}
		}
	}
	return n
}
