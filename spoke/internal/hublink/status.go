package hublink

import (
	"context"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/podsecurity"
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
	status := compose(summary.Status, counts, share.Spec.Allowance, &shard.Status)
	if share.Spec.Revision.Hash != shard.Spec.Revision.Hash && !share.Spec.Closing {
		status.Updated, status.UpdatedReady, status.Outdated = 0, 0, status.Replicas-status.Claimed
		status.Obstacle = &work.Obstacle{Reason: atoll.ReasonRolloutStalled, Message: "claimed groups run too many earlier revisions to store another: end some of their Claims"}
	}
	var known bool
	if status.Undelivered, known = l.Undelivered(share); !known {
		status.Undelivered = shard.Status.Undelivered
	}
	if namespace := l.member.Namespaces.Get(control.Key{Name: share.Namespace}); namespace != nil {
		status.Laxer = podsecurity.Laxer(namespace.Labels, share.Spec.PodSecurity)
	}
	if control.Same(&status, &shard.Status) {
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
	if control.Same(status, &shard.Status) {
		return nil
	}
	shard = shard.DeepCopy()
	status.DeepCopyInto(&shard.Status)
	return control.Wrap(l.hub.Shards.SaveStatus(ctx, shard), "write the status of PoolShard %s", shard.Name)
}

// compose adds the allocator's account of who waits to the keeper's status.
//
// The allocator sees a bind before the keeper does. That matters to the hub only if the Claim was reported as waiting,
// or if the bind is above a lowered allowance. Otherwise it is left out, so that a bind costs no write of its own.
func compose(status work.PoolShardStatus, counts claims.Counts, allowance *work.Allowance, last *work.PoolShardStatus) work.PoolShardStatus {
	status.Waiting, status.WaitingLocal = counts.Waiting, counts.WaitingLocal
	if allowance == nil {
		status.Starved, status.Busy, status.Growing, status.Removing = counts.Waiting, 0, 0, 0
		status.StrandedClaimed, status.Completed, status.Admitted = 0, 0, nil // A hub of the first release would not store these.
		return status
	}
	line := counts.Line
	told := last.Waiting > 0 || last.Line != nil && last.Line.Claimed > 0
	if line.Claimed <= status.Claimed || !told && counts.Waiting == 0 && int32(line.Claimed) <= allowance.Replicas {
		line.Claimed = 0
	}
	status.Line = &line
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
