package share

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/names"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// overdueAfter is how long an updated replica may take to start before its rollout is called stalled, or its Pool no longer
// counts as refilling. Nothing moves for it.
const overdueAfter = 2 * time.Minute

// Summary is the keeper's account of a share.
type Summary struct {
	// Status has all but the counts of what Claims are waiting for.
	Status work.PoolShardStatus
	// Generation is that of the Share that it was made from, or 0 before the first pass.
	Generation int64
	// Revisions holds the hashes that replicas are built from. It is nil unless the Ledger has all that was counted.
	Revisions sets.Set[string]
	// Priority is that by which new replicas preempt other pods. It is nil if they do not, or if that is unknown.
	Priority *int32
}

// summarize counts the planned replicas, and returns what to remember. ledgerErr is why the plan was not committed.
// A plan that another write overtook says nothing of the share, so the last Summary stands until the retry, which comes at once.
func (p *plan) summarize(last Summary, ledgerErr error) (Summary, memory) {
	share := p.world.Share
	sum := Summary{Generation: share.Generation, Revisions: sets.New[string](), Priority: p.admission.priority}
	s := &sum.Status
	s.ObservedGeneration = share.Spec.Shard.Generation
	evidence := evidence{snapshot: p.snapshot, InOutage: last.Status.Obstacle != nil && last.Status.Obstacle.Reason == atoll.ReasonNodesNotReady}
	held := map[int32]work.Count{}
	for _, e := range p.entries {
		if e.dropped {
			continue
		}
		sum.Revisions.Insert(e.Record.Revision)
		// A Claim keeps its replica until the Ledger says otherwise, and by then the replica may have recovered.
		if !replica.Kept(e.Record) && (!e.wasHeld || ledgerErr == nil) {
			s.Completed += work.Count(control.OneIf(e.Record.State == work.Completed))
			continue
		}
		count(s, e, e.Record.Revision == share.Spec.Revision.Hash)
		switch {
		case !e.idle():
			held[e.Record.Holder.Priority]++
		case p.leaving(e):
			continue
		case !e.Available:
			evidence.Unstarted = append(evidence.Unstarted, &e.View)
			if e.Record.Revision == share.Spec.Revision.Hash && p.overdue(e) {
				s.Overdue++
			}
		case e.Suspected:
			evidence.Suspected++
		}
		evidence.Replicas++
	}
	s.Outdated, s.Removing = s.Outdated+work.Count(p.lingering), work.Count(p.removing)
	sum.Revisions.Insert(p.revisionsAtLarge()...)
	for _, priority := range slices.Sorted(maps.Keys(held))[:min(len(held), work.MaxHeldPriorities)] {
		s.Held = append(s.Held, work.PriorityCount{Priority: priority, Replicas: held[priority]})
	}

	evidence.RollingOut = s.Outdated > 0 && share.Spec.Budget != work.Budget{}
	found := assess(&evidence)
	p.wakeAt = control.Earliest(p.wakeAt, found.WakeAt)
	if s.Obstacle = found.Obstacle; p.notAdmitted != nil {
		s.Obstacle, s.Available = cluster.NewObstacle(p.notAdmitted.Reason, p.notAdmitted.Message, int(s.Claimed)), 0
	}
	if ledgerErr != nil {
		sum.Revisions = nil
	}
	overtaken := control.Behind(ledgerErr) && p.book.Open
	if ledgerErr != nil && !overtaken {
		s.Available, s.Obstacle = 0, cmp.Or(s.Obstacle, &work.Obstacle{
			Reason: atoll.ReasonLedgerUnavailable, Message: names.Clip("binds and removals wait: "+ledgerErr.Error(), work.MaxMessageLength),
		})
	}

	next := p.memory
	s.LastFailure, s.Admitted, next.excused, next.strayed = p.lastFailure(), p.admission.admitted, p.excused, p.strayed
	next.status = &work.ShareStatus{Setback: found.Setback, LastFailure: s.LastFailure}
	if overtaken {
		return Summary{Status: last.Status, Generation: last.Generation, Priority: last.Priority}, next
	}
	return sum, next
}

// revisionsAtLarge returns the earlier revisions of which a pod still runs, and so could bring its replica back by taking a job.
func (p *plan) revisionsAtLarge() (hashes []string) {
	for _, earlier := range p.world.Share.Spec.Previous {
		for _, pods := range p.world.Pods {
			if slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
				return replica.RunsOn(pod) && pod.Labels[atoll.LabelRevision] == earlier.Hash
			}) {
				hashes = append(hashes, earlier.Hash)
				break
			}
		}
	}
	return hashes
}

func count(s *work.PoolShardStatus, e *entry, updated bool) {
	add := func(n *work.Count, counts bool) {
		if counts {
			*n++
		}
	}
	s.Replicas++
	add(&s.Ready, e.Available)
	add(&s.Available, e.Bindable())
	add(&s.Claimed, !e.idle())
	add(&s.Routed, !e.idle() && e.Record.Holder.Routed)
	add(&s.Busy, e.Record.Busy())
	add(&s.Growing, replica.Growing(e.Record))
	add(&s.Starting, e.idle() && !e.Available && !e.Stranded)
	add(&s.Stranded, !e.Available && e.Stranded)
	add(&s.StrandedClaimed, !e.Available && e.Stranded && !e.idle())
	add(&s.Updated, updated)
	add(&s.UpdatedReady, updated && e.Available)
	add(&s.Outdated, e.idle() && !updated)
}

// overdue reports whether a replica that is not available has failed to start, or has taken too long.
func (p *plan) overdue(e *entry) bool {
	failed := e.Record.Backoff != nil || slices.ContainsFunc(e.Record.Pods, func(r work.Pod) bool { return r.RestartedAt != 0 })
	order, limit := &p.world.Share.Spec, overdueAfter
	if timeout := order.Recovery.StartupTimeout; timeout != nil && order.Budget == (work.Budget{}) {
		limit = max(limit, timeout.Duration)
	}
	return failed || control.Due(e.Record.Since.Time().Add(limit), p.world.Now, &p.wakeAt)
}

// lastFailure keeps the remembered failure when the plan has only found the same one again.
func (p *plan) lastFailure() *work.Failure {
	last := p.memory.status.LastFailure
	if p.failure == nil || last != nil && last.Pod == p.failure.Pod && last.Reason == p.failure.Reason {
		return last
	}
	return p.failure
}
