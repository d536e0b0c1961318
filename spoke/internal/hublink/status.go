package hublink

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/claims"
)

// Each report of a share costs the hub a write of the Pool too, and one that makes the Pool grow costs two more.
const (
	// urgentEvery keeps two leaders that disagree from taking turns as fast as they can.
	urgentEvery  = 10 * time.Millisecond
	reportEvery  = 100 * time.Millisecond
	routineEvery = 400 * time.Millisecond
)

// report writes a PoolShard's status, if it has changed and it is time to.
func (l *Link) report(ctx context.Context, shard *work.PoolShard, share *work.Share) (time.Time, error) {
	summary, counts := l.shares.Summary(share), l.claims.Counts(share)
	if summary.Generation != share.Generation || counts.Generation != share.Generation {
		return time.Time{}, nil // The keeper and the allocator each wake the link when they have counted under this order.
	}
	status := compose(summary.Status, counts, &shard.Status)
	if share.Spec.Revision.Hash != shard.Spec.Revision.Hash && !share.Spec.Closing {
		status.Updated, status.UpdatedReady, status.Outdated = 0, 0, status.Replicas-status.Claimed
		status.Obstacle = &work.Obstacle{Reason: atoll.ReasonRolloutStalled, Message: "claimed groups run too many earlier revisions to store another: end some of their Claims"}
	}
	if equality.Semantic.DeepEqual(&status, &shard.Status) {
		return time.Time{}, nil
	}
	now, reportedAt := l.member.Env.Clock.Now(), l.reportedAt.Of(share)
	if last := reportedAt.Load(); last != nil && now.Sub(*last) < pace(&shard.Status, &status) {
		return last.Add(pace(&shard.Status, &status)), nil
	}
	err := l.writeStatus(ctx, shard, &status)
	if err == nil {
		reportedAt.Store(&now) // After a failure the pace would cut the backoff short.
	}
	return time.Time{}, err
}

func (l *Link) writeStatus(ctx context.Context, shard *work.PoolShard, status *work.PoolShardStatus) error {
	if equality.Semantic.DeepEqual(status, &shard.Status) {
		return nil
	}
	shard = shard.DeepCopy()
	status.DeepCopyInto(&shard.Status)
	return control.Wrap(l.hub.Shards.SaveStatus(ctx, shard), "write the status of PoolShard %s", shard.Name)
}

// compose adds the allocator's counts of who waits to the keeper's status.
//
// The allocator sees a bind before the keeper does, and a loss after it. The hub sizes a Pool by what is claimed and
// waited for together, so that sum must not dip in between. A replica that only the allocator counts as claimed is
// therefore reported as waited for, as far as the last report had it in that sum. A bind then costs no write of its own.
func compose(status work.PoolShardStatus, counts claims.Counts, last *work.PoolShardStatus) work.PoolShardStatus {
	uncounted := func(ahead, dip work.Count) work.Count { return max(0, min(ahead, dip)) }
	extra := uncounted(counts.Claimed-status.Claimed, last.Claimed+last.Waiting-status.Claimed-counts.Waiting)
	local := status.Claimed - status.Routed
	extraLocal := uncounted(counts.Claimed-counts.Routed-local, last.Claimed-last.Routed+last.WaitingLocal-local-counts.WaitingLocal)
	status.Waiting = min(counts.Waiting+extra, atoll.MaxPoolReplicas)
	status.WaitingLocal = min(counts.WaitingLocal+min(extra, extraLocal), status.Waiting)
	status.Starved = counts.Starved + uncounted(extra, last.Starved-counts.Starved)
	return status
}

// pace returns the least time since the last write of a PoolShard's status after which to write another.
func pace(old, cur *work.PoolShardStatus) time.Duration {
	starting := cur.Starting > 0 && cur.ObservedGeneration == old.ObservedGeneration
	wellStocked := cur.Claimed > old.Claimed && 10*cur.Available >= 9*old.Available
	switch {
	case cur.Stranded > old.Stranded, (cur.Obstacle == nil) != (old.Obstacle == nil):
		return urgentEvery
	case (starting || wellStocked) && cur.Ready >= old.Ready && cur.Waiting == old.Waiting:
		return routineEvery
	default:
		return reportEvery
	}
}
