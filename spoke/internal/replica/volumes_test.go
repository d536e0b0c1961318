package replica_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
	rt "github.com/atoll-dev/atoll/spoke/internal/replica/replicatest"
)

func withVolume() *rt.Share {
	spec := rt.Single()
	spec.VolumeClaimTemplates = []runtime.RawExtension{
		{Raw: []byte(`{"metadata":{"name":"disk"},"spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}}}}`)},
	}
	return rt.New(spec, 1)
}

func TestAReplicaKeepsItsVolumesWhileTheyAreOfUse(t *testing.T) {
	for name, tc := range map[string]struct {
		held, proven bool
		end          func(*corev1.Pod)
		want         replica.Outcome
	}{
		"held":                  {true, true, rt.Terminate, replica.Repair},
		"idle":                  {false, true, rt.Terminate, replica.Repair},
		"never available":       {false, false, rt.Terminate, replica.Lose},
		"idle, and did one job": {false, true, succeed, replica.Lose},
	} {
		s := withVolume()
		r := s.Add(1)
		if r.Proven = tc.proven; tc.held {
			rt.Hold("claim", 0, r)
		}
		if tc.end(s.Pods[0][0]); decideOn(s, r).Outcome != tc.want {
			t.Errorf("%s: outcome %d, want %d", name, decideOn(s, r).Outcome, tc.want)
		}
	}
}

func TestAReplacementMountsTheSameVolumeAndOnlyAHolderWaitsForIt(t *testing.T) {
	s := withVolume()
	r := s.Add(1)
	first, next := s.Pods[0][0], replica.BuildPod(s.Share, s.Current(), replica.Ref{Attempt: 1})
	if a, b := first.Spec.Volumes[0].PersistentVolumeClaim.ClaimName, next.Spec.Volumes[0].PersistentVolumeClaim.ClaimName; a != b {
		t.Errorf("the pod had %s, and its replacement has %s", a, b)
	}
	rt.Unschedule(next)
	s.Pods[0], r.Pods[0] = []*corev1.Pod{next}, work.Pod{Attempt: 1}
	for _, r.Proven = range []bool{false, true} {
		if d := decideOn(s, r); d.Cause != replica.CauseVolumesOutOfReach {
			t.Errorf("an idle replica that has been available: %t has the cause %q", r.Proven, d.Cause)
		}
	}
	if rt.Hold("claim", 0, r); decideOn(s, r).Outcome != replica.Keep {
		t.Error("a held replica did not wait")
	}
}
