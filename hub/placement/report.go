package placement

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/log"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/control"
)

// report logs the moves that were made, and writes the Pool's status.
func (r *Reconciler) report(ctx context.Context, pool *atoll.Pool, mem *memory, plan *Plan) error {
	ref := work.PoolRef{Name: pool.Name, UID: pool.UID}
	var moved []string
	for _, move := range plan.made(func(member string) *work.PoolShard { return r.Shards.Get(state.ShardKey(ref, member)) }) {
		mem.untold = append(mem.untold, move)
		log.FromContext(ctx).Info("Moving replicas", "replicas", move.Replicas, "from", move.From, "to", move.To, "reason", move.Reason)
		moved = append(moved, fmt.Sprintf("%d replicas move from %s to %s: %s", move.Replicas, move.From, move.To, move.Reason))
	}
	if len(moved) > 0 {
		// Events of one reason on one version of an object are merged, and keep only the first message.
		r.Env.Event(pool, corev1.EventTypeNormal, "Moved", strings.Join(moved, "; "))
	}
	status := &plan.Status
	status.Moves = slices.Concat(pool.Status.Moves, mem.untold)
	status.Moves = status.Moves[max(0, len(status.Moves)-maxMoves):]
	if control.Same(status, &pool.Status) {
		return nil
	}
	updated := pool.DeepCopy()
	status.DeepCopyInto(&updated.Status)
	if err := r.Pools.SaveStatus(ctx, updated); err != nil {
		mem.untold = mem.untold[max(0, len(mem.untold)-maxMoves):]
		return fmt.Errorf("write the Pool's status: %w", err)
	}
	mem.untold = nil
	r.announce(pool, updated)
	return nil
}

// announce records an Event for each new failure and each new reason why a Pool cannot be what it should.
func (r *Reconciler) announce(old, cur *atoll.Pool) {
	if f := cur.Status.LastFailure; f != nil && !equality.Semantic.DeepEqual(f, old.Status.LastFailure) {
		message := fmt.Sprintf("pod %s on %s: %s", f.Pod, f.Member, f.Reason)
		if f.Container != "" {
			message += fmt.Sprintf(": container %s exited with code %d", f.Container, f.ExitCode)
		}
		r.Env.Event(cur, corev1.EventTypeWarning, "PodFailed", message)
	}
	for _, c := range cur.Status.Conditions {
		bad := c.Type == atoll.ConditionStalled || c.Type == atoll.ConditionDelivered || c.Reason == atoll.ReasonRolloutStalled && c.Type == atoll.ConditionProgressing ||
			c.Type == atoll.ConditionPlaced && c.Reason != atoll.ReasonAllPlaced
		if before := meta.FindStatusCondition(old.Status.Conditions, c.Type); bad && (before == nil || before.Reason != c.Reason) {
			r.Env.Event(cur, corev1.EventTypeWarning, c.Reason, c.Message)
		}
	}
}
