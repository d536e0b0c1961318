package placement

import (
	"slices"
	"testing"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

func TestAMoveIsRecordedOnceEitherEndIsTold(t *testing.T) {
	plan := Plan{
		Moves:  []atoll.Move{{From: "east", To: "west", Replicas: 4}},
		Status: atoll.PoolStatus{Members: []atoll.PoolMember{{Name: "east", Desired: 0}, {Name: "west", Desired: 8}}},
	}
	for name, test := range map[string]struct {
		targets map[string]int32
		want    int
	}{
		"both":                 {map[string]int32{"east": 0, "west": 8}, 1},
		"only the source":      {map[string]int32{"east": 0, "west": 4}, 1},
		"only the destination": {map[string]int32{"east": 4, "west": 8}, 1},
		"neither":              {map[string]int32{"east": 4, "west": 4}, 0},
		"no share was made":    {map[string]int32{"east": 4}, 0},
	} {
		made := plan.made(func(member string) *work.PoolShard {
			target, exists := test.targets[member]
			if !exists {
				return nil
			}
			shard := &work.PoolShard{}
			shard.Namespace, shard.Spec.Placement.Target = member, target
			return shard
		})
		if len(made) != test.want {
			t.Errorf("%s: recorded %v", name, made)
		}
	}
}

func TestAReplicaThatIsClaimedBeyondItsOrderDisplacesNoneUntilItIsOrdered(t *testing.T) {
	f := newFleet(3, 3, 0)
	f.settle()
	s := f.status(1)
	s.Replicas, s.Ready, s.Claimed = 1, 1, 1
	for range 2 {
		f.pass()
		if _, ordered := f.shares(); !slices.Equal(ordered, []int32{3, 1}) {
			t.Fatalf("before the member has its order, the orders are %v", ordered)
		}
	}
	f.settle()
	if _, ordered := f.shares(); !slices.Equal(ordered, []int32{2, 1}) {
		t.Errorf("once the member has the order, the orders are %v", ordered)
	}
}

// Two members give their only replicas to a third, one in each step. Each case sets what the first to give has reported.
func TestAStepOfARebalanceWaitsForThePodsOfTheLast(t *testing.T) {
	for name, tc := range map[string]struct {
		giver func(*Member)
		want  int32
	}{
		"it has deleted the pod":        {func(*Member) {}, 2},
		"it has yet to delete the pod":  {func(m *Member) { m.Shard.Status.Removing = 1 }, 1},
		"it has yet to see its order":   {func(m *Member) { m.Shard.Generation, m.Shard.Status.Replicas = m.Shard.Generation+1, 1 }, 1},
		"it is empty, with a new order": {func(m *Member) { m.Shard.Generation++ }, 2},
		"it is silent":                  {func(m *Member) { m.Shard.Status.Removing, m.Health.Connected = 1, false }, 2},
		"it is being drained":           {func(m *Member) { m.Shard.Status.Removing, m.Spec.Drain = 1, atoll.DrainIdle }, 2},
		"it has lost its nodes": {func(m *Member) {
			m.Shard.Status.Removing, m.Shard.Status.Obstacle = 1, &work.Obstacle{Reason: atoll.ReasonNodesNotReady, Ceiling: new(work.Count(0))}
		}, 2},
	} {
		f := newFleet(2, 4, 4, 4)
		f.prefer(2, atoll.Preference{Tier: 1})
		f.settle()
		f.Pool.Spec.Placement.Preferences[0].Tier, f.Pool.Spec.Placement.Preferences[0].MinReplicas = 0, 2
		for range 2 {
			f.pass()
			f.obey()
		}
		_, ordered := f.shares()
		if ordered[0]+ordered[1] != 1 || ordered[2] != 1 {
			t.Fatalf("after one step the orders are %v", ordered)
		}
		tc.giver(&f.Members[slices.Index(ordered, 0)])
		f.pass()
		if targets, _ := f.shares(); targets[2] != tc.want {
			t.Errorf("%s: the targets are %v, want %d for the last", name, targets, tc.want)
		}
	}
}
