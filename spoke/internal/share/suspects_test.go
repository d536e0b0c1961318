package share

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
	rt "github.com/atoll-dev/atoll/spoke/internal/replica/replicatest"
)

// Each case starts from three Ready replicas, 0 to 2, in a share of three. The node of the first is suspected.
func TestAPassWithASuspectedNode(t *testing.T) {
	node := func(s *rt.Share) string { return s.Pods[0][0].Spec.NodeName }
	pending := func(s *rt.Share) {
		r := s.Add(1)
		rt.Unschedule(s.Pods[r.Serial][0])
		r.Proven = false
		replica.Avoid(s.Pods[r.Serial][0], s.Suspects, false)
	}
	// dies has the node turn NotReady, 50 seconds after its last heartbeat, under a replica that was bound some time ago.
	dies := func(boundAgo time.Duration) func(*rt.Share) {
		return func(s *rt.Share) {
			rt.Hold("claim", 0, s.Records[0])
			s.Records[0].Holder.At = work.MillisOf(rt.Now.Add(-boundAgo))
			s.Nodes[node(s)] = replica.Node{Seen: true, NotReadySince: rt.Now}
			s.Deaths = map[string]replica.Death{node(s): {LastHeartbeat: rt.Now.Add(-50 * time.Second), NotReadySince: rt.Now}}
		}
	}
	for name, tc := range map[string]struct {
		given      func(*rt.Share)
		onlySuited bool
		want       result
	}{
		"offers its idle replica no more, and builds another": {given: func(*rt.Share) {}, want: result{Built: []int64{3}, Ready: 3, Available: 2}},
		"removes it once the other is Ready":                  {given: func(s *rt.Share) { s.Add(1) }, want: result{Dropped: []int64{0}, Ready: 3, Available: 3}},
		"replaces one at once that has yet to start there": {
			given: func(s *rt.Share) { rt.Unready(s.Pods[0][0]); s.Records[0].Proven = false },
			want:  result{Dropped: []int64{0}, Built: []int64{3}, Ready: 2, Available: 2},
		},
		"leaves a claimed replica alone": {
			given: func(s *rt.Share) { rt.Hold("claim", 0, s.Records[0]) }, want: result{Ready: 3, Available: 2, Claimed: 1},
		},
		"asks for another member at once if the replacement fits nowhere": {
			given: pending, want: result{Ready: 3, Available: 2, Obstacle: atoll.ReasonUnschedulable, Ceiling: 2},
		},
		"but waits for the nodes of an elastic member": {
			given: func(s *rt.Share) { pending(s); s.Share.Spec.Elastic = true }, want: result{Ready: 3, Available: 2},
		},
		"builds nothing if no other node suits, and gives up the idle replica": {
			given: func(s *rt.Share) { rt.Hold("claim", 0, s.Records[1:]...) }, onlySuited: true,
			want: result{Ready: 3, Claimed: 2, Obstacle: atoll.ReasonNodesNotReady, Ceiling: 2},
		},
		"does not replace a pod that landed there though it was forbidden": {
			given: func(s *rt.Share) { s.Pods[0][0].Annotations[work.AnnotationAvoids] = node(s) }, want: result{Ready: 3, Available: 2},
		},
		"removes the surplus when the node turns out to be well": {
			given: func(s *rt.Share) { pending(s); s.Suspects = nil }, want: result{Dropped: []int64{3}, Ready: 3, Available: 3},
		},
		"and makes a pod anew that is still wanted and forbidden that node": {
			given: func(s *rt.Share) { pending(s); s.Suspects, s.Share.Spec.Replicas = nil, 4 }, want: result{Built: []int64{3}, Ready: 3, Available: 3},
		},
		"at NotReady takes a replica that was bound after the last heartbeat": {
			given: dies(49 * time.Second), want: result{Dropped: []int64{0}, Built: []int64{3}, Ready: 2, Available: 2},
		},
		"gives one that was bound before it the grace period": {given: dies(51 * time.Second), want: result{Ready: 2, Available: 2, Claimed: 1}},
		"and also if the heartbeat is that of an earlier outage": {
			given: func(s *rt.Share) {
				dies(49 * time.Second)(s)
				s.Nodes[node(s)] = replica.Node{Seen: true, NotReadySince: rt.Now.Add(-time.Second)}
			},
			want: result{Ready: 2, Available: 2, Claimed: 1},
		},
		"or if the pod has since shown that it lives by taking a job": {
			given: func(s *rt.Share) {
				dies(49 * time.Second)(s)
				s.Records[0].Holder.Busy, s.Pods[0][0].Labels[atoll.LabelBusy] = true, "true"
			},
			want: result{Ready: 2, Available: 2, Claimed: 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			share := rt.New(rt.Single(), 3)
			share.Add(3)
			share.Suspects = sets.New(node(share))
			tc.given(share)
			s := snapshotOf(share)
			if tc.onlySuited {
				s.nodes.Silent = []string{node(share)}
			}
			if diff := cmp.Diff(tc.want, resultOf(s, nil)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// Without an obstacle the hub would take the replicas to be gone for good, and end a share that has nowhere else to go.
func TestTheObstacleStaysWhenASuspectedNodeTurnsNotReady(t *testing.T) {
	share := rt.New(rt.Single(), 1)
	share.Add(1)
	node := share.Pods[0][0].Spec.NodeName
	share.Suspects = sets.New(node)
	s := snapshotOf(share)
	s.nodes.Silent = []string{node}
	suspected, _ := decide(s).summarize(Summary{}, nil)
	share.Nodes[node], s.nodes.Silent, s.nodes.OutageSince = replica.Node{Seen: true, NotReadySince: rt.Now}, nil, rt.Now
	if failed, _ := decide(s).summarize(suspected, nil); failed.Status.Obstacle == nil || failed.Status.Replicas != 1 {
		t.Errorf("%d replicas are left, and the obstacle is %+v", failed.Status.Replicas, failed.Status.Obstacle)
	}
}
