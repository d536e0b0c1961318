package placement

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/liveness"
)

func TestPackedPoolMovesOnlyToUseFewerMembers(t *testing.T) {
	for name, tc := range map[string]struct{ targets, room, want []int32 }{
		"another member has more room": {[]int32{6, 0}, []int32{99, 100}, []int32{6, 0}},
		"two are needed either way":    {[]int32{4, 2}, []int32{4, 5}, []int32{4, 2}},
		"one would do":                 {[]int32{4, 2}, []int32{4, 6}, []int32{0, 6}},
	} {
		d := division{spec: &atoll.PoolSpec{Placement: atoll.Placement{Strategy: atoll.StrategyPacked}}}
		for i, target := range tc.targets {
			member := &Member{Member: &atoll.Member{}, Health: liveness.Health{Connected: true}}
			d.members = append(d.members, candidate{Member: member, pull: 1, target: target, fits: tc.room[i], reach: tc.room[i]})
		}
		if got := d.fairShares(); !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}

func TestAPodMoreOrLessMovesNothingUnderCapacity(t *testing.T) {
	f := newFleet(1, 101, 100)
	f.Pool.Spec.Placement.Strategy = atoll.StrategyCapacity
	f.settle()
	f.slots[0] = 99
	for range 2 {
		f.settle()
		f.Now = f.Now.Add(time.Hour)
	}
	f.expect(t, "after the room has changed", []int32{1, 0}, []int32{1, 0})
}

func TestAPoolGrowsForAClaimWhenItsIdleReplicasMustStayElsewhere(t *testing.T) {
	f := newFleet(2, 9, 9)
	f.Pool.Spec.Buffer, f.Pool.Spec.MaxReplicas = &atoll.Buffer{Min: 1}, new(int32(6))
	f.prefer(1, atoll.Preference{MinReplicas: 2})
	f.settle()
	f.status(0).Waiting = 3
	f.settle()
	f.expect(t, "with three waiting", []int32{3, 2}, []int32{3, 2})
}

func TestAWaitingClaimDoesNotKeepThePinnedSurplusThatStarvesIt(t *testing.T) {
	f := newFleet(0, 9, 9)
	f.Pool.Spec.Buffer, f.Pool.Spec.MaxReplicas = &atoll.Buffer{ScaleDownDelay: &metav1.Duration{}}, new(int32(6))
	f.Pool.Spec.Failover.Disabled = true
	f.settle()
	f.status(1).Waiting = 6
	f.settle()
	f.status(0).Waiting, f.status(1).Waiting = 3, 0
	f.settle()
	f.expect(t, "once the Claim on the other member has ended", []int32{3, 0}, []int32{3, 0})
}

func TestAMemberThatJoinsWaitsForNoFailback(t *testing.T) {
	for name, late := range map[string]func(*testFleet){
		"its report is late":          func(f *testFleet) { f.Members[2].Report = nil },
		"its agent is late":           func(f *testFleet) { f.Members[2].Health = liveness.Health{} },
		"its nodes are late":          func(f *testFleet) { f.slots[2] = 0; f.reportRoom(2, 0) },
		"some of its nodes are ready": func(f *testFleet) { f.slots[2] = 1; f.reportRoom(2, 0) },
	} {
		f := newFleet(12, 99, 99, 99)
		late(f)
		f.settle()
		f.slots[2], f.Members[2].Health = 99, liveness.Health{Connected: true}
		f.reportRoom(2, 0)
		f.settle()
		f.expect(t, name, []int32{4, 4, 4}, []int32{4, 4, 4})
	}
}
