package placement

import (
	"maps"

	"k8s.io/apimachinery/pkg/types"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/line"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
)

// findFront orders the line between the namespaces that share the Pool. Claims made on members are of the Pool's own.
// A busy replica is held by no Claim, and so counts against no namespace.
func (p *planner) findFront() {
	if !state.Shared(p.Pool) {
		return
	}
	var entrants []line.Entrant
	var previous []types.UID
	holds, own := maps.Collect(maps.All(p.Holdings)), p.Pool.Namespace
	for _, claim := range p.Waiting {
		if claim.Status.Source.UID == p.Pool.UID && lacks(claim) > 0 {
			holds[claim.Namespace] -= claim.Status.BoundReplicas
			entrants = append(entrants, line.Entrant{
				Position: claimstatus.Position(claim), Namespace: claim.Namespace, Size: claim.Spec.GetReplicas() - claim.Status.CompletedReplicas,
			})
		}
	}
	for i := range p.members {
		c := &p.members[i]
		if a := c.order.Allowance; a != nil && len(previous) == 0 {
			previous = a.Front
		}
		if c.seen.Line == nil || !c.Health.Connected {
			continue
		}
		local := int32(c.seen.Claimed - c.seen.Routed - c.seen.Busy)
		for _, w := range c.seen.Line.Waiters {
			if w.Turn = 0; !w.Routed {
				local -= int32(w.Held)
				entrants = append(entrants, line.Entrant{Position: w.Position, Namespace: own, Size: int32(w.Need + w.Held)})
			}
		}
		holds[own] += max(0, local)
	}
	p.front = line.Front(entrants, holds, previous)
}

// place gives a position its turn in the new front.
func (p *planner) place(position *work.Position) { position.Turn = work.TurnIn(p.front, position.UID) }

// placeCutoff returns a cutoff that is in force as it stands in the new front. One that has left the front passes none of it.
func (p *planner) placeCutoff(cutoff *work.Position) *work.Position {
	if cutoff == nil {
		return nil
	}
	placed := *cutoff
	if p.place(&placed); cutoff.Turn < 0 && placed.Turn == 0 {
		placed = work.Position{Priority: cutoff.Priority, Turn: -work.MaxFront}
	}
	return &placed
}
