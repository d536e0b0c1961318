package placement

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/liveness"
)

func (f *testFleet) block(i int, reason string, ceiling work.Count) {
	f.status(i).Obstacle = &work.Obstacle{Reason: reason, Ceiling: &ceiling}
	f.obey()
}

func (f *testFleet) expect(t *testing.T, when string, targets, ordered []int32) {
	t.Helper()
	gotTargets, gotOrdered := f.shares()
	if diff := cmp.Diff([][]int32{targets, ordered}, [][]int32{gotTargets, gotOrdered}); diff != "" {
		t.Errorf("%s, targets and orders: %s", when, diff)
	}
}

// Each case starts from twelve Ready replicas on three members, and looks at one pass and then at the end.
func TestAChange(t *testing.T) {
	even := []int32{4, 4, 4}
	for name, tc := range map[string]struct {
		change func(*testFleet)
		// first is what is ordered at once. At the end the orders are the targets, unless kept is set.
		first, targets, kept []int32
		ready                string
	}{
		"silence within the grace period moves nothing": {
			change: func(f *testFleet) { f.silence(0, 29*time.Second) }, first: even, targets: even, ready: atoll.ReasonMemberUnreachable,
		},
		"a failed member's share is made before it is broken": {
			change: func(f *testFleet) { f.silence(0, 30*time.Second) }, first: []int32{4, 6, 6}, targets: []int32{0, 6, 6},
		},
		"its claimed replicas wait longer": {
			change: func(f *testFleet) { f.status(0).Claimed = 2; f.obey(); f.silence(0, 30*time.Second) },
			first:  []int32{4, 5, 5}, targets: []int32{2, 5, 5}, ready: atoll.ReasonMemberUnreachable,
		},
		"failover.disabled moves nothing": {
			change: func(f *testFleet) { f.Pool.Spec.Failover.Disabled = true; f.silence(0, time.Hour) },
			first:  even, targets: even, ready: atoll.ReasonMemberUnreachable,
		},
		"only the shortfall leaves a member": {
			change: func(f *testFleet) { f.block(0, atoll.ReasonUnschedulable, 2) }, first: []int32{4, 5, 5}, targets: []int32{2, 5, 5},
		},
		"the part that fits moves, and the rest stays": {
			change: func(f *testFleet) { f.slots[1], f.slots[2] = 5, 4; f.block(0, atoll.ReasonNodesNotReady, 0) },
			first:  []int32{4, 5, 4}, targets: []int32{0, 5, 4}, kept: []int32{3, 5, 4}, ready: atoll.ReasonNoRoom,
		},
		"less estimated room takes nothing away": {
			change: func(f *testFleet) { f.Members[0].Report.Groups, f.Members[0].Report.Placed = nil, nil }, first: even, targets: even,
		},
		"a template that fails everywhere stays put": {
			change: func(f *testFleet) {
				for i := range f.Members {
					f.block(i, atoll.ReasonImagePullFailed, 0)
				}
			},
			first: even, targets: []int32{0, 0, 0}, kept: even, ready: atoll.ReasonImagePullFailed,
		},
		"scaling down is at once, and spares claimed replicas": {
			change: func(f *testFleet) { f.status(0).Claimed = 4; f.obey(); *f.Pool.Spec.Replicas = 6 }, first: []int32{4, 1, 1}, targets: []int32{4, 1, 1},
		},
		"a cordoned member keeps its share and gains none": {
			change: func(f *testFleet) { f.Members[0].Spec.Cordon, *f.Pool.Spec.Replicas = true, 16 }, first: []int32{4, 6, 6}, targets: []int32{4, 6, 6},
		},
		"a drain leaves the claimed replicas": {
			change: func(f *testFleet) { f.status(0).Claimed = 2; f.obey(); f.Members[0].Spec.Drain = atoll.DrainIdle },
			first:  []int32{4, 5, 5}, targets: []int32{2, 5, 5},
		},
		"a Claim that has only just begun to wait moves nothing": {
			change: func(f *testFleet) { f.status(0).Claimed, f.status(0).Waiting = 4, 2; f.obey() }, first: even, targets: even,
		},
		"one that starves pulls idle replicas": {
			change: func(f *testFleet) { f.status(0).Claimed, f.status(0).Waiting, f.status(0).Starved = 4, 2, 2; f.obey() },
			first:  []int32{6, 4, 4}, targets: []int32{6, 3, 3},
		},
		"new weights apply at once, a step at a time": {
			change: func(f *testFleet) { f.prefer(0, atoll.Preference{Weight: ptr.To[int32](4)}) }, first: []int32{5, 4, 4}, targets: []int32{8, 2, 2},
		},
		"a bad template leaves what runs, and scaling goes on": {
			change: func(f *testFleet) { f.Pool.Spec.Template.Raw, *f.Pool.Spec.Replicas = []byte(`{"spce":{}}`), 15 },
			first:  []int32{5, 5, 5}, targets: []int32{5, 5, 5}, ready: atoll.ReasonInvalidTemplate,
		},
		"so does a bad selector": {
			change: func(f *testFleet) {
				f.Pool.Spec.Placement.MemberSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "a", Operator: "Is"}}}
			},
			first: even, targets: even, ready: atoll.ReasonInvalidPlacement,
		},
		"a selector that matches nothing removes nothing": {
			change: func(f *testFleet) {
				f.Pool.Spec.Placement.MemberSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"typo": "x"}}
			},
			first: even, targets: []int32{0, 0, 0}, kept: even,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(12, 100, 100, 100)
			f.settle()
			tc.change(f)
			f.pass()
			if _, ordered := f.shares(); !cmp.Equal(tc.first, ordered) {
				t.Errorf("first ordered %v, want %v", ordered, tc.first)
			}
			if !f.settle() {
				t.Fatal("it does not settle")
			}
			if tc.kept == nil {
				tc.kept = tc.targets
			}
			f.expect(t, "at the end", tc.targets, tc.kept)
			if tc.ready == "" {
				tc.ready = atoll.ReasonReplicasReady
			}
			if got := meta.FindStatusCondition(f.Pool.Status.Conditions, atoll.ConditionReady); got.Reason != tc.ready {
				t.Errorf("Ready is %+v, want reason %s", got, tc.ready)
			}
		})
	}
}

func TestAMemberIsRefilledOnlyAfterStayingHealthy(t *testing.T) {
	f := newFleet(12, 100, 100, 100)
	f.settle()
	f.silence(0, time.Minute)
	f.settle()
	emptied := []int32{0, 6, 6}
	for range 3 {
		f.Members[0].Health = liveness.Health{Connected: true, RecoveredAt: f.Now}
		f.settle()
		f.Now = f.Now.Add(119 * time.Second)
		f.settle()
		f.expect(t, "while it flaps", emptied, emptied)
	}
	f.Now = f.Now.Add(time.Second)
	f.settle()
	f.expect(t, "after failbackAfter", []int32{4, 4, 4}, []int32{4, 4, 4})
}

func TestASmallChangeInRoomMovesNothing(t *testing.T) {
	f := newFleet(100, 100, 100)
	f.Pool.Spec.Placement.Strategy = atoll.StrategyCapacity
	f.settle()
	for _, tc := range []struct {
		slots int32
		want  []int32
	}{{110, []int32{50, 50}}, {300, []int32{75, 25}}} {
		f.slots[0] = tc.slots
		f.settle()
		f.Now = f.Now.Add(time.Hour)
		f.settle()
		f.expect(t, "after a long time", tc.want, tc.want)
	}
}

func TestElasticMembersTakeOnlyWhatFitsNowhere(t *testing.T) {
	f := newFleet(10, 0, 6)
	f.Members[0].Spec.Elastic = true
	f.pass()
	f.expect(t, "at first", []int32{4, 6}, []int32{4, 6})
}

func TestRoomPromisedToAnotherPoolIsNotGivenAgain(t *testing.T) {
	first, second := newFleet(7, 10), newFleet(7, 10)
	first.pass()
	first.Members[0].Shard.UID = "not in the report"
	m := &second.Members[0]
	m.Promised = Promised(m.Report, []*work.PoolShard{first.Members[0].Shard}, "second")
	if plan := second.pass(); plan.Status.UnplacedReplicas != 4 {
		t.Errorf("%d are unplaced, want 4", plan.Status.UnplacedReplicas)
	}
}
