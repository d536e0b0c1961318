package share

import (
	"cmp"
	"slices"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// An obstacle's ceiling is the only thing that takes replicas away from a member that reports. It is set on evidence
// alone: pods that stay unschedulable, are refused or cannot start. Pods that are merely slow set none.

const (
	// patience is how long a pod may be refused or unable to start before that counts.
	patience = 5 * time.Second
	// aftermath is how long after a node is lost an unschedulable pod counts at once: it has waited out a grace period.
	aftermath = time.Minute
	// A member is tried again after firstRetry, doubling up to maxRetry.
	firstRetry = 30 * time.Second
	maxRetry   = 10 * time.Minute
)

// hindrance is a reason why pods are not starting that their status does not show.
type hindrance struct {
	Reason, Message string
}

// evidence is what assess looks at.
type evidence struct {
	*snapshot
	// Unstarted are the idle replicas that are not available.
	Unstarted []*replica.View
	// Replicas counts all that are to stay, and Claimed the held ones.
	Replicas, Claimed int
	// RollingOut is set while outdated idle replicas are being replaced.
	RollingOut bool
}

// assessment is the obstacle to report, the setback to remember, and when either will change by itself.
type assessment struct {
	Obstacle *work.Obstacle
	Setback  *work.Setback
	WakeAt   time.Time
}

// assess returns the assessment of a share.
func assess(e *evidence) assessment {
	now, order := e.world.Now, &e.world.Share.Spec
	a := assessment{Setback: e.memory.status.Setback}
	if a.Setback != nil && a.Setback.Revision != order.Revision.Hash {
		a.Setback = nil
	}
	if !e.nodes.OutageSince.IsZero() {
		if control.Due(e.nodes.OutageSince.Add(order.Failover.GetNodeGracePeriod()), now, &a.WakeAt) {
			a.Obstacle = cluster.NewObstacle(atoll.ReasonNodesNotReady, "no node is Ready: repair the member's nodes", e.Claimed)
		}
		return a
	}

	afterLoss := !order.Elastic && now.Sub(e.nodes.LastLoss) < order.Failover.GetNodeGracePeriod()+aftermath
	var first hindrance
	stuck := 0
	for _, v := range e.Unstarted {
		if h, at := e.hindrance(v, afterLoss); h.Reason != "" && control.Due(at, now, &a.WakeAt) {
			first, stuck = cmp.Or(first, h), stuck+1
		}
	}
	if stuck == 0 {
		return a.fade(e)
	}

	a.Obstacle = cluster.NewObstacle(first.Reason, first.Message+": "+first.remedy(), e.Replicas-stuck)
	if e.RollingOut && (first.Reason != atoll.ReasonUnschedulable || !afterLoss) {
		// Giving up replicas would let the rollout take down more of those that work.
		a.Obstacle.Ceiling = nil
		return a
	}
	next := &work.Setback{Obstacle: *a.Obstacle, Revision: order.Revision.Hash, Count: 1}
	if last := a.Setback; last != nil {
		next.Count = last.Count
		if last.RetryAt != 0 && !now.Before(last.RetryAt.Time()) {
			next.Count++
		}
		if last.Reason == next.Reason && last.RetryAt == 0 && *last.Ceiling == *next.Ceiling {
			// Messages name pods and count nodes. Following them would write the status again and again.
			next.Message, a.Obstacle.Message = last.Message, last.Message
		}
	}
	a.Setback = next
	return a
}

// hindrance returns what keeps a replica from starting, and from when that counts.
func (e *evidence) hindrance(v *replica.View, afterLoss bool) (hindrance, time.Time) {
	record, refusal := v.Record, e.hindrances.refused[v.Record.Serial].hindrance
	if record.Backoff != nil && record.Backoff.Unschedulable && !record.Proven && !slices.ContainsFunc(v.Pods, replica.Pod.Scheduled) {
		return hindrance{atoll.ReasonUnschedulable, "only part of a group could be scheduled"}, time.Time{}
	}
	for i, pod := range v.Pods {
		switch {
		case pod.Object == nil && refusal.Reason != "":
			return refusal, record.Since.Time().Add(patience)
		case pod.Object == nil:
		case record.Pods[i].StuckAt != 0:
			reason, message := replica.Stuck(pod.Object)
			wait := patience
			if reason == atoll.ReasonUnschedulable {
				if wait = replica.Patience(e.world.Share); afterLoss {
					wait = 0
				}
			}
			return hindrance{reason, message}, record.Pods[i].StuckAt.Time().Add(wait)
		case e.hindrances.unmountable.Reason != "" && pod.State == replica.Starting && pod.Scheduled():
			return e.hindrances.unmountable, record.Since.Time().Add(patience)
		}
	}
	return hindrance{}, time.Time{}
}

// fade keeps a setback in force once nothing is stuck, until the member has done better or it is time to try again.
func (a assessment) fade(e *evidence) assessment {
	if a.Setback == nil {
		return a
	}
	now, setback := e.world.Now, *a.Setback
	started := e.Replicas - len(e.Unstarted)
	if started > int(*setback.Ceiling) && len(e.Unstarted) == 0 {
		a.Setback = nil
		return a
	}
	delay := min(maxRetry, firstRetry<<min(setback.Count-1, 10))
	if setback.RetryAt == 0 {
		setback.RetryAt = work.MillisOf(now.Add(delay))
	}
	a.Setback = &setback
	retryAt := setback.RetryAt.Time()
	if setback.Reason == atoll.ReasonUnschedulable && e.nodes.LastGain.After(retryAt.Add(-delay-patience)) {
		a.Setback = nil
	} else if !control.Due(retryAt, now, &a.WakeAt) {
		a.Obstacle = cluster.NewObstacle(setback.Reason, setback.Message, max(started, int(*setback.Ceiling)))
	}
	return a
}
