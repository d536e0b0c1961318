package share

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/demand"
	"github.com/atoll-dev/atoll/spoke/internal/obstacle"
)

// starvedAfter is how long a Claim waits before idle replicas are moved to it from other members. In a burst those
// would be claimed where they are before the move ended, and the Pool would outgrow its size.
const starvedAfter = time.Second

// overdueAfter is how long an updated replica may take to start before its rollout is called stalled. Nothing moves for it.
const overdueAfter = 2 * time.Minute

// summarize counts the planned replicas, and returns what to remember. ledgerErr is why the Ledger cannot be used.
func (p *plan) summarize(ledgerErr error) (cluster.Summary, cluster.KeeperMemory) {
	share := p.world.Share
	sum := cluster.Summary{Generation: share.Generation, Revisions: sets.New[string](), Empty: ledgerErr == nil}
	s := &sum.Status
	s.ObservedGeneration = share.Spec.Shard.Generation
	evidence := obstacle.Evidence{World: p.world, Nodes: p.nodes, Refusal: p.refusal, Unmountable: p.unmountable, Setback: p.memory.Status.Setback}
	held := map[int32]work.Count{}
	for _, e := range p.entries {
		if e.dropped {
			continue
		}
		sum.Empty = false
		sum.Revisions.Insert(e.Record.Revision)
		if !kept(e.Record.State) {
			continue
		}
		count(s, e, e.Record.Revision == share.Spec.Revision.Hash)
		switch {
		case !e.idle():
			held[e.Record.Holder.Priority]++
		case e.leaving():
			continue
		case !e.Available:
			evidence.Unstarted = append(evidence.Unstarted, &e.View)
			if share.Spec.Budget != (work.Budget{}) && e.Record.Revision == share.Spec.Revision.Hash && p.overdue(e) {
				s.Overdue++
			}
		}
		evidence.Replicas++
	}
	s.Outdated += work.Count(p.lingering)
	for _, priority := range slices.Sorted(maps.Keys(held))[:min(len(held), work.MaxHeldPriorities)] {
		s.Held = append(s.Held, work.PriorityCount{Priority: priority, Replicas: held[priority]})
	}

	evidence.Claimed, evidence.RollingOut = int(s.Claimed), s.Outdated > 0 && share.Spec.Budget != work.Budget{}
	found := obstacle.Assess(&evidence)
	p.wakeAt = control.Earliest(p.wakeAt, found.WakeAt)
	s.Obstacle = cmp.Or(p.admission.Obstacle(evidence.Claimed), found.Obstacle)
	if ledgerErr != nil || p.admission.Obstacle(0) != nil {
		s.Available = 0
	}
	if ledgerErr != nil {
		sum.Revisions = nil
		if s.Obstacle == nil {
			s.Obstacle = obstacle.New(atoll.ReasonLedgerUnavailable, "binds and removals wait: "+ledgerErr.Error(), 0)
			s.Obstacle.Ceiling = nil
		}
	}

	memory := p.memory
	memory.Status = &work.ShareStatus{Setback: found.Setback, LastFailure: p.lastFailure()}
	s.LastFailure = memory.Status.LastFailure
	memory.WaitingSince = p.countWaiting(s)
	return sum, memory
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
	add(&s.Starting, e.idle() && !e.Available && !e.Stranded)
	add(&s.Stranded, !e.Available && e.Stranded)
	add(&s.Updated, updated)
	add(&s.UpdatedReady, updated && e.Available)
	add(&s.Outdated, e.idle() && !updated)
}

// overdue reports whether a replica that is not available has failed to start, or has taken too long.
func (p *plan) overdue(e *entry) bool {
	at := e.Record.Since.Time().Add(overdueAfter)
	if e.Record.Backoff != nil || !p.world.Now.Before(at) || slices.ContainsFunc(e.Record.Pods, func(r work.Pod) bool { return r.RestartedAt != 0 }) {
		return true
	}
	p.wakeAt = control.Earliest(p.wakeAt, at)
	return false
}

// lastFailure keeps the remembered failure when the plan has only found the same one again.
func (p *plan) lastFailure() *work.Failure {
	last := p.memory.Status.LastFailure
	if p.failure == nil || last != nil && last.Pod == p.failure.Pod && last.Reason == p.failure.Reason {
		return last
	}
	return p.failure
}

func (p *plan) countWaiting(s *work.PoolShardStatus) map[types.UID]time.Time {
	since, now := map[types.UID]time.Time{}, p.world.Now
	add := func(n *work.Count, need int) { *n = min(*n+work.Count(need), atoll.MaxPoolReplicas) }
	for _, d := range demand.Line(p.world, p.records, p.demands) {
		if d.Need < 0 || d.Barred.Reason != "" {
			continue
		}
		add(&s.Waiting, d.Need)
		if !d.Routed {
			add(&s.WaitingLocal, d.Need)
		}
		since[d.UID] = control.Earliest(p.memory.WaitingSince[d.UID], now)
		if at := since[d.UID].Add(starvedAfter); now.Before(at) {
			p.wakeAt = control.Earliest(p.wakeAt, at)
		} else {
			add(&s.Starved, d.Need)
		}
	}
	return since
}
