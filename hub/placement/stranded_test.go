package placement_test

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/liveness"
	"github.com/atoll-dev/atoll/hub/placement"
)

// planForStrandedShare plans a Pool of one replica, which was given to the first of two members.
func planForStrandedShare(failover atoll.Failover, strand func(first, second *work.PoolShard)) placement.Plan {
	pool := &atoll.Pool{Spec: atoll.PoolSpec{
		Failover: failover, Template: &runtime.RawExtension{Raw: []byte(`{"spec":{"containers":[{"name":"c","image":"i"}]}}`)},
	}}
	s := placement.Snapshot{Pool: pool, Compiled: placement.Compile(pool)}
	for _, name := range []string{"first", "second"} {
		s.Members = append(s.Members, placement.Member{
			Member: &atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{atoll.LabelMember: name}}, Spec: atoll.MemberSpec{Elastic: true}},
			Health: liveness.Health{Connected: true}, Report: &work.Report{}, Shard: &work.PoolShard{},
		})
	}
	s.Members[0].Shard.Spec.Placement.Target = 1
	strand(s.Members[0].Shard, s.Members[1].Shard)
	return placement.Decide(s)
}

func TestShareLeavesAMemberThatDoesNotAdmitItEvenWithoutFailover(t *testing.T) {
	for reason, want := range map[string]int32{atoll.ReasonNamespaceNotAdmitted: 1, atoll.ReasonNodesNotReady: 0} {
		plan := planForStrandedShare(atoll.Failover{Disabled: true}, func(first, _ *work.PoolShard) {
			first.Status.Obstacle = &work.Obstacle{Reason: reason, Ceiling: ptr.To[work.Count](0)}
		})
		if got := plan.Status.Members[1].Desired; got != want {
			t.Errorf("%s: %d replicas moved, want %d", reason, got, want)
		}
	}
}

func TestReplicaThatWorksIsKeptRatherThanOneThatMayNotExist(t *testing.T) {
	for _, working := range []int{0, 1} {
		plan := planForStrandedShare(atoll.Failover{}, func(first, second *work.PoolShard) {
			for i, shard := range []*work.PoolShard{first, second} {
				shard.Generation, shard.Spec.Replicas, shard.Spec.Placement.Target = 1, 1, 0
				if shard.Status.Obstacle = (&work.Obstacle{Ceiling: ptr.To[work.Count](0)}); i == working {
					shard.Name, shard.Status.ObservedGeneration, shard.Status.Ready = "working", 1, 1
				}
			}
		})
		for _, shard := range plan.Write {
			if (shard.Spec.Replicas == 1) != (shard.Name == "working") {
				t.Errorf("share %q is ordered to keep %d", shard.Name, shard.Spec.Replicas)
			}
		}
		if len(plan.Write) != 2 {
			t.Errorf("%d shares were written, want 2", len(plan.Write))
		}
	}
}

func TestReplicaThatWorksIsKeptRatherThanOneThatARolloutHasTakenDown(t *testing.T) {
	for _, working := range []int{0, 1} {
		plan := planForStrandedShare(atoll.Failover{}, func(first, second *work.PoolShard) {
			for i, shard := range []*work.PoolShard{first, second} {
				shard.Spec.Replicas, shard.Spec.Placement.Target = 1, 0
				if shard.Status.Obstacle = (&work.Obstacle{Ceiling: ptr.To[work.Count](0)}); i == working {
					shard.Name, shard.Status.Ready = "working", 1
				} else {
					shard.Spec.Budget.Unavailable = 1
				}
			}
		})
		if !slices.ContainsFunc(plan.Write, func(s *work.PoolShard) bool { return s.Name == "working" && s.Spec.Replicas == 1 }) {
			t.Errorf("share %d is not ordered to keep the replica that works", working)
		}
	}
}

func TestTombstoneIsNotTheSourceOfAMoveInEveryPass(t *testing.T) {
	plan := planForStrandedShare(atoll.Failover{}, func(first, _ *work.PoolShard) { first.DeletionTimestamp = &metav1.Time{} })
	if plan.Status.Members[1].Desired != 1 || len(plan.Moves) > 0 {
		t.Errorf("got members %+v and moves %+v", plan.Status.Members, plan.Moves)
	}
}

func TestATombstonesClaimedReplicaCountsThoughItsOrderCannotRise(t *testing.T) {
	plan := planForStrandedShare(atoll.Failover{}, func(first, second *work.PoolShard) {
		first.Spec.Replicas, first.Status.Ready = 1, 1
		second.DeletionTimestamp, second.Status.Claimed = &metav1.Time{}, 1
	})
	if got := plan.Write[0].Spec.Replicas; got != 0 {
		t.Errorf("the other share is ordered to keep %d", got)
	}
}

func TestTheStatusSaysWhichLostReplicasAreClaimedAndWhoWaitsOnAMember(t *testing.T) {
	for name, tc := range map[string]struct {
		line           *work.Line
		stranded, want work.Count
	}{
		"a claimed replica is lost":                {&work.Line{}, 1, 1},
		"a claimed replica is only under repair":   {&work.Line{}, 0, 0},
		"an agent of the first release is guessed": {nil, 0, 1},
	} {
		plan := planForStrandedShare(atoll.Failover{}, func(first, _ *work.PoolShard) {
			first.Status = work.PoolShardStatus{
				Replicas: 4, Ready: 2, Available: 1, Claimed: 2, Stranded: 1, StrandedClaimed: tc.stranded, Waiting: 5, WaitingLocal: 3, Line: tc.line,
			}
		})
		if got := plan.Status.Members[0]; got.LostClaimed != int32(tc.want) || got.WaitingLocal != 3 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
