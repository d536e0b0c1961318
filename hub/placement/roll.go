package placement

import (
	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/rollout"
)

// roll returns each member's step in a rollout, and orders the replicas that are lent as a surge.
func (p *planner) roll() []rollout.Step {
	members := make([]rollout.Member, len(p.members))
	underWay := p.first(func(c *candidate) bool {
		return !c.current() || c.seen.Outdated > 0 || c.order.Budget != noOrder.Budget
	}) != nil
	for i := range p.members {
		c := &p.members[i]
		idle, noNodes := max(0, c.replicas-int32(c.seen.Claimed)), c.reason == atoll.ReasonNodesNotReady && c.Report.ReadyNodes == 0
		members[i] = rollout.Member{
			Name: c.Name, Reporting: c.Health.Connected && c.Shard != nil && c.stance != leaving && !noNodes,
			Current: c.current(), Observed: c.observed(), Budget: c.order.Budget,
			Idle: idle, Unready: min(idle, max(0, c.replicas-c.working())), Outdated: int32(c.seen.Outdated),
		}
		if underWay {
			c.offerRoom(&members[i])
		}
	}
	var steps []rollout.Step
	steps, p.NoSurge = rollout.Plan(&p.spec.Rollout, p.seed, members)
	for i := range p.members {
		c := &p.members[i]
		c.replicas = max(c.replicas, c.target+steps[i].Lend)
		c.memory.Lent = max(steps[i].Lend, min(c.memory.Lent, c.replicas-c.target))
	}
	return steps
}

// offerRoom says what room the member has for a surge, its own or another's.
func (c *candidate) offerRoom(m *rollout.Member) {
	if m.Room = unlimited; !c.Spec.Elastic && c.Report != nil {
		m.Room = max(c.capacity(), c.capacityByPreempting()) - c.replicas
	}
	m.Blocked, m.Lent = c.seen.Obstacle != nil, c.memory.Lent
	m.LentReady = max(0, min(m.Lent, min(c.working(), c.order.Replicas)-c.target))
	if !m.Blocked && c.weight > 0 {
		m.Spare = c.reach - c.target
	}
}
