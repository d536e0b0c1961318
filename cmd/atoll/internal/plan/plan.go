// Package plan says what the hub would do with Pools, by running the hub's own planner on a copy of the fleet.
//
// One pass of the planner is only a first step, since it moves replicas a few at a time and waits for each step to be
// Ready. So the copy's agents do at once what they are told, its clock skips each wait, and the passes go on until
// nothing changes.
package plan

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
	"github.com/atoll-dev/atoll/hub/placement"
	"github.com/atoll-dev/atoll/pkg/lineage"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/pkg/schedule"
)

const (
	// maxPasses is far more than a rebalance of a whole Pool takes.
	maxPasses = 500
	// forever outlasts every grace period that a Pool can have.
	forever = 200 * 365 * 24 * time.Hour
)

// simulation is a copy of the fleet that plans are applied to.
type simulation struct {
	*source.Fleet
	gate    *source.Gate
	now     time.Time
	without []string
	// shards is by member.
	shards map[string][]*work.PoolShard
}

// Make plans the Pools in order, each in the room that the earlier ones leave, as if the members in without had failed.
func Make(fleet *source.Fleet, pools []*atoll.Pool, without []string, now time.Time) []Result {
	s := &simulation{Fleet: fleet, now: now, without: without, shards: map[string][]*work.PoolShard{}}
	s.gate = &source.Gate{Pools: fleet.Pools, Namespace: fleet.NamespaceLabels}
	for _, shard := range fleet.Shards {
		s.shards[shard.Namespace] = append(s.shards[shard.Namespace], shard.DeepCopy())
	}
	// Other Pools would leave those members too, and might be first to the room that is left.
	for _, other := range fleet.Pools {
		affected := slices.ContainsFunc(without, func(member string) bool { return s.shard(other, member) != nil })
		if affected && find(pools, other) == nil {
			s.settle(other.DeepCopy())
		}
	}
	results := make([]Result, len(pools))
	for i, pool := range pools {
		results[i] = s.plan(pool.DeepCopy())
	}
	return results
}

func find(pools []*atoll.Pool, like *atoll.Pool) *atoll.Pool {
	if i := slices.IndexFunc(pools, func(p *atoll.Pool) bool { return p.Namespace == like.Namespace && p.Name == like.Name }); i >= 0 {
		return pools[i]
	}
	return nil
}

func (s *simulation) plan(pool *atoll.Pool) Result {
	pool.UID, pool.Status, pool.DeletionTimestamp = types.UID(pool.Namespace+"/"+pool.Name), atoll.PoolStatus{}, nil
	stored := find(s.Pools, pool)
	if stored != nil {
		pool.UID = stored.UID
	}
	lineage.Mark(pool)
	assumed := sets.New[string]()
	s.gate.Assumed = func(member string) { assumed.Insert(member) }
	before := s.snapshot(pool)
	first := placement.DecideCurrent(before)
	result := s.result(before, stored != nil, s.settle(pool))
	if result.Schedule = first.Status.ActiveSchedule; first.NoSurge && result.Reason == "" {
		result.Reason, result.Message = atoll.ReasonRolloutStalled, placement.NoSurgeAdvice
	}
	result.Assumed = sets.List(assumed)
	return result
}

func (s *simulation) shard(pool *atoll.Pool, member string) *work.PoolShard {
	for _, shard := range s.shards[member] {
		if shard.Spec.Pool.UID == pool.UID && shard.Spec.Removes == "" {
			return shard
		}
	}
	return nil
}

// snapshot is the fleet as the hub would see it for a Pool, with copies of the Pool's own PoolShards.
func (s *simulation) snapshot(pool *atoll.Pool) placement.Snapshot {
	snapshot := placement.Snapshot{Pool: pool, Compiled: placement.Compile(pool), Now: s.now}
	for _, member := range s.Members {
		m := placement.Member{Member: member, Health: placement.HealthOf(member, s.now), Report: s.Reports[member.Name], Shard: s.shard(pool, member.Name).DeepCopy()}
		m.Promised = placement.Promised(m.Report, s.shards[member.Name], pool.UID)
		snapshot.Compiled.Judge(&m, s.NamespaceLabels(pool.Namespace), s.gate)
		snapshot.Members = append(snapshot.Members, m)
	}
	return snapshot
}

// settle returns the status that a Pool ends with, and keeps its PoolShards for the Pools after it. It changes the Pool.
func (s *simulation) settle(pool *atoll.Pool) atoll.PoolStatus {
	pool.Spec.Rollout = atoll.Rollout{} // Its pace changes nothing about where replicas end.
	snapshot := s.snapshot(pool)
	// The plan is for the schedule that is active now, though the clock goes on.
	active, _ := snapshot.Compiled.Schedules.At(s.now)
	pool.Spec, snapshot.Compiled.Schedules = *schedule.Apply(&pool.Spec, active), nil
	if len(s.without) > 0 {
		// Claims that lose their member ask for as many replicas again, so the Pool keeps its size.
		pool.Spec.Replicas, pool.Spec.Buffer = new(placement.Decide(snapshot).Status.DesiredReplicas), nil
	}
	for i := range snapshot.Members {
		m := &snapshot.Members[i]
		if slices.Contains(s.without, m.Name) {
			m.Health.Connected, m.Health.Silence = false, forever
		}
		if outdated(&snapshot, m) != nil && m.Shard.Status.Obstacle != nil && !lasting(m.Shard.Status.Obstacle) {
			m.Shard.Status.Obstacle = nil // An agent tries a new revision afresh.
		}
	}

	var plan placement.Plan
	for pass, quiet := 0, 0; pass < maxPasses && quiet < 3; pass++ {
		plan = placement.DecideCurrent(snapshot)
		apply(&snapshot, &plan)
		if quiet++; len(plan.Write)+len(plan.Delete) > 0 {
			quiet = 0
		} else if plan.WakeAt.After(snapshot.Now) {
			snapshot.Now = plan.WakeAt
		}
	}
	for _, m := range snapshot.Members {
		old := s.shard(pool, m.Name)
		s.shards[m.Name] = slices.DeleteFunc(s.shards[m.Name], func(shard *work.PoolShard) bool { return shard == old })
		if m.Shard != nil {
			s.shards[m.Name] = append(s.shards[m.Name], m.Shard)
		}
	}
	return plan.Status
}

// lasting reports whether an obstacle is there whatever the template.
func lasting(o *work.Obstacle) bool {
	return o.Reason == atoll.ReasonNodesNotReady || o.Reason == atoll.ReasonNamespaceNotAdmitted
}

// outdated returns the layout that the Pool now has for a member whose share was ordered with another, or else nil.
func outdated(snapshot *placement.Snapshot, m *placement.Member) *revision.Layout {
	if m.Shard == nil || snapshot.Compiled.Templates == nil {
		return nil
	}
	if layout, err := snapshot.Compiled.Templates.For(labels.Set(m.Labels)); err == nil && layout.Revision.Hash != m.Shard.Spec.Revision.Hash {
		return layout
	}
	return nil
}

// apply stores a plan's orders in the snapshot, and has each agent that reports carry its order out.
func apply(snapshot *placement.Snapshot, plan *placement.Plan) {
	orders := map[string]*work.PoolShard{}
	for _, shard := range plan.Write {
		orders[shard.Namespace] = shard
	}
	for _, shard := range plan.Delete {
		orders[shard.Namespace] = nil
	}
	for i := range snapshot.Members {
		m := &snapshot.Members[i]
		if order, changed := orders[m.Name]; changed {
			m.Shard = order
		}
		if m.Shard == nil || !m.Health.Connected {
			continue
		}
		status, n := &m.Shard.Status, work.Count(m.Shard.Spec.Replicas)
		if m.Shard.Spec.Trial {
			n = work.Count(m.Shard.Spec.Placement.Target) // Only a real trial could show more than the estimate does.
		}
		if status.Obstacle != nil && status.Obstacle.Ceiling != nil {
			n = min(n, *status.Obstacle.Ceiling)
		}
		n = max(n, status.Claimed)
		status.ObservedGeneration, status.Available = m.Shard.Generation, n-status.Claimed
		status.Replicas, status.Ready, status.Updated, status.UpdatedReady = n, n, n, n
		status.Starting, status.Stranded, status.StrandedClaimed, status.Outdated, status.Removing = 0, 0, 0, 0, 0
	}
}
