// Package routing serves the hub's Claims by asking members for replicas, through ClaimRoutes.
//
// A Claim's status records the routes that are in force, under an epoch. It is written before a route is changed or
// withdrawn, so a grant that was superseded is never shown, and no route is withdrawn while it is. The one exception
// saves a write on the common path: a Claim with no record yet gets its routes first, and its first status adopts them.
//
// The hub routes by an estimate of each member's idle replicas. The member has the last word: a route that it answers
// short waits in its line, and moves when another member has replicas.
package routing

import (
	"cmp"
	"slices"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/liveness"
	"github.com/atoll-dev/atoll/hub/internal/state"
)

// memberState is what a snapshot knows of a member that has a share.
type memberState struct {
	// member is nil if the Member is gone.
	member *atoll.Member
	shard  *work.PoolShard
	health liveness.Health
	// answeredAt is when it last answered any route, and reportedAt when it last changed the status of any share.
	answeredAt, reportedAt time.Time
}

// share is a member's share of a Pool, as a source of replicas while a plan is made.
type share struct {
	*memberState
	// unresponsive is set while the member is overdue, or leaves routes unanswered.
	unresponsive bool

	// asked counts the replicas that routes hold there or have yet to be answered for, and parked those that they wait for.
	asked, parked int
	// refused is set if it has answered short for a Claim that would have taken any idle replica.
	refused bool

	// idle and coming are the replicas that can be bound now and soon, less what Claims earlier in line take.
	idle, coming int
	// surplus is the part of coming that no parked route is waiting for.
	surplus int
	// local holds the Claims made on the member that wait there, less those that the plan has passed.
	local []work.Waiter
	// held is what could be preempted, less what Claims earlier in line will.
	held []work.PriorityCount
	// reserved is set once a Claim earlier in line could use this member and was left short.
	reserved bool
}

func (s *memberState) name() string { return s.shard.Namespace }

func (s *share) responsive() bool { return !s.unresponsive }

// growing reports whether the member answers, and the Pool can give it more.
func (s *share) growing() bool { return !s.unresponsive && !s.shard.Spec.Exhausted }

// selectable reports whether the member may take new hub Claims, once it can be reached.
func (s *share) selectable() bool {
	if s.member == nil || s.member.Spec.Cordon || state.Draining(s.member) || s.shard.DeletionTimestamp != nil || s.shard.Spec.Placement.Closed {
		return false
	}
	o := s.shard.Status.Obstacle
	return o == nil || o.Reason != atoll.ReasonNamespaceNotAdmitted
}

// estimate works out the supply. The share's status may not show the latest routes or binds yet, so they are deducted.
func (s *share) estimate() {
	status := &s.shard.Status
	taken := max(0, s.asked-int(status.Routed))
	if line := status.Line; line == nil {
		taken += int(status.WaitingLocal)
	} else {
		taken = max(taken, int(line.Claimed-status.Claimed))
		s.local = slices.DeleteFunc(slices.Clone(line.Waiters), func(w work.Waiter) bool { return w.Routed })
		// The first in its line takes a replica the moment that it is idle, whoever else could have asked for it.
		s.refused = s.refused || len(s.local) > 0 && s.local[0] == line.Waiters[0] && !s.local[0].Together && s.shard.Spec.Allowance.Serves(s.local[0].Position)
	}
	bindable := int(status.Available)
	if a := s.shard.Spec.Allowance; a != nil {
		bindable = min(bindable, int(a.Replicas)-int(status.Claimed))
	}
	if !s.refused {
		s.idle = max(0, bindable-taken)
	}
	if status.Obstacle == nil || status.Obstacle.Ceiling != nil {
		s.coming = max(0, int(s.shard.Spec.Placement.Target)-int(status.Claimed+status.Stranded)-taken-s.idle)
	}
	s.surplus, s.held = s.coming-s.parked, slices.Clone(status.Held)
}

// advance leaves the supply that is left for a position in line, once the Claims made on the member ahead of it have
// had theirs. Behind the member's cutoff there is none.
func (s *share) advance(to work.Position) {
	for order := s.shard.Spec.Allowance; len(s.local) > 0 && order.Place(s.local[0].Position).Compare(order.Place(to)) < 0; s.local = s.local[1:] {
		s.surplus -= max(0, int(s.local[0].Need)-s.idle)
		s.take(int(s.local[0].Need))
	}
	if !s.shard.Spec.Allowance.Serves(to) {
		s.idle, s.coming, s.reserved = 0, 0, true
	}
}

// behind reports whether routes hold replicas there that the share's status does not count yet.
func (s *share) behind() bool { return s.asked > int(s.shard.Status.Routed) }

// take uses up n of the supply, idle first.
func (s *share) take(n int) {
	idle := min(n, s.idle)
	s.idle, s.coming = s.idle-idle, max(0, s.coming-(n-idle))
}

// warmOrder ranks members for a Claim that needs some idle replicas:
//
//  1. those that can give it all from the current revision;
//  2. those that can give it all;
//  3. the lower tier;
//  4. the one with the most idle replicas, which leaves the most for Claims made on members;
//  5. by name.
func warmOrder(need int, current func(*share) int) func(a, b *share) int {
	return func(a, b *share) int {
		return cmp.Or(
			prefer(current(a) >= need, current(b) >= need),
			prefer(a.idle >= need, b.idle >= need),
			cmp.Compare(a.shard.Spec.Placement.Tier, b.shard.Spec.Placement.Tier),
			cmp.Compare(b.idle, a.idle),
			cmp.Compare(a.name(), b.name()),
		)
	}
}

// coldOrder ranks members for a Claim to wait on, which is where the Pool will grow for it:
//
//  1. those that can be given more;
//  2. the lower tier;
//  3. the least loaded for its weight, or the most loaded if the Pool is packed;
//  4. by name.
func coldOrder(packed bool) func(a, b *share) int {
	load := func(s *share) int64 {
		return 2*int64(int(s.shard.Status.Claimed-s.shard.Status.Routed)+s.asked+s.parked) + 1
	}
	return func(a, b *share) int {
		pa, pb := &a.shard.Spec.Placement, &b.shard.Spec.Placement
		byLoad := cmp.Compare(load(a)*int64(pb.Weight), load(b)*int64(pa.Weight))
		if packed {
			byLoad = cmp.Or(cmp.Compare(pb.Target, pa.Target), -byLoad)
		}
		return cmp.Or(prefer(a.growing(), b.growing()), cmp.Compare(pa.Tier, pb.Tier), byLoad, cmp.Compare(a.name(), b.name()))
	}
}

// prefer orders first the one of which something is true.
func prefer(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}
