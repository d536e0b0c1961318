package routing

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

func TestAWaitingClaimMovesOnlyToAReplicaThatIsNotKeptForOneAhead(t *testing.T) {
	ahead, behind := work.Position{Priority: 1}, work.Position{Priority: -1}
	waits := func(p work.Position) func(*work.PoolShard) {
		return func(s *work.PoolShard) {
			s.Status.WaitingLocal, s.Status.Line = 1, &work.Line{Waiters: []work.Waiter{{Position: p, Need: 1}}}
		}
	}
	for name, tc := range map[string]struct {
		given func(*work.PoolShard)
		moves bool
	}{
		"a Claim on that member is ahead":  {waits(ahead), false},
		"a Claim on that member is behind": {waits(behind), true},
		"the cutoff is ahead":              {func(s *work.PoolShard) { s.Spec.Allowance.Cutoff = &ahead }, false},
		"the cutoff is behind":             {func(s *work.PoolShard) { s.Spec.Allowance.Cutoff = &behind }, true},
		"its line counts the bind already": {func(s *work.PoolShard) { s.Status.Line = &work.Line{Claimed: 4} }, false},
		"the replica is moving away":       {func(s *work.PoolShard) { s.Spec.Allowance.Replicas, s.Spec.Placement.Target = 3, 3 }, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(1, 0, 0, 0)
			s.pass(t, 0, "ask a for 1, preempt=false")
			s.answer("a", atoll.ReasonPoolExhausted)
			s.pass(t, time.Second, "Pending PoolExhausted lost=0")
			b := s.shards["b"]
			b.Status.Claimed, b.Status.Available, b.Spec.Allowance = 3, 1, &work.Allowance{Replicas: 4}
			if tc.given(b); tc.moves {
				s.pass(t, time.Second, "Pending Starting lost=0", "ask b for 1, preempt=false", "withdraw a")
			} else {
				s.pass(t, time.Second)
			}
		})
	}
}

func TestAClaimYieldsOnlyWhileItIsShort(t *testing.T) {
	s := newScene(2, 2, 0, 0)
	s.pass(t, 0, "ask a for 2, preempt=false")
	s.answer("a", "", "a1", "a2")
	s.shards["a"].Status = work.PoolShardStatus{Claimed: 4, Routed: 2}
	s.shards["a"].Spec.Allowance = &work.Allowance{Replicas: 4, Yield: []types.UID{s.claim.UID}}
	s.pass(t, 0, "Bound Bound lost=0 a1 a2")
	*s.claim.Spec.Replicas, s.claim.Generation = 3, 2
	s.pass(t, 0, "Degraded Preempted lost=2", "ask a for 3, preempt=false", "withdraw a")
}

func TestAClaimDoesNotMoveForAReplicaThatAWaitingLocalClaimIsAboutToTake(t *testing.T) {
	s := newScene(1, 0, 0, 0)
	s.claim.Spec.Priority, s.shards["a"].Status.Claimed = 1, 3
	s.pass(t, 0, "ask a for 1, preempt=false")
	s.answer("a", atoll.ReasonStarting)
	s.pass(t, 0, "Pending Starting lost=0")
	b := &s.shards["b"].Status
	b.Available, b.Claimed, b.Line = 1, 3, &work.Line{Waiters: []work.Waiter{{Need: 1}}}
	s.pass(t, time.Second)
}

func TestAClaimThatHasJustMovedKeepsItsTurnForAnIdleReplica(t *testing.T) {
	s := newScene(1, 0, 3, 2)
	s.pass(t, 0, "ask b for 1, preempt=false")
	s.answer("b", atoll.ReasonPoolExhausted)
	s.pass(t, 0, "Pending Starting lost=0", "ask c for 1, preempt=false", "withdraw b")
	s.answer("c", atoll.ReasonPoolExhausted)
	s.shards["b"].Status, s.shards["c"].Status = work.PoolShardStatus{Claimed: 3, Available: 1}, work.PoolShardStatus{Claimed: 4}

	later := &atoll.Claim{}
	later.Name, later.UID, later.Generation, later.Spec.Priority = "later", "later", 1, -1
	s.others = []*atoll.Claim{later}
	// The later Claim is given a place in line, and not the idle replica on b.
	s.shards["a"].Spec.Placement.Weight = 10
	s.pass(t, 0, "Pending PoolExhausted lost=0", "ask a for 1, preempt=false")
	s.pass(t, rest, "Pending Starting lost=0", "ask b for 1, preempt=false", "withdraw c")
}
