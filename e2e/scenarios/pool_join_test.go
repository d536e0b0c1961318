package scenarios

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestJoiningMemberGetsItsShareAtOnce(t *testing.T) {
	e := h.Exclusive(t)
	e.Local()
	e.NeedMembers(3)
	selectedLate, nodesLate := e.Members[1], e.Members[2]
	// One member comes into the Pool's selection after the Pool has settled. The other is selected, and gets nodes later.
	e.EditMember(e.Members[0], func(m *atoll.Member) { m.Labels["joined"] = "true" })
	e.CreatePool("selected", 4, failbackAfter(time.Hour), func(s *atoll.PoolSpec) {
		s.Placement.MemberSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"joined": "true"}}
	})
	addGPUNodes(e, e.Members[0], 1, "small")
	e.CreatePool("gpu", 4, failbackAfter(time.Hour), h.On(e.Members[0], nodesLate), h.Pod(onGPU))
	e.WaitSpread("selected", 4, 0, 0)
	e.WaitSpread("gpu", 4, 0, 0)
	pools := h.Record[*atoll.Pool](e, &atoll.PoolList{}, e.Hub)

	e.EditMember(selectedLate, func(m *atoll.Member) { m.Labels["joined"] = "true" })
	addGPUNodes(e, nodesLate, 1, "small")
	e.WaitSpread("selected", 2, 2, 0)
	e.WaitSpread("gpu", 2, 0, 2)
	for _, change := range pools.Changes() {
		for _, share := range change.Object.Status.Members {
			if share.Reason == atoll.ReasonAwaitingFailback {
				e.Fatalf("%s never failed, and Pool %s said of it: %s", share.Name, change.Object.Name, share.Message)
			}
		}
	}
}
