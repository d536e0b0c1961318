package share

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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
	// patience is how long a pod may be refused before that counts.
	patience = 5 * time.Second
	// aftermath is how long after a node is lost an unschedulable pod counts at once: it has waited out a grace period.
	// The same goes while a node is suspected.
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
	// Replicas counts all that are to stay, and Suspected those of them that are idle, available and on a suspected node.
	Replicas, Suspected int
	// InOutage is set if the last pass reported that no node suits the share. That goes on when a suspected node turns NotReady.
	InOutage bool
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
	if e.nodes.Unusable() {
		if e.InOutage || len(e.nodes.Silent) > 0 || control.Due(e.nodes.OutageSince.Add(order.Failover.GetNodeGracePeriod()), now, &a.WakeAt) {
			a.Obstacle = cluster.NewObstacle(atoll.ReasonNodesNotReady, outage(e.nodes), e.Replicas-len(e.Unstarted)-e.Suspected)
		}
		return a
	}

	afterLoss := !order.Elastic && (e.world.Suspects.Len() > 0 || now.Sub(e.nodes.LastLoss) < order.Failover.GetNodeGracePeriod()+aftermath)
	var first hindrance
	stuck := 0
	for _, v := range e.Unstarted {
		if h, at := e.hindrance(v, afterLoss); h.Reason != "" && control.Due(at, now, &a.WakeAt) {
			first, stuck = cmp.Or(first, h), stuck+1
		}
	}
	if stuck == 0 {
		a = a.fade(e)
		if refusal := e.admission.refusal; a.Obstacle == nil && e.Replicas == 0 && refusal.Reason != "" {
			a.Obstacle = cluster.NewObstacle(refusal.Reason, refusal.advice(), 0)
		}
		return a
	}

	a.Obstacle = cluster.NewObstacle(first.Reason, first.blameSuspects(e.world.Suspects).advice(), e.Replicas-stuck)
	if e.RollingOut && (first.Reason != atoll.ReasonUnschedulable || !afterLoss) {
		// Giving up replicas would let the rollout take down more of those that work.
		a.Obstacle.Ceiling = nil
		return a
	}
	if order.Trial {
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
func (e *evidence) hindrance(v *replica.View, afterLoss bool) (first hindrance, from time.Time) {
	record := v.Record
	if b := record.Backoff; b != nil && !record.Proven {
		if b.Unschedulable && !slices.ContainsFunc(v.Pods, replica.Pod.Scheduled) {
			return hindrance{atoll.ReasonUnschedulable, "only part of a group could be scheduled"}, time.Time{}
		} else if b.Reason != "" {
			return hindrance{b.Reason, b.Message}, time.Time{}
		}
	}
	for place := range v.Pods {
		if h, at := e.hindranceOfPod(v, place, afterLoss); h.Reason != "" && (first.Reason == "" || at.Before(from)) {
			first, from = h, at
		}
	}
	return first, from
}

func (e *evidence) hindranceOfPod(v *replica.View, place int, afterLoss bool) (hindrance, time.Time) {
	record, pod := v.Record, v.Pods[place]
	if pod.Object == nil && e.awaits(record) {
		return hindrance{atoll.ReasonMissingDependency, awaitedBy + e.awaited}, record.Since.Time().Add(patience)
	}
	if pod.Object == nil {
		refusal, at := e.hindrances.refused[record.Serial].hindrance, record.Since.Time()
		if refusal.Reason == atoll.ReasonQuotaExceeded && !v.Excused.IsZero() {
			at = control.Latest(at, v.Excused.Add(maxRefusalDelay)) // The builder has to have tried again since.
		}
		return refusal, at.Add(patience)
	}
	snag, since := v.Snag(record, place)
	switch {
	case snag.Wait == replica.ForRoom && afterLoss && v.Excused.IsZero():
		return hindrance{snag.Reason, snag.Message}, since
	case snag.Reason != "":
	case lacksSandbox(pod):
		snag, since = e.hindrances.diagnosed, control.Latest(record.Since.Time(), pod.Object.CreationTimestamp.Time)
	case !record.Proven && len(v.Pods) == 1 && replica.Restarts(pod.Object) >= replica.MaxFalseStarts:
		// The pods of a group are left out, since they may well crash until one of them has loaded a model.
		failure := replica.Describe(pod.Object.Name, pod.Object, string(replica.Restart), e.world.Now)
		return hindrance{atoll.ReasonStartFailed, "a container keeps restarting before it is Ready, in " + replica.Explain(failure)}, time.Time{}
	}
	return hindrance{snag.Reason, snag.Message}, since.Add(snag.Patience(e.world.Share))
}

// lacksSandbox reports whether a pod is on a node, and shows no sign that the kubelet has set it up.
func lacksSandbox(pod replica.Pod) bool {
	return pod.State == replica.Starting && pod.Scheduled() && pod.Object.Status.PodIP == ""
}

// outage says which nodes have failed.
func outage(nodes cluster.Nodes) string {
	switch {
	case nodes.OutageSince.IsZero():
		return "every Ready node that suits its pods has stopped renewing its Lease: check the kubelet and the network of " + anyOf(nodes.Silent)
	case len(nodes.Failed) == 0:
		return "no node is Ready: repair the member's nodes"
	default:
		return "no node is Ready that suits its pods: repair " + anyOf(nodes.Failed)
	}
}

// anyOf names the first few of some nodes.
func anyOf(nodes []string) string {
	const named = 3
	if len(nodes) > named {
		return fmt.Sprintf("one of %d nodes, such as %s", len(nodes), strings.Join(nodes[:named], " or "))
	}
	return strings.Join(nodes, " or ")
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
