package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
	"github.com/atoll-dev/atoll/hub/placement"
)

// fleetOf has the members a, b and c, each with room for that many more pods.
func fleetOf(room int64) *source.Fleet {
	f := &source.Fleet{Reports: map[string]*work.Report{}}
	for _, name := range []string{"a", "b", "c"} {
		f.Members = append(f.Members, &atoll.Member{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{atoll.LabelMember: name}},
			Status:     atoll.MemberStatus{Conditions: []metav1.Condition{{Type: atoll.ConditionConnected, Status: metav1.ConditionTrue}}},
		})
		f.Reports[name] = &work.Report{Nodes: 1, ReadyNodes: 1, Groups: []work.NodeGroup{{
			Free: []work.FreeNodes{{Nodes: 1, Resources: map[corev1.ResourceName]int64{corev1.ResourcePods: room}}},
		}}}
	}
	return f
}

func poolOf(name string, replicas int32, changes ...func(*atoll.PoolSpec)) *atoll.Pool {
	pool := &atoll.Pool{ObjectMeta: metav1.ObjectMeta{Namespace: "ci", Name: name}, Spec: atoll.PoolSpec{Replicas: &replicas}}
	image("old")(&pool.Spec)
	for _, change := range changes {
		change(&pool.Spec)
	}
	return pool
}

func image(name string) func(*atoll.PoolSpec) {
	return func(s *atoll.PoolSpec) {
		s.Template = &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"spec":{"containers":[{"name":"main","image":%q}]}}`, name)}
	}
}

func only(member string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{atoll.LabelMember: member}}
}

// running adds a Pool to the fleet as the hub would place it, with that many of each share claimed.
func running(f *source.Fleet, pool *atoll.Pool, claimed work.Count) *source.Fleet {
	pool.UID = types.UID("stored-" + pool.Name)
	snapshot := (&simulation{Fleet: f, gate: &source.Gate{}}).snapshot(pool)
	plan := placement.Decide(snapshot)
	pool.Status = plan.Status
	for _, shard := range plan.Write {
		n := work.Count(shard.Spec.Replicas)
		shard.UID = pool.UID + types.UID(shard.Namespace)
		shard.Status = work.PoolShardStatus{Replicas: n, Ready: n, Available: n - claimed, Claimed: claimed}
		report := f.Reports[shard.Namespace]
		report.Placed = append(report.Placed, work.PlacedShare{Shard: shard.UID, Replicas: n})
		report.Groups[0].Free[0].Resources[corev1.ResourcePods] -= int64(n)
		f.Shards = append(f.Shards, shard)
	}
	f.Pools = append(f.Pools, pool)
	return f
}

func summary(results []Result) string {
	var words []string
	for _, r := range results {
		for _, s := range r.Members {
			words = append(words, fmt.Sprintf("%s:%d>%d", s.Name, s.Now, s.Planned))
		}
		if r.Replaced > 0 {
			words = append(words, fmt.Sprint("replaced:", r.Replaced))
		}
		words = append(words, r.Assumed...)
		words = append(words, r.Reason+";")
	}
	return strings.Join(words, " ")
}

func TestPlansShowWhereReplicasEnd(t *testing.T) {
	buffered := func(s *atoll.PoolSpec) { s.MaxReplicas, s.Buffer = new(int32(99)), &atoll.Buffer{Min: 3} }
	fromOCM := func(f *source.Fleet) *source.Fleet {
		f.Members[2].Annotations = map[string]string{"ocm.atoll.dev/cluster-uid": "c"}
		return f
	}
	notOffered := fromOCM(fleetOf(50))
	notOffered.Pools = []*atoll.Pool{poolOf("witness", 0)}

	for name, test := range map[string]struct {
		fleet   *source.Fleet
		pools   []*atoll.Pool
		without []string
		want    string
	}{
		"a later Pool gets the room that is left": {
			fleet: fleetOf(5), pools: []*atoll.Pool{poolOf("p", 12), poolOf("q", 12)}, want: "a:0>4 b:0>4 c:0>4 ; a:0>1 b:0>1 c:0>1 NoRoom;",
		},
		"the same spec moves nothing": {
			fleet: running(fleetOf(4), poolOf("p", 12), 1), pools: []*atoll.Pool{poolOf("p", 12)}, want: "a:4>4 b:4>4 c:4>4 ;",
		},
		"new weights are followed to the end": {
			fleet: running(fleetOf(99), poolOf("p", 60), 0), want: "a:20>40 b:20>10 c:20>10 ;",
			pools: []*atoll.Pool{poolOf("p", 60, func(s *atoll.PoolSpec) {
				s.Placement.Preferences = []atoll.Preference{{Selector: only("a"), Weight: new(int32(4))}}
			})},
		},
		"claimed replicas stay on a member that is dropped": {
			fleet: running(fleetOf(50), poolOf("p", 12), 1), want: "a:4>10 b:4>1 c:4>1 ;",
			pools: []*atoll.Pool{poolOf("p", 12, func(s *atoll.PoolSpec) { s.Placement.MemberSelector = only("a") })},
		},
		"a new image replaces idle replicas": {
			fleet: running(fleetOf(50), poolOf("p", 12), 1), pools: []*atoll.Pool{poolOf("p", 12, image("new"))}, want: "a:4>4 b:4>4 c:4>4 replaced:9 ;",
		},
		"Claims on a failed member still count": {
			fleet: running(fleetOf(50), poolOf("p", 12), 3), pools: []*atoll.Pool{poolOf("p", 0, buffered)}, without: []string{"b"}, want: "a:4>6 b:4>0 c:4>6 ;",
		},
		"other Pools fail over too": {
			fleet: running(running(fleetOf(11), poolOf("p", 12), 0), poolOf("other", 12), 0),
			pools: []*atoll.Pool{poolOf("p", 12)}, without: []string{"b"}, want: "a:4>5 b:4>0 c:4>5 NoRoom;",
		},
		"what OCM offers is assumed aloud":   {fleet: fromOCM(fleetOf(50)), pools: []*atoll.Pool{poolOf("p", 6)}, want: "a:0>2 b:0>2 c:0>2 c ;"},
		"or read from another Pool's status": {fleet: notOffered, pools: []*atoll.Pool{poolOf("p", 6)}, want: "a:0>3 b:0>3 ;"},
	} {
		t.Run(name, func(t *testing.T) {
			// The second plan would differ if the first had changed its input.
			for range 2 {
				if diff := cmp.Diff(test.want, summary(Make(test.fleet, test.pools, test.without, time.Unix(1e9, 0)))); diff != "" {
					t.Fatal(diff)
				}
			}
		})
	}
}
