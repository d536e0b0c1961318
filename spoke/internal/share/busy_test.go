package share

import (
	"slices"
	"testing"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
	rt "github.com/atoll-dev/atoll/spoke/internal/replica/replicatest"
)

func TestAGroupStaysBusyUntilTheBusyPodThatItReplacedIsDeleted(t *testing.T) {
	s := rt.New(rt.Group(), 1)
	r := s.Add(1)
	replaced := s.Pods[r.Serial][0]
	replaced.Labels[atoll.LabelBusy] = "true"
	r.State, r.Holder, r.Pods[0] = work.Held, replica.BusyHolder(s.Pods[r.Serial], rt.Now), work.Pod{Attempt: 1}

	if got := resultOf(snapshotOf(s), nil); got.Claimed != 1 || len(got.Dropped) > 0 || !slices.Equal(got.Deleted, []int64{r.Serial}) {
		t.Errorf("while the pod is there: %+v, want it deleted and its replica still claimed", got)
	}
	rt.Terminate(replaced)
	if got := resultOf(snapshotOf(s), nil); got.Claimed != 0 || !slices.Equal(got.Dropped, []int64{r.Serial}) {
		t.Errorf("once it is being deleted: %+v, want its replica recycled", got)
	}
}

func TestAnInstanceThatTookAJobAfterItsRemovalStaysUntilThatHasEnded(t *testing.T) {
	s, smaller := rt.New(rt.Group(), 1), rt.Group()
	r := s.Add(1)
	*smaller.Roles[0].Instances = 1
	v, to := s.View(r), rt.New(smaller, 1).Current()
	*r, s.Layouts[to.Revision.Hash], s.Share.Spec.Revision = *s.Resize(&v, to), to, to.Revision
	removed := s.Pods[r.Serial][2]
	removed.Labels[atoll.LabelBusy] = "true"

	for _, stage := range []string{"before it is recorded", "once it is recorded"} {
		if got := resultOf(snapshotOf(s), nil); got.Claimed != 1 || got.Available != 0 || len(got.Dropped)+len(got.Deleted) > 0 {
			t.Errorf("%s: %+v, want the group claimed and no pod deleted", stage, got)
		}
		r.State, r.Holder = work.Held, replica.BusyHolder(s.Pods[r.Serial], rt.Now)
	}
	delete(removed.Labels, atoll.LabelBusy)
	if got := resultOf(snapshotOf(s), nil); got.Claimed != 0 || len(got.Deleted) != 2 {
		t.Errorf("after the job: %+v, want the instance's two pods deleted", got)
	}
}
