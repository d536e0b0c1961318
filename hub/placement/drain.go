package placement

import (
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/control"
)

// ForcedAt returns when a member's forceAfter runs out, or zero.
func ForcedAt(m *atoll.Member) time.Time {
	if m.Spec.ForceAfter == nil || !state.Draining(m) || m.Status.DrainingSince == nil {
		return time.Time{}
	}
	return m.Status.DrainingSince.Add(m.Spec.ForceAfter.Duration)
}

// timeDrain notes whether a member's drain is forced by now.
func (p *planner) timeDrain(c *candidate) {
	at := ForcedAt(c.Member.Member)
	c.forced = c.Spec.Drain == atoll.DrainForce || !at.IsZero() && control.Due(at, p.Now, &p.WakeAt)
}

// orderDrain tells a member of its drain.
func (c *candidate) orderDrain(order *work.Order) {
	order.Draining, order.Evict, order.EvictAt = state.Draining(c.Member.Member), c.forced, 0
	if at := ForcedAt(c.Member.Member); !at.IsZero() {
		order.EvictAt = work.MillisOf(at)
	}
}
