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
