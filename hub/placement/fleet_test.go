package placement

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/liveness"
)

// testFleet is a Pool and members whose agents do as they are told, when the test lets them.
type testFleet struct {
	Snapshot
	slots []int32
}

// newFleet returns members m0, m1 and so on, each with room for as many pods as its slots.
func newFleet(replicas int32, slots ...int32) *testFleet {
	f := &testFleet{slots: slots, Snapshot: Snapshot{Now: time.Unix(1000, 0), Pool: &atoll.Pool{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "pool", UID: "pool"},
		Spec:       atoll.PoolSpec{Replicas: &replicas, Template: &runtime.RawExtension{Raw: []byte(`{"spec":{"containers":[{"name":"main","image":"busybox"}]}}`)}},
	}}}
	for i := range slots {
		name := fmt.Sprintf("m%0*d", len(fmt.Sprint(len(slots)-1)), i)
		f.Members = append(f.Members, Member{
			Member: &atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{atoll.LabelMember: name}}},
			Health: liveness.Health{Connected: true},
		})
		f.reportRoom(i, 0)
	}
	return f
}

func (f *testFleet) reportRoom(i int, placed int32) {
	free := map[corev1.ResourceName]int64{corev1.ResourcePods: int64(f.slots[i] - placed)}
	f.Members[i].Report = &work.Report{
		Nodes: 1, ReadyNodes: 1, Groups: []work.NodeGroup{{Free: []work.FreeNodes{{Nodes: 1, Resources: free}}}},
		Placed: []work.PlacedShare{{Shard: types.UID(f.Members[i].Name), Replicas: work.Count(placed)}},
	}
}

// prefer adds a preference for one member.
func (f *testFleet) prefer(i int, p atoll.Preference) {
	p.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{atoll.LabelMember: f.Members[i].Name}}
	f.Pool.Spec.Placement.Preferences = append(f.Pool.Spec.Placement.Preferences, p)
}

func (f *testFleet) silence(i int, d time.Duration) {
	f.Members[i].Health = liveness.Health{Silence: d}
}

func (f *testFleet) status(i int) *work.PoolShardStatus { return &f.Members[i].Shard.Status }

// pass plans once, and stores the result.
func (f *testFleet) pass() Plan {
	f.Compiled = Compile(f.Pool)
	for i := range f.Members {
		f.Compiled.Judge(&f.Members[i], labels.Set{}, nil)
	}
	plan := DecideCurrent(f.Snapshot)
	f.Pool.Status, f.History = plan.Status, plan.History
	for i := range f.Members {
		m := &f.Members[i]
		for _, shard := range plan.Write {
			if shard.Namespace == m.Name {
				m.Shard = shard.DeepCopy()
				m.Shard.UID, m.Shard.Generation = types.UID(m.Name), shard.Generation+1
			}
		}
		for _, shard := range plan.Delete {
			if shard.Namespace == m.Name {
				m.Shard = nil
			}
		}
	}
	return plan
}

// obey has every agent that is connected start what it was told to, as far as its obstacle lets it.
func (f *testFleet) obey() {
	for i := range f.Members {
		m := &f.Members[i]
		if m.Shard == nil || !m.Health.Connected {
			continue
		}
		s := f.status(i)
		s.ObservedGeneration, s.Replicas = m.Shard.Generation, max(work.Count(m.Shard.Spec.Replicas), s.Claimed)
		if s.Ready = s.Replicas; s.Obstacle != nil {
			s.Ready = min(s.Ready, *s.Obstacle.Ceiling)
		}
		s.Available, s.Starting, s.Updated, s.UpdatedReady = s.Ready-s.Claimed, s.Replicas-s.Ready, s.Replicas, s.Ready
		f.reportRoom(i, int32(s.Ready))
	}
}

// settle plans and obeys until nothing changes, and reports whether that came about.
func (f *testFleet) settle() bool {
	for range 200 {
		f.obey()
		if plan := f.pass(); len(plan.Write)+len(plan.Delete) == 0 {
			return true
		}
	}
	return false
}

// shares returns each member's target, and what it is ordered to keep.
func (f *testFleet) shares() (targets, ordered []int32) {
	targets, ordered = make([]int32, len(f.Members)), make([]int32, len(f.Members))
	for i, m := range f.Members {
		if m.Shard != nil {
			targets[i], ordered[i] = m.Shard.Spec.Placement.Target, m.Shard.Spec.Replicas
		}
	}
	return targets, ordered
}
