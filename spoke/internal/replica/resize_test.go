package replica_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
	rt "github.com/atoll-dev/atoll/spoke/internal/replica/replicatest"
)

// resized returns a record of rt.Group with another number of decode instances, all of which must be Ready.
func resized(s *rt.Share, r *work.Replica, instances int32) *work.Replica {
	spec := rt.Group()
	spec.Roles[0].Instances, spec.Roles[0].MinAvailable = &instances, nil
	layout, v := rt.New(spec, 1).Current(), s.View(r)
	s.Layouts[layout.Revision.Hash] = layout
	return s.Resize(&v, layout)
}

func TestAnAddedInstanceIsNotMissedAndTakesNoOtherWithIt(t *testing.T) {
	s := rt.New(rt.Group(), 1)
	s.Share.Spec.Recovery.Policy = atoll.RecoveryGroupRecreate
	r := resized(s, s.Add(1), 3)
	v := s.View(r)
	if !v.Available || v.Whole || v.Pods[6].Object != s.Pods[0][4] {
		t.Fatalf("it is available: %t, whole: %t, and its router is %v", v.Available, v.Whole, v.Pods[6].Object)
	}

	added := replica.BuildPod(s.Share, v.Layout, v.Ref(4))
	rt.Terminate(added)
	s.Pods[0] = append(s.Pods[0], added)
	d := decideOn(s, r)
	if diff := cmp.Diff(r.Pods[:4], d.Record.Pods[:4]); diff != "" || d.Outcome != replica.Repair || !d.Record.Pods[4].Joining {
		t.Errorf("outcome %d, with %+v: %s", d.Outcome, d.Record.Pods[4], diff)
	}
}

func TestAnInstanceThatIsRemovedAndAddedAgainHasNewPods(t *testing.T) {
	s := rt.New(rt.Group(), 1)
	r := s.Add(1)
	rt.Hold("claim", 0, r)
	r = resized(s, resized(s, r, 1), 2)
	if diff := cmp.Diff([]string{s.Pods[0][2].Name, s.Pods[0][3].Name}, r.Retired); diff != "" {
		t.Error(diff)
	}
	if v := s.View(r); v.Pods[2].Object != nil || v.Pods[2].State != replica.Starting {
		t.Errorf("its place has %+v", v.Pods[2])
	}
}

func TestARecordThatIsRebuiltInTheMiddleOfAResizeLosesNoPod(t *testing.T) {
	for _, relabelled := range []int{0, 1} {
		s := rt.New(rt.Group(), 1)
		r := resized(s, s.Add(1), 3)
		s.Share.Spec.Revision, s.Pods[0][relabelled].Labels[atoll.LabelRevision] = s.Layouts[r.Revision].Revision, r.Revision

		rebuilt := &work.Replica{Revision: s.RevisionOf(s.Pods[0]), Pods: make([]work.Pod, len(r.Pods))}
		if rebuilt.Revision != r.Revision {
			t.Errorf("with pod %d relabelled, its revision is %s, want %s", relabelled, rebuilt.Revision, r.Revision)
		}
		for place, pod := range s.View(rebuilt).Pods {
			if pod.State == replica.Lost {
				t.Errorf("with pod %d relabelled, the pod at place %d is lost", relabelled, place)
			}
		}
	}
}
