package placement

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/names"
)

const (
	maxMoves = 16
	// messageBudget is shared by the members' messages, so that a Pool on thousands of members still fits in etcd.
	messageBudget = 256 << 10
)

// report works out the Pool's status.
func (p *planner) report() {
	old := &p.Pool.Status
	s := &p.Status
	s.ObservedGeneration, s.Selector, s.LastFailure = p.Pool.Generation, atoll.LabelPool+"="+p.Pool.Name, old.LastFailure
	s.DesiredReplicas, s.UnplacedReplicas = p.size, max(0, p.size-p.sum(target))
	s.Members = make([]atoll.PoolMember, len(p.members))
	usable := false
	for i := range p.members {
		c := &p.members[i]
		p.explainShare(c)
		s.Members[i] = p.count(c)
		usable = usable || c.Health.Connected && c.Report != nil
	}
	if !usable {
		// A brake or a long grace period keeps the targets of silent members, but with no other they have nowhere to go.
		s.UnplacedReplicas = p.size
	}
	s.Moves, p.Moves = old.Moves, p.moves()
	p.setConditions()
}

// explainShare says why a member that nothing is wrong with has no more than it has.
func (p *planner) explainShare(c *candidate) {
	switch {
	case c.stance != open:
	case c.target >= c.maximum:
		c.explain(atoll.ReasonAtMaximum, "it has the maxReplicas of its preference")
	case c.Report.Nodes > 0 && c.Report.ReadyNodes == 0:
		c.explain(atoll.ReasonNodesNotReady, "no node is Ready: repair the member's nodes")
	case c.target >= c.reach && c.target < p.size && c.memory.Trial.Failure != "":
		c.explain(atoll.ReasonNoRoom, "no more replicas fit on its nodes, and one that was tried did not start: "+c.memory.Trial.Failure)
	case c.target >= c.reach && c.target < p.size:
		c.explain(atoll.ReasonNoRoom, "no more replicas fit on its nodes: add nodes, or check the template's requests, selectors and tolerations")
	}
}

// count adds a member's replicas to the Pool's, and returns its own entry.
func (p *planner) count(c *candidate) atoll.PoolMember {
	m := atoll.PoolMember{Name: c.Name, Desired: c.target, Allowance: c.allowance, Reason: c.reason, Message: names.Clip(c.message, max(64, messageBudget/len(p.members)))}
	s, seen := &p.Status, c.seen
	if f := seen.LastFailure; f != nil {
		failure := atoll.Failure{
			Time: metav1.Unix(f.At.Time().Unix(), 0), Member: c.Name, Pod: f.Pod, Container: f.Container, ExitCode: f.ExitCode, Reason: f.Reason,
		}
		if last := s.LastFailure; last == nil || last.Time.Before(&failure.Time) || last.Member == c.Name && last.Time.Equal(&failure.Time) {
			s.LastFailure = &failure
		}
	}
	if !c.Health.Connected {
		m.Claimed, m.Lost = c.claimed, int32(seen.Replicas)
		m.LostClaimed = min(m.Claimed, m.Lost)
		s.ClaimedReplicas += m.Claimed
		return m
	}

	// An agent's counts are taken only as far as they agree with each other.
	replicas := min(int32(seen.Replicas), unlimited)
	m.Ready, m.Claimed = min(int32(seen.Ready), replicas), min(int32(seen.Claimed), replicas)
	m.Available, m.Starting, m.Lost = min(int32(seen.Available), m.Ready), min(int32(seen.Starting), replicas), min(int32(seen.Stranded), replicas)
	m.LostClaimed, m.WaitingLocal = min(int32(seen.StrandedClaimed), m.Lost, m.Claimed), min(int32(seen.WaitingLocal), int32(seen.Waiting), unlimited)
	if seen.Line == nil {
		// An agent of the first release does not say, so the claimed replicas that are not Ready are taken to be the lost ones.
		m.LostClaimed = min(m.Lost, max(0, m.Claimed-(m.Ready-m.Available)))
	}
	s.Replicas += replicas
	s.ReadyReplicas += m.Ready
	s.AvailableReplicas += m.Available
	s.ClaimedReplicas += m.Claimed
	s.BusyReplicas += min(int32(seen.Busy), m.Claimed)
	s.WaitingReplicas += min(int32(seen.Waiting), unlimited)
	if c.current() && (c.observed() || c.order.Budget == noOrder.Budget) {
		s.UpdatedReplicas += min(int32(seen.Updated), replicas)
	}
	return m
}

// gain returns how much this pass raises the member's stored target. A tombstone's is never written again.
func (c *candidate) gain() int32 {
	if c.Shard != nil && c.Shard.DeletionTimestamp != nil {
		return 0
	}
	return c.target - c.order.Placement.Target
}

// moves pairs the targets that fell in this pass with those that rose.
func (p *planner) moves() (moves []atoll.Move) {
	to, gained := -1, int32(0)
	for i := range p.members {
		from := &p.members[i]
		reason := cmp.Or(from.gaveFor, from.reason)
		for lost := -from.gain(); lost > 0 && reason != "" && len(moves) < maxMoves; {
			for gained <= 0 {
				if to++; to == len(p.members) {
					return moves
				}
				gained = p.members[to].gain()
			}
			n := min(lost, gained)
			moves = append(moves, atoll.Move{Time: metav1.NewTime(p.Now), From: from.Name, To: p.members[to].Name, Replicas: n, Reason: reason})
			lost, gained = lost-n, gained-n
		}
	}
	return moves
}

// made returns the moves of which either end has been told. The next pass finishes such a move without seeing it as one,
// and plans the others again.
func (p *Plan) made(stored func(member string) *work.PoolShard) []atoll.Move {
	told := func(shard *work.PoolShard) bool {
		return slices.ContainsFunc(p.Status.Members, func(m atoll.PoolMember) bool {
			return m.Name == shard.Namespace && m.Desired == shard.Spec.Placement.Target
		})
	}
	return slices.DeleteFunc(slices.Clone(p.Moves), func(move atoll.Move) bool {
		from, to := stored(move.From), stored(move.To)
		return from != nil && from.DeletionTimestamp == nil && !told(from) && (to == nil || !told(to))
	})
}
